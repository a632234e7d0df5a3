# Work on the cells of one histogram.
from libc.stdint cimport int32_t, int64_t

from boost._core.intrinsics cimport bits_double, double_bits
from boost._core.kernels cimport CutRules
from boost._core.types cimport LANES, Sums, newton_step, step_score

cdef extern from *:
    """
    #ifdef __AVX512F__
    #include <immintrin.h>
    #define SHIFTED(v, lanes) _mm512_alignr_epi64(v, _mm512_setzero_si512(), 8 - lanes)
    static inline int64_t cumulate_eight(int64_t* cells, int64_t before) {
        __m512i v = _mm512_loadu_si512(cells);
        v = _mm512_add_epi64(v, SHIFTED(v, 1));
        v = _mm512_add_epi64(v, SHIFTED(v, 2));
        v = _mm512_add_epi64(v, SHIFTED(v, 4));
        _mm512_storeu_si512(cells, _mm512_add_epi64(v, _mm512_set1_epi64(before)));
        return before + _mm_cvtsi128_si64(_mm512_castsi512_si128(_mm512_alignr_epi64(v, v, 7)));
    }
    #else
    static inline int64_t cumulate_eight(int64_t* cells, int64_t before) {
        for (int i = 0; i < 8; i++) cells[i] = before += cells[i];
        return before;
    }
    #endif
    """
    # Replace eight cells by their running sums, starting from `before`, and return the last.
    int64_t cumulate_eight(int64_t* cells, int64_t before) noexcept nogil


cdef void cumulate_packed(int64_t* cells, int n, Sums unit, bint add, double* gradient,
                          double* hessian) noexcept nogil:
    """Write, or add, the running sums of packed cells as doubles, and leave the cells zero."""
    cdef int64_t running = 0
    cdef int batch, i
    for batch in range(n // LANES):
        i = batch * LANES
        running = cumulate_eight(cells + i, running)
    if add:
        for i in range(n):
            gradient[i] += <int32_t>(cells[i] >> 32) * unit.gradient
            hessian[i] += <int32_t>cells[i] * unit.hessian
            cells[i] = 0
    else:
        for i in range(n):
            gradient[i] = <int32_t>(cells[i] >> 32) * unit.gradient
            hessian[i] = <int32_t>cells[i] * unit.hessian
            cells[i] = 0


cdef void combine(const double* first, const double* second, double sign, Py_ssize_t n,
                  double* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = first[i] + sign * second[i]


cdef double score_cuts(const double* gradient, const double* hessian, const double* count, int n,
                       const CutRules* rules, double* scores) noexcept nogil:
    """Score the two children of each cut, 0 where a rule forbids it, and return the highest score."""
    if rules.plain:
        return score_each_cut(gradient, hessian, hessian, n, rules[0], True, scores)
    return score_each_cut(gradient, hessian, count if count != NULL else hessian, n, rules[0], False, scores)


cdef inline double score_each_cut(const double* gradient, const double* hessian, const double* count, int n,
                                  const CutRules rules, const bint plain, double* scores) noexcept nogil:
    cdef double left_g, left_h, left_count, right_g, right_h, left_step, right_step, score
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
            score = (left_g * left_g * right_h + right_g * right_g * left_h) / (left_h * right_h)
        else:
            left_step = newton_step(left_g, left_h, rules.penalty, rules.bounds)
            right_step = newton_step(right_g, right_h, rules.penalty, rules.bounds)
            score = (step_score(left_step, left_g, left_h, rules.penalty)
                     + step_score(right_step, right_g, right_h, rules.penalty))
            left_count = count[i] + rules.head.count
            allowed &= min(left_count, rules.total.count - left_count) >= rules.min_count
            allowed &= rules.direction * (right_step - left_step) >= 0
            score += rules.floor
        score = score if allowed else 0
        scores[i] = score
        # Positive doubles order as their bits do, and an integer maximum vectorises.
        best = max(best, double_bits(score))
    return bits_double(best)
