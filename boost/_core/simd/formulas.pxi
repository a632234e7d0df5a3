# Gradients and Hessians of the losses that are hot enough to compile.
from libc.float cimport FLT_MIN
from libc.math cimport fabsf
from libc.stdint cimport INT32_MIN, int32_t

from boost._core.intrinsics cimport bits_float, float_bits
from boost._core.kernel_table cimport FORMULA_ROWS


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


cdef void tweedie(const double* y, const double* raw, Py_ssize_t n, double power,
                  float* gradient, float* hessian) noexcept nogil:
    """Power 1 is Poisson and 2 is gamma."""
    cdef float fitted, observed, rise = 2 - power, fall = 1 - power
    cdef Py_ssize_t i
    for i in range(n):
        fitted = exponential(rise * <float>raw[i])
        observed = <float>y[i] * exponential(fall * <float>raw[i])
        gradient[i] = fitted - observed
        hessian[i] = max(rise * fitted - fall * observed, FLT_MIN)


cdef void pinball(const double* y, const double* raw, Py_ssize_t n, double level,
                  float* gradient, float* hessian) noexcept nogil:
    cdef float above = 1 - level, below = -level
    cdef Py_ssize_t i
    for i in range(n):
        gradient[i] = above if raw[i] > y[i] else below if raw[i] < y[i] else 0
        hessian[i] = 1


cdef void softmax(const double* y, const double* raw, Py_ssize_t n, Py_ssize_t n_classes, Py_ssize_t stride,
                  float correction, float* gradient, float* hessian) noexcept nogil:
    """y holds class numbers; class k's scores and derivatives start k * stride further on.

    All classes step at once, which the diagonal Hessian does not know of: `correction` multiplies it.
    """
    cdef double highest[FORMULA_ROWS]
    cdef float total[FORMULA_ROWS]
    cdef float probability
    cdef Py_ssize_t i, k
    for i in range(n):
        highest[i], total[i] = raw[i], 0
    for k in range(1, n_classes):
        for i in range(n):
            highest[i] = max(highest[i], raw[k * stride + i])
    for k in range(n_classes):
        for i in range(n):
            gradient[k * stride + i] = exponential(max(<float>(raw[k * stride + i] - highest[i]), <float>-50))
            total[i] += gradient[k * stride + i]
    for i in range(n):
        total[i] = <float>1 / total[i]
    for k in range(n_classes):
        for i in range(n):
            probability = gradient[k * stride + i] * total[i]
            gradient[k * stride + i] = probability
            hessian[k * stride + i] = max(correction * probability * (<float>1 - probability), <float>1e-16)
    for i in range(n):
        gradient[<Py_ssize_t>y[i] * stride + i] -= 1
