"""Trees as flat arrays. A forest knows nothing of bins, so imported models fit in it too."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from boost._utils.arrays import freeze_arrays, starts_of
from boost._utils.typing import Array, Floats, Indices

LEAF = -1
VECTOR = -1

NODE_ARRAYS = {
    "feature": np.int32,
    "threshold": np.float64,
    "left": np.int32,
    "missing_left": np.bool_,
    "gain": np.float64,
    "cover": np.float64,
    "n_words": np.int32,
}
TREE_ARRAYS = {"tree_size": np.int32, "tree_output": np.int32, "tree_round": np.int32}
FOREST_ARRAYS = NODE_ARRAYS | TREE_ARRAYS | {"values": np.float64, "words": np.uint32}


@dataclass(frozen=True, eq=False)
class Forest:
    """The nodes of all trees, tree after tree and in order of round, each tree's root first.

    A node whose `feature` is LEAF has its values next in `values`: one for its tree's output, or one per
    output if that is VECTOR. Any other node has the children `left` and `left + 1`, numbered within the tree
    and after the node itself. NaN goes left if `missing_left`. Other values go left if they are at most
    `threshold` or, where the node has `n_words` next in `words`, if their bit is set in those words.
    `cover` is the weight of the training rows that reached the node.
    """

    n_outputs: int
    feature: Array
    threshold: Floats
    left: Array
    missing_left: Array
    gain: Floats
    cover: Floats
    n_words: Array
    tree_size: Array
    tree_output: Array
    tree_round: Array
    values: Floats
    words: Array

    def __post_init__(self) -> None:
        freeze_arrays(self, FOREST_ARRAYS)

    @classmethod
    def empty(cls, n_outputs: int) -> "Forest":
        return cls(n_outputs, **{name: np.empty(0, dtype) for name, dtype in FOREST_ARRAYS.items()})

    @classmethod
    def join(cls, forests: Sequence["Forest"]) -> "Forest":
        """One forest with the trees of all, in order of round."""
        rounds = np.concatenate([forest.tree_round for forest in forests])
        if np.any(rounds[1:] < rounds[:-1]):
            return cls._of_trees(forests, np.argsort(rounds, kind="stable"))
        arrays = {name: np.concatenate([getattr(forest, name) for forest in forests]) for name in FOREST_ARRAYS}
        return cls(forests[0].n_outputs, **arrays)

    @classmethod
    def _of_trees(cls, forests: Sequence["Forest"], trees: Indices) -> "Forest":
        """`trees` numbers them through all the forests. Each array is copied once, as models can be large."""
        arrays = {}
        for name in FOREST_ARRAYS:
            pieces = [piece for forest in forests for piece in forest._by_tree(name)]
            arrays[name] = np.concatenate([getattr(forests[0], name)[:0], *(pieces[tree] for tree in trees.tolist())])
        return cls(forests[0].n_outputs, **arrays)

    @property
    def n_trees(self) -> int:
        return len(self.tree_size)

    @cached_property
    def n_rounds(self) -> int:
        return int(self.tree_round.max(initial=-1)) + 1

    @cached_property
    def tree_start(self) -> Array:
        return starts_of(self.tree_size).astype(np.int32)

    @cached_property
    def tree_of_node(self) -> Indices:
        return np.repeat(np.arange(self.n_trees), self.tree_size)

    @cached_property
    def value_start(self) -> Array:
        return starts_of(np.repeat(self._leaf_width, self.tree_size) * (self.feature == LEAF))

    @cached_property
    def word_start(self) -> Array:
        return starts_of(self.n_words)

    @property
    def _leaf_width(self) -> Array:
        return np.where(self.tree_output == VECTOR, self.n_outputs, 1)

    def _by_tree(self, name: str) -> list[Array]:
        if name == "values":
            starts = starts_of((self.tree_size + 1) // 2 * self._leaf_width)
        elif name == "words":
            starts = self.word_start[self.tree_start] if len(self.words) else np.zeros(self.n_trees + 1, int)
        else:
            starts = self.tree_start if name in NODE_ARRAYS else np.arange(self.n_trees + 1)
        array = getattr(self, name)
        return [array[start:end] for start, end in pairwise(starts.tolist())]

    def value_owners(self) -> tuple[Indices, Indices]:
        """The node and the output of each of `values`."""
        node = np.repeat(np.arange(len(self.feature)), np.diff(self.value_start))
        return node, np.maximum(
            self.tree_output[self.tree_of_node[node]], np.arange(len(node)) - self.value_start[node]
        )

    def trees_before(self, round_: int) -> int:
        return int(np.searchsorted(self.tree_round, round_))

    def take(self, trees: Indices) -> "Forest":
        return self._of_trees([self], trees)

    def scalar(self) -> "Forest":
        """The same forest, with a tree per output in place of each that has vector leaves."""
        is_vector = self.tree_output == VECTOR
        vectors = self.take(np.flatnonzero(is_vector))
        copies = [
            replace(vectors, values=values, tree_output=np.full(vectors.n_trees, output))
            for output, values in enumerate(vectors.values.reshape(-1, self.n_outputs).T)
        ]
        return Forest.join([self.take(np.flatnonzero(~is_vector)), *copies])

    def categories(self, node: int) -> Indices:
        """The codes that a node sends left."""
        words = self.words[self.word_start[node] : self.word_start[node + 1]]
        return np.flatnonzero(np.unpackbits(words.astype("<u4").view(np.uint8), bitorder="little"))

    def renumbered(self, new_number: Array) -> "Forest":
        """The same trees, with feature f now called `new_number[f]`."""
        return replace(self, feature=np.concatenate([new_number, [LEAF]])[self.feature])

    def check(self, n_features: int) -> None:
        """Raise ValueError unless the invariants hold. The kernels rely on them, and check nothing."""
        sizes = {field.name: getattr(self, field.name).shape for field in fields(self)[1:]}
        n_nodes = int(self.tree_size.sum(dtype=np.int64))
        _require(all(sizes[name] == (self.tree_size.size,) for name in TREE_ARRAYS), "tree arrays differ")
        _require(self.tree_size > 0, "a tree is empty")
        _require(n_nodes < 2**31 and all(sizes[name] == (n_nodes,) for name in NODE_ARRAYS), "node arrays differ")
        _require((self.tree_output >= VECTOR) & (self.tree_output < self.n_outputs), "an output is out of range")
        _require(np.diff(self.tree_round.astype(np.int64), prepend=0) >= 0, "rounds are out of order")
        _require(self.n_rounds <= self.n_trees, "a round has no tree")
        _require((self.feature >= LEAF) & (self.feature < n_features), "a feature is out of range")
        _require(self.n_words >= 0, "a category set has a negative size")
        _require(sizes["words"] == (self.word_start[-1],), "category sets do not match the nodes")
        _require(sizes["values"] == (self.value_start[-1],), "leaf values do not match the nodes")
        _require(np.isfinite(self.values), "a leaf value is not finite")
        _require(np.isfinite(self.cover) & (self.cover >= 0), "a cover is negative or not finite")

        splits = np.flatnonzero(self.feature != LEAF)
        tree = self.tree_of_node[splits]
        children = self.tree_start[tree] + self.left[splits].astype(np.int64)
        _require(~np.isnan(self.threshold[splits]), "a threshold is NaN")
        _require((children > splits) & (children + 1 < self.tree_start[tree + 1]), "a child is out of range")
        n_parents = np.bincount(np.concatenate([children, children + 1, self.tree_start[:-1]]), minlength=n_nodes)
        _require(n_parents == 1, "a node does not have exactly one parent")


def _require(holds: bool | Array, fault: str) -> None:
    if not np.all(holds):
        raise ValueError(f"the trees are invalid: {fault}")
