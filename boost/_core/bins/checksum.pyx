"""Tell whether a column holds the same values, in the same rows, as when it was last read."""
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

ctypedef fused real_t:
    double
    float


def checksum(const real_t[::1] values, uint64_t first_row):
    """A sum modulo 2**64 over rows, so those of a column's batches add up to the column's. Precision is ignored."""
    cdef uint64_t bits = 0, total = 0
    cdef double value
    cdef Py_ssize_t i
    with nogil:
        for i in range(values.shape[0]):
            value = values[i]
            memcpy(&bits, &value, sizeof(bits))
            # A product keeps only its low bits, which are all zero in a round number. An odd factor loses none.
            total += (bits ^ (bits >> 32)) * (2 * (first_row + i) + 1)
    return total
