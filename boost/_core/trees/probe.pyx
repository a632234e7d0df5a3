"""Run the grower's stages one at a time from Python, so that each can be tested and debugged on its own."""
import numpy as np

from boost._core.tree import NODE

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t

from boost._core.histograms.builder cimport HistogramBuilder, Siblings, Visitor
from boost._core.histograms.partition cimport Cursor, Partition
from boost._core.trees.split cimport SplitFinder, SplitRequest
from boost._core.types cimport LEAF, FeatureSums, Interval, Node, Sums


cdef class HistogramProbe:
    """Splits nodes as it is told to. A node's histograms are a dict from feature to cumulative sums, of shape
    (channels, cells): gradient, Hessian and, if rows are counted, count."""

    cdef HistogramBuilder builder
    cdef Node[::1] nodes
    cdef int n_nodes

    def __init__(self, HistogramBuilder builder, int max_nodes):
        self.builder, self.nodes = builder, np.zeros(max_nodes, NODE)

    def root(self):
        """Start a tree, and return the root's histograms."""
        cdef Sums total
        self.builder.start_tree(0, &total)
        self.n_nodes = 1
        return self.visit(siblings(-1, 0, -1))[0]

    def split(self, int node, int feature, int cut, bint missing_left):
        """Add two nodes as the children of a node, and return their histograms."""
        cdef int left = self.n_nodes
        if left + 2 > self.nodes.shape[0]:
            raise ValueError("the probe has no room for more nodes")
        self.nodes[node] = Node(feature, cut, left, missing_left, False, 0, 0)
        self.n_nodes += 2
        return self.visit(siblings(node, left, left + 1))

    cdef list visit(self, Siblings pair):
        cdef Visitor visitors[2]
        cdef int child, block
        histograms = [{}, {}]
        for child in range(2):
            visitors[child] = Visitor(NULL, <void*>histograms[child], NULL)
            if pair.children[child] >= 0:
                visitors[child].see = record
        self.builder.prepare(&self.nodes[0], self.n_nodes, NULL, &pair, 1)
        for block in range(self.builder.n_blocks):
            self.builder.visit(0, block, 0, visitors)
        return histograms


def rows_of(Partition partition, int node):
    """The sampled rows in the root, or in a child of a node that has been split."""
    cdef uint32_t[::1] rows = np.empty(partition.n_rows + 1, np.uint32)
    cdef Cursor cursor = Cursor(0, partition.n_chunks, 0)
    return np.asarray(rows)[:partition.gather(node, &cursor, partition.n_rows, &rows[0])]


def best_root_split(SplitFinder finder):
    """Start a tree, and return the root's best split as a dict, or None if it has none."""
    cdef SplitRequest requests[2]
    cdef Siblings pair = siblings(-1, 0, -1)
    finder.constrained = True
    finder.builder.start_tree(0, &requests[0].total)
    finder.level_rules.start_tree(0, requests[0].total)
    requests[0].searched, requests[1].searched = True, False
    requests[0].key, requests[0].bounds, requests[0].allowed = 0, Interval(-INFINITY, INFINITY), NULL
    finder.builder.prepare(NULL, 1, NULL, &pair, 1)
    finder.find(requests, 1)
    if requests[0].best.feature == LEAF:
        return None
    return requests[0].best


cdef Siblings siblings(int parent, int first, int second) noexcept:
    cdef Siblings pair
    pair.parent, pair.children[0], pair.children[1], pair.lighter, pair.last = parent, first, second, 0, False
    return pair


cdef void record(void* histograms, const FeatureSums* sums) noexcept with gil:
    channels = [[sums.gradient[cell] for cell in range(sums.n_cells)],
                [sums.hessian[cell] for cell in range(sums.n_cells)]]
    if sums.count != NULL:
        channels.append([sums.count[cell] for cell in range(sums.n_cells)])
    (<dict>histograms)[sums.feature] = np.array(channels)
