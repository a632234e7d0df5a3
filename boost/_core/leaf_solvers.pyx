"""Exact leaf values for the losses that a Newton step cannot solve: quantiles and Huber's."""
import numpy as np

cimport cython
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t

from boost._core.parallel cimport run_tasks

cpdef enum Location:
    QUANTILE
    HUBER

cdef enum:
    ROWS_PER_THREAD = 2000

cdef struct Residual:
    double value
    double weight


@cython.final
cdef class LeafSolver:
    """Groups weighted residuals by leaf, and finds each group's location. Rows of weight 0 take no part."""

    cdef double[:, ::1] grouped, spare
    cdef Py_ssize_t[::1] starts
    cdef double[::1] solved
    cdef Location location
    cdef double setting

    def __init__(self, Py_ssize_t n_rows):
        self.grouped, self.spare = np.empty((2, n_rows + 1, 2))

    def solve(self, Location location, double setting, const double[::1] y, const double[::1] raw,
              const double[::1] weight, const int32_t[::1] node_of_row, Py_ssize_t n_nodes, int threads):
        """Each node's value; `setting` is the quantile's level or Huber's delta. A node without rows gets 0."""
        cdef Py_ssize_t[::1] ends = np.zeros(n_nodes + 1, np.intp)
        cdef Residual* grouped = <Residual*>&self.grouped[0, 0]
        cdef Py_ssize_t row, node
        self.solved = solved = np.zeros(n_nodes)
        self.location, self.setting, self.starts = location, setting, ends
        with nogil:
            for row in range(y.shape[0]):
                ends[node_of_row[row]] += weight is None or weight[row] > 0
            for node in range(n_nodes):
                ends[node + 1] += ends[node]
            for row in range(y.shape[0]):
                if weight is None or weight[row] > 0:
                    node = node_of_row[row]
                    ends[node] -= 1
                    grouped[ends[node]] = Residual(y[row] - raw[row], 1 if weight is None else weight[row])
            run_tasks(solve_node, <void*>self, n_nodes, min(threads, y.shape[0] // ROWS_PER_THREAD))
        return solved

    cdef void solve_node(self, Py_ssize_t node) noexcept nogil:
        cdef Py_ssize_t start = self.starts[node], n = self.starts[node + 1] - start
        cdef Residual* residuals = <Residual*>&self.grouped[start, 0]
        if n and self.location == QUANTILE:
            self.solved[node] = quantile(residuals, <Residual*>&self.spare[start, 0], n, self.setting)
        elif n:
            self.solved[node] = huber_location(residuals, n, self.setting)


cdef void solve_node(void* solver, Py_ssize_t node, int _thread) noexcept nogil:
    (<LeafSolver>solver).solve_node(node)


cdef double quantile(Residual* residuals, Residual* spare, Py_ssize_t n, double level) noexcept nogil:
    """The minimiser of the pinball loss, by quickselect; the middle of them if a whole interval minimises it."""
    cdef double wanted = 0, below, equal, pivot, value
    cdef double next_below = -INFINITY, next_above = INFINITY
    cdef Py_ssize_t i, n_below, n_above
    cdef size_t draw = n
    for i in range(n):
        wanted += residuals[i].weight
    cdef double slack = 1e-12 * wanted
    wanted *= level
    while n:
        draw = draw * 6364136223846793005ULL + 1442695040888963407ULL
        pivot = residuals[(draw >> 24) % n].value
        below = equal = 0
        n_below = n_above = 0
        for i in range(n):
            value = residuals[i].value
            below += residuals[i].weight * (value < pivot)
            equal += residuals[i].weight * (value == pivot)
            spare[n_above] = residuals[n_below] = residuals[i]
            n_below += value < pivot
            n_above += value > pivot
        if wanted <= below + slack:
            n, next_above = n_below, pivot
        elif wanted < below + equal - slack:
            return pivot
        else:
            residuals, spare = spare, residuals
            n, next_below, wanted = n_above, pivot, wanted - below - equal
    if next_below == -INFINITY or next_above == INFINITY:
        return pivot
    return next_below / 2 + next_above / 2


cdef double huber_location(const Residual* residuals, Py_ssize_t n, double delta) noexcept nogil:
    """The root of the piecewise linear gradient, by Newton's method inside a shrinking bracket."""
    cdef double low = INFINITY, high = -INFINITY, pull, inside, distance, proposal
    cdef Py_ssize_t i
    for i in range(n):
        low, high = min(low, residuals[i].value), max(high, residuals[i].value)
    cdef double location = max(low, min(high, 0.0))
    for _ in range(200):
        pull = inside = 0
        for i in range(n):
            distance = residuals[i].value - location
            pull += residuals[i].weight * max(-delta, min(delta, distance))
            inside += residuals[i].weight * (fabs(distance) < delta)
        if fabs(pull) <= 1e-10 * delta * inside or high - low <= 1e-10 * delta:
            break
        low, high = (location, high) if pull > 0 else (low, location)
        proposal = location + pull / inside if inside > 0 else low
        location = proposal if low < proposal < high else low / 2 + high / 2
    return location
