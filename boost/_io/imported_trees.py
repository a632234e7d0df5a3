"""What the readers share: from trees with arbitrary child pointers to a Forest."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from boost._data.columns.base import ColumnType
from boost._data.columns.types import Category
from boost._data.columns.values import level_of
from boost._features.feature_map import FeatureMap
from boost._model.forest import LEAF, Forest
from boost._utils.limits import MAX_LEVELS
from boost._utils.typing import Array, Floats


def tree_forest(
    n_outputs: int,
    output: int,
    round_: int,
    left: Array,
    right: Array,
    values: Floats,
    sets: Mapping[int, Array],
    **by_node: Array,
) -> Forest:
    """A forest of one tree, whose root is node 0 and whose leaves have a negative `left`.

    `sets` has the words of the categories that go left at some nodes, and `by_node` the other node arrays.
    """
    order, first_child = [0], []
    lefts, rights = left.tolist(), right.tolist()
    for node in order:
        first_child.append(len(order) if lefts[node] >= 0 else 0)
        if lefts[node] >= 0:
            order += [lefts[node], rights[node]]
            if len(order) > len(lefts) or rights[node] < 0:
                raise ValueError("a tree's nodes do not form a tree")
    is_leaf = left[order] < 0
    arrays = {name: array[order] for name, array in by_node.items()}
    if np.any(arrays["feature"][~is_leaf] < 0):
        raise ValueError("a feature is out of range")
    words = {node: sets[node] for node in order if node in sets and lefts[node] >= 0}
    return Forest(
        n_outputs,
        **arrays | {"feature": np.where(is_leaf, LEAF, arrays["feature"])},
        left=np.array(first_child),
        n_words=np.array([len(words.get(node, ())) for node in order]),
        tree_size=np.array([len(order)]),
        tree_output=np.array([output]),
        tree_round=np.array([round_]),
        values=values[order][is_leaf].ravel(),
        words=np.concatenate([np.empty(0, np.uint32), *words.values()]),
    )


def words_of(codes: Array) -> Array:
    if len(codes) and not 0 <= codes.min() <= codes.max() < MAX_LEVELS:
        raise ValueError("a category is out of range")
    bits = np.zeros((int(codes.max(initial=0)) // 32 + 1) * 32, bool)
    bits[codes] = True
    return np.packbits(bits, bitorder="little").view("<u4")


def coded_column(column: int, levels: Sequence[Any], unseen: float) -> tuple[Category, FeatureMap]:
    """A column matched by value, and the feature that gives the other library's code for it."""
    numeric = not any(isinstance(level, str) for level in levels)
    table = np.r_[np.nan, unseen, : len(levels)]
    return Category(tuple(map(level_of, levels)), numeric, exact=True), FeatureMap.lookups([column], table[None])


def levels_differ_from_codes(types: Mapping[int, ColumnType]) -> bool:
    categories = [of for of in types.values() if isinstance(of, Category)]
    return any(level != str(code) for of in categories for code, level in enumerate(of.levels))


def numbers(values: Any, dtype: type) -> Array:
    """A flat array from a list or an array, without wrapping round or truncating."""
    array = np.asarray(values)
    with np.errstate(over="ignore", invalid="ignore"):
        converted: Array = array.astype(dtype)
    if array.ndim != 1 or (converted.dtype.kind == "i" and not np.array_equal(array, converted)):
        raise ValueError("an array has the wrong shape or type")
    return converted
