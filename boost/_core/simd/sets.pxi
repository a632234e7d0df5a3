# Splits on sets of levels.
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t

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


cdef double spread(const double* gradient, const double* hessian, int n, double mean, int* n_filled) noexcept nogil:
    """From n cumulative cells, the sum over bins of (G - mean H)² / H, and how many bins have rows."""
    cdef double terms[256]
    cdef double sums[LANES]
    cdef double own_hessian, excess = gradient[0] - mean * hessian[0]
    cdef int64_t filled = hessian[0] > 0
    cdef int i, lane
    terms[0] = excess * excess / (hessian[0] + 1e-300)
    for i in range(1, n):
        own_hessian = hessian[i] - hessian[i - 1]
        excess = gradient[i] - gradient[i - 1] - mean * own_hessian
        terms[i] = excess * excess / (own_hessian + 1e-300)
        filled += own_hessian > 0
    for lane in range(LANES):
        sums[lane] = 0
    for i in range(n // LANES):
        for lane in range(LANES):
            sums[lane] += terms[i * LANES + lane]
    n_filled[0] = filled
    return ((sums[0] + sums[1]) + (sums[2] + sums[3])) + ((sums[4] + sums[5]) + (sums[6] + sums[7]))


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
