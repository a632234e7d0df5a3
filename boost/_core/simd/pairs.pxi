# LambdaMART's pairs. `exponential` is in formulas.pxi.
from libc.math cimport fabsf
from libc.stdint cimport int32_t

from boost._core.intrinsics cimport bits_float, float_bits
from boost._core.kernel_table cimport RankedQuery

cdef enum:
    PAIR_LANES = 16

# Some top rows of a query, their sums so far, and their pairs with the latest row.
cdef struct Lanes:
    float score[PAIR_LANES]
    float odds[PAIR_LANES]
    float gain[PAIR_LANES]
    float discount[PAIR_LANES]
    float in_use[PAIR_LANES]
    float gradient[PAIR_LANES]
    float hessian[PAIR_LANES]
    float strength[PAIR_LANES]
    float pull[PAIR_LANES]
    float curvature[PAIR_LANES]


cdef double pair_lambdas(RankedQuery query) noexcept nogil:
    """Sum each row's derivatives over its pairs, and return the pairs' total pull.

    The top rows, a batch of lanes at a time, meet every row in turn. That takes a pair of top rows from both
    its sides, but only a row below the top needs a sum across lanes.
    """
    cdef Lanes lanes
    cdef int lane, row, other, batch, n = query.n_rows, top = query.top
    cdef double total = 0
    # Pairs count more the closer their scores are, since those are the ones that a small step can turn.
    cdef float closeness = 0.01 if query.score[0] != query.score[n - 1] else 1
    for row in range(n):
        query.odds[row] = exponential(max(query.score[row], <float>-60))
        query.gradient[row] = query.hessian[row] = 0
    for batch in range((top + PAIR_LANES - 1) // PAIR_LANES):
        for lane in range(PAIR_LANES):
            row = min(batch * PAIR_LANES + lane, top - 1)
            lanes.score[lane], lanes.odds[lane] = query.score[row], query.odds[row]
            lanes.gain[lane], lanes.discount[lane] = query.gain[row], query.discount[row]
            lanes.in_use[lane] = batch * PAIR_LANES + lane < top
            lanes.gradient[lane] = lanes.hessian[lane] = lanes.strength[lane] = 0
        for other in range(n):
            meet(&lanes, query.score[other], query.odds[other], query.gain[other], query.discount[other],
                 query.by_ndcg, closeness, 1 + (other >= top))
            if other >= top:
                query.gradient[other] += sum_lanes(lanes.pull)
                query.hessian[other] += sum_lanes(lanes.curvature)
        for lane in range(min(<int>PAIR_LANES, top - batch * PAIR_LANES)):
            query.gradient[batch * PAIR_LANES + lane] = lanes.gradient[lane]
            query.hessian[batch * PAIR_LANES + lane] = lanes.hessian[lane]
        total += sum_lanes(lanes.strength)
    return total


cdef void meet(Lanes* lanes, float score, float odds, float gain, float discount, float by_ndcg, float closeness,
               float sides) noexcept nogil:
    cdef float lead, weight, wrong, pull, curvature
    cdef int lane
    for lane in range(PAIR_LANES):
        lead = lanes.gain[lane] - gain
        weight = by_ndcg * fabsf(lead * (lanes.discount[lane] - discount)) + (<float>1 - by_ndcg)
        weight = masked(weight * lanes.in_use[lane], lead != 0) / (closeness + fabsf(lanes.score[lane] - score))
        wrong = odds / (odds + lanes.odds[lane])  # if the lane's row is the better
        lanes.pull[lane] = pull = weight * (wrong - masked(1, lead < 0))
        lanes.curvature[lane] = curvature = <float>2 * weight * wrong * (<float>1 - wrong)
        lanes.gradient[lane] -= pull
        lanes.hessian[lane] += curvature
        lanes.strength[lane] += sides * fabsf(pull)


cdef inline float masked(float value, int32_t keep) noexcept nogil:
    return bits_float(float_bits(value) & -keep)


cdef inline float sum_lanes(const float* lanes) noexcept nogil:
    cdef float quarters[4]
    cdef int lane
    for lane in range(4):
        quarters[lane] = (lanes[lane] + lanes[lane + 8]) + (lanes[lane + 4] + lanes[lane + 12])
    return (quarters[0] + quarters[2]) + (quarters[1] + quarters[3])
