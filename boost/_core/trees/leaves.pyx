"""The passes over the rows that go by their leaves: sums that the histograms' rounding has not touched, and scores."""
import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from boost._core.buffer cimport Buffer
from boost._core.histograms.quantized cimport unit_for
from boost._core.kernel_table cimport NODE_COPIES, SUMMED_ROWS, Magnitudes
from boost._core.kernels cimport simd
from boost._core.losses.gradients cimport Derivatives
from boost._core.parallel cimport ceil_div, run_pass
from boost._core.tree cimport Tree
from boost._core.types cimport Sums

cdef enum:
    BLOCK_ROWS = SUMMED_ROWS
    SUM_BITS = 50

cdef struct SumPass:
    void* leaves
    void* derivatives
    Py_ssize_t first_output
    Py_ssize_t n_outputs
    Py_ssize_t n_nodes

cdef struct AddPass:
    void* leaves
    void* tree
    Py_ssize_t first_output


@cython.final
cdef class RowLeaves:
    """`node_of_row` has each row's leaf in the latest tree, and `scores` has shape (outputs, rows)."""

    cdef const int32_t[::1] nodes
    cdef double[:, ::1] scores
    cdef int threads
    cdef Py_ssize_t n_rows, n_blocks
    cdef Buffer storage

    def __init__(self, node_of_row, scores, int threads):
        self.nodes, self.scores, self.n_rows = node_of_row, scores, len(node_of_row)
        self.threads, self.n_blocks = max(1, min(threads, self.n_rows // BLOCK_ROWS)), ceil_div(self.n_rows, BLOCK_ROWS)
        self.storage = Buffer()

    def sum(self, Derivatives derivatives, Py_ssize_t first_output, Py_ssize_t n_outputs, Py_ssize_t n_nodes):
        """Each leaf's sums, of shape (outputs, nodes, 2), in 50-bit fixed point so that order is immaterial."""
        cdef SumPass arguments = SumPass(<void*>self, <void*>derivatives, first_output, n_outputs, n_nodes)
        sums = np.zeros((n_outputs, n_nodes, 2))
        cdef double[:, :, ::1] out = sums
        cdef size_t size = self.threads * n_outputs * NODE_COPIES * n_nodes * 2 * sizeof(int64_t)
        cdef const int64_t* cells = <int64_t*>memset(self.storage.reserve(size), 0, size)
        cdef Py_ssize_t output, node
        cdef Sums unit
        run_pass(sum_block, &arguments, self.n_blocks, self.threads, self.n_rows * n_outputs)
        for _ in range(self.threads):
            for output in range(n_outputs):
                unit = unit_of(derivatives, first_output + output)
                for node in range(NODE_COPIES * n_nodes):
                    out[output, node // NODE_COPIES, 0] += cells[0] * unit.gradient
                    out[output, node // NODE_COPIES, 1] += cells[1] * unit.hessian
                    cells += 2
        return sums

    def add(self, Tree tree, Py_ssize_t first_output):
        """Add each row's leaf values to its scores."""
        cdef AddPass arguments = AddPass(<void*>self, <void*>tree, first_output)
        run_pass(add_block, &arguments, self.n_blocks, self.threads, self.n_rows * tree.n_outputs)

    cdef void sum_rows(self, Derivatives derivatives, const SumPass* arguments, Py_ssize_t start,
                       int thread) noexcept nogil:
        cdef Py_ssize_t output, size = NODE_COPIES * arguments.n_nodes * 2
        cdef int64_t* cells = <int64_t*>self.storage.data + thread * arguments.n_outputs * size
        cdef Sums unit
        for output in range(arguments.first_output, arguments.first_output + arguments.n_outputs):
            unit = unit_of(derivatives, output)
            simd.sum_by_node(
                &derivatives.gradients[output, start], &derivatives.hessians[output, start], &self.nodes[start],
                min(BLOCK_ROWS, self.n_rows - start), Sums(1 / unit.gradient, 1 / unit.hessian, 1), cells)
            cells += size

    cdef void add_rows(self, Tree tree, Py_ssize_t first_output, Py_ssize_t start) noexcept nogil:
        cdef Py_ssize_t i, output, n = min(BLOCK_ROWS, self.n_rows - start)
        cdef const int32_t* nodes = &self.nodes[start]
        cdef const double* values
        cdef double* scores
        for output in range(tree.n_outputs):
            values = tree.values + output * tree.n_nodes
            scores = &self.scores[first_output + output, start]
            for i in range(n):
                scores[i] += values[nodes[i]]


cdef inline Sums unit_of(Derivatives derivatives, Py_ssize_t output) noexcept nogil:
    cdef const Magnitudes* magnitudes = derivatives.magnitudes_of(output)
    return Sums(unit_for(magnitudes.sum_gradient, SUM_BITS), unit_for(magnitudes.sum_hessian, SUM_BITS), 1)


cdef void sum_block(void* context, Py_ssize_t block, int thread) noexcept nogil:
    cdef const SumPass* arguments = <SumPass*>context
    (<RowLeaves>arguments.leaves).sum_rows(<Derivatives>arguments.derivatives, arguments, block * BLOCK_ROWS, thread)


cdef void add_block(void* context, Py_ssize_t block, int _thread) noexcept nogil:
    cdef const AddPass* arguments = <AddPass*>context
    (<RowLeaves>arguments.leaves).add_rows(<Tree>arguments.tree, arguments.first_output, block * BLOCK_ROWS)
