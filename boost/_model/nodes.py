"""A model's trees as a table, with each split in the terms of the input column."""

import numpy as np

from boost._core.bins.transforms import Operation
from boost._data.columns.types import FIRST_LEVEL, Category, Datetime, Number
from boost._model.forest import LEAF, VECTOR
from boost._model.parts import ModelParts
from boost._utils.typing import Array

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
LISTED_LEVELS = 8


def table(model: ModelParts) -> Array:
    forest = model.forest
    is_leaf, number = forest.feature == LEAF, np.arange(len(forest.feature)) - forest.tree_start[forest.tree_of_node]
    values = np.full((len(is_leaf), forest.n_outputs if VECTOR in forest.tree_output else 1), np.nan)
    node, output = forest.value_owners()
    values[node, np.minimum(output, values.shape[1] - 1)] = forest.values
    names = np.array([*map(model.feature_name, range(len(model.features))), ""])
    columns = {
        "tree": forest.tree_of_node,
        "round": forest.tree_round[forest.tree_of_node] + 1,
        "output": forest.tree_output[forest.tree_of_node],
        "node": number,
        "left": np.where(is_leaf, -1, forest.left),
        "right": np.where(is_leaf, -1, forest.left + 1),
        "feature": names.astype(object)[forest.feature],
        "condition": np.array([condition(model, node) for node in range(len(is_leaf))], object),
        "threshold": np.where(is_leaf | (forest.n_words > 0), np.nan, forest.threshold),
        "missing_left": forest.missing_left,
        "gain": forest.gain,
        "cover": forest.cover,
    }
    columns |= {"value": values[:, 0]} if values.shape[1] == 1 else {f"value_{k}": v for k, v in enumerate(values.T)}
    fields = np.dtype([(name, column.dtype) for name, column in columns.items()])
    return np.rec.fromarrays(list(columns.values()), fields).view(np.ndarray)


def condition(model: ModelParts, node: int) -> str:
    """What sends a row left, in the terms of the input column; nothing for a leaf."""
    forest, feature = model.forest, model.forest.feature[node]
    if feature == LEAF:
        return ""
    columns, operation = model.features.columns(feature), model.features.operation[feature]
    threshold, name, column_type = forest.threshold[node], model.feature_name(feature), model.schema.type_of(columns[0])
    if len(columns) > 1:
        return f"the statistic of {name} <= {threshold:.6g}"
    if isinstance(column_type, Category) or operation == Operation.MATCH:
        return _on_levels(name, model.features.category(feature, column_type), _goes_left(model, node)[FIRST_LEVEL:])
    if forest.n_words[node]:
        codes = forest.categories(node)
        return f"{name} in {_listed(list(map(str, codes[:LISTED_LEVELS])), len(codes))}"
    if threshold == np.inf:
        return f"{name} is not missing"
    if operation == Operation.WEEKDAY:
        return f"{name} is Monday to {WEEKDAYS[int(threshold) % 7]}"
    if operation in (Operation.HOUR, Operation.DAY_OF_MONTH, Operation.DAY_OF_YEAR):
        return f"{name}'s {Operation(operation).name.lower().replace('_', ' ')} <= {threshold:.4g}"
    if isinstance(column_type, Datetime):
        return f"{name} <= {np.datetime64(int(threshold), 's').astype('M8[m]')}".replace("T00:00", "")
    if isinstance(column_type, Number):
        return (
            f"{name} <= {column_type.origin + int(threshold)}" if column_type.origin else f"{name} <= {threshold:.6g}"
        )
    return f"{name} <= {threshold:.6g} s"


def _goes_left(model: ModelParts, node: int) -> Array:
    """For each code of the category that a node splits."""
    forest, values = model.forest, model.features.table(model.forest.feature[node])
    is_left = np.isin(values, forest.categories(node)) if forest.n_words[node] else values <= forest.threshold[node]
    return np.where(np.isnan(values), forest.missing_left[node], is_left)


def _on_levels(name: str, category: Category, goes_left: Array) -> str:
    negated = 2 * goes_left.sum() > len(goes_left)
    chosen = np.flatnonzero(goes_left != negated)
    if not len(chosen):
        return f"{name} is {'a known level' if negated else 'missing or rare'}"
    listed = _listed([category.levels[code] for code in chosen[:LISTED_LEVELS]], len(chosen))
    return f"{name} {'not in' if negated else 'in'} {listed}"


def _listed(first: list[str], total: int) -> str:
    return "{" + ", ".join(first) + (f" and {total - len(first)} more" if total > len(first) else "") + "}"
