cimport cython
from libc.stdint cimport uint8_t, uint64_t


@cython.final
cdef class FeatureSampler:
    cdef readonly bint restricts
    cdef int n_features
    cdef double tree_share, level_share, node_share
    cdef const int[::1] source_set
    cdef const int[::1] usable, features, set_start  # the sets with usable features, and those features by set
    cdef int[::1] of_tree, pool
    cdef int n_of_tree
    cdef uint64_t key
    cdef const uint8_t[:, ::1] groups
    cdef uint8_t[::1] open_sets

    cdef void start_tree(self, uint64_t key) noexcept nogil
    cdef void allow(self, uint64_t node_key, const int* path, int depth, uint8_t* allowed) noexcept nogil
    cdef int keep_interacting(self, const int* path, int depth, int n) noexcept nogil
