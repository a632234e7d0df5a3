"""Find each node's best split from its histograms."""
from boost._core.buffer import aligned_zeros

cimport cython
from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, fabs

from boost._core.kernels cimport simd
from boost._core.parallel cimport run_tasks
from boost._core.types cimport LANES, LEAF, newton_step, padded, step_score

# Gains this close, relatively, are a tie, which the lowest feature and then the lowest cut wins.
cdef double TIE = 1e-6
# A gain this small beside the parent's score is rounding error.
cdef double ROUNDING = 1e-13
# Less work than this, in cycles, is done sooner than another thread could be told about it.
cdef double CYCLES_PER_THREAD = 15000

cdef struct Visit:
    void* finder
    double* scores
    Search searches[2]


@cython.final
cdef class SplitFinder:
    """Scores every cut of every feature, with missing values on either side and against all the rest."""

    def __init__(self, Shard shard, n_bins, settings, int threads):
        self.shard, self.n_bins, self.threads = shard, n_bins, threads
        self.penalty = Penalty(settings.reg_alpha, settings.reg_lambda)
        self.min_hessian = max(settings.min_child_weight, DBL_MIN)  # no child is empty
        self.min_count = settings.min_samples_leaf if settings.min_samples_leaf > 1 else -INFINITY
        self.min_gain = settings.min_split_gain
        self.scores = aligned_zeros((threads, 2 * (padded(max(n_bins)) + LANES)))
        self.leader_storage, self.count_storage = Buffer(), Buffer()

    cdef bint can_split(self, Sums total) noexcept nogil:
        return total.hessian >= 2 * self.min_hessian and total.count >= 2 * self.min_count

    cdef int find(self, Query* queries, int n_families) except -1 nogil:
        """Fill in `best` for two queries per family that the shard has prepared."""
        cdef size_t n_blocks = self.shard.n_blocks
        cdef double cost = 0
        cdef int index
        self.queries, self.n_families = queries, n_families
        self.leader_storage.reserve(2 * n_families * sizeof(Split) * self.shard.block_starts[n_blocks])
        self.count_storage.reserve(2 * n_families * n_blocks * sizeof(int))
        for index in range(n_families):
            cost += self.shard.cost(index)
        run_tasks(search_block, <void*>self, n_families * n_blocks,
                  <int>min(self.threads, cost / CYCLES_PER_THREAD))
        for index in range(2 * n_families):
            self.choose(index)
        return 0

    cdef Split* leaders(self, int query, int block) noexcept nogil:
        cdef Py_ssize_t n_features = self.shard.block_starts[self.shard.n_blocks]
        return <Split*>self.leader_storage.data + query * n_features + self.shard.block_starts[block]

    cdef void search_block(self, int family, int block, int thread) noexcept nogil:
        cdef int* n_leaders = <int*>self.count_storage.data + 2 * (block * self.n_families + family)
        cdef Visit visit
        cdef int child
        visit.finder, visit.scores = <void*>self, &self.scores[thread, 0]
        for child in range(2):
            self.start_search(&visit.searches[child], 2 * family + child, block)
        self.shard.visit(family, block, thread, visit_feature, &visit)
        for child in range(2):
            n_leaders[child] = visit.searches[child].n_leaders

    cdef void start_search(self, Search* search, int index, int block) noexcept nogil:
        cdef const Query* query = &self.queries[index]
        search.query, search.leaders, search.n_leaders = query, self.leaders(index, block), 0
        if not query.searched:
            return
        cdef double step = newton_step(query.total.gradient, query.total.hessian, self.penalty, query.bounds)
        cdef double score = step_score(step, query.total.gradient, query.total.hessian, self.penalty)
        search.rules = CutRules(
            total=query.total, head=Sums(0, 0, 0), penalty=self.penalty, bounds=query.bounds,
            min_hessian=self.min_hessian, min_count=self.min_count, floor=max(0.0, -2 * score), direction=0,
            plain=False)
        search.parent_score = fabs(score)
        search.best_gain = 0

    cdef void search_feature(self, Search* search, const FeatureSums* sums, double* scores) noexcept nogil:
        cdef CutRules* rules = &search.rules
        cdef int n = sums.n_cells
        cdef Sums missing = Sums(
            rules.total.gradient - sums.gradient[n - 1], rules.total.hessian - sums.hessian[n - 1],
            rules.total.count - sums.count[n - 1] if sums.count != NULL else 0)
        rules.direction = self.directions[sums.feature]
        rules.plain = (rules.direction == 0 and rules.penalty.l1 == 0 and sums.count == NULL
                       and rules.bounds.lower == -INFINITY and rules.bounds.upper == INFINITY)
        rules.head = Sums(0, 0, 0)
        cdef double gain = simd.score_cuts(sums.gradient, sums.hessian, sums.count, n, rules, scores)
        cdef double other
        gain -= search.parent_score
        cdef bint missing_left = False
        if missing.hessian > 0:
            rules.head = missing
            other = simd.score_cuts(sums.gradient, sums.hessian, sums.count, n, rules, scores + n)
            other -= search.parent_score
            if other * (1 - TIE) > gain:
                gain, scores, missing_left = other, scores + n, True
        if gain < max(self.min_gain, search.best_gain * (1 - TIE)) or gain <= ROUNDING * search.parent_score:
            return
        if gain * (1 - TIE) > search.best_gain:
            search.n_leaders = 0
        search.best_gain = max(search.best_gain, gain)

        cdef Split* split = &search.leaders[search.n_leaders]
        search.n_leaders += 1
        cdef int cell = n - 1 if missing_left else 0
        while scores[cell] - search.parent_score < gain * (1 - TIE):
            cell += -1 if missing_left else 1
        split.feature, split.gain = sums.feature, gain
        split.cut = middle_of_gap(sums, cell, self.n_bins[sums.feature])
        split.left = Sums(
            sums.gradient[cell] + missing_left * missing.gradient,
            sums.hessian[cell] + missing_left * missing.hessian,
            sums.count[cell] + missing_left * missing.count if sums.count != NULL else 0)
        # With no missing value to learn from, those that come later follow the heavier child.
        split.missing_left = (
            missing_left if missing.hessian > 0 else 2 * split.left.hessian >= rules.total.hessian)

    cdef void choose(self, int query) noexcept nogil:
        """Take the lowest feature that ties with the highest gain, however the blocks were drawn."""
        cdef const int* n_leaders = <int*>self.count_storage.data + query
        cdef Split* best = &self.queries[query].best
        cdef const Split* split
        cdef double highest = 0
        cdef int block, index
        best.feature = LEAF
        for block in range(self.shard.n_blocks):
            for index in range(n_leaders[2 * block * self.n_families]):
                highest = max(highest, self.leaders(query, block)[index].gain)
        for block in range(self.shard.n_blocks):
            for index in range(n_leaders[2 * block * self.n_families]):
                split = &self.leaders(query, block)[index]
                if split.gain >= highest * (1 - TIE) and (best.feature == LEAF or split.feature < best.feature):
                    best[0] = split[0]


cdef void search_block(void* finder, Py_ssize_t task, int thread) noexcept nogil:
    cdef int n_families = (<SplitFinder>finder).n_families
    (<SplitFinder>finder).search_block(task % n_families, task // n_families, thread)


cdef void visit_feature(void* context, int child, const FeatureSums* sums) noexcept nogil:
    cdef Visit* visit = <Visit*>context
    cdef const Query* query = visit.searches[child].query
    if query.searched and (query.allowed == NULL or query.allowed[sums.feature]):
        (<SplitFinder>visit.finder).search_feature(&visit.searches[child], sums, visit.scores)


cdef int middle_of_gap(const FeatureSums* sums, int cell, int n_bins) noexcept nogil:
    """The cut for a cell. Bins that are empty in this node give equal cuts; the middle one generalises best."""
    cdef int first = cell, after = cell + 1
    while first > 0 and sums.hessian[first - 1] == sums.hessian[cell]:
        first -= 1
    while after < sums.n_cells and sums.hessian[after] == sums.hessian[cell]:
        after += 1
    if after == sums.n_cells:
        return n_bins - 1  # present against missing
    if sums.bins != NULL:
        first, after = sums.bins[first], sums.bins[after]
    return (first + after - 1) // 2
