"""Keep nodes' histograms, so that only the smaller of two children has to be summed from its rows."""
import numpy as np

from boost._core.buffer import aligned_zeros

from boost._core.kernels cimport simd
from boost._core.types cimport LANES, padded

cdef enum:
    # Growing deep before growing wide, a batch at a time, keeps the live histograms in cache.
    BATCH_BINS = 1 << 17
    MAX_BATCH = 256


cdef class SubtractingBuilder(HistogramBuilder):
    """A builder whose histograms are arrays of exact sums, in which block b starts at `offsets[b]`.

    A subclass says how to `build` a block from a node's rows, and how to `show` its features. Subtraction costs
    per bin, and does not pay for the children of a node with at most `max_direct_rows`. A subclass that sets that
    number can `show_directly`.
    """

    cdef int lay_out(self, block_starts, block_sizes, Py_ssize_t n_bins, int threads) except -1:
        self.threads, self.n_blocks, self.block_starts = threads, len(block_sizes), block_starts.astype(np.intc)
        self.offsets = np.concatenate([[0], np.cumsum(block_sizes)]).astype(np.intp)
        self.size = self.offsets[self.n_blocks]
        self.batch_size = max(1, min(MAX_BATCH, BATCH_BINS // n_bins))
        self.scratch = aligned_zeros((threads, 2, padded(max(block_sizes, default=1))))
        self.allocations, self.max_direct_rows = [], -1
        self.free_storage, self.node_storage = Buffer(), Buffer()
        self.plan_storage, self.part_storage = Buffer(), Buffer()
        return 0

    cdef int allocate(self) except -1:
        cdef double[::1] sums = aligned_zeros((self.size + LANES,))
        self.allocations.append(sums)
        self.n_allocated += 1
        self.free_storage.reserve(self.n_allocated * sizeof(double*))
        self.give_back(&sums[0])
        return 0

    cdef double* acquire(self) except NULL nogil:
        if self.n_free == 0:
            with gil:
                self.allocate()
        self.n_free -= 1
        return (<double**>self.free_storage.data)[self.n_free]

    cdef void give_back(self, double* sums) noexcept nogil:
        if sums != NULL:
            (<double**>self.free_storage.data)[self.n_free] = sums
            self.n_free += 1

    cdef void release(self, int node) noexcept nogil:
        cdef double** sums_of = <double**>self.node_storage.data
        self.give_back(sums_of[node])
        sums_of[node] = NULL

    cdef int plan(self, const Siblings* pairs, int n_pairs, int n_nodes) except -1 nogil:
        """Make blank plans. The subclass fills in `n_rows`, `built` and `n_parts`, then assigns memory."""
        cdef int pair, part
        for pair in range(self.n_pairs):
            for part in range(1, self.plans[pair].n_parts):
                self.give_back(self.parts[self.plans[pair].first_part + part])
        self.node_storage.reserve(n_nodes * sizeof(double*))
        self.plans = <BuildPlan*>self.plan_storage.reserve(n_pairs * sizeof(BuildPlan))
        self.pairs, self.n_pairs = pairs, n_pairs
        for pair in range(n_pairs):
            self.plans[pair].built = self.plans[pair].n_parts = 0
        return 0

    cdef int assign_memory(self) except -1 nogil:
        cdef double** sums_of = <double**>self.node_storage.data
        cdef const Siblings* pair
        cdef BuildPlan* plan
        cdef int index, part
        self.n_parts = 0
        for index in range(self.n_pairs):
            pair, plan = &self.pairs[index], &self.plans[index]
            plan.direct = plan.n_rows[0] + plan.n_rows[1] <= self.max_direct_rows
            if plan.direct:
                plan.n_parts, plan.first_part = 0, self.n_parts
                if pair.parent >= 0:
                    self.release(pair.parent)
                continue
            plan.sums[plan.built] = self.acquire() if plan.n_parts or self.keeps(index, plan.built) else NULL
            sums_of[pair.children[plan.built]] = plan.sums[plan.built]
            plan.parent = NULL
            if pair.parent >= 0:
                # The larger child takes over its parent's memory, and is subtracted in place.
                plan.parent = sums_of[pair.children[1 - plan.built]] = sums_of[pair.parent]
                plan.sums[1 - plan.built] = sums_of[pair.parent] if self.keeps(index, 1 - plan.built) else NULL
                sums_of[pair.parent] = NULL
            plan.first_part = self.n_parts
            self.n_parts += plan.n_parts
            self.parts = <double**>self.part_storage.reserve(self.n_parts * sizeof(double*))
            for part in range(plan.n_parts):
                self.parts[plan.first_part + part] = self.acquire() if part else plan.sums[plan.built]
        return 0

    cdef bint keeps(self, int pair, int child) noexcept nogil:
        """Whether a child's histogram may be needed for a subtraction."""
        return not self.pairs[pair].last and self.plans[pair].n_rows[child] > self.max_direct_rows

    cdef void build(self, int node, int block, int thread, double* out) noexcept nogil:
        """Sum one block of a node's histogram from its rows."""

    cdef void show(self, int block, const double* sums, int thread, const Visitor* visitor) noexcept nogil:
        """Show the visitor the features of one block of a histogram."""

    cdef void show_directly(self, int node, int block, int thread, const Visitor* visitor) noexcept nogil:
        """Show the visitor the same, summing from the node's rows only what it wants."""

    cdef void visit(self, int pair, int block, int thread, const Visitor* visitors) noexcept nogil:
        cdef const BuildPlan* plan = &self.plans[pair]
        cdef int child, part, other = 1 - plan.built
        if plan.direct:
            for child in range(2):
                if visitors[child].see != NULL:
                    self.show_directly(self.pairs[pair].children[child], block, thread, &visitors[child])
            return
        cdef Py_ssize_t start = self.offsets[block], size = self.offsets[block + 1] - start
        cdef double* built = &self.scratch[thread, 0, 0]
        cdef double* derived = &self.scratch[thread, 1, 0]
        if plan.sums[plan.built] != NULL:
            built = plan.sums[plan.built] + start
        if plan.n_parts == 0:
            self.build(self.pairs[pair].children[plan.built], block, thread, built)
        for part in range(plan.first_part + 1, plan.first_part + plan.n_parts):
            simd.combine(built, self.parts[part] + start, 1, size, built)
        if visitors[plan.built].see != NULL:
            self.show(block, built, thread, &visitors[plan.built])
        if visitors[other].see != NULL:
            if plan.sums[other] != NULL:
                derived = plan.sums[other] + start
            simd.combine(plan.parent + start, built, -1, size, derived)
            self.show(block, derived, thread, &visitors[other])
