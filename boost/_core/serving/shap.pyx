"""Exact SHAP values and interaction values, with the features' source sets as the players.

Along a path, let z be the share of the reference that satisfies a player's splits, and o be 1 if the row
does. A leaf of value v credits the player with v (o - z) times the integral over t in [0, 1] of the other
players' factors z + (o - z) t. That is a polynomial, so a few Gauss-Legendre points integrate it exactly.

Going down, we keep the product of all factors at each point. Coming up, we sum it times v over the leaves
below each edge, and credit the edge's player with that sum times the change in (o - z) / factor. The changes
add up, along each path, to the player's last value of it.
"""
import numpy as np

from boost._core.buffer import aligned_zeros

cimport cython
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from boost._core.bins.columns cimport Columns, Tile, open_tile
from boost._core.kernel_table cimport SHAP_ROWS, Edge
from boost._core.kernels cimport simd
from boost._core.parallel cimport ceil_div, run_tasks
from boost._core.serving.walk cimport Step, Walker
from boost._core.types cimport padded

cdef enum:
    MAX_DEPTH = 1000
    # Short tasks keep Ctrl-C prompt.
    NODES_PER_CALL = 100000

# The edge that leads to some depth of the path in hand.
cdef struct Level:
    int player
    double reference_share  # z
    Edge* edges  # per point
    double* agrees  # o, per row
    double* product  # per point and row, as are the next two
    double* credit
    double* total

# Some trees, against one background row.
cdef struct ShapPass:
    void* shapley
    Py_ssize_t first_tree
    Py_ssize_t end_tree
    Py_ssize_t reference

cdef struct Path:
    Level* levels
    double* credited  # per feature and row
    const double* features  # per feature and row
    const double* reference  # one background row's features, or NULL to go by cover
    const double* points
    const double* weights
    int n_points
    Py_ssize_t n_rows
    Py_ssize_t n_padded
    Py_ssize_t leaf_offset
    double scale
    double* out  # of the first row, first player and this output


