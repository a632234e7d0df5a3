cimport cython

from boost._core.bins.transforms cimport Transforms
from boost._core.buffer cimport Buffer

cdef struct Column:
    const char* data
    Py_ssize_t stride
    int kind


@cython.final
cdef class Columns:
    cdef readonly Py_ssize_t n_rows
    cdef readonly Py_ssize_t n_columns
    cdef object arrays
    cdef Transforms transforms
    cdef Buffer storage
    cdef Column* columns
    cdef const Py_ssize_t[::1] selection
    cdef const Py_ssize_t* rows

    cdef void read(self, Py_ssize_t feature, Py_ssize_t start, Py_ssize_t n, double* out) noexcept nogil
    cdef void prefetch(self, Py_ssize_t feature, Py_ssize_t start, Py_ssize_t n) noexcept nogil
    cdef void read_rows(self, Py_ssize_t start, Py_ssize_t n, double* out, Py_ssize_t stride) noexcept nogil
