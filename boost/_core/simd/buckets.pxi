# The first step of finding a value's bin.
from libc.stdint cimport int32_t, int64_t

from boost._core.kernels cimport COUNTED_ROWS, Grid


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


cdef bint count_edges(const double* values, Py_ssize_t n, const double* edges, int n_edges,
                      int32_t* found) noexcept nogil:
    """The whole search, where edges are few: count those below each value. The result is as above."""
    cdef int64_t counts[COUNTED_ROWS]
    cdef int32_t n_missing = 0
    cdef Py_ssize_t i, edge
    for i in range(n):
        counts[i] = 0
    for edge in range((n_edges + 3) // 4):  # infinities follow the last edge
        for i in range(n):
            counts[i] += (<int64_t>(values[i] > edges[4 * edge]) + <int64_t>(values[i] > edges[4 * edge + 1])
                          + <int64_t>(values[i] > edges[4 * edge + 2]) + <int64_t>(values[i] > edges[4 * edge + 3]))
    for i in range(n):
        found[i] = <int32_t>counts[i]
        n_missing += values[i] != values[i]
    return n_missing != 0
