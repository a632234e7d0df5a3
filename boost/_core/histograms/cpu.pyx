"""What the builders for rows in this process's memory have in common."""
import numpy as np

from libc.string cimport memcpy, memset

from boost._core.buffer cimport start_of
from boost._core.histograms.builder cimport Siblings
from boost._core.histograms.quantized cimport ROWS_PER_FLUSH, Units, choose_units
from boost._core.histograms.subtraction cimport BuildPlan
from boost._core.kernels cimport simd
from boost._core.parallel cimport run_tasks
from boost._core.types cimport CodeSet, Node, Sums


cdef class CpuBuilder(SubtractingBuilder):
    """Knows each row's node and quantized derivatives. A subclass reads the bins, and can `add_rows`.

    A node with `min_shared_rows` has its rows divided among the threads; smaller ones go block by block.
    """

    def __init__(self, Partition partition, settings, int threads):
        cdef bint counted = settings.min_samples_leaf > 1
        self.partition = partition
        self.quantized = QuantizedGradients(partition.n_rows, counted, partition.threads)
        self.row_lists = np.zeros((threads, ROWS_PER_FLUSH + 2 * PREFETCH_ROWS), np.uint32)
        self.min_shared_rows, self.column_share = partition.n_rows + 1, settings.column_share

    def load(self, Derivatives derivatives, Py_ssize_t output):
        """Name the next tree's derivatives."""
        self.derivatives, self.output = derivatives, output

    def distribute(self, allreduce):
        """Sum histograms over a cluster's workers, who must all have the same bins and grow the same trees."""
        self.allreduce, self.spans = allreduce, self.spans_by_feature()
        self.max_direct_rows = -1  # only whole histograms are exchanged

    cdef int start_tree(self, double regulariser, Sums* total) except -1 nogil:
        cdef const float* gradient = start_of(self.derivatives.gradients[self.output])
        cdef const float* hessian = start_of(self.derivatives.hessians[self.output])
        self.partition.start(hessian if self.derivatives.is_sample or self.was_sample else NULL)
        self.was_sample = self.derivatives.is_sample
        cdef Units units = choose_units(self.derivatives.magnitudes_of(self.output), regulariser)
        self.quantized.fill(gradient, hessian, units, total)
        if self.allreduce is not None:
            with gil:
                total.gradient, total.hessian, total.count = self.allreduce(
                    np.array([total.gradient, total.hessian, total.count]))
        return 0

    cdef int prepare(self, const Node* nodes, int n_nodes, const CodeSet* sets, const Siblings* pairs,
                     int n_pairs) except -1 nogil:
        if pairs[0].parent >= 0:
            self.partition.divide(nodes, n_nodes, sets, pairs, n_pairs)
        self.plan(pairs, n_pairs, n_nodes)
        self.choose_children()
        self.assign_memory()
        run_tasks(build_part, <void*>self, self.n_parts * self.n_blocks, self.threads)
        if self.allreduce is not None and self.size:
            with gil:
                self.allreduce_histograms()
        return 0

    cdef int allreduce_histograms(self) except -1:
        """Add the other workers' histograms of the whole batch to ours, in one exchange."""
        ours = self.pack()
        ours.flags.writeable = False
        self.unpack(self.allreduce(ours))
        return 0

    cdef pack(self):
        """Take each pair's histogram out of its parts, in the order that all workers share."""
        cdef double[:, ::1] packed = np.empty((self.n_pairs, self.size))
        cdef Py_ssize_t pair, part, feature, start, size
        cdef double** parts
        for pair in range(self.n_pairs):
            parts, start = self.parts + self.plans[pair].first_part, 0
            for part in range(1, self.plans[pair].n_parts):
                simd.combine(parts[0], parts[part], 1, self.size, parts[0])
                memset(parts[part], 0, self.size * sizeof(double))
            for feature in range(self.spans.shape[0]):
                size = self.spans[feature, 1]
                memcpy(&packed[pair, start], parts[0] + self.spans[feature, 0], size * sizeof(double))
                start += size
        return packed.base

    cdef void unpack(self, const double[:, ::1] packed) noexcept:
        """Put each pair's histogram in the first of its parts."""
        cdef Py_ssize_t pair, feature, start
        cdef double* sums
        for pair in range(self.n_pairs):
            sums, start = self.parts[self.plans[pair].first_part], 0
            for feature in range(self.spans.shape[0]):
                memcpy(sums + self.spans[feature, 0], &packed[pair, start], self.spans[feature, 1] * sizeof(double))
                start += self.spans[feature, 1]

    cdef void choose_children(self) noexcept nogil:
        """Build the child with fewer rows. Workers each have their own counts, so they go by the Hessian instead."""
        cdef BuildPlan* plan
        cdef int pair, child, node
        for pair in range(self.n_pairs):
            plan = &self.plans[pair]
            for child in range(2):
                node = self.pairs[pair].children[child]
                plan.n_rows[child] = self.partition.count(node) if node >= 0 else 0
            if self.allreduce is not None:
                plan.built, plan.n_parts = self.pairs[pair].lighter, self.partition.threads
                continue
            plan.built = self.pairs[pair].parent >= 0 and plan.n_rows[1] < plan.n_rows[0]
            if plan.n_rows[plan.built] >= self.min_shared_rows and self.partition.threads > 1:
                plan.n_parts = self.partition.threads

    cdef double cost(self, int pair) noexcept nogil:
        cdef const BuildPlan* plan = &self.plans[pair]
        cdef double cycles = 2 * self.size + 250 * self.block_starts[self.n_blocks]
        if plan.direct:
            return cycles * self.column_share
        return cycles + (0 if plan.n_parts else plan.n_rows[plan.built] * self.cycles_per_row)

    cdef void build(self, int node, int block, int thread, double* out) noexcept nogil:
        self.build_chunks(node, Cursor(0, self.partition.n_chunks, 0), block, thread, out)

    cdef void build_part(self, Py_ssize_t task, int thread) noexcept nogil:
        # Tasks go share by share, so that a thread starts on the chunks that it has just partitioned.
        cdef Py_ssize_t n_shared = self.n_parts // self.partition.threads, n_chunks = self.partition.n_chunks
        cdef Py_ssize_t share = task // (n_shared * self.n_blocks), block = task % self.n_blocks
        cdef Py_ssize_t part = task // self.n_blocks % n_shared * self.partition.threads + share
        cdef const BuildPlan* plan = self.plans
        while part >= plan.first_part + plan.n_parts:
            plan += 1
        self.build_chunks(
            self.pairs[plan - self.plans].children[plan.built],
            Cursor(n_chunks * share // plan.n_parts, n_chunks * (share + 1) // plan.n_parts, 0),
            block, thread, self.parts[part] + self.offsets[block])

    cdef void build_chunks(self, int node, Cursor cursor, int block, int thread, double* out) noexcept nogil:
        cdef uint32_t* rows = &self.row_lists[thread, 0]
        cdef bint add = False
        while not add or cursor.chunk < cursor.end_chunk:
            self.add_rows(block, rows, self.partition.gather(node, &cursor, ROWS_PER_FLUSH, rows), add, thread, out)
            add = True

    cdef void add_rows(self, int block, const uint32_t* rows, Py_ssize_t n, bint add, int thread,
                       double* out) noexcept nogil:
        """Write, or add, one block of the histogram of up to ROWS_PER_FLUSH rows."""


cdef void build_part(void* builder, Py_ssize_t task, int thread) noexcept nogil:
    (<CpuBuilder>builder).build_part(task, thread)
