"""Predict: choose how to feed the rows to a forest's trees, and divide the work among threads."""
import numpy as np

from boost._core.serving.sweep import can_sweep

cimport cython
from cpython.buffer cimport PyBUF_STRIDES, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy

from boost._core.bins.columns cimport Columns
from boost._core.bins.transforms cimport Transforms
from boost._core.buffer cimport CACHE_LINE, Buffer
from boost._core.intrinsics cimport prefetch
from boost._core.kernel_table cimport SWEPT_ROWS
from boost._core.parallel cimport ceil_div, run_tasks
from boost._core.serving.sparse_rows cimport SparseRows
from boost._core.serving.sweep cimport Sweeper
from boost._core.serving.walk cimport TreeHeader, Walker

cdef enum:
    FEW_ROWS = 8
    WALKED_ROWS = 64
    # A block of rows should stay in cache while the trees go by.
    WALKED_BYTES = 1 << 17
    # Prefetching whole rows pays unless they have this many times more cache lines than the walks have steps.
    LINES_PER_STEP = 2
    MIN_SWEPT_ROWS = 64
    # Building a Sweeper costs about as much as walking this many rows.
    ROWS_WORTH_A_SWEEPER = 1000
    CYCLES_PER_THREAD = 60000

# Cycles: for a level of a walk without and with sets, for copying a value for it, and for encoding a dense or a
# sparse value for sweeps.
cdef double STEP = 3.5, SET_STEP = 6, STAGE = 2.5, ENCODE = 3.2, ENCODE_ENTRY = 25

cdef enum Route:
    DIRECT  # walk the caller's matrix where it lies
    STAGED  # walk a block's features after copying them
    SPARSE  # walk a block's features after scattering their entries
    SWEPT

cdef object FLOAT32 = np.dtype(np.float32), FLOAT64 = np.dtype(np.float64), NDARRAY = np.ndarray
cdef object empty = np.empty