@cython.final
cdef class Shapley:
    cdef Walker walker
    cdef Columns columns
    cdef const int32_t[::1] players  # per feature
    cdef const double[::1] cover
    cdef const double[:, ::1] background
    cdef double[:, ::1] points, weights
    cdef double[:, ::1] features, credited, numbers
    cdef char[:, ::1] structs
    cdef double[:, :, :, ::1] out
    cdef bint interactions
    cdef int threads, depth
    cdef Py_ssize_t n_players

    def __init__(self, Walker walker, cover, Columns columns, players, Py_ssize_t n_players, background,
                 bint interactions, int threads):
        self.players = players
        self.walker, self.cover, self.columns, self.background = walker, cover, columns, background
        self.n_players, self.interactions, self.threads = n_players, interactions, threads
        self.depth = max([walker.trees[tree].depth for tree in range(walker.n_trees)], default=0)
        if self.depth > MAX_DEPTH:
            raise ValueError(f"explain takes trees up to depth {MAX_DEPTH}, and this model has one of {self.depth}")
        most = self.count_points(self.depth)
        self.points, self.weights = np.zeros((2, most + 1, most))
        for n in range(1, most + 1):
            points, weights = np.polynomial.legendre.leggauss(n)
            np.asarray(self.points)[n, :n], np.asarray(self.weights)[n, :n] = (points + 1) / 2, weights / 2
        self.features, self.credited = aligned_zeros((2, threads, (columns.n_columns + 1) * SHAP_ROWS))
        self.numbers = aligned_zeros((threads, (self.depth + 1) * (3 * most + 1) * SHAP_ROWS))
        self.numbers[:, :] = 1
        self.structs = np.zeros((threads, (self.depth + 1) * (sizeof(Level) + most * sizeof(Edge))), np.int8)

    def values(self):
        """Of shape (rows, players, players or 1, outputs). With interactions, the diagonal has the SHAP values."""
        values = np.zeros(
            (self.columns.n_rows, self.n_players, self.n_players if self.interactions else 1, self.walker.n_outputs))
        self.out = values
        cdef Py_ssize_t reference, end_node, n_references = 1 if self.background is None else self.background.shape[0]
        cdef ShapPass part
        for reference in range(n_references):
            part = ShapPass(<void*>self, 0, 0, reference)
            while part.end_tree < self.walker.n_trees:
                part.first_tree, end_node = part.end_tree, self.walker.trees[part.end_tree].root + NODES_PER_CALL
                while part.end_tree < self.walker.n_trees and self.walker.trees[part.end_tree].root < end_node:
                    part.end_tree += 1
                with nogil:
                    run_tasks(explain_block, &part, ceil_div(self.columns.n_rows, SHAP_ROWS), self.threads)
        return values

    cdef int count_points(self, int depth) noexcept nogil:
        return max(1, (min(depth, self.n_players) + 1) // 2)

    cdef void explain_block(self, ShapPass part, Py_ssize_t start, int thread) noexcept nogil:
        cdef Path path
        cdef Py_ssize_t index, tree, output, player, size = self.points.shape[1] * SHAP_ROWS
        cdef double* numbers = &self.numbers[thread, 0]
        path.n_rows, path.features = min(SHAP_ROWS, self.columns.n_rows - start), &self.features[thread, 0]
        path.n_padded = padded(path.n_rows)
        cdef Tile tile
        open_tile(&tile, start, start + path.n_rows)
        for index in range(self.columns.n_columns):
            memcpy(&self.features[thread, index * SHAP_ROWS], self.columns.read(index, &tile), tile.n * sizeof(double))
        path.levels = <Level*>&self.structs[thread, 0]
        for index in range(self.depth + 1):  # the root's `agrees` and `product` stay 1
            path.levels[index] = Level(
                -1, 1, <Edge*>(path.levels + self.depth + 1) + index * self.points.shape[1],
                numbers + 3 * size, numbers, numbers + size, numbers + 2 * size)
            numbers += 3 * size + SHAP_ROWS
        path.reference, path.scale = NULL, 1
        if self.background is not None:
            path.reference, path.scale = &self.background[part.reference, 0], 1.0 / self.background.shape[0]
        for output in range(self.walker.n_outputs):
            path.out, path.credited = &self.out[start, 0, 0, output], &self.credited[thread, 0]
            for tree in range(part.first_tree, part.end_tree):
                if self.walker.trees[tree].depth and self.walker.trees[tree].output in (output, -1):
                    path.n_points = self.count_points(self.walker.trees[tree].depth)
                    path.points, path.weights = &self.points[path.n_points, 0], &self.weights[path.n_points, 0]
                    path.leaf_offset = output if self.walker.trees[tree].output < 0 else 0
                    self.visit(&path, self.walker.trees[tree].root, path.levels)
            for index in range(self.columns.n_columns):
                player = self.players[index]
                self.add(&path, path.credited + index * SHAP_ROWS, 1, player, player * self.interactions)
            memset(path.credited, 0, self.credited.shape[1] * sizeof(double))

    cdef void visit(self, Path* path, int32_t at, Level* here) noexcept nogil:
        """Leave in the level's `total` the sum, over the leaves below a split, of value times product."""
        cdef Step step = self.walker.steps[at]
        cdef int side, feature = step.index[0], player = step.index[1]
        cdef const Level* before = here
        while before > path.levels and before.player != player:
            before -= 1
        cdef double scale, second_share = self.second_share(path, at, feature)
        cdef Level* below = here + 1
        cdef const double* x = path.features + feature * SHAP_ROWS
        cdef const double* total
        cdef Py_ssize_t i, n = path.n_padded
        for side in range(2):
            if not self.walker.has_set(at):
                simd.agree(x, step.sign, step.threshold, side, n, before.agrees, below.agrees)
            elif side == 0:
                for i in range(n):
                    below.agrees[i] = before.agrees[i] * (self.walker.branch(at, x[i]) == step.child)
            else:
                for i in range(n):
                    below.agrees[i] = before.agrees[i] - below.agrees[i]
            below.player = player
            weigh_edge(path, below, before.reference_share, second_share if side else 1 - second_share)
            simd.descend(below.edges, path.n_points, n, before.agrees, below.agrees, here.product, below.product)
            if self.interactions:
                simd.weigh_credit(below.edges, path.n_points, n, before.agrees, below.agrees, below.credit)
            total, scale = below.total, 1
            if self.walker.steps[step.child + side].child == step.child + side - 1:
                total = below.product
                scale = path.scale * self.walker.values[self.walker.payload[step.child + side] + path.leaf_offset]
            elif below.reference_share == 0 and not any_agrees(below.agrees, path.n_rows):
                total, scale = below.product, 0
            else:
                self.visit(path, step.child + side, below)
            simd.ascend(below.edges, path.n_points, n, before.agrees, below.agrees, total, scale, side == 0, here.total,
                        path.credited + feature * SHAP_ROWS)
            if self.interactions:
                self.credit_pairs(path, below, total, scale)

    cdef double second_share(self, const Path* path, int32_t at, int feature) noexcept nogil:
        """The share of the reference that goes from a step to its second child."""
        cdef int32_t child = self.walker.steps[at].child
        if path.reference != NULL:
            return self.walker.branch(at, path.reference[feature]) - child
        cdef double first = self.cover[self.walker.node_of_step[child]]
        cdef double second = self.cover[self.walker.node_of_step[child + 1]]
        return second / (first + second) if first + second > 0 else 0.5

    cdef void credit_pairs(self, const Path* path, const Level* level, const double* total,
                           double scale) noexcept nogil:
        """Credit an edge's player together with each other player above it."""
        cdef double integrals[SHAP_ROWS]
        cdef const Level* above = path.levels + 1
        while above < level:
            if above.player != level.player:
                simd.integrate(path.weights, path.n_points, path.n_padded, total, level.credit, above.credit, integrals)
                self.add(path, integrals, scale, min(level.player, above.player), max(level.player, above.player))
            above += 1

    cdef void add(self, const Path* path, const double* amounts, double scale, Py_ssize_t player,
                  Py_ssize_t partner) noexcept nogil:
        cdef Py_ssize_t i, stride = self.out.strides[0] // sizeof(double)
        cdef double* out = path.out + (player * self.out.shape[2] + partner) * self.out.shape[3]
        for i in range(path.n_rows):
            out[i * stride] += scale * amounts[i]


cdef void explain_block(void* context, Py_ssize_t block, int thread) noexcept nogil:
    cdef ShapPass part = (<ShapPass*>context)[0]
    (<Shapley>part.shapley).explain_block(part, block * SHAP_ROWS, thread)


cdef inline void weigh_edge(const Path* path, Level* level, double share_before, double share) noexcept nogil:
    """Fill in the player's new z, and the edge's factors and credits at each point."""
    cdef double t, before, after, lost, share_after = share_before * share
    cdef int point
    level.reference_share = share_after
    for point in range(path.n_points):
        t = path.points[point]
        before, after = 1 / (share_before + (1 - share_before) * t), share_after + (1 - share_after) * t
        lost = share_after * (1 - t) * before
        level.edges[point] = Edge(
            factor=share, factor_if_agreed=lost - share, factor_if_agrees=after * before - lost,
            weighted_if_agreed=path.weights[point] * (-1 / (1 - t) - (1 - share_before) * before),
            weighted_if_agrees=path.weights[point] / (after * (1 - t)))


cdef inline bint any_agrees(const double* agrees, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        if agrees[i] != 0:
            return True
    return False


def reach_shares(const int32_t[::1] first_child, const double[::1] cover):
    """The share of its tree's cover that reaches each node. `first_child` is negative for a leaf."""
    cdef double[::1] shares = np.ones(cover.shape[0])
    cdef Py_ssize_t node, child
    cdef double both
    for node in range(cover.shape[0]):
        if first_child[node] >= 0:
            both = cover[first_child[node]] + cover[first_child[node] + 1]
            for child in range(first_child[node], first_child[node] + 2):
                shares[child] = shares[node] * (cover[child] / both if both > 0 else 0.5)
    return np.asarray(shares)
