"""Send rows down a forest's trees."""
import numpy as np

cimport cython
from libc.stdint cimport int32_t

from boost._core.columns cimport Columns
from boost._core.parallel cimport ceil_div, run_tasks

cdef enum:
    BLOCK_ROWS = 64


@cython.final
cdef class Predictor:
    cdef const int32_t[::1] feature, left, starts, output
    cdef const double[::1] threshold, values
    cdef const unsigned char[::1] missing_left

    def __init__(self, forest):
        self.feature, self.left, self.starts = forest.feature, forest.left, forest.tree_start
        self.output, self.threshold, self.values = forest.tree_output, forest.threshold, forest.values
        self.missing_left = forest.missing_left.view(np.uint8)

    def add(self, Columns columns, double[:, ::1] out, int first, int end, int threads):
        cdef double[::1] row = np.empty(columns.n_columns)
        cdef Py_ssize_t i, j, node
        cdef double x
        for i in range(columns.n_rows):
            for j in range(columns.n_columns):
                columns.read(j, i, 1, &row[j])
            for j in range(first, end):
                node = self.starts[j]
                while self.feature[node] >= 0:
                    x = row[self.feature[node]]
                    node = self.left[node] + (x > self.threshold[node] or (x != x and not self.missing_left[node]))
                out[i, self.output[j]] += self.values[self.left[node]]
