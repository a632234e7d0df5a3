"""Read LightGBM's text models."""

import json
import re
from dataclasses import replace
from typing import Any

import numpy as np

from boost._core.bins.transforms import Operation
from boost._data.columns.base import ColumnType
from boost._data.columns.types import DECIMAL, Code
from boost._data.schema import Schema
from boost._data.target import CLASSIFICATION, Task
from boost._features.feature_map import FeatureMap
from boost._io.imported_trees import coded_column, levels_differ_from_codes, numbers, tree_forest
from boost._io.responses import named_response
from boost._model.forest import Forest
from boost._model.outputs import LinkName, Outputs
from boost._model.parts import ModelParts
from boost._utils.limits import MAX_CLASSES
from boost._utils.typing import Array
from boost.errors import warn

# Task, loss and link.
OBJECTIVES: dict[str, tuple[Task, str, LinkName]] = {
    "regression": ("regression", "squared_error", "identity"),
    "regression_l1": ("regression", "absolute_error", "identity"),
    **{name: ("regression", name, "identity") for name in ("huber", "fair", "quantile", "mape", "custom")},
    **{name: ("regression", name, "log") for name in ("poisson", "gamma", "tweedie")},
    "cross_entropy": ("regression", "log_loss", "logit"),
    "binary": ("binary", "log_loss", "logit"),
    "multiclass": ("multiclass", "log_loss", "softmax"),
    "multiclassova": ("multiclass", "one_vs_rest", "logit"),
    "lambdarank": ("ranking", "ndcg", "identity"),
    "rank_xendcg": ("ranking", "xendcg", "identity"),
}
# LightGBM reads whatever is at most this far from 0 as 0.
ZERO = float(np.float32(1e-35))
# The bits of a decision type.
CATEGORICAL, DEFAULT_LEFT, ZERO_IS_MISSING, NAN_IS_MISSING = 1, 2, 4, 8
USE_CODES = "delete the file's last line, pandas_categorical, and pass the codes of every category column"


def read(content: bytes) -> ModelParts:
    text, has_end, footer = content.decode("utf-8-sig").replace("\r\n", "\n").partition("\nend of trees\n")
    if not has_end or ("\nparameters:" in footer and "\nend of parameters" not in footer):
        raise ValueError("it is truncated")
    header, *trees = map(_fields, text.split("\nTree="))
    names, n_outputs = header["feature_names"].split(" "), int(header["num_tree_per_iteration"])
    if not 0 < n_outputs <= MAX_CLASSES or len(trees) != len(header.get("tree_sizes", "0 " * len(trees)).split()):
        raise ValueError("its trees do not match its header")

    objective, *settings = header.get("objective", "custom").split()
    if objective not in OBJECTIVES or "sqrt" in settings:
        raise ValueError(f"boost has no link for its objective {header['objective']}")
    task, loss, link = OBJECTIVES[objective]
    scale = next((float(setting[8:]) for setting in settings if setting.startswith("sigmoid:")), 1.0)
    scale /= len(trees) // n_outputs if "average_output" in header else 1
    forests = [_tree(tree, len(names), n_outputs, *divmod(index, n_outputs), scale) for index, tree in enumerate(trees)]
    forest = Forest.join([Forest.empty(n_outputs), *forests])
    forest.check(2 * len(names))

    types, features, new_number = _columns(header, footer)
    is_named = names != [f"Column_{column}" for column in range(len(names))]
    classes = np.arange(max(2, n_outputs)) if task in CLASSIFICATION else None
    return ModelParts(
        schema=Schema(
            len(names), tuple(names) if is_named else None, types, matrix_has_codes=levels_differ_from_codes(types)
        ),
        features=features,
        forest=forest.renumbered(new_number),
        intercept=np.zeros(n_outputs),
        response=named_response(task, loss, Outputs.alike(link, n_outputs), classes),
    )


def _fields(section: str) -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in section.split("\n"))


def _tree(fields: dict[str, str], n_columns: int, n_outputs: int, round_: int, output: int, scale: float) -> Forest:
    """Feature c is column c, and feature n_columns + c is the same with zero read as missing."""
    if fields.get("is_linear", "0") != "0":
        raise ValueError("it has linear trees (linear_tree), and boost's leaves are constants")

    def array(name: str, dtype: type = np.float64) -> Array:
        return numbers(np.array(fields.get(name, "").split(), np.float64), dtype)

    values, decision, threshold = array("leaf_value"), array("decision_type", np.int32), array("threshold")
    n_splits, column = len(values) - 1, array("split_feature", np.int32)
    if int(fields["num_leaves"]) != len(values) or not np.all((column >= 0) & (column < n_columns)):
        raise ValueError("a tree's leaves or features are out of range")
    is_set = decision & CATEGORICAL > 0
    bounds, words = array("cat_boundaries", np.int32), array("cat_threshold", np.int64).astype(np.uint32)
    sets = {
        node: np.append(words[bounds[int(threshold[node])] : bounds[int(threshold[node]) + 1]], np.uint32(0))
        for node in np.flatnonzero(is_set).tolist()
    }
    # Where nothing is missing by type, NaN is read as 0.
    missing_left = np.where(decision & (ZERO_IS_MISSING | NAN_IS_MISSING), decision & DEFAULT_LEFT > 0, threshold >= 0)
    near_zero = np.where(threshold < 0, np.nextafter(-ZERO, -1), ZERO)

    def then_leaves(of_splits: Array, of_leaves: Any = 0) -> Array:
        if len(of_splits) != n_splits:
            raise ValueError("a tree's arrays differ in length")
        return np.concatenate([of_splits, np.broadcast_to(of_leaves, len(values))])

    left, right = (array(side, np.int32) for side in ("left_child", "right_child"))
    return tree_forest(
        n_outputs,
        output,
        round_,
        then_leaves(np.where(left < 0, n_splits + ~left, left), -1),
        then_leaves(np.where(right < 0, n_splits + ~right, right), -1),
        then_leaves(np.zeros(n_splits), values * scale),
        sets,
        feature=then_leaves(column + n_columns * ((decision & ZERO_IS_MISSING > 0) & ~is_set)),
        threshold=then_leaves(np.where(np.abs(threshold) <= ZERO, near_zero, threshold)),
        missing_left=then_leaves(missing_left & ~is_set),
        gain=then_leaves(array("split_gain")),
        cover=then_leaves(array("internal_count"), array("leaf_count") if n_splits else 1),
    )


