cimport cython
from libc.stdint cimport uint32_t, uint64_t

from boost._core.kernel_table cimport Magnitudes

cpdef enum Formula:
    SQUARED_ERROR
    LOGISTIC
    TWEEDIE
    PINBALL
    SOFTMAX

cdef struct FinishingPass:
    void* derivatives
    bint weighs
    double rate  # of rows in the sample
    uint64_t key


@cython.final
cdef class Derivatives:
    cdef readonly object gradient, hessian, magnitudes
    cdef readonly int threads
    cdef readonly bint is_finite
    cdef bint is_sample
    cdef float[:, ::1] gradients, hessians
    cdef double[:, ::1] magnitude_view
    cdef double[:, :, ::1] block_magnitudes
    cdef const float[::1] weight
    cdef const uint32_t[::1] ids  # that rows are sampled by; by default, their positions
    cdef Py_ssize_t n_rows, n_blocks
    # What `use` has left for `finish` to do; `raw` is None if nothing.
    cdef Formula formula
    cdef const double[:, ::1] y, raw
    cdef const double[::1] settings, origins

    cdef int run(self, FinishingPass arguments) except -1
    cdef void finish_rows(self, const FinishingPass* arguments, Py_ssize_t block) noexcept nogil
    cdef void apply_formula(self, Py_ssize_t start, Py_ssize_t n) noexcept nogil

    cdef inline Magnitudes* magnitudes_of(self, Py_ssize_t output) noexcept nogil:
        return <Magnitudes*>&self.magnitude_view[output, 0]
