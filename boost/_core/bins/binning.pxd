from libc.stdint cimport int64_t

cdef Py_ssize_t fill_runs(const double* ordered, Py_ssize_t n, double* values, int64_t* counts) noexcept nogil
cdef Py_ssize_t fill_edges(const double* values, const int64_t* counts, Py_ssize_t n, Py_ssize_t max_bins,
                           double* edges) noexcept nogil
