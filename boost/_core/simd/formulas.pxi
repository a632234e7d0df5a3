# Gradients and Hessians of the losses that are hot enough to compile.
from libc.math cimport fabs
from libc.stdint cimport int32_t

from boost._core.intrinsics cimport bits_float


cdef inline float exponential(double x) noexcept nogil:
    """exp(x) to float32 rounding, saturating at exp(±80). Unlike libm's it vectorises, and is the same
    on every platform."""
    x = max(-80.0, min(80.0, x))
    cdef int32_t exponent = <int32_t>(x * 1.4426950408889634 + 127.5)
    cdef float r = <float>(x - (exponent - 127) * 0.6931471805599453)
    cdef float series = <float>(1.0 / 720) + r * <float>(1.0 / 5040)
    series = <float>(1.0 / 24) + r * (<float>(1.0 / 120) + r * series)
    series = <float>0.5 + r * (<float>(1.0 / 6) + r * series)
    return (<float>1 + r * (<float>1 + r * series)) * bits_float(exponent << 23)


cdef void squared_error(const double* y, const double* raw, Py_ssize_t n, double _setting,
                        float* gradient, float* hessian) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        gradient[i] = <float>(raw[i] - y[i])
        hessian[i] = 1


cdef void logistic(const double* y, const double* raw, Py_ssize_t n, double _setting,
                   float* gradient, float* hessian) noexcept nogil:
    cdef Py_ssize_t i
    cdef float odds, likely, unlikely, score, label
    for i in range(n):
        # Working with the less likely class keeps small probabilities exact on both sides.
        odds = exponential(-fabs(raw[i]))
        likely = <float>1 / (<float>1 + odds)
        unlikely = odds * likely
        score, label = <float>raw[i], <float>y[i]
        gradient[i] = (<float>1 - label) - unlikely if score > 0 else unlikely - label
        hessian[i] = unlikely * likely
