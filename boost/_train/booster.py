"""The boosting loop's body: gradients, tree, shrink, add."""

from dataclasses import replace
from typing import Any

import numpy as np

from boost._core.tree import Tree, as_arrays
from boost._core.trees.feature_sampler import FeatureSampler
from boost._core.trees.grower import Grower, derive_key
from boost._core.trees.split import SplitFinder
from boost._data.dataset import Dataset
from boost._data.features import StreamedColumns
from boost._data.table import is_sparse
from boost._forest import LEAF, VECTOR, Forest
from boost._train.bins import Bins
from boost._train.params import Settings
from boost._train.problem import Problem
from boost._train.rows import Rows, TrainingRows
from boost._train.sparse_bins import SparseBins
from boost._train.stream_bins import StreamBins
from boost._typing import Indices


class Booster:
    """One sequence of trees, grown on some rows of the training set (all if `rows` is None)."""

    def __init__(self, problem: Problem, settings: Settings, rows: Indices | None, seed: int) -> None:
        self.problem, self.settings, self.seed = problem, settings, seed
        loss, threads = problem.loss, problem.threads
        # A copy has its own memo, where a loss keeps working memory.
        target = replace(problem.dataset.target) if rows is None else problem.dataset.target.take(rows)
        self.intercept = loss.intercept(target) if problem.intercept is None else problem.intercept
        self.features, columns = problem.feature_maker.make(rows, target, self.intercept, threads)
        self.bins = _bins_for(columns).fit(columns, settings.max_bin, threads, target.peers, target.ids)
        binned = self.bins.assign(columns, threads, target.peers)
        self.rows = TrainingRows(binned, target, self.intercept, loss, settings, threads)

        source, constraints = self.features.source, problem.constraints
        finder = SplitFinder(self.rows.shard, binned.n_bins, constraints.directions[source], settings, threads)
        sampler = FeatureSampler(binned.n_codes > 1, source, constraints.groups, settings)
        width = loss.n_outputs if settings.vector_leaves else 1
        self.outputs_of_trees = [range(first, first + width) for first in range(0, loss.n_outputs, width)]
        # Splits for vector leaves are chosen along a random direction, whose steps no bound applies to.
        growth = settings if width == 1 else replace(settings, max_delta_step=0.0)
        self.grower = Grower(self.rows.shard, finder, sampler, growth)
        self.watched: list[Rows] = []
        self.trees: list[Tree] = []
        self.n_rounds = 0

    def add_round(self) -> None:
        key = derive_key(self.seed, self.problem.first_round + self.n_rounds)
        self.rows.differentiate(key)
        for outputs in self.outputs_of_trees:
            self.rows.load(outputs)
            tree = self.grower.grow(derive_key(key, outputs.start), len(outputs), self._is_constrained(outputs))
            self.rows.route(tree)
            self.rows.solve_leaves(tree, outputs)
            tree.shrink(self.settings.learning_rate)
            self.rows.add(tree, outputs)
            for rows in self.watched:
                rows.route(tree)
                rows.add(tree, outputs)
            self.trees.append(tree)
        self.n_rounds += 1

    def watch(self, dataset: Dataset, rows: Indices | None = None) -> Rows:
        """Keep up the scores of other rows: an evaluation set, or the training set's held-out `rows`."""
        binned = self.bins.assign(self.features.of(dataset.arrays, rows), self.problem.threads)
        target = dataset.target if rows is None else dataset.target.take(rows)
        self.watched.append(Rows(binned, target, self.intercept, self.problem.threads))
        return self.watched[-1]

    def forest(self, n_rounds: int, share: float, cover_unit: float) -> Forest:
        """The first rounds' trees, with their values multiplied by `share`."""
        trees = self.trees[: n_rounds * len(self.outputs_of_trees)]
        round_, output = np.divmod(np.arange(len(trees)), len(self.outputs_of_trees))
        nodes, cover, values = as_arrays(trees)
        if not np.isfinite(values).all():
            raise ValueError("the fit diverged, leaving leaves that are not finite; lower learning_rate")
        return Forest(
            n_outputs=self.problem.loss.n_outputs,
            feature=nodes["feature"],
            threshold=np.where(nodes["feature"] == LEAF, 0, self.bins.thresholds(nodes["feature"], nodes["cut"])),
            left=nodes["left"],
            missing_left=nodes["missing_left"],
            gain=nodes["gain"] * cover_unit,
            cover=self.rows.target.peers.sum(cover) * cover_unit,
            n_words=np.zeros(len(nodes), np.int32),
            tree_size=np.array([tree.n_nodes for tree in trees]),
            tree_output=output if len(self.outputs_of_trees[0]) == 1 else np.full(len(trees), VECTOR),
            tree_round=self.problem.first_round + round_,
            values=values * share,
            words=np.empty(0, np.uint32),
        )

    def _is_constrained(self, outputs: range) -> bool:
        """A monotone constraint is on the prediction, not on its spread."""
        return self.problem.loss.link != "first" or outputs.start == 0


def _bins_for(columns: Any) -> type[Bins]:
    return SparseBins if is_sparse(columns) else StreamBins if isinstance(columns, StreamedColumns) else Bins
