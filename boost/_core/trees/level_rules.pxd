cimport cython
from libc.stdint cimport uint8_t, uint64_t

from boost._core.types cimport Node, Sums

cpdef enum FeatureType:
    ORDERED
    UNORDERED  # its bins are levels, which are split into sets
    UNPROVEN  # likewise, but they have not been seen to explain anything


@cython.final
cdef class LevelRules:
    cdef readonly bint has_sets
    cdef public double sum_squares
    cdef uint8_t[::1] types
    cdef double n_rows, noise, prior, proof
    cdef Py_ssize_t n_trees
    cdef bint explores

    cdef void start_tree(self, uint64_t key, Sums total) noexcept nogil
    cdef double credited(self, int feature, int n_levels, double gain) noexcept nogil
    cdef void finish_tree(self, const Node* nodes, int n_nodes) noexcept nogil
