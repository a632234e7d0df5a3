"""Predict a block of rows at once, on their ranks among the model's thresholds.

A split that many rows pass is swept: one vector comparison moves 16 to 64 rows from its slot to a new one.
Below those splits, the few rows that are still moving hop from node to node.
"""
import numpy as np

from boost._core.serving.set_lanes import SETS_PER_LANE, plan_set_lanes

cimport cython
from libc.math cimport isnan
from libc.string cimport memcpy

from boost._core.bins.columns cimport open_tile
from boost._core.kernel_table cimport LANE_CUTS, SWEPT_ROWS, TILE_ROWS, lane_code
from boost._core.kernels cimport simd
from boost._core.parallel cimport ceil_div
from boost._core.serving.walk cimport clipped_code
from boost._core.types cimport LEAF, SET_WORDS, contains

cdef enum:
    MAX_SLOTS = 256
    MAX_TABLE_BYTES = 1 << 26

# Costs in cycles: per row for hopping, adding and looking up a byte, per vector for a sweep, and per row for testing
# a set before one.
cdef double HOP = 5, ADD = 1, LOOKUP = 1, SWEEP = 1.6, SET_TEST = 0.1 if simd.has_shuffle else 2


def can_sweep(forest):
    """Whether a Sweeper's compact nodes can hold the forest."""
    most_splits = np.bincount(forest.feature + 1)[1:].max(initial=0)
    # A feature with one wide set needs bit lanes for all its sets.
    n_wide_sets = np.isin(forest.feature[forest.n_words > 0], forest.feature[forest.n_words >= SET_WORDS]).sum()
    return (
        len(forest.values) < 2**31 and 0 < most_splits
        and 32 * int(forest.n_words.max()) * (n_wide_sets // SETS_PER_LANE + 1) < MAX_TABLE_BYTES
        and len(forest.feature) // LANE_CUTS + n_wide_sets // SETS_PER_LANE + 2 * forest.feature.max() < 2**16
        and (most_splits < 2**16 or len(np.unique(forest.threshold)) < 2**16)
    )


@cython.final
cdef class Sweeper:
    def __init__(self, forest, Py_ssize_t n_features):
        splits = np.flatnonzero((forest.feature != LEAF) & (forest.n_words == 0))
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
        self.plan_sets(forest, hops)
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
            self.trees[tree] = SweptTree(n_slots - tree, 0, n_slots, outputs[tree], True, False)
            for node in range(starts[tree], starts[tree + 1]):
                if self.hops[node].child >= 0:
                    self.cycles_per_row += HOP * cover[node] / max(cover[starts[tree]], 1e-300)
                    self.trees[tree].has_sets |= self.set_of[node] > 0
            self.plan_tree(tree, starts[tree], starts[tree + 1], &cover[0])
            n_slots += self.trees[tree].n_sweeps + 1

    cdef int plan_sets(self, forest, hops) except -1:
        """Add the lanes for sets after the others. A node with a set has a cut that no code exceeds."""
        tables, lanes, right = plan_set_lanes(forest, self.first_lane.shape[0] - 1)
        has_set = forest.n_words > 0
        hops["lane"][has_set], hops["cut"][has_set] = self.n_lanes + lanes, 255
        self.set_of = (has_set * has_set.cumsum()).astype(np.int32)
        cdef const uint8_t[:, ::1] table, sets = np.pad(right, ((1, 0), (0, 0)))
        self.set_lanes, self.sets, self.set_table_storage = (tables, sets), <const CodeSet*>&sets[0, 0], Buffer()
        self.set_tables = <SetTables*>self.set_table_storage.reserve(len(tables) * sizeof(SetTables))
        for feature, lane_tables in enumerate(tables):
            if len(lane_tables):
                table = lane_tables
                self.set_tables[feature] = SetTables(&table[0, 0], table.shape[1] - 3, self.n_lanes, table.shape[0])
                self.n_lanes += table.shape[0]
                self.cycles_per_row += LOOKUP * table.shape[0]
        return 0

    cdef double sweep_cost(self, int32_t node) noexcept:
        return SWEEP / simd.vector_bytes + (SET_TEST if self.set_of[node] else 0)

    cdef void plan_tree(self, Py_ssize_t index, int32_t root, int32_t end, const double* cover) noexcept:
        """Sweep the splits that enough rows pass. A slot's left child keeps it, and the right gets a new one."""
        cdef SweptTree* tree = &self.trees[index]
        cdef int32_t* slot_nodes = &self.slot_nodes[tree.first_slot]
        cdef double sweep_cost = 0, share
        cdef Hop hop
        cdef const CodeSet* members
        cdef int slot, node
        for node in range(root, end):
            sweep_cost += self.sweep_cost(node) if self.hops[node].child >= 0 else 0
        # Finishing a tree by sweeps saves the pass that looks for rows still moving, so small ones are.
        cdef bint whole = (end - root) // 2 < MAX_SLOTS and sweep_cost < HOP
        cdef bint grew = True
        slot_nodes[0] = root
        while grew:
            grew = False
            for slot in range(tree.n_sweeps + 1):
                node = slot_nodes[slot]
                hop, share, sweep_cost = self.hops[node], cover[node] / max(cover[root], 1e-300), self.sweep_cost(node)
                if hop.child >= 0 and tree.n_sweeps + 1 < MAX_SLOTS and (whole or share * HOP > sweep_cost):
                    members = self.sets + self.set_of[node] if self.set_of[node] else NULL
                    self.sweeps[tree.first_sweep + tree.n_sweeps] = Sweep(
                        members, hop.lane * SWEPT_ROWS, slot, hop.shift, hop.cut, tree.n_sweeps + 1)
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
        cdef const double* values
        cdef uint8_t* out
        for feature in range(columns.n_columns):
            values = columns.read(feature, tile)
            if self.set_tables[feature].n_lanes:
                look_up(self.set_tables[feature], values, tile.n, codes, SWEPT_ROWS)
            if self.first_lane[feature] < self.first_lane[feature + 1]:
                self.index.locate(feature, values, tile.n, ranks)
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
        look_up(self.set_tables[feature], &value, 1, codes, stride)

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
        cdef uint8_t code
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
                code = codes[hop.lane * SWEPT_ROWS + row]
                node = hop.child + (<uint8_t>(code + hop.shift) > hop.cut)
                if tree.has_sets:
                    node += contains(self.sets + self.set_of[reached[row]], code)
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


cdef inline void look_up(SetTables sets, const double* values, Py_ssize_t n, uint8_t* codes,
                         Py_ssize_t stride) noexcept nogil:
    """Fill one feature's lanes for sets, which start `stride` bytes apart, for up to TILE_ROWS rows."""
    cdef int32_t places[TILE_ROWS]
    cdef const uint8_t* table
    cdef uint8_t* out
    cdef Py_ssize_t i, lane
    for i in range(n):
        places[i] = sets.n_codes + 2 if isnan(values[i]) else clipped_code(values[i], sets.n_codes) + 1
    for lane in range(sets.n_lanes):
        table, out = sets.tables + lane * (sets.n_codes + 3), codes + (sets.first_lane + lane) * stride
        for i in range(n):
            out[i] = table[places[i]]
