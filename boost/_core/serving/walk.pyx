"""Walk rows of raw values down a tree."""
import numpy as np

cimport cython
from libc.math cimport INFINITY, NAN, nextafter
from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from boost._core.types cimport LEAF

cdef enum:
    AT_ONCE = 8
    # In a deeper tree most rows arrive early, so it pays to look whether all of them have.
    BLIND_DEPTH = 6


@cython.final
cdef class Walker:
    """A valid forest's nodes as Steps. A leaf's `payload` is where its values start."""

    def __init__(self, forest, const int32_t[::1] source_set):
        cdef const int32_t[::1] feature = forest.feature, left = forest.left, n_words = forest.n_words
        cdef const int32_t[::1] starts = forest.tree_start, outputs = forest.tree_output
        cdef const double[::1] threshold = forest.threshold
        cdef const uint8_t[::1] missing_left = forest.missing_left.view(np.uint8)
        cdef const int64_t[::1] value_start = forest.value_start
        cdef Py_ssize_t tree, node, child, n_nodes = feature.shape[0]
        cdef int32_t[::1] step_of = np.empty(n_nodes, np.int32), depth = np.zeros(n_nodes, np.int32)
        cdef Step* step
        cdef bint swapped
        self.values, self.n_trees, self.n_outputs = forest.values, outputs.shape[0], forest.n_outputs
        self.node_of_step, self.payload = np.empty(n_nodes, np.int32), np.empty(n_nodes, np.int64)
        self.step_storage, self.tree_storage = Buffer(), Buffer()
        self.steps = <Step*>self.step_storage.reserve(n_nodes * sizeof(Step))
        self.trees = <TreeHeader*>self.tree_storage.reserve(self.n_trees * sizeof(TreeHeader))
        for tree in range(self.n_trees):
            self.trees[tree] = TreeHeader(starts[tree], 0, outputs[tree], False)
            step_of[starts[tree]] = starts[tree]
            for node in range(starts[tree], starts[tree + 1]):
                step = &self.steps[step_of[node]]
                self.node_of_step[step_of[node]] = node
                self.trees[tree].depth = max(self.trees[tree].depth, depth[node])
                if feature[node] == LEAF:
                    step.threshold, step.sign, step.child = NAN, 1, step_of[node] - 1
                    self.payload[step_of[node]] = value_start[node]
                    continue
                child = starts[tree] + left[node]
                swapped = missing_left[node]
                step_of[child], step_of[child + 1] = child + swapped, child + 1 - swapped
                depth[child] = depth[child + 1] = depth[node] + 1
                step.child, step.index[0], step.index[1] = child, feature[node], source_set[feature[node]]
                if n_words[node]:  # every number goes to the original right, unless the set has it
                    step.threshold, step.sign = INFINITY if swapped else NAN, 1
                    self.trees[tree].has_sets = True
                elif swapped:
                    step.sign = -1
                    step.threshold = nextafter(-threshold[node], -INFINITY) if threshold[node] < INFINITY else NAN
                else:
                    step.threshold, step.sign = threshold[node], 1
        if len(forest.words):
            self.copy_sets(forest)

    cdef int copy_sets(self, forest) except -1:
        cdef const uint32_t[::1] words = forest.words
        cdef const int32_t[::1] n_words = forest.n_words
        cdef const int64_t[::1] word_start = forest.word_start
        cdef Py_ssize_t at, node, end = 2
        self.set_storage, self.word_storage = Buffer(), Buffer()
        self.sets = <StepSet*>self.set_storage.reserve(n_words.shape[0] * sizeof(StepSet))
        self.words = <uint32_t*>self.word_storage.reserve((2 + 2 * words.shape[0]) * sizeof(uint32_t))
        for at in range(n_words.shape[0]):
            node = self.node_of_step[at]
            self.sets[at] = StepSet(end if n_words[node] else 1, 32.0 * n_words[node])
            if n_words[node]:
                memcpy(self.words + end, &words[word_start[node]], n_words[node] * sizeof(uint32_t))
                end += n_words[node] + 1
        return 0

    cdef void walk(self, Py_ssize_t tree, const char* rows, Py_ssize_t stride, Py_ssize_t n, bint single,
                   int indexing, int32_t* reached) noexcept nogil:
        """Find the leaf's step for n rows of float32 (`single`) or float64 that lie `stride` bytes apart."""
        cdef TreeHeader found = self.trees[tree]
        cdef Py_ssize_t i
        for i in range(n):
            reached[i] = found.root
        if single:
            walk_rows(self, found, <const float*>rows, stride, n, indexing, reached)
        else:
            walk_rows(self, found, <const double*>rows, stride, n, indexing, reached)

    cdef void add_row(self, Py_ssize_t tree, Py_ssize_t end_tree, const char* row, bint single, int indexing,
                      double* out) noexcept nogil:
        """Add a range of trees to one row's scores. With no rows to overlap, trees are walked together instead."""
        cdef int32_t reached[AT_ONCE]
        cdef TreeHeader any_tree
        cdef int lane
        while tree + AT_ONCE <= end_tree:
            any_tree = self.trees[tree]
            for lane in range(AT_ONCE):
                reached[lane] = self.trees[tree + lane].root
                any_tree.depth = max(any_tree.depth, self.trees[tree + lane].depth)
                any_tree.has_sets |= self.trees[tree + lane].has_sets
            if single:
                walk_rows(self, any_tree, <const float*>row, 0, AT_ONCE, indexing, reached)
            else:
                walk_rows(self, any_tree, <const double*>row, 0, AT_ONCE, indexing, reached)
            for lane in range(AT_ONCE):
                self.add(tree + lane, reached + lane, 1, out)
            tree += AT_ONCE
        for tree in range(tree, end_tree):
            self.walk(tree, row, 0, 1, single, indexing, reached)
            self.add(tree, reached, 1, out)

    cdef void add(self, Py_ssize_t tree, const int32_t* reached, Py_ssize_t n, double* out) noexcept nogil:
        """Add the leaves' values to n rows of scores."""
        cdef Py_ssize_t i, k, output = self.trees[tree].output, width = self.n_outputs
        cdef const int64_t* payload = &self.payload[0]
        cdef const double* values = &self.values[0]
        cdef const double* leaf
        if output >= 0:
            for i in range(n):
                out[i * width + output] += values[payload[reached[i]]]
            return
        for i in range(n):
            leaf = values + payload[reached[i]]
            for k in range(width):
                out[i * width + k] += leaf[k]


