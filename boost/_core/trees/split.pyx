"""Find each node's best split from its histograms."""
from boost._core.buffer import aligned_zeros

cimport cython
from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t
from libc.string cimport memset

from boost._core.intrinsics cimport mix, uniform
from boost._core.kernels cimport simd
from boost._core.parallel cimport run_tasks
from boost._core.types cimport LANES, LEAF, newton_step, padded, step_score

# Gains this close, relatively, are a tie, which the lowest feature and then the lowest cut wins.
cdef double TIE = 1e-6
# A gain this small beside the parent's score is rounding error.
cdef double ROUNDING = 1e-13
# A cut's votes are multiplied by up to 1 plus this, at random, so that near rivals get their turn.
cdef double VOTE_NOISE = 2
# Less work than this, in cycles, is done sooner than another thread could be told about it.
cdef double CYCLES_PER_THREAD = 25000

# A few of a feature's cells.
cdef struct Offer:
    FeatureSums sums
    double gradient[LANES]
    double hessian[LANES]
    double count[LANES]
    int cells[LANES]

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
        cdef Visit visit
        cdef int child
        visit.finder, visit.scores = <void*>self, &self.scores[thread, 0]
        for child in range(2):
            self.start_search(&visit.searches[child], 2 * family + child, block)
        self.shard.visit(family, block, thread, visit_feature, &visit)
        for child in range(2):
            self.n_candidates(2 * family + child, block)[0] = visit.searches[child].n_candidates

    cdef void start_search(self, Search* search, int index, int block) noexcept nogil:
        cdef const Query* query = &self.queries[index]
        search.query, search.candidates, search.n_candidates = query, self.candidates(index, block), 0
        if not query.searched:
            return
        cdef double step = newton_step(query.total.gradient, query.total.hessian, self.penalty, query.bounds)
        cdef double score = step_score(step, query.total.gradient, query.total.hessian, self.penalty)
        search.rules = CutRules(
            total=query.total, head=Sums(0, 0, 0), penalty=self.penalty, bounds=query.bounds,
            min_hessian=self.min_hessian, min_count=self.min_count, floor=max(0.0, -2 * score), direction=0,
            plain=False)
        search.parent_score, search.best_gain = fabs(score), 0

    cdef void search_feature(self, Search* search, const FeatureSums* sums, double* scores) noexcept nogil:
        """Add the feature's best split to the candidates if it is a contender; if symmetric, all its splits."""
        cdef CutRules* rules = &search.rules
        cdef int cell, last = sums.n_cells - 1, n_bins = self.n_bins[sums.feature]
        search.missing = Sums(
            rules.total.gradient - sums.gradient[last], rules.total.hessian - sums.hessian[last],
            rules.total.count - sums.count[last] if sums.count != NULL else 0)
        rules.direction = self.directions[sums.feature]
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


cdef void visit_feature(void* context, int child, const FeatureSums* sums) noexcept nogil:
    cdef Visit* visit = <Visit*>context
    cdef const Query* query = visit.searches[child].query
    if query.searched and (query.allowed == NULL or query.allowed[sums.feature]):
        (<SplitFinder>visit.finder).search_feature(&visit.searches[child], sums, visit.scores)


cdef const FeatureSums* draw_cuts(const FeatureSums* sums, int n_cuts, int n_bins, uint64_t key,
                                  Offer* offer) noexcept nogil:
    """Offer a cut from each of `n_cuts` equal stretches of bins, fewer than LANES, and present against missing.

    The stretches cover `n_bins` bins or, if that is 0, those that the node's rows span.
    """
    cdef int lane, cell, chosen, previous = -1, last = sums.n_cells - 1, first_bin = 0, span = n_bins - 1
    if n_bins == 0:
        first_bin = first_reaching(sums.hessian, last, DBL_MIN)
        # A node with no present value spans nothing.
        span = max(0, first_reaching(sums.hessian, last, sums.hessian[last]) - first_bin)
    cdef int64_t stretch = (<int64_t>span << 16) // n_cuts
    for lane in range(LANES):
        cell = last
        if lane < n_cuts:
            chosen = first_bin + ((256 * lane + <int>(key >> 8 * lane & 255)) * stretch >> 24)
            cell = last if chosen == previous or sums.hessian[chosen] == 0 else chosen
            previous = chosen
        offer.cells[lane], offer.gradient[lane], offer.hessian[lane] = cell, sums.gradient[cell], sums.hessian[cell]
        offer.count[lane] = sums.count[cell] if sums.count != NULL else 0
    offer.sums = FeatureSums(sums.feature, LANES, &offer.gradient[0], &offer.hessian[0], NULL)
    if sums.count != NULL:
        offer.sums.count = offer.count
    return &offer.sums


cdef inline int first_reaching(const double* rising, int last, double level) noexcept nogil:
    cdef int position = 0, n = last + 1
    while n > 1:
        position += (n >> 1) * (rising[position + (n >> 1) - 1] < level)
        n -= n >> 1
    return position


cdef int middle_of_gap(const FeatureSums* sums, int cell, int n_bins) noexcept nogil:
    """The cut for a cell. Bins that are empty in this node give equal cuts; the middle one generalises best."""
    cdef int first = cell, after = cell + 1
    while first > 0 and sums.hessian[first - 1] == sums.hessian[cell]:
        first -= 1
    while after < sums.n_cells and sums.hessian[after] == sums.hessian[cell]:
        after += 1
    if after == sums.n_cells:
        return n_bins - 1  # present against missing
    return (first + after - 1) // 2
