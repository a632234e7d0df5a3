"""Predict a block of rows at once, on their ranks among the model's thresholds.

A split that many rows pass is swept: one vector comparison moves 16 to 64 rows from its slot to a new one.
Below those splits, the few rows that are still moving hop from node to node.
"""
import numpy as np

cimport cython
from libc.string cimport memcpy

from boost._core.bins.columns cimport open_tile
from boost._core.kernel_table cimport LANE_CUTS, SWEPT_ROWS, TILE_ROWS, lane_code
from boost._core.kernels cimport simd
from boost._core.parallel cimport ceil_div
from boost._core.types cimport LEAF

cdef enum:
    MAX_SLOTS = 256

# Costs in cycles: per row for hopping and adding, and per vector for a sweep.
cdef double HOP = 5, ADD = 1, SWEEP = 1.6


def can_sweep(forest):
    """Whether a Sweeper's compact nodes can hold the forest."""
    most_splits = np.bincount(forest.feature + 1)[1:].max(initial=0)
    return (
        not len(forest.words) and len(forest.values) < 2**31 and 0 < most_splits
        and len(forest.feature) // LANE_CUTS + forest.feature.max() < 2**16
        and (most_splits < 2**16 or len(np.unique(forest.threshold)) < 2**16)
    )


@cython.final
cdef class Sweeper:
    def __init__(self, forest, Py_ssize_t n_features):
        splits = np.flatnonzero(forest.feature != LEAF)
        by_feature = splits[np.argsort(forest.feature[splits].astype(np.uint16), kind="stable")]
        ranks, edges = np.zeros(len(forest.feature), np.intp), []
        ends = np.bincount(forest.feature[splits], minlength=n_features).cumsum()
        for nodes in np.split(by_feature, ends[:n_features - 1]):
            distinct, ranks[nodes] = np.unique(forest.threshold[nodes], return_inverse=True)
            edges.append(distinct)
        self.index = EdgeIndex(edges)
        lanes = [ceil_div(len(some), LANE_CUTS) for some in edges]
        self.first_lane = first_lane = np.cumsum([0] + lanes, dtype=np.intp)
        self.n_lanes, self.values, self.n_outputs = first_lane[n_features], forest.values, forest.n_outputs

        # NaN's code is above every cut, until a shift of 1 wraps it round to 0.
        hops = np.empty(len(ranks), [("child", "i4"), ("lane", "u2"), ("shift", "u1"), ("cut", "u1")])
        children = forest.left + forest.tree_start[forest.tree_of_node]
        hops["child"] = np.where(forest.feature == LEAF, ~forest.value_start[:len(ranks)], children)
        hops["lane"] = first_lane[np.maximum(forest.feature, 0)] + ranks // LANE_CUTS
        hops["shift"], hops["cut"] = forest.missing_left, ranks % LANE_CUTS + forest.missing_left
        self.hop_storage, self.sweep_storage, self.tree_storage = Buffer(), Buffer(), Buffer()
        self.hops = <Hop*>self.hop_storage.reserve(hops.nbytes)
        cdef const uint8_t[::1] packed = hops.view(np.uint8)
        memcpy(self.hops, &packed[0], packed.shape[0])

        most_slots = np.minimum(forest.tree_size // 2 + 1, MAX_SLOTS).sum()
        self.sweeps = <Sweep*>self.sweep_storage.reserve(most_slots * sizeof(Sweep))
        self.trees = <SweptTree*>self.tree_storage.reserve(forest.n_trees * sizeof(SweptTree))
        self.slot_nodes, self.slot_values = np.empty(most_slots, np.int32), np.empty(most_slots)
        cdef const double[::1] cover = forest.cover
        cdef const int32_t[::1] starts = forest.tree_start, outputs = forest.tree_output
        cdef Py_ssize_t tree, node, n_slots = 0
        for tree in range(outputs.shape[0]):
            self.trees[tree] = SweptTree(n_slots - tree, 0, n_slots, outputs[tree], True)
            for node in range(starts[tree], starts[tree + 1]):
                if self.hops[node].child >= 0:
                    self.cycles_per_row += HOP * cover[node] / max(cover[starts[tree]], 1e-300)
            self.plan_tree(tree, starts[tree], (starts[tree + 1] - starts[tree]) // 2, &cover[0])
            n_slots += self.trees[tree].n_sweeps + 1

    cdef void plan_tree(self, Py_ssize_t index, int32_t root, int n_splits, const double* cover) noexcept:
        """Sweep the splits that enough rows pass. A slot's left child keeps it, and the right gets a new one."""
        cdef SweptTree* tree = &self.trees[index]
        cdef int32_t* slot_nodes = &self.slot_nodes[tree.first_slot]
        cdef double sweep_cost = SWEEP / simd.vector_bytes, share
        cdef Hop hop
        cdef int slot
        # Finishing a tree by sweeps saves the pass that looks for rows still moving, so small ones are.
        cdef bint whole = n_splits < MAX_SLOTS and n_splits * sweep_cost < HOP
        cdef bint grew = True
        slot_nodes[0] = root
        while grew:
            grew = False
            for slot in range(tree.n_sweeps + 1):
                hop, share = self.hops[slot_nodes[slot]], cover[slot_nodes[slot]] / max(cover[root], 1e-300)
                if hop.child >= 0 and tree.n_sweeps + 1 < MAX_SLOTS and (whole or share * HOP > sweep_cost):
                    self.sweeps[tree.first_sweep + tree.n_sweeps] = Sweep(
                        hop.lane * SWEPT_ROWS, slot, hop.shift, hop.cut, tree.n_sweeps + 1)
                    tree.n_sweeps += 1
                    slot_nodes[slot], slot_nodes[tree.n_sweeps] = hop.child, hop.child + 1
                    self.cycles_per_row += sweep_cost - share * HOP
                    grew = True
        for slot in range(tree.n_sweeps + 1):
            hop = self.hops[slot_nodes[slot]]
            tree.complete &= hop.child < 0
            self.slot_values[tree.first_slot + slot] = self.values[~hop.child] if hop.child < 0 else 0
        self.cycles_per_row += ADD if tree.complete else ADD + HOP

    cdef void encode(self, Columns columns, Py_ssize_t start, Py_ssize_t n, uint8_t* codes) noexcept nogil:
        """Fill the lanes, of SWEPT_ROWS bytes each, for n rows."""
        cdef Tile tile
        cdef Py_ssize_t part
        for part in range(ceil_div(n, TILE_ROWS)):
            open_tile(&tile, start + part * TILE_ROWS, start + n)
            self.encode_tile(columns, &tile, codes + part * TILE_ROWS)

    cdef void encode_tile(self, Columns columns, Tile* tile, uint8_t* codes) noexcept nogil:
        cdef int32_t ranks[TILE_ROWS]
        cdef Py_ssize_t feature, lane
        cdef int32_t below, missing
        cdef uint8_t* out
        for feature in range(columns.n_columns):
            self.index.locate(feature, columns.read(feature, tile), tile.n, ranks)
            missing = self.index.lookups[feature].n_edges + 1
            for lane in range(self.first_lane[feature], self.first_lane[feature + 1]):
                out, below = codes + lane * SWEPT_ROWS, (lane - self.first_lane[feature]) * LANE_CUTS
                simd.narrow_ranks(ranks, tile.n, below, missing, out)

    cdef void encode_value(self, Py_ssize_t feature, double value, uint8_t* codes, Py_ssize_t stride) noexcept nogil:
        """Set one row's codes for a feature, in lanes that start `stride` bytes apart."""
        cdef int32_t rank = self.index.locate_one(feature, value), missing = self.index.lookups[feature].n_edges + 1
        cdef Py_ssize_t lane, first = self.first_lane[feature]
        for lane in range(first, self.first_lane[feature + 1]):
            codes[lane * stride] = lane_code(rank, (lane - first) * LANE_CUTS, missing)

    cdef void add(self, Py_ssize_t index, const uint8_t* codes, Py_ssize_t n, double* out) noexcept nogil:
        """Add one tree's values to n rows of scores."""
        cdef SweptTree tree = self.trees[index]
        cdef uint8_t slots[SWEPT_ROWS]
        cdef int32_t reached[SWEPT_ROWS]
        cdef uint32_t moving[SWEPT_ROWS + 1]
        cdef const int32_t* slot_nodes = &self.slot_nodes[tree.first_slot]
        cdef const double* values = &self.slot_values[tree.first_slot]
        cdef const Hop* hops = self.hops
        cdef Py_ssize_t i, row, n_moving = 0, n_before, width = self.n_outputs
        cdef int32_t node
        cdef Hop hop
        simd.sweep(self.sweeps + tree.first_sweep, tree.n_sweeps, codes, slots)
        if tree.complete and tree.output >= 0:
            for i in range(n):
                out[i * width + tree.output] += values[slots[i]]
            return
        for i in range(n):
            reached[i] = node = slot_nodes[slots[i]]
            moving[n_moving] = i
            n_moving += hops[node].child >= 0
        while n_moving:
            n_before, n_moving = n_moving, 0
            for i in range(n_before):
                row = moving[i]
                hop = hops[reached[row]]
                node = hop.child + (<uint8_t>(codes[hop.lane * SWEPT_ROWS + row] + hop.shift) > hop.cut)
                reached[row], moving[n_moving] = node, row
                n_moving += hops[node].child >= 0
        values = &self.values[0]
        if tree.output >= 0:
            for i in range(n):
                out[i * width + tree.output] += values[~hops[reached[i]].child]
        else:
            for i in range(n):
                reached[i] = ~hops[reached[i]].child
            simd.add_vectors(values, reached, n, width, out)
