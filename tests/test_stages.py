"""The engine's stages, each on its own against NumPy: histograms, the partition, the split finder and the grower.

Derivatives are multiples of 1/64, which quantization leaves as they are, so sums must be exactly equal.
"""

from dataclasses import dataclass

import numpy as np
import pytest
from boost._core.trees.probe import HistogramProbe, best_root_split, rows_of
from hypothesis import assume, given
from hypothesis import strategies as st
from naive import NaiveBooster
from scipy import sparse

from boost._core.histograms.sparse_block import SparseBlock
from boost._core.histograms.storage import DenseBins, SparseBins
from boost._core.losses.gradients import Derivatives
from boost._core.tree import as_arrays
from boost._core.trees.feature_sampler import FeatureSampler
from boost._core.trees.grower import Grower
from boost._core.trees.level_rules import LevelRules
from boost._core.trees.split import SplitFinder
from boost._train.settings import Settings

STORAGES = ["dense", "compact", "wide", "sparse"]


@dataclass
class Rows:
    """`codes` has shape (features, rows), and a feature's code `n_bins` is missing."""

    codes: np.ndarray
    n_bins: np.ndarray
    gradient: np.ndarray
    hessian: np.ndarray

    @classmethod
    def random(cls, n_rows, n_bins, missing=0.1, usual=0.0, sampled=1.0, seed=0):
        random, n_bins = np.random.default_rng(seed), np.array(n_bins, np.intc)
        codes = random.integers(n_bins[:, None], size=(len(n_bins), n_rows))
        codes = np.where(random.random(codes.shape) < missing, n_bins[:, None], codes)
        codes[random.random(codes.shape) < usual] = 1
        gradient = np.round(64 * (random.normal(size=n_rows) + np.sin(codes[:3]).sum(axis=0))) / 64
        is_sampled = random.random(n_rows) < sampled
        return cls(codes, n_bins, gradient * is_sampled, random.integers(1, 128, n_rows) / 64 * is_sampled)

    def layout(self, storage, threads):
        n_codes = self.n_bins + (self.codes == self.n_bins[:, None]).any(axis=1)
        if storage == "sparse":
            entries = sparse.csc_array(self.codes.T - 1)  # so bin 1 is the zero bin
            starts, rows = entries.indptr.astype(np.int64), entries.indices.astype(np.int32)
            codes, zero_bins = (entries.data + 1).astype(np.uint16), np.ones(len(n_codes), np.uint16)
            return SparseBins(self.n_bins, n_codes, codes, len(self.gradient), starts, rows, zero_bins).for_training(
                threads
            )
        codes = self.codes.astype(np.uint16 if storage == "wide" else np.uint8)
        layout = DenseBins(self.n_bins, n_codes, codes).for_training(threads)
        return layout.compact() if storage == "compact" else layout

    def stages(self, storage="dense", threads=1, **settings):
        """The partition, and the histogram builder with these rows' derivatives loaded."""
        layout = self.layout(storage, threads)
        partition = layout.partition(threads)
        builder = layout.builder(partition, Settings(**settings), threads)
        derivatives = Derivatives(1, len(self.gradient), None, threads)
        derivatives.gradient[0], derivatives.hessian[0] = self.gradient, self.hessian
        derivatives.measure()
        builder.load(derivatives, 0)
        return partition, builder

    def finder(self, builder, threads=1, directions=None, **settings):
        directions = np.zeros(len(self.n_bins)) if directions is None else directions
        ids, rules = np.arange(len(self.n_bins), dtype=np.intc), LevelRules(np.zeros(len(self.n_bins)), 1)
        return SplitFinder(
            builder, self.n_bins, ids, rules, np.array(directions, np.int8), Settings(**settings), threads
        )

    def grow(self, storage="dense", threads=1, **settings):
        """The tree as `as_arrays` gives its nodes, and each row's leaf in the grower's own numbers."""
        partition, builder = self.stages(storage, threads, **settings)
        features = np.arange(len(self.n_bins), dtype=np.intc)
        sampler = FeatureSampler(features >= 0, features, None, Settings(**settings))
        grower = Grower(builder, self.finder(builder, threads, **settings), sampler, Settings(**settings), True)
        tree = grower.grow(0, 1, True)
        partition.route(tree, True)
        nodes, cover, *_ = as_arrays([tree])
        return nodes, cover, partition.node_of_row

    def goes_left(self, feature, cut, missing_left):
        codes = self.codes[feature]
        return np.where(codes == self.n_bins[feature], bool(missing_left), codes <= cut)

    def as_values(self):
        return np.where(self.codes == self.n_bins[:, None], np.nan, self.codes).T

    def check_histograms(self, histograms, in_node):
        """Sparse storage leaves out a feature whose rows in the node are all in the zero bin."""
        in_node = in_node & (self.hessian > 0)
        for feature, (codes, n_bins) in enumerate(zip(self.codes, self.n_bins, strict=True)):
            if feature not in histograms:
                assert np.all(codes[in_node] == 1)
                continue
            for found, terms in zip(histograms[feature], (self.gradient, self.hessian, in_node), strict=False):
                expected = np.bincount(codes[in_node], terms[in_node], n_bins + 1)[:n_bins].cumsum()
                assert np.array_equal(found[:n_bins], expected)


