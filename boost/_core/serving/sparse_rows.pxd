cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from boost._core.bins.transforms cimport Transforms
from boost._core.serving.sweep cimport Sweeper


@cython.final
cdef class SparseRows:
    cdef const int64_t[::1] starts
    cdef const int32_t[:, ::1] feature_range
    cdef const int32_t[::1] columns
    cdef const double[::1] values
    cdef double[::1] blank
    cdef uint8_t[::1] blank_codes
    cdef Transforms transforms

    cdef void fill_absent(self, double* rows, Py_ssize_t n) noexcept
    cdef void scatter(self, Py_ssize_t start, Py_ssize_t n, double* rows, bint undo) noexcept nogil
    cdef int encode_absent(self, Sweeper sweeper) except -1
    cdef void encode(self, Sweeper sweeper, Py_ssize_t start, Py_ssize_t n, uint8_t* codes) noexcept nogil
    cdef double value(self, Py_ssize_t entry, Py_ssize_t feature) noexcept nogil
