"""The tree learner: all that has an entry per row and changes during training. Only trees and scores come out."""

from functools import cached_property
from typing import Protocol

import numpy as np

from boost._core.histograms.partition import Partition
from boost._core.losses.gradients import Derivatives, merge_magnitudes
from boost._core.tree import Tree
from boost._core.trees.feature_sampler import FeatureSampler
from boost._core.trees.grower import Grower, derive_key
from boost._core.trees.leaves import RowLeaves
from boost._core.trees.level_rules import LevelRules
from boost._core.trees.split import SplitFinder
from boost._data.arguments import require
from boost._data.target import Target
from boost._train.binned import BinnedDataset
from boost._train.context import FitContext
from boost._train.settings import Settings
from boost._utils.typing import Array, Floats

# Past this size, sums of float32 derivatives could overflow.
MAX_DERIVATIVE = 1e33


class TreeLearner(Protocol):
    """One booster's scores, derivatives, partition and histograms, on whichever device holds them."""

    def compute_derivatives(self, key: int) -> None:
        """Start a round: take the loss's derivatives at the current scores, on the sample of rows that `key` draws."""

    def fit_tree(self, key: int, outputs: range) -> Tree:
        """Grow a tree for some outputs, and give its leaves their unshrunken steps and their cover."""

    def add_tree(self, tree: Tree, outputs: range) -> None:
        """Add the tree just fitted to the scores of the training and the validation rows."""

    def training_scores(self) -> Floats:
        """The training rows' current scores, of shape (outputs, rows)."""

    def validation_scores(self, name: str) -> Floats:
        """The current scores of one of the data set's `validation` sets, of shape (outputs, rows)."""


