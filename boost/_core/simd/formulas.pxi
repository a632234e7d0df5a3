# Gradients and Hessians of the losses that are hot enough to compile.
from libc.math cimport fabsf
from libc.stdint cimport INT32_MIN, int32_t

from boost._core.intrinsics cimport bits_float, float_bits


cdef inline float exponential(float x) noexcept nogil:
    """exp(x) to float32 rounding, saturating at exp(±80). Unlike libm's it vectorises, and is the same
    on every platform."""
    x = bits_float(min(float_bits(fabsf(x)), float_bits(80)) | (float_bits(x) & INT32_MIN))
    cdef int32_t exponent = <int32_t>(x * <float>1.442695 + <float>127.5)
    cdef float whole = <float>(exponent - 127)
    cdef float r = (x - whole * <float>0.693359375) + whole * <float>2.12194440e-4  # log 2, in two parts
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
        score, label = <float>raw[i], <float>y[i]
        # Working with the less likely class keeps small probabilities exact on both sides.
        odds = exponential(-fabsf(score))
        likely = <float>1 / (<float>1 + odds)
        unlikely = odds * likely
        gradient[i] = (<float>1 - label) - unlikely if score > 0 else unlikely - label
        hessian[i] = unlikely * likely
