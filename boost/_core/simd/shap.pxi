# One edge's work for exact SHAP values; see shap.pyx. Arrays over points and rows have rows innermost.
# `agreed` and `agrees` are 1 for the rows that satisfy the player's splits before, and also at, the edge.
from boost._core.kernel_table cimport SHAP_ROWS, Edge


cdef void agree(const double* x, double sign, double threshold, bint second, Py_ssize_t n, const double* agreed,
                double* agrees) noexcept nogil:
    cdef double below = not second, above = second
    cdef Py_ssize_t i
    for i in range(n):
        agrees[i] = agreed[i] * (below if sign * x[i] <= threshold else above)


cdef void descend(const Edge* edges, int n_points, Py_ssize_t n, const double* agreed, const double* agrees,
                  const double* above, double* below) noexcept nogil:
    """Multiply in the edge's factor."""
    cdef Edge edge
    cdef Py_ssize_t point, i
    for point in range(n_points):
        edge = edges[point]
        for i in range(n):
            below[i] = above[i] * (edge.factor + agreed[i] * edge.factor_if_agreed + agrees[i] * edge.factor_if_agrees)
        above, below = above + SHAP_ROWS, below + SHAP_ROWS


cdef void ascend(const Edge* edges, int n_points, Py_ssize_t n, const double* agreed, const double* agrees,
                 const double* below, double scale, bint first, double* above,
                 double* credited) noexcept nogil:
    """Credit the edge's player for `scale` times the sum below it, and add that to the sum above, or start it."""
    cdef double if_agreed, if_agrees
    cdef Py_ssize_t point, i
    for point in range(n_points):
        if_agreed, if_agrees = scale * edges[point].weighted_if_agreed, scale * edges[point].weighted_if_agrees
        for i in range(n):
            credited[i] += below[i] * (agreed[i] * if_agreed + agrees[i] * if_agrees)
        for i in range(n):
            above[i] = scale * below[i] + (0 if first else above[i])
        above, below = above + SHAP_ROWS, below + SHAP_ROWS


cdef void weigh_credit(const Edge* edges, int n_points, Py_ssize_t n, const double* agreed, const double* agrees,
                       double* credit) noexcept nogil:
    """For interactions: the edge's credit at each point, times the point's weight."""
    cdef Py_ssize_t point, i
    cdef Edge edge
    for point in range(n_points):
        edge = edges[point]
        for i in range(n):
            credit[point * SHAP_ROWS + i] = agreed[i] * edge.weighted_if_agreed + agrees[i] * edge.weighted_if_agrees


cdef void integrate(const double* weights, int n_points, Py_ssize_t n, const double* total, const double* credit,
                    const double* other_credit, double* out) noexcept nogil:
    """For interactions: each row's integral of a sum times two credits, which both carry the points' weights."""
    cdef Py_ssize_t point, i, at
    cdef double once_too_many
    for i in range(n):
        out[i] = 0
    for point in range(n_points):
        at, once_too_many = point * SHAP_ROWS, 1 / weights[point]
        for i in range(n):
            out[i] += once_too_many * total[at + i] * credit[at + i] * other_credit[at + i]
