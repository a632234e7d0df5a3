"""Which of a feature's cuts are looked at, and where a chosen one falls."""
from libc.float cimport DBL_MIN
from libc.stdint cimport int64_t, uint64_t

from boost._core.intrinsics cimport bits_double, double_bits
from boost._core.kernel_table cimport Range
from boost._core.kernels cimport simd
from boost._core.types cimport LANES, FeatureSums

# A few of a feature's cells.
cdef struct RandomCuts:
    FeatureSums sums
    double gradient[LANES]
    double hessian[LANES]
    double count[LANES]
    int cells[LANES]


cdef inline const FeatureSums* draw_cuts(const FeatureSums* sums, int n_cuts, int n_bins, uint64_t key,
                                         RandomCuts* offer) noexcept nogil:
    """Draw a cut from each of `n_cuts` equal stretches of bins, fewer than LANES, and present against missing.

    The stretches cover `n_bins` bins or, if that is 0, those that the node's rows span.
    """
    cdef int lane, cell, chosen, previous = -1, last = sums.n_cells - 1
    cdef Range bins = Range(0, n_bins - 1)
    if n_bins == 0:
        bins = simd.find_between(sums.hessian, sums.n_cells, DBL_MIN, sums.hessian[last])
        bins.start = min(bins.start, bins.end)  # a node with no present value spans nothing
    cdef int64_t step = (<int64_t>(bins.end - bins.start) << 16) // n_cuts
    for lane in range(LANES):
        cell = last
        if lane < n_cuts:
            chosen = bins.start + ((256 * lane + <int>(key >> 8 * lane & 255)) * step >> 24)
            cell = last if (chosen == previous) | (sums.hessian[chosen] == 0) else chosen
            previous = chosen
        offer.cells[lane], offer.gradient[lane], offer.hessian[lane] = cell, sums.gradient[cell], sums.hessian[cell]
        offer.count[lane] = sums.count[cell] if sums.count != NULL else 0
    offer.sums = FeatureSums(sums.feature, LANES, &offer.gradient[0], &offer.hessian[0], NULL)
    if sums.count != NULL:
        offer.sums.count = offer.count
    return &offer.sums


cdef inline int middle_of_gap(const FeatureSums* sums, int cell, int n_bins) noexcept nogil:
    """The cut for a cell. Bins that are empty in this node give equal cuts; the middle one generalises best."""
    cdef double level = sums.hessian[cell]
    cdef Range gap = simd.find_between(sums.hessian, sums.n_cells, level, bits_double(double_bits(level) + 1))
    if gap.end == sums.n_cells:
        return n_bins - 1  # present against missing
    return (gap.start + gap.end - 1) // 2
