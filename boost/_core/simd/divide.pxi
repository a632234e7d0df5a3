# The inner loop of dividing a node's rows between its children.
from libc.stdint cimport uint8_t, uint16_t

cdef extern from *:
    """
    #ifdef __AVX2__
    #include <immintrin.h>
    #define HAS_SHUFFLE 1
    static inline int divide_eight(const uint16_t* codes, const uint16_t* rows, uint16_t first_right,
                                   uint16_t n_right, const uint8_t* orders, uint16_t* front, uint16_t* back) {
        __m128i past = _mm_sub_epi16(_mm_loadu_si128((const __m128i*)codes), _mm_set1_epi16(first_right));
        __m128i left = _mm_cmpeq_epi16(_mm_max_epu16(past, _mm_set1_epi16(n_right)), past);
        int mask = _mm_movemask_epi8(_mm_packs_epi16(left, _mm_setzero_si128()));
        __m128i moved = _mm_shuffle_epi8(_mm_loadu_si128((const __m128i*)rows),
                                         _mm_loadu_si128((const __m128i*)orders + mask));
        _mm_storeu_si128((__m128i*)front, moved);
        _mm_storeu_si128((__m128i*)(back - 8), moved);
        return __builtin_popcount(mask);
    }
    #else
    #define HAS_SHUFFLE 0
    #define divide_eight(...) 0
    #endif
    """
    const bint HAS_SHUFFLE
    # Stores the eight rows, left ones first, at both ends, and returns how many are left ones.
    int divide_eight(const uint16_t* codes, const uint16_t* rows, uint16_t first_right, uint16_t n_right,
                     const uint8_t* orders, uint16_t* front, uint16_t* back) noexcept nogil

# For each mask of left rows, the byte shuffle that puts them first.
cdef uint8_t LEFT_FIRST[256 * 16]
LEFT_FIRST[:] = [
    2 * lane + byte
    for mask in range(256)
    for left in (1, 0)
    for lane in range(8) if mask >> lane & 1 == left
    for byte in range(2)
]


cdef Py_ssize_t divide(const uint16_t* codes, const uint16_t* rows, Py_ssize_t n, uint16_t first_right,
                       uint16_t n_right, uint16_t* front, uint16_t* back) noexcept nogil:
    """Put left rows from `front` on and right rows before `back`, and return how many went left.

    The room between the two holds exactly the rows still to be divided: these n, and a multiple of 8 more.
    Taking the odd rows first keeps it a multiple of 8, so the two stores never overlap in part.
    """
    cdef Py_ssize_t i, n_left = 0, n_odd = n % 8 if HAS_SHUFFLE else n
    for i in range(n_odd):
        front[n_left] = back[n_left - i - 1] = rows[i]
        n_left += <uint16_t>(codes[i] - first_right) >= n_right
    i = n_odd
    while i < n:
        n_left += divide_eight(codes + i, rows + i, first_right, n_right, LEFT_FIRST, front + n_left,
                               back + n_left - i)
        i += 8
    return n_left
