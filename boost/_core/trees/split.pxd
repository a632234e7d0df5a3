cimport cython
from libc.stdint cimport int8_t, uint8_t, uint64_t

from boost._core.buffer cimport Buffer
from boost._core.kernels cimport CutRules
from boost._core.shards.shard cimport Shard, Visitor
from boost._core.types cimport FeatureSums, Interval, Penalty, Sums

cdef struct Split:
    int feature  # LEAF when the node has no worthwhile split
    int cut
    bint missing_left
    int ballot  # in a symmetric tree, the same for the same cut in every node of a level
    double gain
    Sums left

# One node's search. `searched` is false for the root's absent sibling and for nodes too small to split.
cdef struct Query:
    bint searched
    uint64_t key  # for random draws
    Sums total
    Interval bounds
    const uint8_t* allowed  # per feature; NULL allows all
    Split best

# One node's search through one block of features.
cdef struct Search:
    void* finder
    const Query* query
    double* scores  # scratch
    CutRules rules
    Sums missing  # of the feature in hand
    double parent_score
    double best_gain
    Split* candidates
    int n_candidates


@cython.final
cdef class SplitFinder:
    cdef Shard shard
    cdef int threads, random_cuts, candidates_per_feature
    cdef bint symmetric, constrained
    cdef const int[::1] n_bins
    cdef const int8_t[::1] directions
    cdef Penalty penalty
    cdef double min_hessian, min_count, min_gain
    cdef double[:, ::1] scores
    cdef Buffer candidate_storage, count_storage, vote_storage
    cdef Query* queries
    cdef int n_families

    cdef bint can_split(self, Sums total) noexcept nogil
    cdef int find(self, Query* queries, int n_families) except -1 nogil
    cdef Split* candidates(self, int query, int block) noexcept nogil
    cdef int* n_candidates(self, int query, int block) noexcept nogil
    cdef void search_block(self, int family, int block, int thread) noexcept nogil
    cdef Visitor start_search(self, Search* search, int query, int block, int thread) noexcept nogil
    cdef void search_feature(self, Search* search, const FeatureSums* sums) noexcept nogil
    cdef bint is_worthwhile(self, const Search* search, double gain) noexcept nogil
    cdef void propose(self, Search* search, const FeatureSums* sums, int cell, bint missing_left,
                      double gain) noexcept nogil
    cdef void choose(self, int query) noexcept nogil
    cdef int vote(self) except -1 nogil

    cdef inline int direction(self, int feature) noexcept nogil:
        return self.directions[feature] if self.constrained else 0
