cimport cython
from libc.stdint cimport int32_t, uint16_t

from boost._core.buffer cimport Buffer
from boost._core.kernel_table cimport TREE_EDGES, Grid

cdef struct Lookup:
    Grid grid
    Py_ssize_t first_edge
    Py_ssize_t first_bucket
    int n_edges
    int window  # a power of two above the number of edges in any bucket
    double tree[TREE_EDGES]


@cython.final
cdef class EdgeIndex:
    cdef Buffer storage
    cdef Lookup* lookups
    cdef double[::1] edges
    cdef uint16_t[::1] edges_before

    cdef void index(self, Lookup* lookup, const double[::1] edges) except *
    cdef bint locate(self, Py_ssize_t feature, const double* values, Py_ssize_t n,
                     int32_t* found) noexcept nogil

    cdef inline int32_t locate_one(self, Py_ssize_t feature, double value) noexcept nogil:
        cdef const Lookup* lookup = &self.lookups[feature]
        if value != value:
            return lookup.n_edges + 1
        return count_below(&self.edges[lookup.first_edge], lookup.n_edges + 1, value)


cdef inline Py_ssize_t count_below(const double* edges, Py_ssize_t n, double value) noexcept nogil:
    """The last of the n edges is infinite."""
    cdef Py_ssize_t position = 0
    while n > 1:
        position += (n >> 1) * (edges[position + (n >> 1) - 1] < value)
        n -= n >> 1
    return position
