cimport cython
from libc.stdint cimport int64_t

from boost._core.kernel_table cimport Magnitudes
from boost._core.types cimport Sums

cdef enum:
    # A packed cell takes the words of this many rows without overflow.
    ROWS_PER_FLUSH = 8192

# What a row's word holds. GRADIENT, HESSIAN and COUNT also number a histogram's channels.
cdef enum Content:
    GRADIENT, HESSIAN, COUNT, PACKED

cdef struct Plane:
    Content content
    int64_t* words

cdef struct Units:
    Sums size
    bint packed

cdef double unit_for(double bound, int bits) noexcept nogil
cdef Units choose_units(const Magnitudes* magnitudes, double regulariser) noexcept nogil


@cython.final
cdef class QuantizedGradients:
    cdef Py_ssize_t n_rows
    cdef int threads
    cdef bint counted
    cdef Units units
    cdef int n_planes
    cdef Plane planes[3]
    cdef list arrays
    cdef double[:, ::1] block_totals

    cdef int lay_out(self, bint packed) except -1
    cdef int fill(self, const float* gradient, const float* hessian, Units units, Sums* total) except -1 nogil
    cdef void fill_block(self, const float* gradient, const float* hessian, Py_ssize_t block) noexcept nogil
    cdef void cumulate(self, int plane, int64_t* cells, int n, bint add, double* channels) noexcept nogil

    cdef inline Sums value(self, Py_ssize_t row) noexcept nogil:
        """A sampled row's derivatives as its words have them, back in their own units."""
        cdef int64_t word = self.planes[0].words[row]
        if self.units.packed:
            return Sums((word >> 32) * self.units.size.gradient, (word & 0xFFFFFFFFLL) * self.units.size.hessian, 1)
        return Sums(word * self.units.size.gradient, self.planes[1].words[row] * self.units.size.hessian, 1)
