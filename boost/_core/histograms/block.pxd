from libc.stdint cimport int32_t, int64_t, uint32_t

from boost._core.histograms.quantized cimport QuantizedGradients

# A bin of a bundled feature: its cell gets the sum of the `entries` from the last run's end to this one's.
# The feature's usual bin has no run, and gets what the others leave.
cdef struct Run:
    int32_t end
    int32_t cell
    int32_t usual_cell


cdef class FeatureBlock:
    cdef readonly list features
    cdef readonly Py_ssize_t scratch_size
    cdef readonly double cycles_per_row
    cdef const int32_t[::1] column_starts, n_codes  # per bundle
    cdef const int32_t[::1] first_cells, n_bins  # per feature
    cdef const int32_t[::1] shared_columns, usual_cells, entries
    cdef const int32_t[:, ::1] runs

    cdef void add_rows(self, const uint32_t* rows, Py_ssize_t n, QuantizedGradients quantized, bint add,
                       int64_t* scratch, double* out) noexcept nogil
    cdef void accumulate(self, const uint32_t* rows, Py_ssize_t n, const int64_t* words,
                         int64_t* cells) noexcept nogil
    cdef int64_t column_total(self, int column, const int64_t* cells) noexcept nogil
    cdef void unbundle(self, int64_t* cells) noexcept nogil
