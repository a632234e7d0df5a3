cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

# The numbers are part of the model file's format.
cpdef enum Operation:
    COPY = 0
    LOOKUP = 1
    HOUR = 2
    WEEKDAY = 3
    DAY_OF_MONTH = 4
    DAY_OF_YEAR = 5
    ZERO_AS_MISSING = 6
    MATCH = 7


@cython.final
cdef class Transforms:
    cdef Py_ssize_t n_features
    cdef const uint8_t[::1] operation
    cdef const int32_t[::1] sources, n_codes
    cdef const int64_t[::1] source_start, table_start
    cdef const double[::1] tables

    cdef void combine(self, Py_ssize_t feature, Py_ssize_t position, double* values, const double* operand,
                      Py_ssize_t n) noexcept nogil
    cdef void apply(self, Py_ssize_t feature, double* values, Py_ssize_t n) noexcept nogil
