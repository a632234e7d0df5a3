"""Give a grown tree its values, from sums that the histograms' rounding has not touched."""
import numpy as np

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int8_t, int32_t, int64_t
from libc.string cimport memset

from boost._core.buffer cimport Buffer
from boost._core.kernels cimport NODE_COPIES, SUMMED_ROWS, Spread, simd
from boost._core.parallel cimport ceil_div, run_pass
from boost._core.shards.fixed_point cimport unit_for
from boost._core.types cimport LEAF, Interval, Node, Penalty, Sums, divide_bounds, newton_step

cdef enum:
    BLOCK_ROWS = SUMMED_ROWS
    SUM_BITS = 50


@cython.final
cdef class RowLeaves:
    """Each row's leaf in the latest tree, and the passes over the rows that go by it."""

    cdef readonly object node_of_row
    cdef const int32_t[::1] nodes
    cdef int threads
    cdef Py_ssize_t n_blocks
    cdef Buffer storage
    # The arguments of the call in progress.
    cdef const float[:, ::1] gradient, hessian
    cdef const double[:, ::1] spread, values
    cdef double[:, ::1] scores
    cdef Py_ssize_t n_nodes

    def __init__(self, Py_ssize_t n_rows, int threads):
        self.nodes = self.node_of_row = np.empty(n_rows, np.int32)
        self.threads = max(1, min(threads, n_rows // BLOCK_ROWS))
        self.storage, self.n_blocks = Buffer(), ceil_div(n_rows, BLOCK_ROWS)

    def sum(self, const float[:, ::1] gradient, const float[:, ::1] hessian, const double[:, ::1] spread,
            Py_ssize_t n_nodes):
        """Each leaf's sums, of shape (outputs, nodes, 2), in 50-bit fixed point so that order is immaterial."""
        self.gradient, self.hessian, self.spread, self.n_nodes = gradient, hessian, spread, n_nodes
        sums = np.zeros((gradient.shape[0], n_nodes, 2))
        cdef double[:, :, ::1] out = sums
        cdef size_t size = self.threads * gradient.shape[0] * NODE_COPIES * n_nodes * 2 * sizeof(int64_t)
        cdef Py_ssize_t output, node
        cdef const int64_t* cells
        cdef Sums scale
        cells = <int64_t*>memset(self.storage.reserve(size), 0, size)
        run_pass(sum_block, <void*>self, self.n_blocks, self.threads, self.nodes.shape[0] * gradient.shape[0])
        for _ in range(self.threads):
            for output in range(gradient.shape[0]):
                scale = self.scale(output)
                for node in range(NODE_COPIES * n_nodes):
                    out[output, node // NODE_COPIES, 0] += cells[0] / scale.gradient
                    out[output, node // NODE_COPIES, 1] += cells[1] / scale.hessian
                    cells += 2
        return sums

    def add(self, const double[:, ::1] values, double[:, ::1] scores):
        """Add each row's leaf values, of shape (outputs, nodes), to its scores."""
        self.values, self.scores = values, scores
        run_pass(add_block, <void*>self, self.n_blocks, self.threads, self.nodes.shape[0] * scores.shape[0])

    cdef Sums scale(self, Py_ssize_t output) noexcept nogil:
        cdef const Spread* spread = <const Spread*>&self.spread[output, 0]
        return Sums(1 / unit_for(spread.sum_gradient, SUM_BITS), 1 / unit_for(spread.sum_hessian, SUM_BITS), 1)

    cdef void sum_rows(self, Py_ssize_t start, int thread) noexcept nogil:
        cdef Py_ssize_t output, n_outputs = self.gradient.shape[0], size = NODE_COPIES * self.n_nodes * 2
        for output in range(n_outputs):
            simd.sum_by_node(
                &self.gradient[output, start], &self.hessian[output, start], &self.nodes[start],
                min(BLOCK_ROWS, self.nodes.shape[0] - start), self.scale(output),
                <int64_t*>self.storage.data + (thread * n_outputs + output) * size)

    cdef void add_rows(self, Py_ssize_t start) noexcept nogil:
        cdef Py_ssize_t i, output, n = min(BLOCK_ROWS, self.nodes.shape[0] - start)
        cdef const int32_t* nodes = &self.nodes[start]
        cdef const double* values
        cdef double* scores
        for output in range(self.scores.shape[0]):
            values, scores = &self.values[output, 0], &self.scores[output, start]
            for i in range(n):
                scores[i] += values[nodes[i]]


cdef void sum_block(void* leaves, Py_ssize_t block, int thread) noexcept nogil:
    (<RowLeaves>leaves).sum_rows(block * BLOCK_ROWS, thread)


cdef void add_block(void* leaves, Py_ssize_t block, int _thread) noexcept nogil:
    (<RowLeaves>leaves).add_rows(block * BLOCK_ROWS)


def newton_values(const Node[::1] nodes, double[:, :, ::1] sums, const int8_t[::1] directions, double l1,
                  double l2, double max_step):
    """Every node's Newton step, of shape (outputs, nodes), within the bounds that constraints give it.

    `sums` holds the leaves' sums, and gets those of the other nodes.
    """
    values = np.empty((sums.shape[0], nodes.shape[0]))
    cdef double[:, ::1] out = values
    cdef Buffer storage = Buffer()
    cdef Interval* bounds = <Interval*>storage.reserve(nodes.shape[0] * sizeof(Interval))
    cdef Penalty penalty = Penalty(l1, l2)
    cdef Py_ssize_t output, node, left, child
    for output in range(sums.shape[0]):
        for node in reversed(range(nodes.shape[0])):
            if nodes[node].feature != LEAF:
                left = nodes[node].left
                sums[output, node, 0] = sums[output, left, 0] + sums[output, left + 1, 0]
                sums[output, node, 1] = sums[output, left, 1] + sums[output, left + 1, 1]
        bounds[0] = Interval(-max_step, max_step) if max_step else Interval(-INFINITY, INFINITY)
        out[output, 0] = step(&sums[output, 0, 0], penalty, bounds[0])
        for node in range(nodes.shape[0]):
            if nodes[node].feature == LEAF:
                continue
            left = nodes[node].left
            for child in range(left, left + 2):
                out[output, child] = step(&sums[output, child, 0], penalty, bounds[node])
            # The midpoint lies between the two steps, so it moves them only if they are in the wrong order.
            divide_bounds(bounds[node], directions[nodes[node].feature], out[output, left], out[output, left + 1],
                          bounds + left)
            for child in range(left, left + 2):
                out[output, child] = max(bounds[child].lower, min(bounds[child].upper, out[output, child]))
    return values


cdef inline double step(const double* sums, Penalty penalty, Interval bounds) noexcept nogil:
    if sums[1] + penalty.l2 > 0:
        return newton_step(sums[0], sums[1], penalty, bounds)
    return newton_step(0, 1, penalty, bounds)


def sum_upward(const Node[::1] nodes, double[::1] amounts):
    """Give each split the total of the leaves below it."""
    cdef Py_ssize_t node
    for node in reversed(range(nodes.shape[0])):
        if nodes[node].feature != LEAF:
            amounts[node] = amounts[nodes[node].left] + amounts[nodes[node].left + 1]
    return amounts.base
