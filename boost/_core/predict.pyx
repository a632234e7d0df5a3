"""Predict: choose how to feed the rows to a forest's trees, and divide the work among threads."""
import numpy as np

cimport cython
from libc.stdint cimport int32_t

from boost._core.columns cimport Columns
from boost._core.parallel cimport ceil_div, run_tasks
from boost._core.walk cimport Walker

cdef enum:
    BLOCK_ROWS = 64
    STEPS_PER_THREAD = 4000


@cython.final
cdef class Batch:
    """One call's work. Nothing is written to the Walker, so any number of batches can run at once."""

    cdef Walker walker
    cdef Columns columns
    cdef Py_ssize_t first_tree, end_tree
    cdef int threads
    cdef double[:, :, ::1] staged
    cdef double[:, ::1] scores
    cdef int32_t[:, ::1] leaves

    def __init__(self, Walker walker, Columns columns, Py_ssize_t first_tree, Py_ssize_t end_tree, int threads):
        self.walker, self.columns, self.first_tree, self.end_tree = walker, columns, first_tree, end_tree
        self.threads = max(1, min(threads, columns.n_rows * (end_tree - first_tree) // STEPS_PER_THREAD))
        self.staged = np.zeros((self.threads, min(BLOCK_ROWS, columns.n_rows), columns.n_columns + 1))
        self.scores, self.leaves = None, None

    def add_to(self, double[:, ::1] scores):
        """Add the trees' values to scores of shape (rows, outputs), tree after tree."""
        self.scores = scores
        self.run()

    def find_leaves(self):
        """Each row's leaf in each tree, as a node number within the tree."""
        self.leaves = leaves = np.empty((self.columns.n_rows, self.end_tree - self.first_tree), np.int32)
        self.run()
        return leaves

    cdef int run(self) except -1:
        with nogil:
            return run_tasks(run_block, <void*>self, ceil_div(self.columns.n_rows, BLOCK_ROWS), self.threads)

    cdef void run_block(self, Py_ssize_t start, int thread) noexcept nogil:
        cdef double column[BLOCK_ROWS]
        cdef int32_t reached[BLOCK_ROWS]
        cdef Py_ssize_t i, feature, tree, n = min(BLOCK_ROWS, self.columns.n_rows - start)
        for feature in range(self.columns.n_columns):
            self.columns.read(feature, start, n, column)
            for i in range(n):
                self.staged[thread, i, feature] = column[i]
        for tree in range(self.first_tree, self.end_tree):
            self.walker.walk(tree, <char*>&self.staged[thread, 0, 0], self.staged.strides[1], n, False, 0, reached)
            if self.leaves is None:
                self.walker.add(tree, reached, n, &self.scores[start, 0])
            else:
                for i in range(n):
                    self.leaves[start + i, tree - self.first_tree] = (
                        self.walker.node_of_step[reached[i]] - self.walker.trees[tree].root)


cdef void run_block(void* batch, Py_ssize_t block, int thread) noexcept nogil:
    (<Batch>batch).run_block(block * BLOCK_ROWS, thread)
