"""Everything that has an entry per row during training. Only sums and leaf values leave these classes."""

from functools import cached_property

import numpy as np

from boost._core.losses.gradients import Derivatives, merge_spreads
from boost._core.tree import Tree
from boost._core.trees.leaves import RowLeaves
from boost._data.arguments import require
from boost._data.target import Target
from boost._train.bins import Binned
from boost._train.params import Settings
from boost._typing import Array, Floats
from boost.losses._base import Objective


class Rows:
    """Rows whose scores, of shape (outputs, rows), follow the trees as they are added."""

    def __init__(self, binned: Binned, target: Target, intercept: Floats, threads: int) -> None:
        self.partition, self.target, self.threads = binned.partition(threads), target, threads
        self.scores = np.repeat(intercept[:, None], len(target), axis=1)
        if target.offset is not None:
            self.scores += target.offset
        self.leaves = RowLeaves(self.partition.node_of_row, self.scores, threads)

    def route(self, tree: Tree) -> None:
        """Find each row's leaf."""
        self.partition.settle(tree, False)

    def add(self, tree: Tree, outputs: range) -> None:
        """Add the tree just routed to the scores."""
        self.leaves.add(tree, outputs.start)


class TrainingRows(Rows):
    """Rows that also give derivatives: to the shard, for a tree's splits, and as sums, for its leaves."""

    def __init__(
        self, binned: Binned, target: Target, intercept: Floats, loss: Objective, settings: Settings, threads: int
    ) -> None:
        super().__init__(binned, target, intercept, threads)
        self.shard, self.loss, self.settings = binned.shard(self.partition, settings, threads), loss, settings
        self.weight = None if target.weight is None else target.weight.astype(np.float32)
        self.derivatives = Derivatives(loss.n_outputs, len(target), self.weight, threads, target.ids)
        if target.peers.size > 1:
            self.shard.share(target.peers)

    def route(self, tree: Tree) -> None:
        """Find each row's leaf, and give the tree its cover."""
        self.partition.settle(tree, self.weight is None)
        if self.weight is not None:
            tree.add_cover(self.leaves.sum(self._weights_alone, 0, 1, tree.n_nodes)[0, :, 1])

    def differentiate(self, key: int) -> None:
        """Take the loss's derivatives at the current scores, on the sample of rows that `key` draws."""
        self._key, derivatives = key, self.derivatives
        self.loss.differentiate(self.target, self.scores, derivatives)
        derivatives.finish(self.settings.subsample, key)
        if not derivatives.is_finite:
            gradient = derivatives.gradient + derivatives.hessian
            rule = "finite; if the fit has diverged, lower learning_rate"
            require(np.abs(gradient) < 1e33, "the loss's gradient", rule, gradient, self.target.row_numbers)
        if self.settings.method == "gradient":
            self._set_unit_hessians(derivatives)
            derivatives.measure()
        self._pool(derivatives)

    def load(self, outputs: range) -> None:
        """Give the shard the derivatives that choose the splits of a tree for these outputs."""
        if len(outputs) == 1 and self.settings.method != "friedman":
            self.shard.load(self.derivatives, outputs.start)
            return
        guide, direction, chosen = self._guide, self._direction(len(outputs)), slice(outputs.start, outputs.stop)
        np.einsum("k,kn->n", direction, self.derivatives.gradient[chosen], out=guide.gradient[0])
        np.einsum("k,kn->n", direction**2, self.derivatives.hessian[chosen], out=guide.hessian[0])
        if self.settings.method == "friedman":
            self._set_unit_hessians(guide)
        guide.measure()
        self._pool(guide)
        self.shard.load(guide, 0)

    def solve_leaves(self, tree: Tree, outputs: range) -> None:
        """Give the tree just routed its steps."""
        settings, leaves = self.settings, self.partition.node_of_row
        sums = self.target.peers.sum(self.leaves.sum(self.derivatives, outputs.start, len(outputs), tree.n_nodes))
        l1, l2 = settings.reg_alpha, settings.reg_lambda
        if self.loss.solves_leaves and settings.method != "gradient":
            # Such a loss's Hessian is the row's weight in the sample. Posing the solved steps as sums leaves
            # the bounds and the monotone constraints to the code that Newton's steps go through.
            uniform = self.weight is None and settings.subsample == 1
            weight = None if uniform else self.target.weights * (self.derivatives.hessian[0] > 0)
            for output_sums, output in zip(sums, outputs, strict=True):
                output_sums[:, 0] = -output_sums[:, 1] * self.loss.leaf_values(
                    self.target, self.scores, output, weight, leaves, tree.n_nodes, self.threads
                )
            l1 = l2 = 0
        tree.take_newton_steps(sums, l1, l2, settings.max_delta_step)

    @cached_property
    def _guide(self) -> Derivatives:
        return Derivatives(1, len(self.target), None, self.threads)

    @cached_property
    def _weights_alone(self) -> Derivatives:
        ones = Derivatives(1, len(self.target), self.weight, self.threads)
        ones.gradient[:] = ones.hessian[:] = 1
        ones.finish()
        self._pool(ones)
        return ones

    def _pool(self, derivatives: Derivatives) -> None:
        """Peers must round their derivatives to the same units."""
        if self.target.peers.size > 1:
            derivatives.spread[:] = self.target.peers.reduce(derivatives.spread, merge_spreads)

    def _direction(self, n_outputs: int) -> Array:
        """A tree with vector leaves takes its splits from the derivatives along one random direction."""
        direction = np.random.default_rng(self._key).standard_normal(n_outputs) if n_outputs > 1 else np.ones(1)
        return (direction / np.sqrt((direction**2).sum())).astype(np.float32)

    def _set_unit_hessians(self, derivatives: Derivatives) -> None:
        """First order: every sampled row's Hessian becomes its weight."""
        np.multiply(derivatives.hessian > 0, 1 if self.weight is None else self.weight, out=derivatives.hessian)
