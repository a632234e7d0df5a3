"""Quantize derivatives: round them to integers, so that sums are exact and their order cannot change the model.

Usually a row is one word with its gradient in the upper half and its Hessian in the lower, and a histogram
update is one integer addition. When 31 bits would blur typical rows, as beside a huge outlier, gradient and
Hessian get a word each. Units are powers of two, so the sums are exact in float64 too.
"""
import numpy as np

cimport cython
from libc.math cimport frexp, ldexp, log2

from boost._core.buffer cimport start_of
from boost._core.kernels cimport simd
from boost._core.parallel cimport ceil_div, run_tasks

cdef enum:
    BLOCK_ROWS = 2048
    PACKED_BITS = 31
    WIDE_BITS = 50
    # Packing must leave a typical row this many bits.
    TYPICAL_BITS = 10
    # Rounding a Hessian does no harm this many bits below the regularisers.
    NEGLIGIBLE_BITS = 16

cdef struct RoundingPass:
    void* quantized
    const float* gradient
    const float* hessian


cdef double unit_for(double bound, int bits) noexcept nogil:
    """A power of two that fits `bound` in `bits` bits, with room for a flush of rows rounded upward.

    The margin is irrational so that round bounds, whose sums depend on their order in the last bit, are
    never on the brink of the next unit.
    """
    cdef int exponent
    frexp(bound * 1.0471975511965976, &exponent)
    return ldexp(1, exponent - bits)


cdef Units choose_units(const Magnitudes* magnitudes, double regulariser) noexcept nogil:
    cdef Sums packed = Sums(
        unit_for(min(magnitudes.sum_gradient, ROWS_PER_FLUSH * magnitudes.max_gradient), PACKED_BITS),
        unit_for(min(magnitudes.sum_hessian, ROWS_PER_FLUSH * magnitudes.max_hessian), PACKED_BITS),
        1)
    # "Typical" is a geometric mean, which an outlier cannot drag along. Gradients are weighted by their
    # Hessians, since rows that a classifier is already sure of sway no split.
    cdef bint blurs_gradients = (
        magnitudes.log_gradient < (log2(packed.gradient) + TYPICAL_BITS) * magnitudes.log_gradient_weight)
    cdef bint blurs_hessians = (
        magnitudes.log_hessian < (log2(packed.hessian) + TYPICAL_BITS) * magnitudes.n_rows
        and ldexp(packed.hessian, NEGLIGIBLE_BITS) > regulariser)
    if not blurs_gradients and not blurs_hessians:
        return Units(packed, True)
    return Units(
        Sums(unit_for(magnitudes.sum_gradient, WIDE_BITS), unit_for(magnitudes.sum_hessian, WIDE_BITS), 1), False)


@cython.final
cdef class QuantizedGradients:
    """The rows' derivatives as one to three planes of words; a histogram takes one pass per plane."""

    def __init__(self, Py_ssize_t n_rows, bint counted, int threads):
        self.n_rows, self.counted, self.threads = n_rows, counted, threads
        self.arrays = []
        self.block_totals = np.empty((ceil_div(n_rows, BLOCK_ROWS), 3))

    cdef int lay_out(self, bint packed) except -1:
        contents = [PACKED] if packed else [GRADIENT, HESSIAN]
        if self.counted:
            contents.append(COUNT)
        self.arrays += [np.empty(self.n_rows, np.int64) for _ in range(len(contents) - len(self.arrays))]
        self.n_planes = len(contents)
        cdef const int64_t[::1] words
        for plane in range(self.n_planes):
            words = self.arrays[plane]
            self.planes[plane] = Plane(contents[plane], <int64_t*>start_of(words))
        return 0

    cdef int fill(self, const float* gradient, const float* hessian, Units units, Sums* total) except -1 nogil:
        """Round the derivatives, and give the sums of what they became."""
        cdef RoundingPass arguments = RoundingPass(<void*>self, gradient, hessian)
        cdef Py_ssize_t block
        if self.n_planes == 0 or units.packed != self.units.packed:
            with gil:
                self.lay_out(units.packed)
        self.units = units
        run_tasks(fill_block, &arguments, self.block_totals.shape[0], self.threads)
        total[0] = Sums(0, 0, 0)
        for block in range(self.block_totals.shape[0]):
            total.gradient += self.block_totals[block, <int>GRADIENT] * units.size.gradient
            total.hessian += self.block_totals[block, <int>HESSIAN] * units.size.hessian
            total.count += self.block_totals[block, <int>COUNT]
        return 0

    cdef void fill_block(self, const float* gradient, const float* hessian, Py_ssize_t block) noexcept nogil:
        cdef Py_ssize_t start = block * BLOCK_ROWS, n = min(BLOCK_ROWS, self.n_rows - start)
        gradient, hessian = gradient + start, hessian + start
        cdef Sums scale = Sums(1 / self.units.size.gradient, 1 / self.units.size.hessian, 1e-100)
        cdef Sums total = Sums(0, 0, 0)
        cdef int64_t* words
        cdef int plane
        for plane in range(self.n_planes):
            words = self.planes[plane].words + start
            if self.planes[plane].content == PACKED:
                simd.pack(gradient, hessian, n, scale, words, &total)
            elif self.planes[plane].content == GRADIENT:
                total.gradient = simd.round_words(gradient, n, scale.gradient, False, words)
            elif self.planes[plane].content == HESSIAN:
                total.hessian = simd.round_words(hessian, n, scale.hessian, True, words)
            else:
                # At a vanishing scale every positive Hessian rounds up to exactly 1.
                total.count = simd.round_words(hessian, n, scale.count, True, words)
        (<Sums*>&self.block_totals[block, 0])[0] = total

    cdef void cumulate(self, int plane, int64_t* cells, int n, bint add, double* channels) noexcept nogil:
        """Write, or add, the running sums of a plane's `n` cells to channels of that length; zero the cells."""
        cdef Content content = self.planes[plane].content
        if content == PACKED:
            simd.cumulate_packed(cells, n, self.units.size, add, channels, channels + n)
            return
        cdef double unit = (<double*>&self.units.size)[<int>content]
        cdef double* out = channels + <int>content * n
        cdef int64_t running = 0
        cdef int i
        for i in range(n):
            running += cells[i]
            cells[i] = 0
            out[i] = running * unit + (out[i] if add else 0)


cdef void fill_block(void* context, Py_ssize_t block, int _thread) noexcept nogil:
    cdef const RoundingPass* arguments = <RoundingPass*>context
    (<QuantizedGradients>arguments.quantized).fill_block(arguments.gradient, arguments.hessian, block)
