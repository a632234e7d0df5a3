"""Exact leaf values for the losses that a Newton step cannot solve: quantiles and Huber's."""
import numpy as np

cimport cython
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, uint64_t

from boost._core.parallel cimport run_tasks

cpdef enum Location:
    QUANTILE
    HUBER

cdef enum:
    ROWS_PER_THREAD = 20000

cdef struct Residual:
    double value
    double weight

cdef struct SolvingPass:
    Location location
    double setting
    bint weighted
    const Py_ssize_t* starts  # of each node's residuals
    Residual* grouped
    Residual* spare
    double* solved


@cython.final
cdef class LeafSolver:
    """Groups weighted residuals by leaf, and finds each group's location. Rows of weight 0 take no part."""

    cdef double[:, ::1] grouped, spare

    def __init__(self, Py_ssize_t n_rows):
        self.grouped, self.spare = np.empty((2, n_rows + 1, 2))

    def solve(self, Location location, double setting, const double[::1] residual,
              const double[::1] weight, const int32_t[::1] node_of_row, Py_ssize_t n_nodes, int threads):
        """Each node's value; `setting` is the quantile's level or Huber's delta. A node without rows gets 0."""
        cdef Py_ssize_t[::1] ends = np.zeros(n_nodes + 1, np.intp)
        cdef Residual* grouped = <Residual*>&self.grouped[0, 0]
        cdef Py_ssize_t row, node
        cdef double[::1] solved = np.zeros(n_nodes)
        cdef SolvingPass arguments = SolvingPass(
            location, setting, weight is not None, &ends[0], grouped, <Residual*>&self.spare[0, 0], &solved[0])
        with nogil:
            for row in range(residual.shape[0]):
                ends[node_of_row[row]] += weight is None or weight[row] > 0
            for node in range(n_nodes):
                ends[node + 1] += ends[node]
            for row in range(residual.shape[0]):
                if weight is None or weight[row] > 0:
                    node = node_of_row[row]
                    ends[node] -= 1
                    grouped[ends[node]] = Residual(residual[row], 1 if weight is None else weight[row])
            run_tasks(solve_node, &arguments, n_nodes, min(threads, residual.shape[0] // ROWS_PER_THREAD))
        return solved.base


cdef void solve_node(void* context, Py_ssize_t node, int _thread) noexcept nogil:
    cdef const SolvingPass* arguments = <SolvingPass*>context
    cdef Py_ssize_t start = arguments.starts[node], n = arguments.starts[node + 1] - start
    cdef Residual* residuals = arguments.grouped + start
    if n and arguments.location == QUANTILE:
        arguments.solved[node] = quantile(residuals, arguments.spare + start, n, arguments.setting, arguments.weighted)
    elif n:
        arguments.solved[node] = huber_location(residuals, n, arguments.setting)


cdef double quantile(Residual* residuals, Residual* spare, Py_ssize_t n, double level,
                     bint weighted) noexcept nogil:
    """The minimiser of the pinball loss, by quickselect; the middle of them if a whole interval minimises it."""
    cdef double remaining = total_weight(residuals, n) if weighted else n
    cdef double wanted = level * remaining, slack = 1e-12 * remaining, below, equal, pivot
    cdef Residual residual
    cdef double next_below = -INFINITY, next_above = INFINITY
    cdef Py_ssize_t i, n_below, n_above
    cdef uint64_t draw = n
    while n:
        draw = draw * 6364136223846793005ULL + 1442695040888963407ULL
        pivot = residuals[(draw >> 32) * n >> 32].value
        n_below = n_above = 0
        for i in range(n):
            residual = residuals[i]
            spare[n_above] = residual
            residuals[n_below] = residual
            n_below += residual.value < pivot
            n_above += residual.value > pivot
        below, equal = n_below, n - n_below - n_above
        if weighted:
            below = total_weight(residuals, n_below)
            equal = remaining - below - total_weight(spare, n_above)
        if wanted <= below + slack:
            n, next_above, remaining = n_below, pivot, below
        elif wanted < below + equal - slack:
            return pivot
        else:
            residuals, spare = spare, residuals
            n, next_below, wanted = n_above, pivot, wanted - below - equal
            remaining -= below + equal
    if next_below == -INFINITY or next_above == INFINITY:
        return pivot
    return next_below / 2 + next_above / 2


cdef inline double total_weight(const Residual* residuals, Py_ssize_t n) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(n):
        total += residuals[i].weight
    return total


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