def _columns(header: dict[str, str], footer: str) -> tuple[dict[int, ColumnType], FeatureMap, Array]:
    """The types of the categorical columns, all features, and the place of each that `_tree` numbers."""
    ranges = header["feature_infos"].split(" ")
    columns = np.arange(len(ranges))
    categorical = [column for column in columns.tolist() if ranges[column] != "none" and ranges[column][:1] != "["]
    found = re.search(r"^pandas_categorical:(.*)", footer, re.MULTILINE)
    all_levels = (json.loads(found[1]) if found else None) or []
    declared = re.search(r"^\[categorical_feature: (\d+(?:,\d+)*)\]", footer, re.MULTILINE)
    if all_levels and declared:
        categorical = sorted(map(int, declared[1].split(",")))
    owners, doubtful = _owners(all_levels, categorical, ranges, header["feature_names"].split(" "))

    types: dict[int, ColumnType] = dict.fromkeys(categorical + doubtful, Code())
    parts = [FeatureMap.plain(columns), FeatureMap.plain(columns, Operation.ZERO_AS_MISSING)]
    new_number = np.arange(2 * len(columns))
    for column, levels in zip(owners, all_levels, strict=True):
        types[column], lookup = coded_column(column, levels, unseen=np.nan)
        new_number[[column, len(columns) + column]] = 2 * len(columns) + len(parts) - 2 + np.arange(2)
        parts += [lookup, replace(lookup, tables=np.where(lookup.tables == 0, np.nan, lookup.tables))]
    return types, FeatureMap.join(parts), new_number


def _owners(
    all_levels: list[list[Any]], categorical: list[int], ranges: list[str], names: list[str]
) -> tuple[list[int], list[int]]:
    """The column of each list of levels, and the other columns that must refuse categories in case that is wrong.

    The file has a list for each pandas categorical, in order, but does not say which columns those were. They need
    not be the `categorical` ones: ordered categories are split as numbers, and plain integers can be declared.
    """
    if not all_levels:
        return [], []
    highest = np.array([_highest_code(values) for values in ranges])
    last_code = np.array([len(levels) - 1 for levels in all_levels])[:, None]
    is_declared = np.isin(np.arange(len(ranges)), categorical)
    possible = _in_order(highest <= last_code)
    likely = _in_order(possible & (is_declared | (highest == last_code)))
    for choice in (_in_order(possible & is_declared), possible, likely):
        if np.all(choice.sum(axis=1) == 1):
            break
    else:
        candidates = [names[column] for column in np.flatnonzero(possible.any(axis=0))] or names
        raise ValueError(
            f"it does not say which of the columns {candidates!r:.200} its pandas_categorical levels belong to; "
            f"{USE_CODES}"
        )
    owners = choice.argmax(axis=1).tolist()
    if all(levels == list(range(len(levels))) for levels in all_levels):
        return owners, []  # each value is its own code, whichever column has it

    # A column of numbers refuses text anyway, but it would take levels that are numbers for codes.
    is_numeric = [any(not isinstance(level, str) or DECIMAL.fullmatch(level) for level in of) for of in all_levels]
    rivals = possible & np.array(is_numeric)[:, None] & ~choice.any(axis=0)
    for index, rival in np.argwhere(rivals & (highest >= highest[owners][:, None]))[:1].tolist():
        warn(
            f"the LightGBM model does not say which column has the levels {all_levels[index]!r:.60}, and boost gives "
            f"them to {names[owners[index]]!r}. If {names[rival]!r} was a pandas categorical, {USE_CODES}"
        )
    return owners, np.flatnonzero(rivals.any(axis=0)).tolist()


def _highest_code(values: str) -> float:
    """From a column's feature_infos: -1 if it is unknown, and infinity if the column cannot have held codes."""
    if values == "none":
        return -1
    ends = [float(value) for value in values.strip("[]").split(":")]
    is_codes = values[0] != "[" or all(end >= 0 and end.is_integer() for end in ends)
    return max(ends) if is_codes else np.inf


def _in_order(fits: Array) -> Array:
    """The cells of `fits` that are part of some way to give each row a later column than the row before."""
    fits = fits.copy()
    for view in (fits, fits[::-1, ::-1]):
        first = 0
        for row in view:
            row[:first] = False
            first = int(row.argmax()) + 1 if row.any() else len(row)
    return fits
