"""Read the caller's numbers where they lie, whatever their type and strides."""
import numpy as np

cimport cython
from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from boost._core.bins.transforms cimport COPY
from boost._core.buffer cimport CACHE_LINE
from boost._core.intrinsics cimport prefetch
from boost._core.kernels cimport simd

cdef enum:
    # Reading whole strips pays while one column in so many is wanted.
    COLUMNS_PER_FEATURE = 3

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

DTYPES = {
    np.dtype(name): dtype for name, dtype in {
        "float64": FLOAT64, "float32": FLOAT32, "int8": INT8, "int16": INT16, "int32": INT32, "int64": INT64,
        "bool": UINT8, "uint8": UINT8, "uint16": UINT16, "uint32": UINT32, "uint64": UINT64,
    }.items()
}


@cython.final
cdef class Columns:
    """Features, as float64, computed on the fly from 1-D and 2-D arrays that stand side by side.

    The arrays are aligned, have equally many rows, and have a type in DTYPES. `rows` selects some of them.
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
        cdef int dtype
        cdef bint in_strips
        for array in self.arrays:
            dtype = DTYPES[array.dtype]
            width = array.shape[1] if array.ndim == 2 else 1
            self.columns = <Column*>self.storage.reserve((n_inputs + width) * sizeof(Column))
            PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
            step = view.strides[view.ndim - 1]
            in_strips = (dtype <= FLOAT32 and step == view.itemsize and self.n_rows >= STRIP_COLUMNS
                         and STRIP_COLUMNS <= width <= COLUMNS_PER_FEATURE * self.n_columns)
            for index in range(width):
                self.columns[n_inputs + index] = Column(
                    <char*>view.buf + index * step, view.strides[0], dtype,
                    n_inputs + min(index - index % STRIP_COLUMNS, width - STRIP_COLUMNS) if in_strips else -1)
            PyBuffer_Release(&view)
            n_inputs += width

    cdef const double* read(self, Py_ssize_t feature, Tile* tile) noexcept nogil:
        """A feature's values in the tile's rows, valid until the next call. Reading in order is quickest."""
        cdef Py_ssize_t position, first = self.transforms.source_start[feature]
        cdef int index = self.transforms.sources[first]
        cdef Column source = self.columns[index]
        self.fetch_ahead(feature, tile.start, tile.n)
        if source.strip < 0 or self.transforms.operation[feature] != COPY:
            self.copy(source, tile.start, tile.n, tile.values)
            for position in range(first + 1, self.transforms.source_start[feature + 1]):
                self.copy(self.columns[self.transforms.sources[position]], tile.start, tile.n, tile.operand)
                self.transforms.combine(feature, position, tile.values, tile.operand, tile.n)
            self.transforms.apply(feature, tile.values, tile.n)
            return tile.values
        if tile.strip != source.strip:
            tile.strip = source.strip
            simd.transpose(self.columns[source.strip].data, source.dtype == FLOAT32, source.stride, self.rows,
                           tile.start, tile.n, tile.strip_values)
        return tile.strip_values + (index - source.strip) * TILE_ROWS

    cdef void copy(self, Column source, Py_ssize_t start, Py_ssize_t n, double* out) noexcept nogil:
        if source.dtype == FLOAT64:
            convert(<const double*>source.data, source.stride, self.rows, start, n, out)
        elif source.dtype == FLOAT32:
            convert(<const float*>source.data, source.stride, self.rows, start, n, out)
        elif source.dtype == INT8:
            convert(<const int8_t*>source.data, source.stride, self.rows, start, n, out)
        elif source.dtype == INT16:
            convert(<const int16_t*>source.data, source.stride, self.rows, start, n, out)
        elif source.dtype == INT32:
            convert(<const int32_t*>source.data, source.stride, self.rows, start, n, out)
        elif source.dtype == INT64:
            convert(<const int64_t*>source.data, source.stride, self.rows, start, n, out)
        elif source.dtype == UINT8:
            convert(<const uint8_t*>source.data, source.stride, self.rows, start, n, out)
        elif source.dtype == UINT16:
            convert(<const uint16_t*>source.data, source.stride, self.rows, start, n, out)
        elif source.dtype == UINT32:
            convert(<const uint32_t*>source.data, source.stride, self.rows, start, n, out)
        else:
            convert(<const uint64_t*>source.data, source.stride, self.rows, start, n, out)

    cdef void fetch_ahead(self, Py_ssize_t feature, Py_ssize_t start, Py_ssize_t n) noexcept nogil:
        """Going down a column of a wide row-major matrix defeats the CPU's own prefetching. So each feature
        fetches its share of the next n rows, in the order in which they lie."""
        cdef Column first = self.columns[0]
        cdef Py_ssize_t line, n_lines = n * first.stride // (CACHE_LINE * self.n_columns) + 1
        if self.rows == NULL and first.stride > 4 * CACHE_LINE and n_lines < n:
            for line in range(feature * n_lines, (feature + 1) * n_lines):
                prefetch(first.data + (start + n) * first.stride + line * CACHE_LINE)

    cdef void read_rows(self, Py_ssize_t start, Py_ssize_t n, double* out, Py_ssize_t stride) noexcept nogil:
        """All features of up to TILE_ROWS rows, row after row."""
        cdef const double* column
        cdef Py_ssize_t feature, i
        cdef Tile tile
        open_tile(&tile, start, start + n)
        for feature in range(self.n_columns):
            column = self.read(feature, &tile)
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
