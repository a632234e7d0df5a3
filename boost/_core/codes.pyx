"""Bin codes by feature, as partitioning reads them, from dense or sparse storage."""
import numpy as np

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint16_t


cdef class Codes:
    cdef Window open(self, int feature, Py_ssize_t first_row, Py_ssize_t n_rows, int thread) noexcept nogil:
        """A feature's codes for up to 65,536 rows. A thread has one window open at a time."""

    cdef void close(self, Window window) noexcept nogil:
        pass


@cython.final
cdef class DenseCodes(Codes):
    cdef const uint8_t[:, ::1] bytes
    cdef bint wide

    def __init__(self, codes):
        self.bytes, self.wide, self.n_rows = codes.view(np.uint8), codes.itemsize == 2, codes.shape[1]

    cdef Window open(self, int feature, Py_ssize_t first_row, Py_ssize_t _n_rows, int _thread) noexcept nogil:
        return Window(<void*>&self.bytes[feature, first_row << self.wide], self.wide, 0, 0, 0, first_row)


@cython.final
cdef class SparseCodes(Codes):
    """Codes are measured from the zero bin, so a window is all zeros but for the column's entries."""

    cdef const int64_t[::1] starts
    cdef const int32_t[::1] rows
    cdef const uint16_t[::1] codes, zero_bins
    cdef uint16_t[:, ::1] windows

    def __init__(self, binned, int threads):
        self.starts, self.rows, self.codes = binned.starts, binned.rows, binned.codes
        self.zero_bins, self.n_rows = binned.zero_bins, binned.n_rows
        self.windows = np.zeros((threads, 2**16), np.uint16)

    cdef Window open(self, int feature, Py_ssize_t first_row, Py_ssize_t n_rows, int thread) noexcept nogil:
        cdef uint16_t* codes = &self.windows[thread, 0]
        cdef Window window = Window(
            codes, True, self.zero_bins[feature], self.seek(feature, first_row),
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
