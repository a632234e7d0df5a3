"""The boosting loop's body: gradients, tree, shrink, add."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from boost._core.trees.feature_sampler import FeatureSampler
from boost._core.trees.grower import Grower, derive_key
from boost._core.trees.leaves import sum_upward
from boost._core.trees.split import SplitFinder
from boost._data.dataset import Dataset
from boost._data.features import StreamedColumns
from boost._data.schema import Schema
from boost._data.table import is_sparse
from boost._forest import LEAF, VECTOR, Forest
from boost._train.bins import Bins
from boost._train.constraints import Constraints
from boost._train.derive import FeatureMaker
from boost._train.params import Settings
from boost._train.rows import Rows, TrainingRows
from boost._train.sparse_bins import SparseBins
from boost._train.stream_bins import StreamBins
from boost._typing import Array, Floats, Indices
from boost.losses._base import Objective

# A round of this many cells takes a thread some tens of milliseconds, with a row's own upkeep counted as cells too.
SMALL_CELLS, ROW_CELLS = 25_000_000, 50


@dataclass(frozen=True)
class Problem:
    """What all the boosters of one fit share. `intercept` is None if each is to find its own."""

    dataset: Dataset
    schema: Schema
    loss: Objective
    constraints: Constraints
    feature_maker: FeatureMaker
    intercept: Floats | None
    first_round: int
    threads: int

    def shared_among(self, n_boosters: int) -> tuple[int, "Problem"]:
        """How many boosters to run side by side, and the problem with the threads that each then has.

        Threads that share a small tree spend much of their time handing over its rows and waiting for each other.
        """
        target = self.dataset.target
        is_small = len(target) * (self.schema.n_columns + ROW_CELLS) * self.loss.n_outputs <= SMALL_CELLS
        at_once = min(n_boosters, self.threads) if is_small and self.loss.thread_safe and target.peers.size == 1 else 1
        return at_once, replace(self, threads=self.threads // at_once)


class Tree(NamedTuple):
    nodes: Array
    values: Floats
    cover: Floats


class Booster:
    """One sequence of trees, grown on some rows of the training set (all if `rows` is None)."""

    def __init__(self, problem: Problem, settings: Settings, rows: Indices | None, seed: int) -> None:
        self.problem, self.settings, self.seed = problem, settings, seed
        loss, threads = problem.loss, problem.threads
        # A copy has its own memo, where a loss keeps working memory.
        target = replace(problem.dataset.target) if rows is None else problem.dataset.target.take(rows)
        self.intercept = loss.intercept(target) if problem.intercept is None else problem.intercept
        self.features, columns = problem.feature_maker.make(rows, target, self.intercept)
        self.bins = _bins_for(columns).fit(columns, settings.max_bin, threads, target.peers, target.ids)
        binned = self.bins.assign(columns, threads, target.peers)
        self.rows = TrainingRows(binned, target, self.intercept, loss, settings, threads)

        source, groups = self.features.source, problem.constraints.groups
        self.directions = problem.constraints.directions[source]
        finder = SplitFinder(self.rows.shard, binned.n_bins, settings, threads)
        sampler = FeatureSampler(binned.n_codes > 1, source, groups, settings)
        self.width = loss.n_outputs if settings.vector_leaves else 1
        # Splits for vector leaves are chosen along a random direction, whose steps no bound applies to.
        growth = settings if self.width == 1 else replace(settings, max_delta_step=0.0)
        self.grower = Grower(self.rows.shard, finder, sampler, growth)
        self.watched: list[Rows] = []
        self.held_out: Rows | None = None
        self.trees: list[Tree] = []
        self.n_rounds = 0

    def add_round(self) -> None:
        round_key = derive_key(self.seed, self.problem.first_round + self.n_rounds)
        self.rows.differentiate(round_key)
        for first in range(0, self.problem.loss.n_outputs, self.width):
            outputs, directions = slice(first, first + self.width), self._directions(first)
            nodes = self.grower.grow(self.rows.load(outputs), directions, derive_key(round_key, first))
            cover = self.rows.route(nodes)
            values = self.settings.learning_rate * self.rows.solve_leaves(nodes, outputs, directions)
            self.rows.add(values, outputs)
            for rows in self.watched:
                reached = rows.route(nodes)
                rows.add(values, outputs)
                if rows is self.held_out:
                    cover = cover + reached
            self.trees.append(Tree(nodes, values, cover))
        self.n_rounds += 1

    def watch(self, dataset: Dataset, rows: Indices | None = None) -> Rows:
        """Keep up the scores of other rows: an evaluation set, or the training set's held-out `rows`."""
        binned = self.bins.assign(self.features.of(dataset.arrays, rows), self.problem.threads)
        target = dataset.target if rows is None else dataset.target.take(rows)
        self.watched.append(Rows(binned, target, self.intercept, self.problem.threads))
        if rows is not None:
            self.held_out = self.watched[-1]
        return self.watched[-1]

    def forest(self, n_rounds: int, share: float, cover_unit: float) -> Forest:
        """The first rounds' trees, with their values multiplied by `share`."""
        per_round = self.problem.loss.n_outputs // self.width
        trees = self.trees[: n_rounds * per_round]
        round_, output = np.divmod(np.arange(len(trees)), per_round)
        nodes = _joined_nodes(trees)
        is_leaf = nodes["feature"] == LEAF
        values = np.concatenate([tree.values for tree in trees], axis=1).T[is_leaf] * share
        if not np.isfinite(values).all():
            raise ValueError("the fit diverged, leaving leaves that are not finite; lower learning_rate")
        cover = np.concatenate([sum_upward(tree.nodes, tree.cover) for tree in trees])
        return Forest(
            n_outputs=self.problem.loss.n_outputs,
            feature=nodes["feature"],
            threshold=np.where(is_leaf, 0, self.bins.thresholds(nodes["feature"], nodes["cut"])),
            left=nodes["left"],
            missing_left=nodes["missing_left"],
            gain=nodes["gain"] * cover_unit,
            cover=self.rows.target.peers.sum(cover) * cover_unit,
            n_words=np.zeros(len(nodes), np.int32),
            tree_size=np.array([len(tree.nodes) for tree in trees]),
            tree_output=output if self.width == 1 else np.full(len(trees), VECTOR),
            tree_round=self.problem.first_round + round_,
            values=values.ravel(),
            words=np.empty(0, np.uint32),
        )

    def _directions(self, output: int) -> Array:
        """A constraint is on the prediction, not on its spread."""
        is_spread = self.problem.loss.link == "first" and output > 0
        return np.zeros_like(self.directions) if is_spread else self.directions


def _bins_for(columns: Any) -> type[Bins]:
    return SparseBins if is_sparse(columns) else StreamBins if isinstance(columns, StreamedColumns) else Bins


def _joined_nodes(trees: Sequence[Tree]) -> Array:
    """As bytes, because NumPy would compare the record types of every pair."""
    return np.concatenate([tree.nodes.view(np.uint8) for tree in trees]).view(trees[0].nodes.dtype)
