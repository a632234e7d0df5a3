# One edge's work for exact SHAP values; see shap.pyx. Arrays over points and rows have rows innermost.
from boost._core.kernels cimport SHAP_ROWS, Edge


cdef void descend(const Edge* edges, int n_points, Py_ssize_t n, const double* agreed, const double* agrees,
                  const double* above, double* below, double* credit) noexcept nogil:
    """`agreed` and `agrees` are 1 for rows that satisfy the player's splits before, and also at, this edge."""
    cdef Edge edge
    cdef Py_ssize_t point, i, at
    for point in range(n_points):
        edge = edges[point]
        for i in range(n):
            at = point * SHAP_ROWS + i
            below[at] = above[at] * (
                edge.factor_kept if agrees[i] != 0 else edge.factor_lost if agreed[i] != 0 else edge.factor_gone)
            credit[at] = edge.credit_kept if agrees[i] != 0 else edge.credit_lost * agreed[i]


cdef void integrate(const double* weights, int n_points, Py_ssize_t n, const double* first,
                    const double* second, double* out) noexcept nogil:
    """Each row's integral of the product of two functions."""
    cdef Py_ssize_t point, i
    for i in range(n):
        out[i] = 0
    for point in range(n_points):
        for i in range(n):
            out[i] += weights[point] * first[point * SHAP_ROWS + i] * second[point * SHAP_ROWS + i]


cdef void accumulate(const double* values, double scale, const double* factors, int n_points, Py_ssize_t n,
                     double* total) noexcept nogil:
    """Add `values` times `scale` to `total`; or with `factors`, set it to their product."""
    cdef Py_ssize_t point, i
    for point in range(n_points):
        for i in range(point * SHAP_ROWS, point * SHAP_ROWS + n):
            total[i] = total[i] + scale * values[i] if factors == NULL else values[i] * factors[i]
