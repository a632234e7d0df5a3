from boost._core.buffer cimport Buffer
from boost._core.histograms.builder cimport Siblings, HistogramBuilder, Visitor

# How one pair's histograms come about.
cdef struct BuildPlan:
    int built  # which child is summed from its rows; the other is the parent minus that one
    Py_ssize_t n_rows[2]
    bint direct  # both are summed from their rows instead, a feature at a time
    double* sums[2]  # where each child's are kept; NULL if they are not
    const double* parent
    # Sums over shares of the built child's rows, made ahead of the visit. The first is sums[built].
    int first_part
    int n_parts


cdef class SubtractingBuilder(HistogramBuilder):
    cdef int threads
    cdef public Py_ssize_t max_direct_rows
    cdef Py_ssize_t[::1] offsets
    cdef Py_ssize_t size
    cdef double[:, :, ::1] scratch
    cdef list allocations
    cdef Buffer free_storage, node_storage, plan_storage, part_storage
    cdef int n_allocated, n_free, n_pairs, n_parts
    cdef BuildPlan* plans
    cdef double** parts
    cdef const Siblings* pairs

    cdef int lay_out(self, block_starts, block_sizes, Py_ssize_t n_bins, int threads) except -1
    cdef int allocate(self) except -1
    cdef double* acquire(self) except NULL nogil
    cdef void give_back(self, double* sums) noexcept nogil
    cdef int plan(self, const Siblings* pairs, int n_pairs, int n_nodes) except -1 nogil
    cdef int assign_memory(self) except -1 nogil
    cdef bint keeps(self, int pair, int child) noexcept nogil
    cdef void build(self, int node, int block, int thread, double* out) noexcept nogil
    cdef void show(self, int block, const double* sums, int thread, const Visitor* visitor) noexcept nogil
    cdef void show_directly(self, int node, int block, int thread, const Visitor* visitor) noexcept nogil
