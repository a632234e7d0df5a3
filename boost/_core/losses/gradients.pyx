"""Each row's gradient and Hessian: compiled formulas, weights, the round's sample, and their magnitudes."""
import numpy as np

cimport cython
from libc.math cimport isfinite
from libc.string cimport memset

from boost._core.buffer cimport start_of
from boost._core.histograms.quantized cimport unit_for
from boost._core.kernel_table cimport FORMULA_ROWS, RowFormula
from boost._core.kernels cimport simd
from boost._core.parallel cimport ceil_div, run_pass

cdef enum:
    # Fixed, so that the float sums in Magnitudes do not depend on the number of threads.
    BLOCK_ROWS = FORMULA_ROWS

cdef float ONES[BLOCK_ROWS]
ONES[:] = list(np.ones(BLOCK_ROWS))
cdef RowFormula ROW_FORMULAS[4]
ROW_FORMULAS[:] = [simd.squared_error, simd.logistic, simd.tweedie, simd.pinball]


@cython.final
cdef class Derivatives:
    """Float32 gradients and Hessians of shape (outputs, rows).

    A loss fills them, through the arrays or `use`; `finish` then weighs them. Afterwards the rows in the
    round's sample are exactly those with a positive Hessian.
    """

    def __init__(self, Py_ssize_t n_outputs, Py_ssize_t n_rows, const float[::1] weight, int threads,
                 const uint32_t[::1] ids=None):
        self.gradients = self.gradient = np.empty((n_outputs, n_rows), np.float32)
        self.hessians = self.hessian = np.empty((n_outputs, n_rows), np.float32)
        self.weight, self.n_rows, self.threads, self.raw = weight, n_rows, threads, None
        self.ids = ids
        self.n_blocks = ceil_div(n_rows, BLOCK_ROWS)
        self.magnitude_view = self.magnitudes = np.empty((n_outputs, sizeof(Magnitudes) // sizeof(double)))
        self.block_magnitudes = np.empty((self.n_blocks, *self.magnitudes.shape))

    def use(self, Formula formula, const double[:, ::1] y, const double[:, ::1] raw, const double[::1] settings,
            const double[::1] origins=None):
        """Have `finish` fill in a compiled loss's derivatives, in the same pass as its other work.

        `y` and `settings` have one entry per output, or one for all. Scores are measured from `origins`.
        """
        self.formula, self.y, self.raw, self.settings, self.origins = formula, y, raw, settings, origins

    def finish(self, double rate=1, uint64_t key=0):
        """Weigh the rows, keep a share `rate` of them, and `measure` them."""
        self.run(FinishingPass(<void*>self, weighs=True, rate=rate, key=key))

    def measure(self):
        """Fill each row of `magnitudes` with an output's Magnitudes."""
        self.run(FinishingPass(<void*>self, weighs=False, rate=1, key=0))

    def sum_squares(self, Py_ssize_t output):
        """Of an output's gradients, in 50-bit fixed point so that it can be added to other workers' exactly."""
        cdef const Magnitudes* magnitudes = self.magnitudes_of(output)
        cdef double unit = unit_for(magnitudes.max_gradient * magnitudes.sum_gradient, 50)
        return unit * simd.sum_squares(start_of(self.gradients[output]), self.n_rows, 1 / unit)

    cdef int run(self, FinishingPass arguments) except -1:
        cdef Py_ssize_t block, output
        cdef Magnitudes* total
        run_pass(finish_block, &arguments, self.n_blocks, self.threads, self.n_rows * self.magnitude_view.shape[0])
        self.raw, self.is_finite, self.is_sample = None, True, False
        for output in range(self.magnitude_view.shape[0]):
            total = <Magnitudes*>memset(self.magnitudes_of(output), 0, sizeof(Magnitudes))
            for block in range(self.n_blocks):
                merge(total, <Magnitudes*>&self.block_magnitudes[block, output, 0])
            self.is_finite &= isfinite(total.sum_gradient + total.sum_hessian + total.log_gradient) != 0
            self.is_sample |= total.n_rows < self.n_rows
        return 0

    cdef void finish_rows(self, const FinishingPass* arguments, Py_ssize_t block) noexcept nogil:
        cdef float kept[BLOCK_ROWS]
        cdef uint32_t ids[BLOCK_ROWS]
        cdef Py_ssize_t i, output, start = block * BLOCK_ROWS, n = min(BLOCK_ROWS, self.n_rows - start)
        cdef const float* weight = ONES
        if arguments.weighs and self.weight is not None:
            weight = &self.weight[start]
        if arguments.rate < 1:
            for i in range(n):
                ids[i] = start + i if self.ids is None else self.ids[start + i]
            simd.subsample(weight, n, arguments.key, ids, arguments.rate, kept)
            weight = kept
        if self.raw is not None:
            self.apply_formula(start, n)
        for output in range(self.gradients.shape[0]):
            if weight != ONES:
                simd.weigh(weight, n, &self.gradients[output, start], &self.hessians[output, start])
            simd.measure(&self.gradients[output, start], &self.hessians[output, start], n,
                         <Magnitudes*>&self.block_magnitudes[block, output, 0])

    cdef void apply_formula(self, Py_ssize_t start, Py_ssize_t n) noexcept nogil:
        cdef double moved[BLOCK_ROWS]
        cdef const double* raw
        cdef Py_ssize_t output, i
        if self.formula == SOFTMAX:
            simd.softmax(&self.y[0, start], &self.raw[0, start], n, self.raw.shape[0], self.n_rows,
                         self.settings[0], &self.gradients[0, start], &self.hessians[0, start])
            return
        for output in range(self.raw.shape[0]):
            raw = &self.raw[output, start]
            if self.origins is not None:
                for i in range(n):
                    moved[i] = raw[i] - self.origins[output]
                raw = moved
            ROW_FORMULAS[<int>self.formula](
                &self.y[output % self.y.shape[0], start], raw, n, self.settings[output % self.settings.shape[0]],
                &self.gradients[output, start], &self.hessians[output, start])


cdef void finish_block(void* context, Py_ssize_t block, int _thread) noexcept nogil:
    cdef const FinishingPass* arguments = <FinishingPass*>context
    (<Derivatives>arguments.derivatives).finish_rows(arguments, block)


def merge_magnitudes(first, const double[:, ::1] second):
    """The Magnitudes of two sets of rows together."""
    cdef double[:, ::1] total = np.array(first)
    cdef Py_ssize_t output
    for output in range(total.shape[0]):
        merge(<Magnitudes*>&total[output, 0], <const Magnitudes*>&second[output, 0])
    return np.asarray(total)


cdef inline void merge(Magnitudes* total, const Magnitudes* part) noexcept nogil:
    total.max_gradient = max(total.max_gradient, part.max_gradient)
    total.max_hessian = max(total.max_hessian, part.max_hessian)
    total.sum_gradient += part.sum_gradient
    total.sum_hessian += part.sum_hessian
    total.n_rows += part.n_rows
    total.log_hessian += part.log_hessian
    total.log_gradient += part.log_gradient
    total.log_gradient_weight += part.log_gradient_weight
