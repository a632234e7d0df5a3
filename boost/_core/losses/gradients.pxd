cimport cython
from libc.stdint cimport uint32_t, uint64_t

from boost._core.kernels cimport Spread

cpdef enum Formula:
    SQUARED_ERROR
    LOGISTIC
    TWEEDIE
    PINBALL
    SOFTMAX


@cython.final
cdef class Derivatives:
    cdef readonly object gradient, hessian, spread
    cdef readonly int threads
    cdef readonly bint is_finite
    cdef bint is_sample
    cdef float[:, ::1] gradients, hessians
    cdef double[:, ::1] spreads
    cdef double[:, :, ::1] block_spreads
    cdef const float[::1] weight
    cdef const uint32_t[::1] ids  # that rows are sampled by; by default, their positions
    cdef Py_ssize_t n_rows, n_blocks
    # The arguments of the call in progress.
    cdef Formula formula
    cdef const double[:, ::1] y, raw
    cdef const double[::1] settings, origins
    cdef double rate
    cdef uint64_t key
    cdef bint weighs

    cdef int run(self) except -1
    cdef void finish_rows(self, Py_ssize_t block) noexcept nogil
    cdef void apply_formula(self, Py_ssize_t start, Py_ssize_t n) noexcept nogil

    cdef inline Spread* spread_of(self, Py_ssize_t output) noexcept nogil:
        return <Spread*>&self.spreads[output, 0]
