# Work on a tile of input values.
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from boost._core.kernel_table cimport STRIP_COLUMNS, TILE_ROWS

ctypedef fused real_t:
    float
    double


cdef void transpose(const char* data, bint single, Py_ssize_t stride, const Py_ssize_t* rows, Py_ssize_t start,
                    Py_ssize_t n, double* out) noexcept nogil:
    """Copy STRIP_COLUMNS adjacent floats of n rows to as many columns, each with room for TILE_ROWS."""
    cdef float singles[TILE_ROWS * STRIP_COLUMNS]
    cdef double doubles[TILE_ROWS * STRIP_COLUMNS]
    if single:
        transpose_through(<float*>singles, data, stride, rows, start, n, out)
    else:
        transpose_through(<double*>doubles, data, stride, rows, start, n, out)


cdef inline void transpose_through(real_t* packed, const char* data, Py_ssize_t stride, const Py_ssize_t* rows,
                                   Py_ssize_t start, Py_ssize_t n, double* out) noexcept nogil:
    # Once packed, the rows have a constant stride, which compilers take apart by shuffles.
    cdef Py_ssize_t i, column
    for i in range(n):
        memcpy(packed + i * STRIP_COLUMNS, data + (start + i if rows == NULL else rows[start + i]) * stride,
               STRIP_COLUMNS * sizeof(real_t))
    for i in range(n):
        for column in range(STRIP_COLUMNS):
            out[column * TILE_ROWS + i] = packed[i * STRIP_COLUMNS + column]


cdef Py_ssize_t count_equal(const double* values, Py_ssize_t n, double wanted) noexcept nogil:
    cdef int64_t count = 0
    cdef Py_ssize_t i
    for i in range(n):
        count += values[i] == wanted
    return count
