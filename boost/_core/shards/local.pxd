from libc.stdint cimport uint32_t

from boost._core.losses.gradients cimport Derivatives
from boost._core.shards.fixed_point cimport Words
from boost._core.shards.histogram cimport HistogramShard
from boost._core.shards.partition cimport Cursor, Partition

cdef enum:
    # Rows may be fetched this far ahead, so a list of rows is readable this far past its end.
    PREFETCH_ROWS = 24


cdef class LocalShard(HistogramShard):
    cdef Partition partition
    cdef Words words
    cdef Derivatives derivatives
    cdef Py_ssize_t output
    cdef bint was_sample
    cdef uint32_t[:, ::1] row_lists
    cdef Py_ssize_t min_shared_rows
    cdef double cycles_per_row, column_share
    cdef object peers
    cdef const Py_ssize_t[:, ::1] spans  # of the features in a histogram, in the order that peers share

    cdef void choose_children(self) noexcept nogil
    cdef int pool_with_peers(self) except -1
    cdef pack(self)
    cdef void unpack(self, const double[:, ::1] packed) noexcept
    cdef void build_part(self, Py_ssize_t task, int thread) noexcept nogil
    cdef void build_chunks(self, int node, Cursor cursor, int block, int thread, double* out) noexcept nogil
    cdef void add_rows(self, int block, const uint32_t* rows, Py_ssize_t n, bint add, int thread,
                       double* out) noexcept nogil
