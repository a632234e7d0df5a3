"""Splits on sets of a category's levels, which are the cuts of its bins once those are sorted by their steps."""
from libc.stdint cimport INT32_MAX, int32_t, uint8_t
from libc.string cimport memset

from boost._core.intrinsics cimport float_bits
from boost._core.kernels cimport simd
from boost._core.types cimport CodeSet, FeatureSums, Sums, padded

cdef enum:
    BYTE_CODES = 256

# The bins that have rows in one node. `spread` is what leaves for each and for the missing values would gain,
# without penalties or bounds.
cdef struct Levels:
    int n
    double spread
    int32_t keys[BYTE_CODES]
    uint8_t order[BYTE_CODES + 1]
    FeatureSums sums
    double gradient[BYTE_CODES]
    double hessian[BYTE_CODES]
    double count[BYTE_CODES]


cdef inline double of_bin(const double* cumulative, int bin) noexcept nogil:
    return cumulative[bin] - (cumulative[bin - 1] if bin else 0)


cdef inline void find_levels(const FeatureSums* sums, Sums total, Levels* levels) noexcept nogil:
    cdef double mean = total.gradient / total.hessian, missing = total.hessian - sums.hessian[sums.n_cells - 1]
    cdef double excess = total.gradient - sums.gradient[sums.n_cells - 1] - mean * missing
    levels.spread = simd.spread(sums.gradient, sums.hessian, sums.n_cells, mean, &levels.n)
    levels.spread += excess * excess / (missing + 1e-300)


cdef inline const FeatureSums* sort_levels(const FeatureSums* sums, Sums total, double prior,
                                           Levels* levels) noexcept nogil:
    """The histogram with a cell for each level, in order of its step relative to the node's, shrunk by `prior`."""
    cdef double hessian, mean = total.gradient / total.hessian
    cdef int32_t bits
    cdef int cell, bin, n = 0, n_cells = padded(levels.n)
    for bin in range(sums.n_cells):
        hessian = of_bin(sums.hessian, bin)
        bits = float_bits(<float>((of_bin(sums.gradient, bin) - mean * hessian) / (hessian + prior)))
        levels.keys[n] = (bits ^ (bits >> 31 & INT32_MAX)) & ~255 | bin  # which sorts as the float does, then by bin
        n += hessian > 0
    cdef Sums running = Sums(0, 0, 0)
    for cell in range(levels.n, n_cells):
        levels.keys[cell] = INT32_MAX
    simd.rank(levels.keys, levels.n, levels.order)
    for cell in range(n_cells):
        if cell < levels.n:
            bin = levels.order[cell]
            running.gradient += of_bin(sums.gradient, bin)
            running.hessian += of_bin(sums.hessian, bin)
            running.count += of_bin(sums.count, bin) if sums.count != NULL else 0
        levels.gradient[cell], levels.hessian[cell] = running.gradient, running.hessian
        levels.count[cell] = running.count
    levels.sums = FeatureSums(sums.feature, n_cells, &levels.gradient[0], &levels.hessian[0], NULL)
    if sums.count != NULL:
        levels.sums.count = levels.count
    return &levels.sums


cdef inline void fill_set(const Levels* levels, int cell, bint missing_left, CodeSet* left) noexcept nogil:
    """The codes that go left for the cut after a cell. Levels that the node lacks go where missing values do."""
    cdef int place, first = cell + 1 if missing_left else 0, end = levels.n if missing_left else min(cell + 1, levels.n)
    memset(left, 255 * missing_left, sizeof(CodeSet))
    for place in range(first, end):
        left.words[levels.order[place] >> 5] ^= 1U << (levels.order[place] & 31)
