"""Bin codes by feature, as partitioning reads them, from each kind of storage."""
import numpy as np

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint16_t

from boost._core.buffer cimport start_of

cdef enum:
    FEATURES_PER_COLUMN = 4


cdef class Codes:
    cdef void expect(self, int feature, Py_ssize_t n_rows) noexcept nogil:
        """Hear, on one thread, that so many rows are about to be split on a feature."""

    cdef Window open(self, int feature, Py_ssize_t first_row, Py_ssize_t n_rows, int thread) noexcept nogil:
        """A feature's codes from a row on; if sparse, for up to 65,536 rows. A thread has one window open at a time."""

    cdef void close(self, Window window) noexcept nogil:
        pass


@cython.final
cdef class DenseCodes(Codes):
    cdef const uint8_t[::1] bytes
    cdef bint wide

    def __init__(self, codes):
        self.bytes, self.wide, self.n_rows = codes.ravel().view(np.uint8), codes.itemsize == 2, codes.shape[1]

    cdef Window open(self, int feature, Py_ssize_t first_row, Py_ssize_t _n_rows, int _thread) noexcept nogil:
        cdef const uint8_t* codes = start_of(self.bytes) + (feature * self.n_rows + first_row << self.wide)
        return Window(<void*>codes, 1, self.wide, 0, 0, 0, first_row)


@cython.final
cdef class SparseCodes(Codes):
    """Codes are measured from the zero bin, so a window is all zeros but for the column's entries."""

    cdef const int64_t[::1] starts
    cdef const int32_t[::1] rows
    cdef const uint16_t[::1] codes, zero_bins
    cdef uint16_t[:, ::1] windows

    def __init__(self, bins, int threads):
        self.starts, self.rows, self.codes = bins.starts, bins.rows, bins.codes
        self.zero_bins, self.n_rows = bins.zero_bins, bins.n_rows
        self.windows = np.zeros((threads, 2**16), np.uint16)

    cdef Window open(self, int feature, Py_ssize_t first_row, Py_ssize_t n_rows, int thread) noexcept nogil:
        cdef uint16_t* codes = &self.windows[thread, 0]
        cdef Window window = Window(
            codes, 1, True, self.zero_bins[feature], self.seek(feature, first_row),
            self.seek(feature, first_row + n_rows), first_row)
        cdef int64_t entry
        for entry in range(window.first_entry, window.end_entry):
            codes[self.rows[entry] - first_row] = self.codes[entry] - window.origin
        return window

    cdef void close(self, Window window) noexcept nogil:
        cdef int64_t entry
        for entry in range(window.first_entry, window.end_entry):
            (<uint16_t*>window.codes)[self.rows[entry] - window.first_row] = 0

    cdef int64_t seek(self, int feature, Py_ssize_t row) noexcept nogil:
        """The feature's first entry at or after a row."""
        cdef int64_t low = self.starts[feature], high = self.starts[feature + 1], middle
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if self.rows[middle] < row else (low, middle)
        return low


@cython.final
cdef class BlockCodes(Codes):
    """Codes read from the blocks, which are stored row by row, to save a second copy of the bins.

    That is slower, so the first features to split many rows get a column of their own after all. `arrays` has each
    feature's codes, most as a strided view of a block.
    """

    cdef tuple arrays
    cdef Py_ssize_t[::1] addresses, strides
    cdef uint8_t[:, ::1] spare_columns
    cdef int n_spare, itemsize

    def __init__(self, tuple arrays):
        self.arrays, self.n_rows, self.itemsize = arrays, len(arrays[0]), arrays[0].itemsize
        self.n_spare = sum([not array.flags.c_contiguous for array in arrays]) // FEATURES_PER_COLUMN
        self.addresses = np.array([array.ctypes.data for array in self.arrays], np.intp)
        self.strides = np.array([array.strides[0] // self.itemsize for array in self.arrays], np.intp)
        self.spare_columns = np.empty((self.n_spare, self.n_rows * self.itemsize), np.uint8)

    cdef void expect(self, int feature, Py_ssize_t n_rows) noexcept nogil:
        if self.n_spare == 0 or self.strides[feature] == 1 or n_rows * FEATURES_PER_COLUMN ** 2 < self.n_rows:
            return
        self.n_spare -= 1
        cdef uint8_t* column = &self.spare_columns[self.n_spare, 0]
        cdef const uint8_t* source = <const uint8_t*>self.addresses[feature]
        cdef Py_ssize_t row, byte, size = self.itemsize, stride = self.strides[feature] * size
        for byte in range(size):
            for row in range(self.n_rows):
                column[row * size + byte] = source[row * stride + byte]
        self.addresses[feature], self.strides[feature] = <Py_ssize_t>column, 1

    cdef Window open(self, int feature, Py_ssize_t first_row, Py_ssize_t _n_rows, int _thread) noexcept nogil:
        cdef Py_ssize_t stride = self.strides[feature]
        return Window(<char*>self.addresses[feature] + first_row * stride * self.itemsize, stride, self.itemsize == 2,
                      0, 0, 0, first_row)