def split_at_random(rows, probe, n_splits, seed):
    """Yield each new node's number, its histograms and which rows belong in it."""
    random, in_node = np.random.default_rng(seed), {0: np.ones(len(rows.gradient), bool)}
    yield 0, probe.root(), in_node[0]
    for left in range(1, 2 * n_splits, 2):
        node, feature = random.choice(list(in_node)), random.integers(len(rows.n_bins))
        split = feature, random.integers(rows.n_bins[feature]), random.integers(2)
        goes_left, parent = rows.goes_left(*split), in_node.pop(node)
        in_node |= {left: parent & goes_left, left + 1: parent & ~goes_left}
        for child, histograms in enumerate(probe.split(node, *split), left):
            yield child, histograms, in_node[child]


@given(
    n_rows=st.sampled_from([50, 3000, 20_000]),
    n_bins=st.lists(st.sampled_from([2, 3, 9, 60, 255]), min_size=1, max_size=40),
    storage=st.sampled_from(STORAGES),
    threads=st.sampled_from([1, 3]),
    sampled=st.sampled_from([1, 0.6]),
    min_samples_leaf=st.sampled_from([1, 5]),
    seed=st.integers(0, 999),
)
def test_histograms_are_the_sums_of_each_nodes_rows(n_rows, n_bins, storage, threads, sampled, min_samples_leaf, seed):
    rows = Rows.random(n_rows, n_bins, usual=0.8 if storage == "sparse" else 0, sampled=sampled, seed=seed)
    _, builder = rows.stages(storage, threads, min_samples_leaf=min_samples_leaf)
    for _, histograms, in_node in split_at_random(rows, HistogramProbe(builder, 9), 4, seed):
        rows.check_histograms(histograms, in_node)
        assert {len(channels) for channels in histograms.values()} <= {2 if min_samples_leaf == 1 else 3}


def test_histograms_of_mostly_constant_features_come_from_sparse_blocks():
    rows = Rows.random(5000, [100] * 80, usual=0.95)
    assert any(isinstance(block, SparseBlock) for block in rows.layout("dense", 1).blocks)
    for _, histograms, in_node in split_at_random(rows, HistogramProbe(rows.stages()[1], 7), 3, 0):
        rows.check_histograms(histograms, in_node)


def test_histograms_keep_small_derivatives_beside_a_huge_one():
    rows = Rows.random(3000, [20, 20])
    rows.gradient[0] = 2.0**36
    rows.check_histograms(HistogramProbe(rows.stages()[1], 1).root(), np.ones(3000, bool))


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize(("n_rows", "threads"), [(1, 1), (700, 1), (9000, 3), (140_000, 2)])
def test_the_partition_has_each_nodes_sampled_rows(storage, n_rows, threads):
    rows = Rows.random(n_rows, [2, 7, 200, 255], usual=0.5, sampled=0.8, seed=1)
    partition, builder = rows.stages(storage, threads)
    for node, _, in_node in split_at_random(rows, HistogramProbe(builder, 13), 6, n_rows):
        assert np.array_equal(np.sort(rows_of(partition, node)), np.flatnonzero(in_node & (rows.hessian > 0)))


RULES = st.fixed_dictionaries(
    {
        "min_child_weight": st.sampled_from([0, 30]),
        "min_split_gain": st.sampled_from([0, 40]),
        "min_samples_leaf": st.sampled_from([1, 40]),
        "reg_lambda": st.sampled_from([0, 5]),
        "reg_alpha": st.sampled_from([0, 3]),
    }
)


@given(rules=RULES, missing=st.sampled_from([0, 0.2]), storage=st.sampled_from(STORAGES), seed=st.integers(0, 999))
def test_the_split_finder_finds_the_best_of_all_splits(rules, missing, storage, seed):
    rows, naive = Rows.random(200, [2, 5, 40, 90], missing, seed=seed), NaiveBooster(**rules)
    naive.closest_call = np.inf
    gain, left = naive.best_split(rows.as_values(), rows.gradient, rows.hessian)
    assume(naive.closest_call > 1e-4)
    split = best_root_split(rows.finder(rows.stages(storage, **rules)[1], **rules))
    if left is None:
        assert split is None
        return
    goes_left = rows.goes_left(split["feature"], split["cut"], split["missing_left"])
    assert split["gain"] == pytest.approx(gain)
    assert np.array_equal(goes_left, left) or np.array_equal(goes_left, ~left)
    assert (split["left"]["gradient"], split["left"]["hessian"]) == (
        rows.gradient @ goes_left,
        rows.hessian @ goes_left,
    )


def steps(codes, gradient, n_bins=10):
    return Rows(
        np.array(codes), np.full(len(codes), n_bins, np.intc), np.array(gradient, float), np.ones(len(gradient))
    )


