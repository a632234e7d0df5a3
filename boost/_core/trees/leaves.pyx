"""The passes over the rows that go by their leaves: sums that the histograms' rounding has not touched, and scores."""
import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from boost._core.buffer cimport Buffer
from boost._core.kernels cimport NODE_COPIES, SUMMED_ROWS, Spread, simd
from boost._core.losses.gradients cimport Derivatives
from boost._core.parallel cimport ceil_div, run_pass
from boost._core.shards.fixed_point cimport unit_for
from boost._core.tree cimport Tree
from boost._core.types cimport Sums

cdef enum:
    BLOCK_ROWS = SUMMED_ROWS
    SUM_BITS = 50


@cython.final
cdef class RowLeaves:
    """`node_of_row` has each row's leaf in the latest tree, and `scores` has shape (outputs, rows)."""

    cdef const int32_t[::1] nodes
    cdef double[:, ::1] scores
    cdef int threads
    cdef Py_ssize_t n_rows, n_blocks
    cdef Buffer storage
    # The arguments of the call in progress.
    cdef Derivatives derivatives
    cdef Tree tree
    cdef Py_ssize_t first_output, n_outputs, n_nodes

    def __init__(self, node_of_row, scores, int threads):
        self.nodes, self.scores, self.n_rows = node_of_row, scores, len(node_of_row)
        self.threads, self.n_blocks = max(1, min(threads, self.n_rows // BLOCK_ROWS)), ceil_div(self.n_rows, BLOCK_ROWS)
        self.storage = Buffer()

    def sum(self, Derivatives derivatives, Py_ssize_t first_output, Py_ssize_t n_outputs, Py_ssize_t n_nodes):
        """Each leaf's sums, of shape (outputs, nodes, 2), in 50-bit fixed point so that order is immaterial."""
        self.derivatives, self.n_nodes = derivatives, n_nodes
        self.first_output, self.n_outputs = first_output, n_outputs
        sums = np.zeros((n_outputs, n_nodes, 2))
        cdef double[:, :, ::1] out = sums
        cdef size_t size = self.threads * n_outputs * NODE_COPIES * n_nodes * 2 * sizeof(int64_t)
        cdef const int64_t* cells = <int64_t*>memset(self.storage.reserve(size), 0, size)
        cdef Py_ssize_t output, node
        cdef Sums unit
        run_pass(sum_block, <void*>self, self.n_blocks, self.threads, self.n_rows * n_outputs)
        for _ in range(self.threads):
            for output in range(n_outputs):
                unit = self.unit(first_output + output)
                for node in range(NODE_COPIES * n_nodes):
                    out[output, node // NODE_COPIES, 0] += cells[0] * unit.gradient
                    out[output, node // NODE_COPIES, 1] += cells[1] * unit.hessian
                    cells += 2
        return sums

    def add(self, Tree tree, Py_ssize_t first_output):
        """Add each row's leaf values to its scores."""
        self.tree, self.first_output = tree, first_output
        run_pass(add_block, <void*>self, self.n_blocks, self.threads, self.n_rows * tree.n_outputs)

    cdef Sums unit(self, Py_ssize_t output) noexcept nogil:
        cdef const Spread* spread = self.derivatives.spread_of(output)
        return Sums(unit_for(spread.sum_gradient, SUM_BITS), unit_for(spread.sum_hessian, SUM_BITS), 1)

    cdef void sum_rows(self, Py_ssize_t start, int thread) noexcept nogil:
        cdef Py_ssize_t output, size = NODE_COPIES * self.n_nodes * 2
        cdef int64_t* cells = <int64_t*>self.storage.data + thread * self.n_outputs * size
        cdef Sums unit
        for output in range(self.first_output, self.first_output + self.n_outputs):
            unit = self.unit(output)
            simd.sum_by_node(
                &self.derivatives.gradients[output, start], &self.derivatives.hessians[output, start],
                &self.nodes[start], min(BLOCK_ROWS, self.n_rows - start), Sums(1 / unit.gradient, 1 / unit.hessian, 1),
                cells)
            cells += size

    cdef void add_rows(self, Py_ssize_t start) noexcept nogil:
        cdef Py_ssize_t i, output, n = min(BLOCK_ROWS, self.n_rows - start)
        cdef const int32_t* nodes = &self.nodes[start]
        cdef const double* values
        cdef double* scores
        for output in range(self.tree.n_outputs):
            values = self.tree.values + output * self.tree.n_nodes
            scores = &self.scores[self.first_output + output, start]
            for i in range(n):
                scores[i] += values[nodes[i]]


cdef void sum_block(void* leaves, Py_ssize_t block, int thread) noexcept nogil:
    (<RowLeaves>leaves).sum_rows(block * BLOCK_ROWS, thread)


cdef void add_block(void* leaves, Py_ssize_t block, int _thread) noexcept nogil:
    (<RowLeaves>leaves).add_rows(block * BLOCK_ROWS)
