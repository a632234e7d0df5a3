"""Keep splits on sets of levels from fitting noise."""
import numpy as np

cimport cython

from boost._core.intrinsics cimport uniform

# Levels are sorted by steps that are shrunk as if each had so many more rows, of the node's own mean.
cdef double PRIOR_ROWS = 10
# The best set of k meaningless levels gains about 2k / pi times the noise, and a little more is taken off. The first
# few levels are free, since the best cut of a meaningless number gains as much as they do.
cdef double LUCK_PER_LEVEL = 0.8, FREE_LEVELS = 6
# What is left of a gain that luck explains. It still wins if nothing else gains, as at the root of a balanced trial.
cdef double LUCKY_SHARE = 0.01
# A gain of so many times the noise, beyond luck, proves that a feature matters. No gain exceeds the noise times
# the rows, so on a tiny table this share of that will do.
cdef double PROOF = 25, PROVING_SHARE = 0.15
# Two features that matter only together prove nothing until one is tried. So in the first trees, and in a share of
# the later ones, unproven features compete like the others.
cdef double EXPLORING_TREES = 8, EXPLORING_SHARE = 0.1


@cython.final
cdef class LevelRules:
    """Says how much of such a split's gain counts. `types` has each feature's FeatureType.

    Before each tree, `sum_squares` is to be set to that of its `n_rows` gradients. Their noise is that sum per unit of
    Hessian, which is what one degree of freedom gains by chance.
    """

    def __init__(self, types, double n_rows):
        self.types, self.has_sets, self.n_rows = np.array(types, np.uint8), np.any(types), n_rows

    cdef void start_tree(self, uint64_t key, Sums total) noexcept nogil:
        self.noise, self.prior = self.sum_squares / total.hessian, PRIOR_ROWS * total.hessian / self.n_rows
        self.proof = self.noise * min(PROOF, PROVING_SHARE * self.n_rows)
        self.explores = self.n_trees < EXPLORING_TREES or uniform(~key, 0) < EXPLORING_SHARE

    cdef double credited(self, int feature, int n_levels, double gain) noexcept nogil:
        """Never more than the gain, and never less for a higher gain."""
        cdef double earned = gain - self.noise * LUCK_PER_LEVEL * max(0.0, n_levels - FREE_LEVELS)
        if self.types[feature] == UNPROVEN and not self.explores and earned < self.proof:
            earned = 0
        return max(earned, LUCKY_SHARE * gain)

    cdef void finish_tree(self, const Node* nodes, int n_nodes) noexcept nogil:
        """Features are proven between trees, so that the order in which nodes are searched changes nothing."""
        cdef int node
        self.n_trees += 1
        for node in range(n_nodes):
            if nodes[node].on_set and nodes[node].gain >= self.proof:
                self.types[nodes[node].feature] = UNORDERED
