"""Single instructions that C has no portable name for, and the engine's one source of randomness."""
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy

cdef extern from *:
    """
    #if defined(__GNUC__)
    #define boost_prefetch(address) __builtin_prefetch(address)
    #else
    #define boost_prefetch(address) ((void)0)
    #endif
    """
    void prefetch "boost_prefetch"(const void* address) noexcept nogil


cdef inline int32_t float_bits(float value) noexcept nogil:
    cdef int32_t bits
    memcpy(&bits, &value, sizeof(bits))
    return bits


cdef inline float bits_float(int32_t bits) noexcept nogil:
    cdef float value
    memcpy(&value, &bits, sizeof(value))
    return value


cdef inline int64_t double_bits(double value) noexcept nogil:
    cdef int64_t bits
    memcpy(&bits, &value, sizeof(bits))
    return bits


cdef inline double bits_double(int64_t bits) noexcept nogil:
    cdef double value
    memcpy(&value, &bits, sizeof(value))
    return value


cdef inline int64_t nearest_integer(double value) noexcept nogil:
    """Round |value| < 2**51. Adding 1.5 * 2**52 leaves the integer in the low bits, and vectorises."""
    return double_bits(value + 6755399441055744.0) - double_bits(6755399441055744.0)


cdef inline uint64_t mix(uint64_t key, uint64_t index) noexcept nogil:
    """The index-th number of the SplitMix64 sequence seeded with `key`."""
    cdef uint64_t bits = key + (index + 1) * 0x9E3779B97F4A7C15ULL
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
    return bits ^ (bits >> 31)


cdef inline double uniform(uint64_t key, uint64_t index) noexcept nogil:
    return <int64_t>(mix(key, index) >> 40) * (1.0 / 16777216)
