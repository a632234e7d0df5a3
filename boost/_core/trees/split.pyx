"""Find each node's best split from its histograms."""
from boost._core.buffer import aligned_zeros

cimport cython
from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, fabs
from libc.string cimport memset

from boost._core.intrinsics cimport mix, uniform
from boost._core.kernels cimport simd
from boost._core.parallel cimport run_tasks
from boost._core.trees.cuts cimport RandomCuts, draw_cuts, middle_of_gap
from boost._core.trees.levels cimport fill_set, find_levels, sort_levels
from boost._core.types cimport LANES, LEAF, newton_step, padded, leaf_gain

# Gains this close, relatively, are a tie, which the lowest feature and then the lowest cut wins.
cdef double TIE = 1e-6
# A gain this small beside the parent's gain is rounding error.
cdef double ROUNDING = 1e-13
# A cut's votes are multiplied by up to 1 plus this, at random, so that near rivals get their turn.
cdef double VOTE_NOISE = 2
# Less work than this, in cycles, is done sooner than another thread could be told about it.
cdef double CYCLES_PER_THREAD = 16000


@cython.final
cdef class SplitFinder:
    """Evaluates every cut of every feature, with missing values on either side and against all the rest.

    The bins of an unordered feature are first sorted in each node, so that its cuts give the best sets of levels.
    A feature's random draws depend on its entry in `ids`, so leaving other features out need not change them.
    """

    def __init__(self, HistogramBuilder builder, n_bins, ids, LevelRules level_rules, directions, settings,
                 int threads):
        self.ids, self.level_rules = ids, level_rules
        self.builder, self.n_bins, self.directions, self.threads = builder, n_bins, directions, threads
        self.penalty = Penalty(settings.reg_alpha, settings.reg_lambda)
        self.min_hessian = max(settings.min_child_weight, DBL_MIN)  # no child is empty
        self.min_count = settings.min_samples_leaf if settings.min_samples_leaf > 1 else -INFINITY
        self.min_gain = settings.min_split_gain
        self.random_cuts, self.oblivious = settings.random_cuts, settings.oblivious
        self.candidates_per_feature = self.random_cuts + 1 if self.oblivious else 1
        self.gains = aligned_zeros((threads, 2 * (padded(max(n_bins)) + LANES)))
        self.candidate_storage, self.count_storage, self.vote_storage = Buffer(), Buffer(), Buffer()

    cdef bint can_split(self, Sums total) noexcept nogil:
        return total.hessian >= 2 * self.min_hessian and total.count >= 2 * self.min_count

    cdef int find(self, SplitRequest* requests, int n_pairs) except -1 nogil:
        """Fill in `best` for two requests per pair that the builder has prepared."""
        cdef size_t n_blocks = self.builder.n_blocks, n_requests = 2 * n_pairs
        cdef double cost = 0
        cdef int index
        self.requests, self.n_pairs = requests, n_pairs
        self.candidate_storage.reserve(
            n_requests * self.builder.block_starts[n_blocks] * self.candidates_per_feature * sizeof(Split))
        self.count_storage.reserve(n_requests * n_blocks * sizeof(int))
        for index in range(n_pairs):
            cost += self.builder.cost(index)
        run_tasks(search_block, <void*>self, n_pairs * n_blocks, <int>min(self.threads, cost / CYCLES_PER_THREAD))
        if self.oblivious:
            return self.vote()
        for index in range(2 * n_pairs):
            self.choose(index)
        return 0

    cdef Split* candidates(self, int request, int block) noexcept nogil:
        cdef Py_ssize_t n_features = self.builder.block_starts[self.builder.n_blocks]
        cdef Py_ssize_t slot = request * n_features + self.builder.block_starts[block]
        return <Split*>self.candidate_storage.data + slot * self.candidates_per_feature

    cdef int* n_candidates(self, int request, int block) noexcept nogil:
        return <int*>self.count_storage.data + 2 * block * self.n_pairs + request

    cdef void search_block(self, int pair, int block, int thread) noexcept nogil:
        cdef Search searches[2]
        cdef Visitor visitors[2]
        cdef int child
        for child in range(2):
            visitors[child] = self.start_search(&searches[child], 2 * pair + child, block, thread)
        self.builder.visit(pair, block, thread, visitors)
        for child in range(2):
            self.n_candidates(2 * pair + child, block)[0] = searches[child].n_candidates

    cdef Visitor start_search(self, Search* search, int index, int block, int thread) noexcept nogil:
        cdef const SplitRequest* request = &self.requests[index]
        search.request, search.candidates, search.n_candidates = request, self.candidates(index, block), 0
        search.finder, search.gains = <void*>self, &self.gains[thread, 0]
        if not request.searched:
            return Visitor(NULL, NULL, NULL)
        cdef double step = newton_step(request.total.gradient, request.total.hessian, self.penalty, request.bounds)
        cdef double parent_gain = leaf_gain(step, request.total.gradient, request.total.hessian, self.penalty)
        search.rules = CutRules(
            total=request.total, head=Sums(0, 0, 0), penalty=self.penalty, bounds=request.bounds,
            min_hessian=self.min_hessian, min_count=self.min_count, floor=max(0.0, -2 * parent_gain),
            direction=0, plain=False, bar=0)
        search.parent_gain, search.best_gain, search.levels = fabs(parent_gain), 0, NULL
        return Visitor(search_feature, search, request.allowed)

    cdef void search_levels(self, Search* search, const FeatureSums* sums) noexcept nogil:
        cdef Levels levels
        cdef Sums total = search.rules.total
        find_levels(sums, total, &levels)
        search.levels = &levels
        cdef double most = (levels.spread + total.gradient * total.gradient / total.hessian) * (1 + TIE)
        most += search.rules.floor - search.parent_gain
        # Sorting is the slow part, and most features cannot win however their levels are divided.
        if levels.n and self.credited(search, sums.feature, most) >= search.best_gain * (1 - 3 * TIE):
            self.search_cuts(search, sort_levels(sums, total, self.level_rules.prior, &levels), levels.n)
        search.levels = NULL

    cdef double credited(self, const Search* search, int feature, double gain) noexcept nogil:
        return gain if search.levels == NULL else self.level_rules.credited(feature, search.levels.n, gain)

    cdef void search_cuts(self, Search* search, const FeatureSums* sums, int n_bins) noexcept nogil:
        """Add the feature's best split to the candidates if it is a contender; if oblivious, all its splits."""
        cdef CutRules* rules = &search.rules
        cdef double* gains = search.gains
        cdef int cell, last = sums.n_cells - 1
        search.missing = Sums(
            rules.total.gradient - sums.gradient[last], rules.total.hessian - sums.hessian[last],
            rules.total.count - sums.count[last] if sums.count != NULL else 0)
        rules.direction = self.direction(sums.feature)
        rules.plain = (rules.direction == 0 and rules.penalty.l1 == 0 and sums.count == NULL
                       and rules.bounds.lower == -INFINITY and rules.bounds.upper == INFINITY)
        cdef const FeatureSums* offered = sums
        cdef RandomCuts offer
        if self.oblivious or 0 < self.random_cuts < n_bins - 1:
            offered = draw_cuts(sums, self.random_cuts, n_bins if self.oblivious else 0,
                                mix(~search.request.key, self.ids[sums.feature]), &offer)
        # With nothing missing, the cut after the last bin leaves nothing on its right.
        cdef int n = 1 if n_bins == 2 and offered == sums and search.missing.hessian == 0 else offered.n_cells
        cdef double right, left = 0  # the children's best gains, with missing values on each side
        rules.head = Sums(0, 0, 0)
        rules.bar = search.parent_gain + search.best_gain * (1 - 3 * TIE) if search.best_gain else 0
        right = simd.evaluate_cuts(offered.gradient, offered.hessian, offered.count, n, rules, gains)
        if search.missing.hessian > 0:
            rules.head = search.missing
            left = simd.evaluate_cuts(offered.gradient, offered.hessian, offered.count, n, rules, gains + n)

        cdef bint missing_left
        cdef double gain
        if self.oblivious:
            for cell in range(self.candidates_per_feature):
                missing_left = search.missing.hessian > 0 and gains[n + cell] > gains[cell]
                gain = self.credited(search, sums.feature, gains[n * missing_left + cell] - search.parent_gain)
                if self.is_worthwhile(search, gain):
                    self.propose(search, sums, offer.cells[cell], missing_left, gain)
                    search.candidates[search.n_candidates - 1].ballot = sums.feature * LANES + cell
            return
        missing_left = (left - search.parent_gain) * (1 - TIE) > right - search.parent_gain
        cdef double highest = (left if missing_left else right) - search.parent_gain
        gain = self.credited(search, sums.feature, highest)
        if gain < search.best_gain * (1 - TIE) or not self.is_worthwhile(search, gain):
            return
        if gain * (1 - TIE) > search.best_gain:
            search.n_candidates = 0
        search.best_gain = max(search.best_gain, gain)
        cell = n - 1 if missing_left else 0
        while gains[n * missing_left + cell] - search.parent_gain < highest * (1 - TIE):
            cell += -1 if missing_left else 1
        self.propose(search, sums, cell if offered == sums else offer.cells[cell], missing_left, gain)

    cdef bint is_worthwhile(self, const Search* search, double gain) noexcept nogil:
        return gain >= self.min_gain and gain > ROUNDING * search.parent_gain

    cdef void propose(self, Search* search, const FeatureSums* sums, int cell, bint missing_left,
                      double gain) noexcept nogil:
        cdef Split* split = &search.candidates[search.n_candidates]
        cdef Sums missing = search.missing
        search.n_candidates += 1
        split.feature, split.gain, split.missing_left = sums.feature, gain, missing_left
        split.left = Sums(
            sums.gradient[cell] + missing_left * missing.gradient,
            sums.hessian[cell] + missing_left * missing.hessian,
            sums.count[cell] + missing_left * missing.count if sums.count != NULL else 0)
        if missing.hessian <= 0:
            # With no missing value to learn from, those that come later follow the heavier child.
            split.missing_left = 2 * split.left.hessian >= search.rules.total.hessian
        if search.levels == NULL:
            split.cut = middle_of_gap(sums, cell, self.n_bins[sums.feature])
        else:
            fill_set(search.levels, cell, split.missing_left, &split.left_set)

    cdef void choose(self, int request) noexcept nogil:
        """Take the lowest feature that ties with the highest gain, however the blocks were drawn."""
        cdef Split* best = &self.requests[request].best
        cdef const Split* split
        cdef double highest = 0
        cdef int block, index
        best.feature = LEAF
        for block in range(self.builder.n_blocks):
            for index in range(self.n_candidates(request, block)[0]):
                highest = max(highest, self.candidates(request, block)[index].gain)
        for block in range(self.builder.n_blocks):
            for index in range(self.n_candidates(request, block)[0]):
                split = &self.candidates(request, block)[index]
                if split.gain >= highest * (1 - TIE) and (best.feature == LEAF or split.feature < best.feature):
                    best[0] = split[0]

    cdef int vote(self) except -1 nogil:
        """Give each node the cut that gains most over all the nodes, of those that gain in the node itself."""
        cdef size_t size = self.n_bins.shape[0] * LANES * sizeof(double)
        cdef double* votes = <double*>memset(self.vote_storage.reserve(size), 0, size)
        cdef const Split* split
        cdef Split* best
        cdef int request, block, index
        cdef double noise
        for request in range(2 * self.n_pairs):
            for block in range(self.builder.n_blocks):
                for index in range(self.n_candidates(request, block)[0]):
                    split = &self.candidates(request, block)[index]
                    noise = VOTE_NOISE * uniform(
                        self.requests[request].key, ~(self.ids[split.feature] * LANES + split.ballot % LANES))
                    votes[split.ballot] += split.gain * (1 + noise)
        for request in range(2 * self.n_pairs):
            best = &self.requests[request].best
            best.feature = LEAF
            for block in range(self.builder.n_blocks):
                for index in range(self.n_candidates(request, block)[0]):
                    split = &self.candidates(request, block)[index]
                    if best.feature == LEAF or wins(votes[split.ballot], split.ballot, votes[best.ballot], best.ballot):
                        best[0] = split[0]
        return 0


cdef inline bint wins(double votes, int ballot, double other_votes, int other_ballot) noexcept nogil:
    return votes > other_votes or (votes == other_votes and ballot < other_ballot)


cdef void search_block(void* finder, Py_ssize_t task, int thread) noexcept nogil:
    cdef int n_pairs = (<SplitFinder>finder).n_pairs
    (<SplitFinder>finder).search_block(task % n_pairs, task // n_pairs, thread)


cdef void search_feature(void* search, const FeatureSums* sums) noexcept nogil:
    cdef void* finder = (<Search*>search).finder
    if (<SplitFinder>finder).is_unordered(sums.feature):
        (<SplitFinder>finder).search_levels(<Search*>search, sums)
    else:
        (<SplitFinder>finder).search_cuts(<Search*>search, sums, (<SplitFinder>finder).n_bins[sums.feature])
