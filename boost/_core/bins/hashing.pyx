"""Hash numbers, to tell whether rows are copies and whether a source has changed. Precision makes no difference."""
from libc.math cimport NAN, isnan
from libc.stdint cimport int32_t, int64_t, uint64_t

from boost._core.intrinsics cimport double_bits, mix

ctypedef fused number_t:
    double
    float
    int32_t
    int64_t


def checksum(const number_t[::1] values, uint64_t first_row):
    """A sum modulo 2**64 over rows, so those of a column's batches add up to the column's."""
    cdef uint64_t total = 0
    cdef Py_ssize_t i
    with nogil:
        for i in range(values.shape[0]):
            total += folded(double_bits(values[i])) * (2 * (first_row + i) + 1)  # an odd factor loses no bit
    return total


def add_keys(const number_t[:] values, const int64_t[:] columns, uint64_t[::1] keys):
    """Add, modulo 2**64, a key for each value in its column, which may be one for all. The key of 0 is 0."""
    cdef Py_ssize_t i
    cdef uint64_t factor = mix(0, columns[0]) | 1 if columns.shape[0] else 0
    cdef double value
    with nogil:
        for i in range(values.shape[0]):
            if columns.shape[0] > 1:
                factor = mix(0, columns[i]) | 1
            value = values[i] + 0.0  # which turns -0.0 into 0.0
            value = NAN if isnan(value) else value
            keys[i] += folded(folded(folded(double_bits(value)) * factor) * 0x9E3779B97F4A7C15ULL)


cdef inline uint64_t folded(uint64_t bits) noexcept nogil:
    """A product keeps only its low bits, which are all zero in a round number."""
    return bits ^ (bits >> 32)