def best(rows, **options):
    return best_root_split(rows.finder(rows.stages()[1], **options))


def test_of_equal_splits_the_lowest_feature_wins_and_cuts_the_middle_of_its_gap():
    split = best(steps([[5, 5, 5, 6], [1, 1, 8, 8], [1, 1, 8, 8]], [-1, -1, 1, 1]))
    assert (split["feature"], split["cut"]) == (1, 4)


def test_missing_values_can_be_parted_from_all_the_rest():
    split = best(steps([[0, 9, 10, 10]], [-1, -1, 1, 1]))
    assert (split["cut"], split["missing_left"]) == (9, False)


def test_a_monotone_direction_rules_out_a_split_that_goes_the_other_way():
    rising = steps([[0, 0, 1, 1]], [1, 1, -1, -1])
    assert best(rising, directions=[1])["cut"] == 0
    assert best(rising, directions=[-1]) is None


def leaves_of(rows, nodes):
    """Each row's leaf, and every node's depth."""
    leaf, depth = np.zeros(len(rows.gradient), int), np.zeros(len(nodes), int)
    for number, node in enumerate(nodes):
        if node["feature"] >= 0:
            goes_left = rows.goes_left(node["feature"], node["cut"], node["missing_left"])
            leaf = np.where(leaf == number, node["left"] + ~goes_left, leaf)
            depth[node["left"] : node["left"] + 2] = depth[number] + 1
    return leaf, depth


def as_sets(leaf):
    return {frozenset(np.flatnonzero(leaf == number).tolist()) for number in np.unique(leaf)}


@given(
    rules=RULES,
    max_depth=st.integers(1, 5),
    max_leaves=st.sampled_from([None, 2, 7]),
    storage=st.sampled_from(STORAGES),
    seed=st.integers(0, 999),
)
def test_the_grower_grows_the_naive_tree_and_routes_every_row(rules, max_depth, max_leaves, storage, seed):
    rows, rules = Rows.random(400, [3, 12, 30], seed=seed), rules | {"max_depth": max_depth, "max_leaves": max_leaves}
    naive = NaiveBooster(**rules)
    naive.closest_call = np.inf
    expected = {frozenset(leaf.tolist()) for leaf in naive.leaves(rows.as_values(), rows.gradient, rows.hessian)}
    assume(naive.closest_call > 1e-4)
    nodes, cover, routed = rows.grow(storage, **rules)
    leaf, _ = leaves_of(rows, nodes)
    assert as_sets(leaf) == as_sets(routed) == expected
    assert np.array_equal(cover[nodes["feature"] < 0], np.bincount(leaf, minlength=len(nodes))[nodes["feature"] < 0])


def test_rows_outside_the_sample_choose_no_split_and_are_still_routed():
    rows = Rows.random(5000, [30, 30, 30], sampled=0.5)
    is_sampled = rows.hessian > 0
    sample = Rows(rows.codes[:, is_sampled].copy(), rows.n_bins, rows.gradient[is_sampled], rows.hessian[is_sampled])
    nodes, _, routed = rows.grow(threads=2, max_depth=4)
    assert np.array_equal(nodes, sample.grow(max_depth=4)[0])
    assert as_sets(routed) == as_sets(leaves_of(rows, nodes)[0])


def test_the_nodes_of_an_oblivious_trees_level_share_their_split():
    rows = Rows.random(20_000, [2] * 6, missing=0)
    rows.gradient = (
        np.round(64 * rows.gradient / 4) / 64 + np.array([3, 2, 1.5, 1, 0.75, 0.5]) @ rows.codes * rows.hessian
    )
    nodes, _, _ = rows.grow(max_depth=3, oblivious=True, random_cuts=7)
    splits, depth = nodes[nodes["feature"] >= 0], leaves_of(rows, nodes)[1][nodes["feature"] >= 0]
    assert len(splits) == 7
    assert len(set(zip(depth, splits["feature"], splits["cut"], strict=True))) == 3


@pytest.mark.parametrize("rules", [{"max_depth": 7}, {"max_leaves": 60, "max_depth": None}])
def test_nodes_are_numbered_breadth_first_whatever_the_batches(rules):
    rows = Rows.random(4000, [50, 50, 50])
    # The more bins there are, the fewer nodes are split at once, and constant features change nothing else.
    padding = np.zeros((400, 4000), int)
    padded = Rows(
        np.r_[rows.codes, padding], np.r_[rows.n_bins, [255] * 400].astype(np.intc), rows.gradient, rows.hessian
    )
    (nodes, _, routed), (padded_nodes, _, padded_routed) = rows.grow(**rules), padded.grow(**rules)
    assert "max_leaves" in rules or not np.array_equal(routed, padded_routed), "both were grown in the same order"
    assert np.array_equal(nodes, padded_nodes)
    assert nodes["left"][nodes["feature"] >= 0].tolist() == list(range(1, len(nodes), 2))
