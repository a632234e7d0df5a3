# Work on the cells of one histogram.
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from boost._core.intrinsics cimport bits_double, double_bits
from boost._core.kernel_table cimport CutRules, Range
from boost._core.types cimport LANES, Sums, newton_step, leaf_gain

cdef extern from *:
    """
    #ifdef __AVX512F__
    #include <immintrin.h>
    #define SHIFTED(v, lanes) _mm512_alignr_epi64(v, _mm512_setzero_si512(), 8 - lanes)
    static inline int64_t cumulate_eight(int64_t* cells, int64_t before, int64_t* sums) {
        __m512i v = _mm512_loadu_si512(cells);
        v = _mm512_add_epi64(v, SHIFTED(v, 1));
        v = _mm512_add_epi64(v, SHIFTED(v, 2));
        v = _mm512_add_epi64(v, SHIFTED(v, 4));
        _mm512_storeu_si512(cells, _mm512_setzero_si512());
        _mm512_storeu_si512(sums, _mm512_add_epi64(v, _mm512_set1_epi64(before)));
        return before + _mm_cvtsi128_si64(_mm512_castsi512_si128(_mm512_alignr_epi64(v, v, 7)));
    }
    #else
    static inline int64_t cumulate_eight(int64_t* cells, int64_t before, int64_t* sums) {
        for (int i = 0; i < 8; i++) sums[i] = before += cells[i], cells[i] = 0;
        return before;
    }
    #endif
    """
    # Zero eight cells, give their running sums from `before` on, and return the last.
    int64_t cumulate_eight(int64_t* cells, int64_t before, int64_t* sums) noexcept nogil


cdef void cumulate_packed(int64_t* cells, int n, Sums unit, bint add, double* gradient,
                          double* hessian) noexcept nogil:
    """Write, or add, the running sums of packed cells as doubles, and leave the cells zero."""
    if add:
        cumulate_each(cells, n, unit, True, gradient, hessian)
    else:
        cumulate_each(cells, n, unit, False, gradient, hessian)


cdef inline void cumulate_each(int64_t* cells, int n, Sums unit, const bint add, double* gradient,
                               double* hessian) noexcept nogil:
    # Put in the low bits of 2**52 units, a half of a word is a double at once, but for that origin. The gradient's
    # half is signed, and moved up by 2**31.
    cdef int64_t gradient_bits = double_bits(unit.gradient * 2.0**52) | 1LL << 31
    cdef int64_t hessian_bits = double_bits(unit.hessian * 2.0**52)
    cdef int64_t running = 0
    cdef int64_t sums[LANES]
    cdef double values[LANES]
    cdef int batch, i
    for batch in range(n // LANES):
        running = cumulate_eight(cells, running, sums)
        for i in range(LANES):
            values[i] = bits_double(<uint64_t>sums[i] >> 32 ^ gradient_bits) - bits_double(gradient_bits)
            values[i] += gradient[i] if add else -0.0
        memcpy(gradient, values, sizeof(values))
        for i in range(LANES):
            values[i] = bits_double(sums[i] & 0xFFFFFFFFLL | hessian_bits) - bits_double(hessian_bits)
            values[i] += hessian[i] if add else -0.0
        memcpy(hessian, values, sizeof(values))
        cells, gradient, hessian = cells + LANES, gradient + LANES, hessian + LANES


cdef void combine(const double* first, const double* second, double sign, Py_ssize_t n,
                  double* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = first[i] + sign * second[i]


cdef double evaluate_cuts(const double* gradient, const double* hessian, const double* count, int n,
                          const CutRules* rules, double* gains) noexcept nogil:
    """Give the gain of the two children of each cut, 0 where a rule forbids it, and return the highest gain."""
    if rules.plain and rules.bar and n > 4 * LANES and not may_reach_bar(gradient, hessian, n, rules[0]):
        return 0
    if rules.plain:
        return evaluate_each_cut(gradient, hessian, hessian, n, rules[0], True, gains)
    return evaluate_each_cut(gradient, hessian, count if count != NULL else hessian, n, rules[0], False, gains)


cdef inline bint may_reach_bar(const double* gradient, const double* hessian, int n,
                               const CutRules rules) noexcept nogil:
    """A test without divisions, which most features fail. It errs toward yes, by far more than any rounding.

    With l2 counted into each child's Hessian, the children gain G² / H + (G_left - G H_left / H)² H / (H_left H_right).
    """
    cdef double total = rules.total.hessian + 2 * rules.penalty.l2, mean = rules.total.gradient / total
    cdef double needed = (rules.bar * (1 - 1e-9) - mean * rules.total.gradient) / total
    cdef double head = rules.head.hessian + rules.penalty.l2, origin = rules.head.gradient - mean * head
    cdef double least = rules.min_hessian + rules.penalty.l2
    cdef double floor = needed * least * (total - least), slack = total - head, excess
    cdef int64_t reached = 0
    cdef int i
    for i in range(n):
        excess = gradient[i] + origin - mean * hessian[i]
        # The sign bit says that a cut passes.
        reached |= double_bits(max(floor, needed * (head + hessian[i]) * (slack - hessian[i])) - excess * excess)
    return reached < 0 or needed <= 0


cdef inline double evaluate_each_cut(const double* gradient, const double* hessian, const double* count, int n,
                                     const CutRules rules, const bint plain, double* gains) noexcept nogil:
    cdef double left_g, left_h, left_count, right_g, right_h, left_step, right_step, gain
    cdef bint allowed
    cdef int64_t best = 0
    cdef int i
    for i in range(n):
        left_g, left_h = gradient[i] + rules.head.gradient, hessian[i] + rules.head.hessian
        right_g, right_h = rules.total.gradient - left_g, rules.total.hessian - left_h
        allowed = min(left_h, right_h) >= rules.min_hessian
        if plain:
            # G²/(H + l2) of both children over one division, which is this loop's slowest step.
            left_h += rules.penalty.l2
            right_h += rules.penalty.l2
            gain = (left_g * left_g * right_h + right_g * right_g * left_h) / (left_h * right_h)
        else:
            left_step = newton_step(left_g, left_h, rules.penalty, rules.bounds)
            right_step = newton_step(right_g, right_h, rules.penalty, rules.bounds)
            gain = (leaf_gain(left_step, left_g, left_h, rules.penalty)
                    + leaf_gain(right_step, right_g, right_h, rules.penalty))
            left_count = count[i] + rules.head.count
            allowed &= min(left_count, rules.total.count - left_count) >= rules.min_count
            allowed &= rules.direction * (right_step - left_step) >= 0
            gain += rules.floor
        gain = gain if allowed else 0
        gains[i] = gain
        # Positive doubles order as their bits do, and an integer maximum vectorises.
        best = max(best, double_bits(gain))
    return bits_double(best)


cdef Range find_between(const double* rising, int n, double low, double high) noexcept nogil:
    """The values from `low` up to, but not including, `high`. Counting is quicker than a search that branches."""
    cdef int64_t start = 0, end = 0
    cdef int i
    for i in range(n):
        start += rising[i] < low
        end += rising[i] < high
    return Range(start, end)
