cimport cython
from libc.stdint cimport int32_t, uint16_t

from boost._core.buffer cimport Buffer
from boost._core.kernels cimport Grid

cdef struct Lookup:
    Grid grid
    Py_ssize_t first_edge
    Py_ssize_t first_bucket
    int n_edges
    int window  # a power of two above the number of edges in any bucket


@cython.final
cdef class EdgeIndex:
    cdef Buffer storage
    cdef Lookup* lookups
    cdef double[::1] edges
    cdef uint16_t[::1] edges_before

    cdef void index(self, Lookup* lookup, const double[::1] edges) except *
    cdef bint locate(self, Py_ssize_t feature, const double* values, Py_ssize_t n,
                     int32_t* found) noexcept nogil
