# The first step of finding a value's bin.
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t

from boost._core.intrinsics cimport double_bits
from boost._core.kernel_table cimport TILE_ROWS, Grid, tree_levels

cdef enum:
    BISECTED_AT_ONCE = 64

cdef extern from *:
    """
    #ifdef __AVX512F__
    #include <immintrin.h>
    #define HAS_PERMUTE 1
    static inline void bisect_eight(const double* values, const double* table, int64_t* counts) {
        __m512i at = _mm512_loadu_si512(counts), twice = _mm512_add_epi64(at, at);
        __m512d edge = _mm512_permutex2var_pd(_mm512_loadu_pd(table), at, _mm512_loadu_pd(table + 8));
        __mmask8 above = _mm512_cmp_pd_mask(_mm512_loadu_pd(values), edge, _CMP_GT_OQ);
        _mm512_storeu_si512(counts, _mm512_mask_add_epi64(twice, above, twice, _mm512_set1_epi64(1)));
    }
    #else
    #define HAS_PERMUTE 0
    #define bisect_eight(values, table, counts) ((void)(values), (void)(table))
    #endif
    """
    const bint HAS_PERMUTE
    # One step of eight binary searches: count = 2 * count + (value > table[count]), in a table of 16.
    void bisect_eight(const double* values, const double* table, int64_t* counts) noexcept nogil


cdef bint find_buckets(const double* values, Py_ssize_t n, Grid grid, int32_t* buckets) noexcept nogil:
    """Each value's bucket, which never falls as the value rises. NaN gets 0, and makes the result true."""
    cdef double position
    cdef int32_t n_missing = 0
    cdef Py_ssize_t i
    for i in range(n):
        position = (values[i] - grid.origin) * grid.scale + 1
        position = position if position > 0 and grid.scale > 0 else 0
        buckets[i] = <int32_t>(position if position < grid.last_bucket else grid.last_bucket)
        n_missing += values[i] != values[i]
    return n_missing != 0


cdef bint count_edges(const double* values, Py_ssize_t n, const double* edges, const double* tree, int n_edges,
                      int32_t* found) noexcept nogil:
    """The whole search, for fewer than TREE_EDGES edges, given in order and as a tree. The result is as above."""
    cdef int64_t counts[TILE_ROWS]
    cdef int64_t any_missing = 0
    cdef Py_ssize_t i, edge, n_bisected = n - n % BISECTED_AT_ONCE if HAS_PERMUTE and n_edges > 4 else 0
    if n_bisected:
        bisect(values, n_bisected, tree, tree_levels(n_edges), found)
    for i in range(n_bisected, n):
        counts[i] = 0
    for edge in range((n_edges + 3) // 4):  # infinities follow the last edge
        for i in range(n_bisected, n):
            counts[i] += (<int64_t>(values[i] > edges[4 * edge]) + <int64_t>(values[i] > edges[4 * edge + 1])
                          + <int64_t>(values[i] > edges[4 * edge + 2]) + <int64_t>(values[i] > edges[4 * edge + 3]))
    for i in range(n_bisected, n):
        found[i] = <int32_t>counts[i]
    for i in range(n):
        any_missing |= double_bits(INFINITY) - double_bits(fabs(values[i]))
    return any_missing < 0


cdef inline void bisect(const double* values, Py_ssize_t n, const double* tree, int n_steps,
                        int32_t* found) noexcept nogil:
    """A binary search, with the edges that each step can meet in two registers."""
    cdef int64_t counts[BISECTED_AT_ONCE]
    cdef int step, i
    cdef Py_ssize_t batch, start
    for batch in range(n // BISECTED_AT_ONCE):
        start = batch * BISECTED_AT_ONCE
        for i in range(BISECTED_AT_ONCE):
            counts[i] = 0
        for step in range(n_steps):
            for i in range(BISECTED_AT_ONCE // 8):
                bisect_eight(values + start + 8 * i, tree + (1 << step), counts + 8 * i)
        for i in range(BISECTED_AT_ONCE):
            found[start + i] = <int32_t>counts[i]
