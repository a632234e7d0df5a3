cimport cython
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t

from boost._core.bins.columns cimport Columns, Tile
from boost._core.bins.edge_index cimport EdgeIndex
from boost._core.buffer cimport Buffer
from boost._core.kernel_table cimport Sweep
from boost._core.types cimport CodeSet

# A node over byte codes: a row goes to `child + 1` if its code in `lane`, plus `shift`, exceeds `cut`,
# or is in the node's set.
# A leaf's `child` is the complement of where its values start.
cdef struct Hop:
    int32_t child
    uint16_t lane
    uint8_t shift
    uint8_t cut

# One feature's lanes for sets. Each has a table of `n_codes` + 3 bytes; see set_lanes.py.
cdef struct SetTables:
    const uint8_t* tables
    int32_t n_codes
    int32_t first_lane
    int32_t n_lanes

cdef struct SweptTree:
    int32_t first_sweep
    int32_t n_sweeps
    int32_t first_slot
    int32_t output
    bint complete  # every slot is a leaf
    bint has_sets


@cython.final
cdef class Sweeper:
    cdef readonly double cycles_per_row  # once the rows are encoded
    cdef readonly Py_ssize_t n_lanes
    cdef EdgeIndex index
    cdef Py_ssize_t[::1] first_lane
    cdef Buffer hop_storage, sweep_storage, tree_storage
    cdef Hop* hops
    cdef object set_lanes
    cdef Buffer set_table_storage
    cdef SetTables* set_tables  # per feature
    cdef const int32_t[::1] set_of  # per node
    cdef const CodeSet* sets  # the first is empty
    cdef Sweep* sweeps
    cdef SweptTree* trees
    cdef int32_t[::1] slot_nodes
    cdef double[::1] slot_values
    cdef const double[::1] values
    cdef Py_ssize_t n_outputs

    cdef int plan_sets(self, forest, hops) except -1
    cdef double sweep_cost(self, int32_t node) noexcept
    cdef void plan_tree(self, Py_ssize_t tree, int32_t root, int32_t end, const double* cover) noexcept
    cdef void encode(self, Columns columns, Py_ssize_t start, Py_ssize_t n, uint8_t* codes) noexcept nogil
    cdef void encode_tile(self, Columns columns, Tile* tile, uint8_t* codes) noexcept nogil
    cdef void encode_value(self, Py_ssize_t feature, double value, uint8_t* codes, Py_ssize_t stride) noexcept nogil
    cdef void add(self, Py_ssize_t tree, const uint8_t* codes, Py_ssize_t n, double* out) noexcept nogil
