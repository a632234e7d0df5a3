# Splits on sets of levels.
from libc.stdint cimport int32_t, uint8_t, uint16_t

from boost._core.types cimport LANES, CodeSet, contains, padded

cdef extern from *:
    """
    #ifdef __AVX2__
    #include <immintrin.h>
    static inline __m256i are_members(const void* set, __m256i codes) {
        __m256i low = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i*)set));
        __m256i high = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i*)set + 1));
        __m256i byte = _mm256_and_si256(_mm256_srli_epi16(codes, 3), _mm256_set1_epi8(15));
        __m256i bits = _mm256_blendv_epi8(_mm256_shuffle_epi8(low, byte), _mm256_shuffle_epi8(high, byte), codes);
        __m256i bit = _mm256_shuffle_epi8(_mm256_set1_epi64x(0x8040201008040201),
                                          _mm256_and_si256(codes, _mm256_set1_epi8(7)));
        return _mm256_min_epu8(_mm256_and_si256(bits, bit), _mm256_set1_epi8(1));
    }
    #define flag_32(set, codes, flags) \
        _mm256_storeu_si256((__m256i*)(flags), are_members(set, _mm256_loadu_si256((const __m256i*)(codes))))
    #else
    #define flag_32(...)
    #endif
    """
    # For each of 32 bytes, 1 if it is in the set and else 0. `flags` may be `codes`.
    void flag_32(const CodeSet* members, const uint8_t* codes, uint8_t* flags) noexcept nogil


cdef void flag_members(const CodeSet* members, uint16_t* codes, Py_ssize_t n) noexcept nogil:
    """Replace codes below 256 by whether they are in the set. There must be room up to a multiple of 16."""
    cdef Py_ssize_t i
    if not HAS_SHUFFLE:
        for i in range(n):
            codes[i] = contains(members, codes[i])
        return
    for i in range((n + 15) // 16):
        flag_32(members, <uint8_t*>(codes + 16 * i), <uint8_t*>(codes + 16 * i))
    for i in range((n + 15) // 16 * 16):
        codes[i] &= 1  # the upper byte was tested too


cdef void rank(const int32_t* keys, int n, uint8_t* order) noexcept nogil:
    """Sort n distinct keys, padded with higher ones, and give the low byte of each. Counting takes no branch."""
    cdef int32_t n_lower[LANES]
    cdef int batch, i, lane
    for batch in range(padded(n) // LANES):
        for lane in range(LANES):
            n_lower[lane] = 0
        for i in range(n):
            for lane in range(LANES):
                n_lower[lane] += keys[i] < keys[batch * LANES + lane]
        for lane in range(LANES):
            order[n_lower[lane]] = <uint8_t>keys[batch * LANES + lane]
