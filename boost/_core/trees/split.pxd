cimport cython
from libc.stdint cimport int8_t, uint8_t, uint64_t

from boost._core.buffer cimport Buffer
from boost._core.histograms.builder cimport HistogramBuilder, Visitor
from boost._core.kernel_table cimport CutRules
from boost._core.trees.level_rules cimport ORDERED, LevelRules
from boost._core.trees.levels cimport Levels
from boost._core.types cimport CodeSet, FeatureSums, Interval, Penalty, Sums

cdef struct Split:
    int feature  # LEAF when the node has no worthwhile split
    int cut
    bint missing_left
    int ballot  # in an oblivious tree, the same for the same cut in every node of a level
    double gain
    Sums left
    CodeSet left_set  # if the feature is unordered

# One node's search. `searched` is false for the root's absent sibling and for nodes too small to split.
cdef struct SplitRequest:
    bint searched
    uint64_t key  # for random draws
    Sums total
    Interval bounds
    const uint8_t* allowed  # per feature; NULL allows all
    Split best

# One node's search through one block of features.
cdef struct Search:
    void* finder
    const SplitRequest* request
    double* gains  # scratch
    CutRules rules
    Sums missing  # of the feature in hand
    const Levels* levels  # of that feature, or NULL if it is ordered
    double parent_gain
    double best_gain
    Split* candidates
    int n_candidates


@cython.final
cdef class SplitFinder:
    cdef HistogramBuilder builder
    cdef LevelRules level_rules
    cdef int threads, random_cuts, candidates_per_feature
    cdef bint oblivious, constrained
    cdef const int[::1] n_bins, ids
    cdef const int8_t[::1] directions
    cdef Penalty penalty
    cdef double min_hessian, min_count, min_gain
    cdef double[:, ::1] gains
    cdef Buffer candidate_storage, count_storage, vote_storage
    cdef SplitRequest* requests
    cdef int n_pairs

    cdef bint can_split(self, Sums total) noexcept nogil
    cdef int find(self, SplitRequest* requests, int n_pairs) except -1 nogil
    cdef Split* candidates(self, int request, int block) noexcept nogil
    cdef int* n_candidates(self, int request, int block) noexcept nogil
    cdef void search_block(self, int pair, int block, int thread) noexcept nogil
    cdef Visitor start_search(self, Search* search, int request, int block, int thread) noexcept nogil
    cdef void search_levels(self, Search* search, const FeatureSums* sums) noexcept nogil
    cdef void search_cuts(self, Search* search, const FeatureSums* sums, int n_bins) noexcept nogil
    cdef double credited(self, const Search* search, int feature, double gain) noexcept nogil
    cdef bint is_worthwhile(self, const Search* search, double gain) noexcept nogil
    cdef void propose(self, Search* search, const FeatureSums* sums, int cell, bint missing_left,
                      double gain) noexcept nogil
    cdef void choose(self, int request) noexcept nogil
    cdef int vote(self) except -1 nogil

    cdef inline bint is_unordered(self, int feature) noexcept nogil:
        return self.level_rules.types[feature] != ORDERED

    cdef inline int direction(self, int feature) noexcept nogil:
        return self.directions[feature] if self.constrained else 0
