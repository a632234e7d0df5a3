"""One sequence of trees, and the body of the boosting loop: derivatives, tree, shrink, add."""

import numpy as np

from boost._core.tree import Tree, as_arrays
from boost._core.trees.grower import derive_key
from boost._model.forest import LEAF, VECTOR, Forest
from boost._train.binned import BinnedDataset
from boost._train.context import FitContext
from boost._train.learner import CpuTreeLearner, TreeLearner
from boost._train.settings import Settings
from boost._utils.typing import Array


class Booster:
    def __init__(
        self, context: FitContext, dataset: BinnedDataset, settings: Settings, seed: int, threads: int
    ) -> None:
        self.context, self.dataset, self.settings, self.seed = context, dataset, settings, seed
        self.learner: TreeLearner = CpuTreeLearner(context, dataset, settings, threads)
        n_outputs = context.loss.n_outputs
        width = n_outputs if settings.vector_leaves else 1
        self.outputs_of_trees = [range(first, first + width) for first in range(0, n_outputs, width)]
        self.trees: list[Tree] = []
        self.next_round = context.first_round

    def add_round(self) -> None:
        key = derive_key(self.seed, self.next_round)
        self.learner.compute_derivatives(key)
        for outputs in self.outputs_of_trees:
            tree = self.learner.fit_tree(key, outputs)
            tree.shrink(self.settings.learning_rate)
            self.learner.add_tree(tree, outputs)
            self.trees.append(tree)
        self.next_round += 1

    def forest(self, n_rounds: int, share: float) -> Forest:
        """The first rounds' trees, with thresholds for bins, and with their values multiplied by `share`."""
        context, weight_unit = self.context, self.context.data.weight_scale.divisor
        trees = self.trees[: n_rounds * len(self.outputs_of_trees)]
        round_, output = np.divmod(np.arange(len(trees)), len(self.outputs_of_trees))
        nodes, cover, values, sets = as_arrays(trees)
        if not np.isfinite(values).all():
            raise ValueError("the fit diverged, leaving leaves that are not finite; lower learning_rate")
        thresholds = self.dataset.mapper.thresholds(nodes["feature"], nodes["cut"])
        on_set = nodes["on_set"].astype(bool)
        n_bins = self.dataset.mapper.n_bins[nodes["feature"][on_set]]
        n_words = np.zeros(len(nodes), np.int32)
        n_words[on_set], words = _trimmed(sets, n_bins)
        return Forest(
            n_outputs=context.loss.n_outputs,
            feature=nodes["feature"],
            threshold=np.where((nodes["feature"] == LEAF) | on_set, 0, thresholds),
            left=nodes["left"],
            missing_left=nodes["missing_left"],
            gain=nodes["gain"] * weight_unit,
            cover=context.communicator.sum(cover) * weight_unit,
            n_words=n_words,
            tree_size=np.array([tree.n_nodes for tree in trees]),
            tree_output=output if len(self.outputs_of_trees[0]) == 1 else np.full(len(trees), VECTOR),
            tree_round=context.first_round + round_,
            values=values * share,
            words=words,
        )


def _trimmed(sets: Array, n_bins: Array) -> tuple[Array, Array]:
    """How many words each set needs for its feature's bins, and those words, without the bits of other codes."""
    n_bits = np.clip(n_bins[:, None] - 32 * np.arange(sets.shape[1]), 0, 32)
    return np.count_nonzero(n_bits, axis=1), (sets & (1 << n_bits) - 1)[n_bits > 0]
