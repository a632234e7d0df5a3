cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t

from boost._core.shards.fixed_point cimport Words

# A feature within a panel.
cdef struct Member:
    int column
    int n_bins
    # For a bundled feature: the bin that most codes have, and the other codes as a stretch of `entries`.
    # An unbundled feature has usual_bin -1, and its column's codes are its bins.
    int usual_bin
    int first_entry
    int end_entry


@cython.final
cdef class Panel:
    cdef readonly list features
    cdef const uint8_t[::1] codes  # the bytes of (rows, width) codes
    cdef bint wide
    cdef int width
    cdef Py_ssize_t cell_stride
    cdef int[:, ::1] members
    cdef int[:, ::1] entries
    cdef int[::1] bundle_sizes

    cdef Py_ssize_t scratch_size(self) noexcept nogil
    cdef void add_rows(self, const uint32_t* rows, Py_ssize_t n, Words words, bint add, int64_t* scratch,
                       double* out) noexcept nogil
    cdef void flush(self, Words words, int plane, bint add, int64_t* cells, double* out) noexcept nogil
