from libc.stdint cimport uint32_t

from boost._core.histograms.partition cimport Cursor, Partition
from boost._core.histograms.quantized cimport QuantizedGradients
from boost._core.histograms.subtraction cimport SubtractingBuilder
from boost._core.losses.gradients cimport Derivatives

cdef enum:
    # Rows may be fetched this far ahead, so a list of rows is readable this far past its end.
    PREFETCH_ROWS = 24


cdef class CpuBuilder(SubtractingBuilder):
    cdef Partition partition
    cdef QuantizedGradients quantized
    cdef Derivatives derivatives
    cdef Py_ssize_t output
    cdef bint was_sample
    cdef uint32_t[:, ::1] row_lists
    cdef Py_ssize_t min_shared_rows
    cdef double cycles_per_row, column_share
    cdef object allreduce
    cdef const Py_ssize_t[:, ::1] spans  # of the features in a histogram, in the order that all workers share

    cdef void choose_children(self) noexcept nogil
    cdef int allreduce_histograms(self) except -1
    cdef pack(self)
    cdef void unpack(self, const double[:, ::1] packed) noexcept
    cdef void build_part(self, Py_ssize_t task, int thread) noexcept nogil
    cdef void build_chunks(self, int node, Cursor cursor, int block, int thread, double* out) noexcept nogil
    cdef void add_rows(self, int block, const uint32_t* rows, Py_ssize_t n, bint add, int thread,
                       double* out) noexcept nogil
