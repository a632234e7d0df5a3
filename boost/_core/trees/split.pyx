"""Find each node's best split from its histograms."""
from boost._core.buffer import aligned_zeros

cimport cython
from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, fabs
from libc.string cimport memset

from boost._core.intrinsics cimport mix, uniform
from boost._core.kernels cimport simd
from boost._core.parallel cimport run_tasks
from boost._core.trees.cuts cimport Offer, draw_cuts, middle_of_gap
from boost._core.types cimport LANES, LEAF, newton_step, padded, step_score

# Gains this close, relatively, are a tie, which the lowest feature and then the lowest cut wins.
cdef double TIE = 1e-6
# A gain this small beside the parent's score is rounding error.
cdef double ROUNDING = 1e-13
# A cut's votes are multiplied by up to 1 plus this, at random, so that near rivals get their turn.
cdef double VOTE_NOISE = 2
# Less work than this, in cycles, is done sooner than another thread could be told about it.
cdef double CYCLES_PER_THREAD = 16000


@cython.final
cdef class SplitFinder:
    """Scores every cut of every feature, with missing values on either side and against all the rest."""

    def __init__(self, Shard shard, n_bins, directions, settings, int threads):
        self.shard, self.n_bins, self.directions, self.threads = shard, n_bins, directions, threads
        self.penalty = Penalty(settings.reg_alpha, settings.reg_lambda)
        self.min_hessian = max(settings.min_child_weight, DBL_MIN)  # no child is empty
        self.min_count = settings.min_samples_leaf if settings.min_samples_leaf > 1 else -INFINITY
        self.min_gain = settings.min_split_gain
        self.random_cuts, self.symmetric = settings.random_cuts, settings.symmetric
        self.candidates_per_feature = self.random_cuts + 1 if self.symmetric else 1
        self.scores = aligned_zeros((threads, 2 * (padded(max(n_bins)) + LANES)))
        self.candidate_storage, self.count_storage, self.vote_storage = Buffer(), Buffer(), Buffer()

    cdef bint can_split(self, Sums total) noexcept nogil:
        return total.hessian >= 2 * self.min_hessian and total.count >= 2 * self.min_count

    cdef int find(self, Query* queries, int n_families) except -1 nogil:
        """Fill in `best` for two queries per family that the shard has prepared."""
        cdef size_t n_blocks = self.shard.n_blocks, n_queries = 2 * n_families
        cdef double cost = 0
        cdef int index
        self.queries, self.n_families = queries, n_families
        self.candidate_storage.reserve(
            n_queries * self.shard.block_starts[n_blocks] * self.candidates_per_feature * sizeof(Split))
        self.count_storage.reserve(n_queries * n_blocks * sizeof(int))
        for index in range(n_families):
            cost += self.shard.cost(index)
        run_tasks(search_block, <void*>self, n_families * n_blocks, <int>min(self.threads, cost / CYCLES_PER_THREAD))
        if self.symmetric:
            return self.vote()
        for index in range(2 * n_families):
            self.choose(index)
        return 0

    cdef Split* candidates(self, int query, int block) noexcept nogil:
        cdef Py_ssize_t n_features = self.shard.block_starts[self.shard.n_blocks]
        cdef Py_ssize_t slot = query * n_features + self.shard.block_starts[block]
        return <Split*>self.candidate_storage.data + slot * self.candidates_per_feature

    cdef int* n_candidates(self, int query, int block) noexcept nogil:
        return <int*>self.count_storage.data + 2 * block * self.n_families + query

    cdef void search_block(self, int family, int block, int thread) noexcept nogil:
        cdef Search searches[2]
        cdef Visitor visitors[2]
        cdef int child
        for child in range(2):
            visitors[child] = self.start_search(&searches[child], 2 * family + child, block, thread)
        self.shard.visit(family, block, thread, visitors)
        for child in range(2):
            self.n_candidates(2 * family + child, block)[0] = searches[child].n_candidates

    cdef Visitor start_search(self, Search* search, int index, int block, int thread) noexcept nogil:
        cdef const Query* query = &self.queries[index]
        search.query, search.candidates, search.n_candidates = query, self.candidates(index, block), 0
        search.finder, search.scores = <void*>self, &self.scores[thread, 0]
        if not query.searched:
            return Visitor(NULL, NULL, NULL)
        cdef double step = newton_step(query.total.gradient, query.total.hessian, self.penalty, query.bounds)
        cdef double score = step_score(step, query.total.gradient, query.total.hessian, self.penalty)
        search.rules = CutRules(
            total=query.total, head=Sums(0, 0, 0), penalty=self.penalty, bounds=query.bounds,
            min_hessian=self.min_hessian, min_count=self.min_count, floor=max(0.0, -2 * score), direction=0,
            plain=False, bar=0)
        search.parent_score, search.best_gain = fabs(score), 0
        return Visitor(search_feature, search, query.allowed)

    cdef void search_feature(self, Search* search, const FeatureSums* sums) noexcept nogil:
        """Add the feature's best split to the candidates if it is a contender; if symmetric, all its splits."""
        cdef CutRules* rules = &search.rules
        cdef double* scores = search.scores
        cdef int cell, last = sums.n_cells - 1, n_bins = self.n_bins[sums.feature]
        search.missing = Sums(
            rules.total.gradient - sums.gradient[last], rules.total.hessian - sums.hessian[last],
            rules.total.count - sums.count[last] if sums.count != NULL else 0)
        rules.direction = self.direction(sums.feature)
        rules.plain = (rules.direction == 0 and rules.penalty.l1 == 0 and sums.count == NULL
                       and rules.bounds.lower == -INFINITY and rules.bounds.upper == INFINITY)
        cdef const FeatureSums* offered = sums
        cdef Offer offer
        if self.symmetric or 0 < self.random_cuts < n_bins - 1:
            offered = draw_cuts(sums, self.random_cuts, n_bins if self.symmetric else 0,
                                mix(~search.query.key, sums.feature), &offer)
        # With nothing missing, the cut after the last bin leaves nothing on its right.
        cdef int n = 1 if n_bins == 2 and offered == sums and search.missing.hessian == 0 else offered.n_cells
        cdef double right, left = 0  # the best scores with missing values on each side
        rules.head = Sums(0, 0, 0)
        rules.bar = search.parent_score + search.best_gain * (1 - 3 * TIE) if search.best_gain else 0
        right = simd.score_cuts(offered.gradient, offered.hessian, offered.count, n, rules, scores)
        if search.missing.hessian > 0:
            rules.head = search.missing
            left = simd.score_cuts(offered.gradient, offered.hessian, offered.count, n, rules, scores + n)

        cdef bint missing_left
        cdef double gain
        if self.symmetric:
            for cell in range(self.candidates_per_feature):
                missing_left = search.missing.hessian > 0 and scores[n + cell] > scores[cell]
                gain = scores[n * missing_left + cell] - search.parent_score
                if self.is_worthwhile(search, gain):
                    self.propose(search, sums, offer.cells[cell], missing_left, gain)
                    search.candidates[search.n_candidates - 1].ballot = sums.feature * LANES + cell
            return
        missing_left = (left - search.parent_score) * (1 - TIE) > right - search.parent_score
        gain = (left if missing_left else right) - search.parent_score
        if gain < search.best_gain * (1 - TIE) or not self.is_worthwhile(search, gain):
            return
        if gain * (1 - TIE) > search.best_gain:
            search.n_candidates = 0
        search.best_gain = max(search.best_gain, gain)
        cell = n - 1 if missing_left else 0
        while scores[n * missing_left + cell] - search.parent_score < gain * (1 - TIE):
            cell += -1 if missing_left else 1
        self.propose(search, sums, cell if offered == sums else offer.cells[cell], missing_left, gain)

    cdef bint is_worthwhile(self, const Search* search, double gain) noexcept nogil:
        return gain >= self.min_gain and gain > ROUNDING * search.parent_score

    cdef void propose(self, Search* search, const FeatureSums* sums, int cell, bint missing_left,
                      double gain) noexcept nogil:
        cdef Split* split = &search.candidates[search.n_candidates]
        cdef Sums missing = search.missing
        search.n_candidates += 1
        split.feature, split.gain, split.missing_left = sums.feature, gain, missing_left
        split.cut = middle_of_gap(sums, cell, self.n_bins[sums.feature])
        split.left = Sums(
            sums.gradient[cell] + missing_left * missing.gradient,
            sums.hessian[cell] + missing_left * missing.hessian,
            sums.count[cell] + missing_left * missing.count if sums.count != NULL else 0)
        if missing.hessian <= 0:
            # With no missing value to learn from, those that come later follow the heavier child.
            split.missing_left = 2 * split.left.hessian >= search.rules.total.hessian

    cdef void choose(self, int query) noexcept nogil:
        """Take the lowest feature that ties with the highest gain, however the blocks were drawn."""
        cdef Split* best = &self.queries[query].best
        cdef const Split* split
        cdef double highest = 0
        cdef int block, index
        best.feature = LEAF
        for block in range(self.shard.n_blocks):
            for index in range(self.n_candidates(query, block)[0]):
                highest = max(highest, self.candidates(query, block)[index].gain)
        for block in range(self.shard.n_blocks):
            for index in range(self.n_candidates(query, block)[0]):
                split = &self.candidates(query, block)[index]
                if split.gain >= highest * (1 - TIE) and (best.feature == LEAF or split.feature < best.feature):
                    best[0] = split[0]

    cdef int vote(self) except -1 nogil:
        """Give each node the cut that gains most over all the nodes, of those that gain in the node itself."""
        cdef size_t size = self.n_bins.shape[0] * LANES * sizeof(double)
        cdef double* votes = <double*>memset(self.vote_storage.reserve(size), 0, size)
        cdef const Split* split
        cdef Split* best
        cdef int query, block, index
        cdef double noise
        for query in range(2 * self.n_families):
            for block in range(self.shard.n_blocks):
                for index in range(self.n_candidates(query, block)[0]):
                    split = &self.candidates(query, block)[index]
                    noise = VOTE_NOISE * uniform(self.queries[query].key, ~split.ballot)
                    votes[split.ballot] += split.gain * (1 + noise)
        for query in range(2 * self.n_families):
            best = &self.queries[query].best
            best.feature = LEAF
            for block in range(self.shard.n_blocks):
                for index in range(self.n_candidates(query, block)[0]):
                    split = &self.candidates(query, block)[index]
                    if best.feature == LEAF or wins(votes[split.ballot], split.ballot, votes[best.ballot], best.ballot):
                        best[0] = split[0]
        return 0


cdef inline bint wins(double votes, int ballot, double other_votes, int other_ballot) noexcept nogil:
    return votes > other_votes or (votes == other_votes and ballot < other_ballot)


cdef void search_block(void* finder, Py_ssize_t task, int thread) noexcept nogil:
    cdef int n_families = (<SplitFinder>finder).n_families
    (<SplitFinder>finder).search_block(task % n_families, task // n_families, thread)


cdef void search_feature(void* search, const FeatureSums* sums) noexcept nogil:
    (<SplitFinder>(<Search*>search).finder).search_feature(<Search*>search, sums)
