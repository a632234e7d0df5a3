cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t

from boost._core.buffer cimport Buffer
from boost._core.histograms.builder cimport Siblings
from boost._core.histograms.codes cimport Codes
from boost._core.tree cimport Tree
from boost._core.types cimport CodeSet, Node

# A node's rows within one chunk: a stretch of that chunk's `order`.
cdef struct Span:
    uint32_t start
    uint32_t count

# How far `Partition.gather` has come.
cdef struct Cursor:
    Py_ssize_t chunk
    Py_ssize_t end_chunk
    Py_ssize_t offset


@cython.final
cdef class Partition:
    cdef readonly object node_of_row
    cdef int32_t* leaves  # its memory
    cdef Codes codes
    cdef const int[::1] n_bins
    cdef int threads
    cdef Py_ssize_t n_rows, n_chunks, chunk_rows
    cdef uint16_t[:, ::1] order
    cdef uint32_t[::1] n_sampled
    cdef Buffer span_storage, count_storage, divided_storage
    cdef Span* spans
    cdef uint8_t* divided
    cdef Py_ssize_t capacity

    cdef int reserve(self, Py_ssize_t n_nodes) except -1 nogil
    cdef int start(self, const float* hessian) except -1 nogil
    cdef void sample_chunk(self, const float* hessian, Py_ssize_t chunk) noexcept nogil
    cdef int divide(self, const Node* nodes, int n_nodes, const CodeSet* sets, const Siblings* pairs,
                    int n_pairs) except -1 nogil
    cdef void divide_span(self, const Node* nodes, const CodeSet* sets, int node, Py_ssize_t chunk, bint to_leaves,
                          int thread) noexcept nogil
    cdef void route_chunk(self, Tree tree, Py_ssize_t chunk, int thread) noexcept nogil
    cdef void route_spans(self, Tree tree, Py_ssize_t chunk, bint resume, int64_t* counts, int thread) noexcept nogil
    cdef Py_ssize_t count(self, int node) noexcept nogil
    cdef Py_ssize_t gather(self, int node, Cursor* cursor, Py_ssize_t limit, uint32_t* rows) noexcept nogil
