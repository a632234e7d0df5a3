"""Read the caller's numbers where they lie, whatever their type and strides."""
import numpy as np

cimport cython
from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from boost._core.intrinsics cimport prefetch_far

cdef enum:
    CACHE_LINE = 64

ctypedef fused number_t:
    double
    float
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t
    uint64_t

cdef enum:
    FLOAT64, FLOAT32, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64

KINDS = {
    np.dtype(name): kind for name, kind in {
        "float64": FLOAT64, "float32": FLOAT32, "int8": INT8, "int16": INT16, "int32": INT32, "int64": INT64,
        "bool": UINT8, "uint8": UINT8, "uint16": UINT16, "uint32": UINT32, "uint64": UINT64,
    }.items()
}


@cython.final
cdef class Columns:
    """Features, as float64, computed on the fly from 1-D and 2-D arrays that stand side by side.

    The arrays are aligned, have equally many rows, and have a type in KINDS. `rows` selects some of them.
    """

    def __init__(self, arrays, Transforms transforms, const Py_ssize_t[::1] rows=None):
        self.arrays, self.transforms, self.n_columns = tuple(arrays), transforms, transforms.n_features
        self.storage = Buffer()
        self.selection = rows
        self.n_rows = len(self.arrays[0]) if rows is None else rows.shape[0]
        if rows is not None and self.n_rows:
            self.rows = &rows[0]
        cdef Py_buffer view
        cdef Py_ssize_t index, width, step, n_inputs = 0
        cdef int kind
        for array in self.arrays:
            kind = KINDS[array.dtype]
            width = array.shape[1] if array.ndim == 2 else 1
            self.columns = <Column*>self.storage.reserve((n_inputs + width) * sizeof(Column))
            PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
            step = view.strides[view.ndim - 1]
            for index in range(width):
                self.columns[n_inputs + index] = Column(<char*>view.buf + index * step, view.strides[0], kind)
            PyBuffer_Release(&view)
            n_inputs += width

    def take(self, rows):
        return Columns(self.arrays, self.transforms, rows if self.rows == NULL else self.selection.base[rows])

    cdef void read(self, Py_ssize_t feature, Py_ssize_t start, Py_ssize_t n, double* out) noexcept nogil:
        cdef Column source = self.columns[self.transforms.source[feature]]
        self.prefetch(feature, start, n)
        if source.kind == FLOAT64:
            convert(<const double*>source.data, source.stride, self.rows, start, n, out)
        elif source.kind == FLOAT32:
            convert(<const float*>source.data, source.stride, self.rows, start, n, out)
        elif source.kind == INT8:
            convert(<const int8_t*>source.data, source.stride, self.rows, start, n, out)
        elif source.kind == INT16:
            convert(<const int16_t*>source.data, source.stride, self.rows, start, n, out)
        elif source.kind == INT32:
            convert(<const int32_t*>source.data, source.stride, self.rows, start, n, out)
        elif source.kind == INT64:
            convert(<const int64_t*>source.data, source.stride, self.rows, start, n, out)
        elif source.kind == UINT8:
            convert(<const uint8_t*>source.data, source.stride, self.rows, start, n, out)
        elif source.kind == UINT16:
            convert(<const uint16_t*>source.data, source.stride, self.rows, start, n, out)
        elif source.kind == UINT32:
            convert(<const uint32_t*>source.data, source.stride, self.rows, start, n, out)
        else:
            convert(<const uint64_t*>source.data, source.stride, self.rows, start, n, out)
        self.transforms.apply(feature, out, n)

    cdef void prefetch(self, Py_ssize_t feature, Py_ssize_t start, Py_ssize_t n) noexcept nogil:
        """Going down a column of a wide row-major matrix defeats the CPU's own prefetching. So each feature
        fetches its share of the next n rows, in the order in which they lie."""
        cdef Column first = self.columns[0]
        cdef Py_ssize_t line, n_lines = n * first.stride // (CACHE_LINE * self.n_columns) + 1
        if self.rows == NULL and first.stride > 4 * CACHE_LINE and n_lines < n:
            for line in range(feature * n_lines, (feature + 1) * n_lines):
                prefetch_far(first.data + (start + n) * first.stride + line * CACHE_LINE)

    cdef void read_rows(self, Py_ssize_t start, Py_ssize_t n, double* out, Py_ssize_t stride) noexcept nogil:
        """All features of up to 64 rows, row after row."""
        cdef double column[64]
        cdef Py_ssize_t feature, i
        for feature in range(self.n_columns):
            self.read(feature, start, n, column)
            for i in range(n):
                out[i * stride + feature] = column[i]


cdef inline void convert(const number_t* data, Py_ssize_t stride, const Py_ssize_t* rows, Py_ssize_t start,
                         Py_ssize_t n, double* out) noexcept nogil:
    cdef Py_ssize_t i, lane
    if rows == NULL and stride == sizeof(number_t):
        for i in range(n):
            out[i] = <double>data[start + i]
    elif rows == NULL:
        for i in range(n // 4):
            for lane in range(4):
                out[4 * i + lane] = <double>(<const number_t*>(<const char*>data + (start + 4 * i + lane) * stride))[0]
        for i in range(n - n % 4, n):
            out[i] = <double>(<const number_t*>(<const char*>data + (start + i) * stride))[0]
    else:
        for i in range(n):
            out[i] = <double>(<const number_t*>(<const char*>data + rows[start + i] * stride))[0]
