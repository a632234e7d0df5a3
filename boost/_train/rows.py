"""Everything that has an entry per row during training. Only sums and leaf values leave these classes."""

import numpy as np

from boost._core.losses.gradients import N_ROWS, Derivatives, merge_spreads
from boost._core.trees.leaves import RowLeaves, newton_values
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
        self.leaves = RowLeaves(len(target), threads)
        self.weight = None if target.weight is None else target.weight.astype(np.float32)
        self._weights_alone: tuple[Derivatives, Floats] | None = None

    def route(self, nodes: Array) -> Floats:
        """Send the rows down a tree, and return the weight that reaches each leaf."""
        counts = self.partition.settle(nodes, self.leaves.node_of_row)
        if self.weight is None:
            return counts
        if self._weights_alone is None:
            ones = Derivatives(1, len(self.target), self.weight, self.threads)
            ones.gradient[:] = ones.hessian[:] = 1
            self._weights_alone = ones, self._pooled(ones.finish())
        ones, spread = self._weights_alone
        return self.leaves.sum(ones.hessian, ones.hessian, spread, len(nodes))[0, :, 1].copy()

    def _pooled(self, spread: Floats) -> Floats:
        return self.target.peers.reduce(spread, merge_spreads)

    def add(self, values: Floats, outputs: slice) -> None:
        self.leaves.add(values, self.scores[outputs])


class TrainingRows(Rows):
    """Rows that also give derivatives: to the shard, for a tree's splits, and as sums, for its leaves."""

    def __init__(
        self, binned: Binned, target: Target, intercept: Floats, loss: Objective, settings: Settings, threads: int
    ) -> None:
        super().__init__(binned, target, intercept, threads)
        self.shard = binned.shard(self.partition, settings, threads)
        self.loss, self.settings = loss, settings
        self.derivatives = Derivatives(loss.n_outputs, len(target), self.weight, threads, target.ids)
        if target.peers.size > 1:
            self.shard.share(target.peers)
        self._guide: Derivatives | None = None

    def differentiate(self, key: int) -> None:
        """Take the loss's derivatives at the current scores, on the sample of rows that `key` draws."""
        self.loss.differentiate(self.target, self.scores, self.derivatives)
        self.spread = self.derivatives.finish(self.settings.subsample, key)
        if not np.isfinite(self.spread).all():
            gradient = self.derivatives.gradient + self.derivatives.hessian
            rule = "finite; if the fit has diverged, lower learning_rate"
            require(np.abs(gradient) < 1e33, "the loss's gradient", rule, gradient, self.target.row_numbers)
        self._key, self.spread = key, self._pooled(self.spread)
        if self.settings.method == "gradient":
            self.spread = self._with_unit_hessians(self.derivatives)

    def load(self, outputs: slice) -> Floats:
        """Give the shard the derivatives that choose a tree's splits, and return their spread."""
        gradient, hessian, spread = self.derivatives.gradient[outputs], self.derivatives.hessian[outputs], None
        if len(gradient) > 1 or self.settings.method == "friedman":
            guide = self._guide = self._guide or Derivatives(1, len(self.target), None, self.threads)
            direction = self._direction(len(gradient))
            np.einsum("k,kn->n", direction, gradient, out=guide.gradient[0])
            np.einsum("k,kn->n", direction**2, hessian, out=guide.hessian[0])
            spread = (
                self._with_unit_hessians(guide) if self.settings.method == "friedman" else self._pooled(guide.finish())
            )
            gradient, hessian = guide.gradient, guide.hessian
        else:
            spread = self.spread[outputs]
        self.shard.load(gradient[0], hessian[0], spread[0, N_ROWS] < self.target.n_rows)
        return spread[0]

    def solve_leaves(self, nodes: Array, outputs: slice, directions: Array) -> Floats:
        """The step of each node of the tree just routed, of shape (outputs, nodes)."""
        settings, derivatives = self.settings, self.derivatives
        sums = self.leaves.sum(
            derivatives.gradient[outputs], derivatives.hessian[outputs], self.spread[outputs], len(nodes)
        )
        sums, l1, l2 = self.target.peers.sum(sums), settings.reg_alpha, settings.reg_lambda
        if self.loss.solves_leaves and settings.method != "gradient":
            # Such a loss's Hessian is the row's weight in the sample. Posing the solved steps as sums leaves
            # the bounds and the monotone constraints to the code that Newton's steps go through.
            uniform = self.weight is None and settings.subsample == 1
            weight = None if uniform else self.target.weights * (derivatives.hessian[0] > 0)
            for output_sums, output in zip(sums, range(outputs.start, outputs.stop), strict=True):
                output_sums[:, 0] = -output_sums[:, 1] * self.loss.leaf_values(
                    self.target, self.scores, output, weight, self.leaves.node_of_row, len(nodes), self.threads
                )
            l1 = l2 = 0
        return newton_values(nodes, sums, directions, l1, l2, settings.max_delta_step)

    def _direction(self, n_outputs: int) -> Array:
        """A tree with vector leaves takes its splits from the derivatives along one random direction."""
        direction = np.random.default_rng(self._key).standard_normal(n_outputs) if n_outputs > 1 else np.ones(1)
        return (direction / np.sqrt((direction**2).sum())).astype(np.float32)

    def _with_unit_hessians(self, derivatives: Derivatives) -> Floats:
        """First order: every sampled row's Hessian becomes its weight."""
        np.multiply(derivatives.hessian > 0, 1 if self.weight is None else self.weight, out=derivatives.hessian)
        return self._pooled(derivatives.measure())
