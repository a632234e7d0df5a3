from libc.stdint cimport int64_t

# One feature's codes for a stretch of rows, less `origin` and modulo 2**16.
cdef struct Window:
    void* codes
    Py_ssize_t stride
    bint wide
    int origin
    # The entries that a sparse window was filled from, and its first row.
    int64_t first_entry
    int64_t end_entry
    Py_ssize_t first_row


cdef class Codes:
    cdef Py_ssize_t n_rows

    cdef void expect(self, int feature, Py_ssize_t n_rows) noexcept nogil
    cdef Window open(self, int feature, Py_ssize_t first_row, Py_ssize_t n_rows, int thread) noexcept nogil
    cdef void close(self, Window window) noexcept nogil
