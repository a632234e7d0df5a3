# The first step of finding a value's bin.
from libc.stdint cimport int32_t

from boost._core.kernels cimport Grid


cdef bint find_buckets(const double* values, Py_ssize_t n, Grid grid, int32_t* buckets) noexcept nogil:
    """Each value's bucket, which never falls as the value rises. NaN gets 0, and makes the result true."""
    cdef double position
    cdef int32_t n_missing = 0
    cdef Py_ssize_t i
    for i in range(n):
        position = (values[i] - grid.origin) * grid.scale + 1
        position = position if position > 0 and grid.scale > 0 else 0
        buckets[i] = <int32_t>(position if position < grid.last_bucket else grid.last_bucket)
        n_missing += values[i] != values[i]
    return n_missing != 0