class CpuTreeLearner:
    """The `TreeLearner` for rows in this process's memory. On a cluster, its sums cover all workers' rows."""

    def __init__(self, context: FitContext, dataset: BinnedDataset, settings: Settings, threads: int) -> None:
        loss, layout, target = context.loss, dataset.layout, dataset.target
        self.settings, self.threads, self.target, self.outputs = settings, threads, target, loss.outputs
        self.communicator = context.communicator
        self.training = _ScoredRows(layout.partition(threads), target, dataset.intercept, threads)
        self.validation = {
            name: _ScoredRows(rows.bins.partition(threads), rows.target, dataset.intercept, threads)
            for name, rows in dataset.validation.items()
        }
        self.weight = None if target.weight is None else target.weight.astype(np.float32)
        self.derivatives = Derivatives(loss.n_outputs, len(target), self.weight, threads, target.ids)
        self.cover_weights = None if self.weight is None else self._weights_as_derivatives()
        self.differentiate = loss.differentiator(target, dataset.rows, threads)
        solves_leaves = loss.solves_leaves and settings.method != "gradient"
        self.solve_leaves = loss.leaf_solver(target, dataset.rows, threads) if solves_leaves else None

        self.histograms = layout.builder(self.training.partition, settings, threads)
        if self.communicator.size > 1:
            self.histograms.distribute(self.communicator.sum)
        allowed = context.constraints.of_features(dataset.features)
        self.levels = LevelRules(dataset.feature_types, dataset.rows.n_rows * settings.subsample)
        finder = SplitFinder(
            self.histograms, layout.n_bins, dataset.features.ids, self.levels, allowed.directions, settings, threads
        )
        is_usable = allowed.is_usable & (layout.n_codes > 1)
        sampler = FeatureSampler(is_usable, dataset.features.source_set, allowed.groups, settings)
        # Splits for vector leaves are chosen along a random direction, whose steps no bound applies to.
        has_vector_leaves = settings.vector_leaves and loss.n_outputs > 1
        self.grower = Grower(self.histograms, finder, sampler, settings, bounds_steps=not has_vector_leaves)

    def compute_derivatives(self, key: int) -> None:
        derivatives = self.derivatives
        self.differentiate(self.training.scores, derivatives)
        derivatives.finish(self.settings.subsample, key)
        if not derivatives.is_finite:
            both = derivatives.gradient + derivatives.hessian
            rule = "finite; if the fit has diverged, lower learning_rate"
            require(np.abs(both) < MAX_DERIVATIVE, "the loss's gradient", rule, both, self.target.row_numbers)
        if self.settings.method == "gradient":
            self._set_unit_hessians(derivatives)
            derivatives.measure()
        self._share_magnitudes(derivatives)

    def fit_tree(self, key: int, outputs: range) -> Tree:
        self._load_derivatives(key, outputs)
        # A monotone constraint is on the prediction, not on its spread.
        is_constrained = self.outputs.roles[outputs.start] != "log_scale"
        tree = self.grower.grow(derive_key(key, outputs.start), len(outputs), is_constrained)
        self.training.partition.route(tree, adds_cover=self.cover_weights is None)
        if self.cover_weights is not None:
            tree.add_cover(self.training.leaves.sum(self.cover_weights, 0, 1, tree.n_nodes)[0, :, 1])
        self._set_leaf_values(tree, outputs)
        return tree

    def add_tree(self, tree: Tree, outputs: range) -> None:
        self.training.leaves.add(tree, outputs.start)
        for rows in self.validation.values():
            rows.partition.route(tree, adds_cover=False)
            rows.leaves.add(tree, outputs.start)

    def training_scores(self) -> Floats:
        return self.training.scores

    def validation_scores(self, name: str) -> Floats:
        return self.validation[name].scores

    def _load_derivatives(self, key: int, outputs: range) -> None:
        """Give the histograms the derivatives that choose the splits of a tree for these outputs."""
        if len(outputs) == 1 and self.settings.method != "friedman":
            self._load(self.derivatives, outputs.start)
            return
        projected, direction = self._projected, _random_direction(key, len(outputs))
        chosen = slice(outputs.start, outputs.stop)
        np.einsum("k,kn->n", direction, self.derivatives.gradient[chosen], out=projected.gradient[0])
        np.einsum("k,kn->n", direction**2, self.derivatives.hessian[chosen], out=projected.hessian[0])
        if self.settings.method == "friedman":
            self._set_unit_hessians(projected)
        projected.measure()
        self._share_magnitudes(projected)
        self._load(projected, 0)

    def _load(self, derivatives: Derivatives, output: int) -> None:
        self.histograms.load(derivatives, output)
        if self.levels.has_sets:
            self.levels.sum_squares = self.communicator.sum(derivatives.sum_squares(output))

    def _set_leaf_values(self, tree: Tree, outputs: range) -> None:
        settings, training = self.settings, self.training
        sums = self.communicator.sum(training.leaves.sum(self.derivatives, outputs.start, len(outputs), tree.n_nodes))
        if self.solve_leaves is None:
            tree.take_newton_steps(sums, settings.reg_alpha, settings.reg_lambda, settings.max_delta_step)
            return
        # Such a loss's Hessian is the row's weight in the sample. Posing the solved steps as sums leaves
        # the bounds and the monotone constraints to the code that Newton's steps go through.
        is_uniform = self.weight is None and settings.subsample == 1
        for output_sums, output in zip(sums, outputs, strict=True):
            weight = None if is_uniform else self.target.weights * (self.derivatives.hessian[output] > 0)
            steps = self.solve_leaves(training.scores, output, weight, training.partition.node_of_row, tree.n_nodes)
            output_sums[:, 0] = -output_sums[:, 1] * steps
        tree.take_newton_steps(sums, l1=0, l2=0, max_step=settings.max_delta_step)

    @cached_property
    def _projected(self) -> Derivatives:
        return Derivatives(1, len(self.target), None, self.threads)

    def _weights_as_derivatives(self) -> Derivatives:
        """Summed by leaf like any others, they give the cover."""
        ones = Derivatives(1, len(self.target), self.weight, self.threads)
        ones.gradient[:] = ones.hessian[:] = 1
        ones.finish()
        self._share_magnitudes(ones)
        return ones

    def _share_magnitudes(self, derivatives: Derivatives) -> None:
        """All workers must quantize their derivatives in the same units."""
        if self.communicator.size > 1:
            derivatives.magnitudes[:] = self.communicator.allreduce(derivatives.magnitudes, merge_magnitudes)

    def _set_unit_hessians(self, derivatives: Derivatives) -> None:
        """First order: every sampled row's Hessian becomes its weight."""
        np.multiply(derivatives.hessian > 0, 1 if self.weight is None else self.weight, out=derivatives.hessian)


class _ScoredRows:
    """Rows whose scores, of shape (outputs, rows), follow the trees as they are added."""

    def __init__(self, partition: Partition, target: Target, intercept: Floats, threads: int) -> None:
        self.partition = partition
        self.scores = np.repeat(intercept[:, None], len(target), axis=1)
        if target.offset is not None:
            self.scores += target.offset
        self.leaves = RowLeaves(partition.node_of_row, self.scores, threads)


def _random_direction(key: int, n_outputs: int) -> Array:
    """A tree with vector leaves takes its splits from the derivatives along one direction among the outputs."""
    direction = np.random.default_rng(key).standard_normal(n_outputs) if n_outputs > 1 else np.ones(1)
    return (direction / np.sqrt((direction**2).sum())).astype(np.float32)