cdef inline void walk_rows(Walker walker, TreeHeader tree, const real_t* rows, Py_ssize_t stride, Py_ssize_t n,
                           int indexing, int32_t* reached) noexcept nogil:
    """Each of the calls is compiled for its own constants."""
    cdef const real_t* first
    cdef Py_ssize_t i = 0
    while i < n:
        first = <const real_t*>(<const char*>rows + i * stride)
        if i + AT_ONCE > n:
            walk_together(walker, tree.depth, tree.has_sets, first, stride, 1, indexing, reached + i)
        elif tree.has_sets:
            walk_together(walker, tree.depth, True, first, stride, AT_ONCE, indexing, reached + i)
        else:
            walk_together(walker, tree.depth, False, first, stride, AT_ONCE, indexing, reached + i)
        i += 1 if i + AT_ONCE > n else AT_ONCE


cdef inline void walk_together(Walker walker, int depth, const bint has_sets, const real_t* rows, Py_ssize_t stride,
                               const int n, int indexing, int32_t* reached) noexcept nogil:
    """Take n walks down from `reached` a level at a time, without branches, so that their loads overlap."""
    cdef uint32_t at[AT_ONCE]
    cdef const Step* steps = walker.steps
    cdef const Step* step
    cdef double x
    cdef int lane, level, moving
    cdef bint is_reversed
    for lane in range(n):
        at[lane] = reached[lane]
    for level in range(depth):
        for lane in range(n):
            step = steps + at[lane]
            x = (<const real_t*>(<const char*>rows + lane * stride))[step.index[indexing]] * step.sign
            is_reversed = is_in_set(walker.words, walker.sets[at[lane]], x) if has_sets else False
            at[lane] = step.child + ((not x <= step.threshold) ^ is_reversed)
        if level >= BLIND_DEPTH:
            moving = 0
            for lane in range(n):
                moving |= steps[at[lane]].child + 1 - at[lane]
            if not moving:
                break
    for lane in range(n):
        reached[lane] = at[lane]