@cython.final
cdef class Predictor:
    """Every route adds the trees in the same order, so a row gets the same bits whatever its batch.

    `usable_threads` turns `n_jobs` into a number. It is asked only if the batch is large enough to share.
    """

    cdef readonly Walker walker
    cdef Sweeper sweeper
    cdef Transforms transforms
    cdef object forest, features, usable_threads
    cdef const double[::1] intercept
    cdef object feature_range
    cdef bint copies_only, sweepable
    cdef Py_ssize_t n_columns, rows_walked
    cdef double walk_cycles

    def __init__(self, forest, features, intercept, Py_ssize_t n_columns, usable_threads):
        self.forest, self.features, self.transforms = forest, features, features.compiled
        self.intercept, self.usable_threads = intercept, usable_threads
        self.n_columns = n_columns
        self.walker = Walker(forest, features.source_set)
        self.copies_only, self.sweepable = not features.operation.any(), True
        cdef TreeHeader tree
        for tree in self.walker.trees[:self.walker.n_trees]:
            self.walk_cycles += (SET_STEP if tree.has_sets else STEP) * (tree.depth + 1)

    def scores(self, matrix, n_jobs, Py_ssize_t first_tree, Py_ssize_t end_tree, scores):
        """The intercept, or else `scores` in place, plus the values of a range of trees: (rows, outputs)."""
        return self.add_trees(self.batch(matrix, first_tree, end_tree, True), n_jobs, scores)

    def plain_scores(self, X, n_jobs):
        """The scores of all trees if X is a float matrix of the right width, else None: a server's shortcut."""
        if type(X) is not NDARRAY or not (X.dtype is FLOAT32 or X.dtype is FLOAT64):
            return None
        cdef Py_buffer view
        PyObject_GetBuffer(X, &view, PyBUF_STRIDES)
        cdef bint fits = view.ndim == 2 and view.shape[1] == self.n_columns
        fits = fits and (<size_t>view.buf | view.strides[0] | view.strides[1]) % view.itemsize == 0
        PyBuffer_Release(&view)
        if not fits:
            return None
        return self.add_trees(self.dense_batch([X], 0, self.walker.n_trees, True), n_jobs, None)

    def leaves(self, matrix, n_jobs):
        """Each row's leaf in each tree, as a node number within the tree."""
        cdef Batch batch = self.batch(matrix, 0, self.walker.n_trees, False)
        leaves = empty((batch.n_rows, self.walker.n_trees), np.int32)
        batch.leaves = <int32_t*>address(leaves)
        batch.run(n_jobs)
        return leaves

    cdef add_trees(self, Batch batch, n_jobs, scores):
        batch.starts_afresh = scores is None
        if scores is None:
            scores = empty((batch.n_rows, self.walker.n_outputs))
        batch.scores = <double*>address(scores)
        batch.run(n_jobs)
        return scores

    cdef Batch batch(self, matrix, Py_ssize_t first_tree, Py_ssize_t end_tree, bint may_sweep):
        if not matrix.is_sparse:
            return self.dense_batch(matrix.arrays, first_tree, end_tree, may_sweep)
        cdef Batch batch = self.empty_batch(first_tree, end_tree)
        batch.read_sparse(matrix.entries, matrix.absent)
        cdef double encoding = (
            ENCODE_ENTRY * matrix.entries.nnz / max(1, batch.n_rows) + self.transforms.n_features / 16.0)
        if may_sweep and self.try_sweeps(batch, encoding):
            batch.sparse.encode_absent(batch.sweeper)
        return batch

    cdef Batch dense_batch(self, list arrays, Py_ssize_t first_tree, Py_ssize_t end_tree, bint may_sweep):
        cdef Batch batch = self.empty_batch(first_tree, end_tree)
        if not (self.copies_only and len(arrays) == 1 and batch.read_in_place(arrays[0])):
            batch.route, batch.columns = STAGED, Columns(arrays, self.transforms)
            batch.n_rows = batch.columns.n_rows
            batch.cycles_per_row += STAGE * self.transforms.n_features
        elif batch.stride // CACHE_LINE <= LINES_PER_STEP * batch.cycles_per_row / STEP:
            batch.lines_per_row = max(0, batch.stride // CACHE_LINE)
        if may_sweep and self.try_sweeps(batch, ENCODE * self.transforms.n_features) and batch.columns is None:
            batch.columns = Columns(arrays, self.transforms)
        return batch

    cdef Batch empty_batch(self, Py_ssize_t first_tree, Py_ssize_t end_tree):
        cdef Batch batch = Batch.__new__(Batch)
        batch.predictor, batch.first_tree, batch.end_tree = self, first_tree, end_tree
        batch.cycles_per_row = self.walk_cycles * (end_tree - first_tree) / max(1, self.walker.n_trees)
        return batch

    cdef bint try_sweeps(self, Batch batch, double encoding) except -1:
        """Switch the batch to sweeps if they are quicker, after the cycles per row that `encoding` takes."""
        if encoding >= batch.cycles_per_row or not self.has_sweeper(batch.n_rows):
            return False
        cdef Sweeper sweeper = self.sweeper
        if encoding + sweeper.cycles_per_row >= batch.cycles_per_row:
            return False
        batch.route, batch.sweeper, batch.cycles_per_row = SWEPT, sweeper, encoding + sweeper.cycles_per_row
        return True

    cdef bint has_sweeper(self, Py_ssize_t n_rows) except -1:
        if n_rows < MIN_SWEPT_ROWS or not self.sweepable:
            return False
        self.rows_walked += n_rows
        if self.sweeper is None and self.rows_walked >= ROWS_WORTH_A_SWEEPER:
            self.sweepable = can_sweep(self.forest)
            if self.sweepable:
                self.sweeper = Sweeper(self.forest, self.transforms.n_features)
        return self.sweeper is not None


@cython.final
cdef class Batch:
    """One call's work. Nothing is written to the Predictor, so any number of batches can run at once."""

    cdef Predictor predictor
    cdef Route route
    cdef Py_ssize_t n_rows, block_rows, first_tree, end_tree
    cdef double cycles_per_row
    cdef bint starts_afresh
    cdef double* scores
    cdef int32_t* leaves
    cdef char* scratch
    cdef Py_ssize_t scratch_size
    # The rows, unless they are read in place.
    cdef Columns columns
    cdef SparseRows sparse
    # DIRECT
    cdef const char* matrix
    cdef Py_ssize_t stride, lines_per_row
    cdef bint single
    # SWEPT. Two threads may each build the Predictor's Sweeper, and the later one must not free this one.
    cdef Sweeper sweeper

    cdef bint read_in_place(self, array) except -1:
        dtype = array.dtype
        if dtype is not FLOAT32 and dtype is not FLOAT64:
            return False
        cdef Py_buffer view
        PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
        cdef bint in_rows = view.ndim == 2 and view.strides[1] == view.itemsize
        self.route, self.matrix, self.single = DIRECT, <char*>view.buf, dtype is FLOAT32
        self.n_rows, self.stride = view.shape[0], view.strides[0]
        PyBuffer_Release(&view)
        return in_rows

    cdef int read_sparse(self, matrix, double absent) except -1:
        cdef Predictor predictor = self.predictor
        if predictor.feature_range is None:
            # Zeros that are never written take no memory, so this follows the features rather than the columns.
            feature_range, sources = np.zeros((predictor.n_columns, 2), np.int32), predictor.features.sources
            for end, side in enumerate(("left", "right")):
                feature_range[sources, end] = np.searchsorted(sources, sources, side)
            predictor.feature_range = feature_range
        self.route, self.n_rows = SPARSE, matrix.shape[0]
        self.sparse = SparseRows(matrix, predictor.transforms, predictor.feature_range, absent)
        return 0

    cdef int run(self, n_jobs) except -1:
        cdef double worth = self.n_rows * self.cycles_per_row / CYCLES_PER_THREAD
        cdef int threads = 1 if worth < 2 else min(<int>self.predictor.usable_threads(n_jobs), <int>min(worth, 1e6))
        cdef Buffer storage
        if self.route != DIRECT:
            self.stride = sizeof(double) * (self.predictor.transforms.n_features + 1)
        if self.route == SWEPT:
            self.block_rows, self.scratch_size = SWEPT_ROWS, SWEPT_ROWS * self.sweeper.n_lanes
        else:
            self.block_rows = max(8, min(WALKED_ROWS, WALKED_BYTES // max(8, self.stride) // 8 * 8))
            self.scratch_size = 0 if self.route == DIRECT else min(self.n_rows, self.block_rows) * self.stride
        if self.scratch_size:
            storage = Buffer()
            self.scratch = <char*>storage.reserve(threads * self.scratch_size)
        if self.route == SPARSE and self.n_rows:
            self.sparse.fill_absent(<double*>self.scratch, threads * self.scratch_size // self.stride)
        with nogil:
            return run_tasks(run_block, <void*>self, ceil_div(self.n_rows, self.block_rows), threads)

    cdef void run_block(self, Py_ssize_t start, int thread) noexcept nogil:
        cdef Py_ssize_t i, tree, n = min(self.block_rows, self.n_rows - start)
        cdef Py_ssize_t width = self.predictor.walker.n_outputs
        cdef char* scratch = self.scratch + thread * self.scratch_size
        if self.starts_afresh:
            for i in range(n):
                memcpy(self.scores + (start + i) * width, &self.predictor.intercept[0], width * sizeof(double))
        if self.route == SWEPT:
            if self.sparse is not None:
                self.sparse.encode(self.sweeper, start, n, <uint8_t*>scratch)
            else:
                self.sweeper.encode(self.columns, start, n, <uint8_t*>scratch)
            for tree in range(self.first_tree, self.end_tree):
                self.sweeper.add(tree, <uint8_t*>scratch, n, self.scores + start * width)
        elif self.route == DIRECT:
            self.walk(self.matrix + start * self.stride, start, n)
        elif self.route == STAGED:
            self.columns.read_rows(start, n, <double*>scratch, self.stride // sizeof(double))
            self.walk(scratch, start, n)
        else:
            self.sparse.scatter(start, n, <double*>scratch, False)
            self.walk(scratch, start, n)
            self.sparse.scatter(start, n, <double*>scratch, True)

    cdef void walk(self, const char* rows, Py_ssize_t start, Py_ssize_t n) noexcept nogil:
        cdef int32_t reached[WALKED_ROWS]
        cdef bint direct = self.route == DIRECT
        cdef Py_ssize_t i, tree, width = self.predictor.walker.n_outputs
        if n < FEW_ROWS and self.leaves == NULL:
            for i in range(n):
                self.predictor.walker.add_row(self.first_tree, self.end_tree, rows + i * self.stride,
                                              direct and self.single, direct, self.scores + (start + i) * width)
            return
        # Walks read a row at random, so each tree fetches its share of the next block in order.
        cdef Py_ssize_t line, n_lines = n * self.lines_per_row // max(1, self.end_tree - self.first_tree) + 1
        cdef const char* ahead = rows + n * self.stride
        for tree in range(self.first_tree, self.end_tree):
            for line in range(n_lines):
                prefetch(ahead + line * CACHE_LINE)
            ahead += n_lines * CACHE_LINE
            self.predictor.walker.walk(tree, rows, self.stride, n, direct and self.single, direct, reached)
            if self.leaves == NULL:
                self.predictor.walker.add(tree, reached, n, self.scores + start * width)
                continue
            for i in range(n):
                self.leaves[(start + i) * self.end_tree + tree] = (
                    self.predictor.walker.node_of_step[reached[i]] - self.predictor.walker.trees[tree].root)


cdef void run_block(void* batch, Py_ssize_t block, int thread) noexcept nogil:
    (<Batch>batch).run_block(block * (<Batch>batch).block_rows, thread)


cdef void* address(array) except? NULL:
    """Of a C-ordered array that the caller keeps alive. A typed view would cost a one-row call dearly."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_WRITABLE)
    PyBuffer_Release(&view)
    return view.buf
