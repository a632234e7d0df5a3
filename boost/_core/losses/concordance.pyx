"""Count concordant pairs of survival times in O(n log n)."""
import numpy as np

from libc.stdint cimport uint8_t


def concordant_weight(const Py_ssize_t[::1] rank, const double[::1] weight, const uint8_t[::1] is_death):
    """Sweep through time, and return the weight of the pairs in the right order and of all pairs.

    An entry is either a death, or the last moment at which a row is known to be alive. It is paired with
    the deaths before it, and is in the right order with those of lower `rank`; a tie counts half.
    """
    cdef Py_ssize_t i, size = np.max(rank, initial=0) + 2
    cdef double[::1] tree = np.zeros(size + 1)  # a Fenwick tree of the deaths' weights by rank
    cdef double right = 0, pairs = 0, deaths = 0
    cdef Py_ssize_t place
    with nogil:
        for i in range(rank.shape[0]):
            if is_death[i]:
                deaths += weight[i]
                place = rank[i] + 1
                while place <= size:
                    tree[place] += weight[i]
                    place += place & -place
            else:
                right += weight[i] * (below(&tree[0], rank[i]) + below(&tree[0], rank[i] + 1)) / 2
                pairs += weight[i] * deaths
    return right, pairs


cdef inline double below(const double* tree, Py_ssize_t rank) noexcept nogil:
    cdef double total = 0
    while rank:
        total += tree[rank]
        rank &= rank - 1
    return total
