cimport cython
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t

from boost._core.bins.columns cimport Columns, Tile
from boost._core.bins.edge_index cimport EdgeIndex
from boost._core.buffer cimport Buffer
from boost._core.kernel_table cimport Sweep

# A node over byte codes: a row goes to `child + 1` if its code in `lane`, plus `shift`, exceeds `cut`.
# A leaf's `child` is the complement of where its values start.
cdef struct Hop:
    int32_t child
    uint16_t lane
    uint8_t shift
    uint8_t cut

cdef struct SweptTree:
    int32_t first_sweep
    int32_t n_sweeps
    int32_t first_slot
    int32_t output
    bint complete  # every slot is a leaf


@cython.final
cdef class Sweeper:
    cdef readonly double cycles_per_row  # once the rows are encoded
    cdef readonly Py_ssize_t n_lanes
    cdef EdgeIndex index
    cdef Py_ssize_t[::1] first_lane
    cdef Buffer hop_storage, sweep_storage, tree_storage
    cdef Hop* hops
    cdef Sweep* sweeps
    cdef SweptTree* trees
    cdef int32_t[::1] slot_nodes
    cdef double[::1] slot_values
    cdef const double[::1] values
    cdef Py_ssize_t n_outputs

    cdef void plan_tree(self, Py_ssize_t tree, int32_t root, int n_splits, const double* cover) noexcept
    cdef void encode(self, Columns columns, Py_ssize_t start, Py_ssize_t n, uint8_t* codes) noexcept nogil
    cdef void encode_tile(self, Columns columns, Tile* tile, uint8_t* codes) noexcept nogil
    cdef void encode_value(self, Py_ssize_t feature, double value, uint8_t* codes, Py_ssize_t stride) noexcept nogil
    cdef void add(self, Py_ssize_t tree, const uint8_t* codes, Py_ssize_t n, double* out) noexcept nogil
