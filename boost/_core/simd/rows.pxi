# From a block of rows' derivatives to the integers that histograms add up.
from libc.float cimport FLT_MIN
from libc.math cimport fabsf
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from boost._core.intrinsics cimport bits_float, float_bits, nearest_integer
from boost._core.kernel_table cimport NODE_COPIES, SUMMED_ROWS, Magnitudes
from boost._core.types cimport Sums

cdef enum:
    # Float sums run in this many fixed lanes, so that they vectorise and round alike at every level.
    SUM_LANES = 16


cdef void subsample(const float* weight, Py_ssize_t n, uint64_t key, const uint32_t* ids, double rate,
                    float* kept) noexcept nogil:
    """Zero the weight of all but a share `rate` of the rows, by a hash of the key and the row's id."""
    cdef uint32_t bits, limit = <uint32_t>(rate * 4294967295.0)
    cdef int i
    cdef float value
    for i in range(<int>n):
        bits = (ids[i] + <uint32_t>key) * 0x9E3779B1U
        bits = (bits ^ (bits >> 16) ^ <uint32_t>(key >> 32)) * 0x7FEB352DU
        bits = (bits ^ (bits >> 15)) * 0x846CA68BU
        value = weight[i]
        kept[i] = value if (bits ^ (bits >> 16)) <= limit else 0


cdef void weigh(const float* weight, Py_ssize_t n, float* gradient, float* hessian) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        gradient[i] *= weight[i]
        hessian[i] = max(hessian[i] * weight[i], FLT_MIN) if weight[i] > 0 else 0


cdef inline float float_log2(float magnitude) noexcept nogil:
    """log2 to within 0.09, read off the bits."""
    return <float>float_bits(magnitude) * <float>(1.0 / 8388608) - <float>127


cdef inline void measure_lanes(const float* gradient, const float* hessian, int n,
                               float[5][SUM_LANES] sums) noexcept nogil:
    cdef int lane
    cdef float size, curvature, weight
    for lane in range(n):
        size, curvature = fabsf(gradient[lane]), hessian[lane]
        weight = curvature if size > 0 else 0
        sums[0][lane] += size
        sums[1][lane] += curvature
        sums[2][lane] += float_log2(curvature) if curvature > 0 else <float>0
        sums[3][lane] += weight * float_log2(size)
        sums[4][lane] += weight


cdef void measure(const float* gradient, const float* hessian, Py_ssize_t n, Magnitudes* magnitudes) noexcept nogil:
    cdef float sums[5][SUM_LANES]
    cdef double totals[5]
    cdef int32_t max_gradient = 0, max_hessian = 0, n_rows = 0
    cdef Py_ssize_t batch, i, whole = n - n % SUM_LANES
    cdef int field, lane
    for i in range(n):
        max_gradient = max(max_gradient, float_bits(fabsf(gradient[i])))
        max_hessian = max(max_hessian, float_bits(hessian[i]))
        n_rows += hessian[i] > 0
    for field in range(5):
        for lane in range(SUM_LANES):
            sums[field][lane] = 0
    for batch in range(whole // SUM_LANES):
        i = batch * SUM_LANES
        measure_lanes(gradient + i, hessian + i, SUM_LANES, sums)
    measure_lanes(gradient + whole, hessian + whole, n - whole, sums)
    for field in range(5):
        totals[field] = 0
        for lane in range(SUM_LANES):
            totals[field] += sums[field][lane]
    magnitudes[0] = Magnitudes(bits_float(max_gradient), bits_float(max_hessian), totals[0], totals[1], n_rows,
                               totals[2], totals[3], totals[4])


cdef void pack(const float* gradient, const float* hessian, Py_ssize_t n, Sums scale, int64_t* words,
               Sums* total) noexcept nogil:
    """Round each row to one word, gradient above Hessian, and add the rounded values to `total`."""
    cdef int64_t high, low, sum_words = 0
    cdef Py_ssize_t i
    for i in range(n):
        high = nearest_integer(gradient[i] * scale.gradient)
        low = at_least_one(hessian[i] * scale.hessian)
        words[i] = high * 4294967296LL + low
        sum_words += words[i]
    total.gradient += <double>(sum_words >> 32)
    total.hessian += <double><int32_t>sum_words


cdef int64_t round_words(const float* values, Py_ssize_t n, double scale, bint positive,
                         int64_t* words) noexcept nogil:
    """Round each value to a word of its own, and return their sum."""
    cdef int64_t total = 0
    cdef Py_ssize_t i
    for i in range(n):
        words[i] = at_least_one(values[i] * scale) if positive else nearest_integer(values[i] * scale)
        total += words[i]
    return total


cdef int64_t sum_squares(const float* values, Py_ssize_t n, double scale) noexcept nogil:
    cdef int64_t total = 0
    cdef Py_ssize_t i
    for i in range(n):
        total += nearest_integer(<double>values[i] * values[i] * scale)
    return total


cdef void sum_by_node(const float* gradient, const float* hessian, const int32_t* nodes, Py_ssize_t n,
                      Sums scale, int64_t* cells) noexcept nogil:
    cdef int64_t pairs[2 * SUMMED_ROWS]
    cdef uint32_t places[SUMMED_ROWS]
    cdef int64_t first, second
    cdef int64_t* cell
    cdef int i
    for i in range(<int>n):
        pairs[2 * i] = nearest_integer(gradient[i] * scale.gradient)
        pairs[2 * i + 1] = nearest_integer(hessian[i] * scale.hessian)
        places[i] = 2 * (nodes[i] * NODE_COPIES + i % NODE_COPIES)
    for i in range(<int>n):
        cell = cells + places[i]
        first, second = cell[0] + pairs[2 * i], cell[1] + pairs[2 * i + 1]
        cell[0], cell[1] = first, second


cdef inline int64_t at_least_one(double units) noexcept nogil:
    """A sampled row's Hessian never rounds to 0, so a sum of 0 always means that there are no rows."""
    return max(nearest_integer(units), <int64_t>(units > 0))
