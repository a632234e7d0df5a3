"""A tree during training: its splits on bins, and its nodes' Newton steps."""
import numpy as np

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from boost._core.types cimport LEAF, SET_WORDS, Interval, Penalty, divide_bounds, newton_step

NODE = np.dtype(
    [("feature", "i4"), ("cut", "i4"), ("left", "i4"), ("missing_left", "i1"), ("on_set", "i1"), ("direction", "i1"),
     ("gain", "f8")], align=True)


@cython.final
cdef class Tree:
    """`cover` has the weight of the rows in each leaf. Cover and values start at 0."""

    cdef int hold(self, const Node* nodes, int n_nodes, const CodeSet* sets, int n_sets, int n_outputs) except -1:
        self.n_nodes, self.n_sets, self.n_outputs, self.storage = n_nodes, n_sets, n_outputs, Buffer()
        self.nodes = <Node*>self.storage.reserve(
            n_nodes * (sizeof(Node) + (1 + <size_t>n_outputs) * sizeof(double)) + n_sets * sizeof(CodeSet))
        self.sets = <CodeSet*>(self.nodes + n_nodes)
        self.cover = <double*>(self.sets + n_sets)
        self.values = self.cover + n_nodes
        memcpy(self.nodes, nodes, n_nodes * sizeof(Node))
        if n_sets:
            memcpy(self.sets, sets, n_sets * sizeof(CodeSet))
        return 0

    def add_cover(self, const double[:] weights):
        cdef int node
        for node in range(self.n_nodes):
            self.cover[node] += weights[node]

    def take_newton_steps(self, double[:, :, ::1] sums, double l1, double l2, double max_step):
        """Give every node its step, within the bounds that constraints give it.

        `sums`, of shape (outputs, nodes, 2), holds the leaves' sums, and gets those of the other nodes.
        """
        cdef Buffer storage = Buffer()
        cdef Interval* bounds = <Interval*>storage.reserve(self.n_nodes * sizeof(Interval))
        cdef Penalty penalty = Penalty(l1, l2)
        cdef Py_ssize_t output, node, left, child
        cdef double* steps
        for output in range(self.n_outputs):
            steps = self.values + output * self.n_nodes
            sum_upward(self, &sums[output, 0, 0], 2)
            bounds[0] = Interval(-max_step, max_step) if max_step else Interval(-INFINITY, INFINITY)
            steps[0] = step(&sums[output, 0, 0], penalty, bounds[0])
            for node in range(self.n_nodes):
                if self.nodes[node].feature == LEAF:
                    continue
                left = self.nodes[node].left
                for child in range(left, left + 2):
                    steps[child] = step(&sums[output, child, 0], penalty, bounds[node])
                # The midpoint lies between the two steps, so it moves them only if they are in the wrong order.
                divide_bounds(bounds[node], self.nodes[node].direction, steps[left], steps[left + 1], bounds + left)
                for child in range(left, left + 2):
                    steps[child] = max(bounds[child].lower, min(bounds[child].upper, steps[child]))

    def shrink(self, double rate):
        cdef Py_ssize_t index
        for index in range(<Py_ssize_t>self.n_outputs * self.n_nodes):
            self.values[index] *= rate


def as_arrays(list trees):
    """The nodes of some trees with equally many outputs, every node's cover, the leaves' values, and the sets.

    Nodes are renumbered breadth first, so the order in which a learner happened to split them leaves no trace.
    """
    cdef Tree tree
    cdef Py_ssize_t n_nodes = sum([tree.n_nodes for tree in trees]), first = 0, n_values = 0, new, old, output
    cdef Py_ssize_t n_numbered, n_sets = 0, largest = max([tree.n_nodes for tree in trees])
    cdef Node[::1] nodes = np.empty(n_nodes, NODE)
    cdef double[::1] cover = np.empty(n_nodes), old_cover = np.empty(largest)
    cdef double[::1] values = np.empty((n_nodes + len(trees)) // 2 * (<Tree>trees[0]).n_outputs)
    cdef uint32_t[:, ::1] sets = np.empty((sum([tree.n_sets for tree in trees]), SET_WORDS), np.uint32)
    cdef int[::1] old_numbers = np.zeros(largest, np.intc)
    cdef Node* node
    for tree in trees:
        memcpy(&old_cover[0], tree.cover, tree.n_nodes * sizeof(double))
        sum_upward(tree, &old_cover[0], 1)
        n_numbered = 1
        for new in range(tree.n_nodes):
            old, node = old_numbers[new], &nodes[first + new]
            node[0], cover[first + new] = tree.nodes[old], old_cover[old]
            if node.feature == LEAF:
                for output in range(tree.n_outputs):
                    values[n_values + output] = tree.values[output * tree.n_nodes + old]
                n_values += tree.n_outputs
            else:
                old_numbers[n_numbered], old_numbers[n_numbered + 1] = node.left, node.left + 1
                node.left = n_numbered
                n_numbered += 2
            if node.on_set:
                memcpy(&sets[n_sets, 0], &tree.sets[node.cut], sizeof(CodeSet))
                node.cut = 0
                n_sets += 1
        first += tree.n_nodes
    return nodes.base, cover.base, values.base, sets.base


cdef void sum_upward(Tree tree, double* amounts, int width) noexcept:
    """Give each split the totals of the leaves below it. A node has `width` amounts."""
    cdef Py_ssize_t node, left, index
    for node in reversed(range(tree.n_nodes)):
        if tree.nodes[node].feature != LEAF:
            left = tree.nodes[node].left
            for index in range(width):
                amounts[node * width + index] = amounts[left * width + index] + amounts[(left + 1) * width + index]


cdef inline double step(const double* sums, Penalty penalty, Interval bounds) noexcept nogil:
    if sums[1] + penalty.l2 > 0:
        return newton_step(sums[0], sums[1], penalty, bounds)
    return newton_step(0, 1, penalty, bounds)
