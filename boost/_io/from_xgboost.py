"""Read XGBoost's JSON and UBJSON models."""

import itertools
import json
import math
import re
from typing import Any

import numpy as np

from boost._data.columns.base import ColumnType
from boost._data.columns.types import Code, Sentinel
from boost._data.schema import Schema
from boost._data.target import CLASSIFICATION, Task
from boost._features.feature_map import FeatureMap
from boost._io import ubjson
from boost._io.imported_trees import coded_column, levels_differ_from_codes, numbers, tree_forest, words_of
from boost._io.responses import named_response
from boost._model.forest import VECTOR, Forest
from boost._model.outputs import LinkName, Outputs
from boost._model.parts import ModelParts
from boost._model.response import Response
from boost._utils.limits import MAX_CLASSES, MAX_COLUMNS
from boost._utils.typing import Array, Floats
from boost.errors import warn

# Task, loss and link.
OBJECTIVES: dict[str, tuple[Task, str, LinkName]] = {
    "reg:squarederror": ("regression", "squared_error", "identity"),
    "reg:linear": ("regression", "squared_error", "identity"),
    "reg:squaredlogerror": ("regression", "squared_log_error", "identity"),
    "reg:absoluteerror": ("regression", "absolute_error", "identity"),
    "reg:pseudohubererror": ("regression", "huber", "identity"),
    "reg:quantileerror": ("regression", "quantile", "identity"),
    "reg:logistic": ("regression", "log_loss", "logit"),
    "count:poisson": ("regression", "poisson", "log"),
    "reg:gamma": ("regression", "gamma", "log"),
    "reg:tweedie": ("regression", "tweedie", "log"),
    "binary:logistic": ("binary", "log_loss", "logit"),
    "binary:logitraw": ("binary", "log_loss", "logit"),
    "multi:softprob": ("multiclass", "log_loss", "softmax"),
    "multi:softmax": ("multiclass", "log_loss", "softmax"),
    "rank:ndcg": ("ranking", "ndcg", "identity"),
    "rank:pairwise": ("ranking", "pairwise", "identity"),
    "rank:map": ("ranking", "map", "identity"),
    "survival:aft": ("survival", "aft", "log"),
    "survival:cox": ("survival", "cox", "log"),
}
FIRST_BOUNDED_SHARE, FIRST_SORTED_QUANTILES, FIRST_WHOLE_LEVELS = [3, 2], [3, 4], [3, 4]
LEAST_SHARE = np.float32(1e-6)
# UBJSON has no unsigned type wider than a byte, so XGBoost writes the signed one, and one of these numbers beside it.
# It refuses levels that an int64 cannot hold.
UNSIGNED = {(12, ">i2"): ">u2", (14, ">i4"): ">u4"}


def read(content: bytes, all_rounds: bool) -> ModelParts:
    is_binary = re.match(rb"\{[iUIlL]", content)
    document = ubjson.Parser(content).value() if is_binary else json.loads(content)
    learner, version = document["learner"], list(document["version"])
    shape, booster = learner["learner_model_param"], learner["gradient_booster"]
    if booster["name"] not in ("gbtree", "dart"):
        raise ValueError(f"its booster is {booster['name']}, which has no trees")
    trees = booster.get("gbtree", booster)["model"]
    n_columns, n_outputs = int(shape["num_feature"]), max(int(shape["num_class"]), int(shape.get("num_target", 1)))
    if not (0 < n_columns <= MAX_COLUMNS and 0 < n_outputs <= MAX_CLASSES):
        raise ValueError("its number of features or of outputs is out of range")

    response = _response(learner["objective"], n_outputs, version)
    is_raw = learner["objective"]["name"] == "binary:logitraw"
    link = "identity" if is_raw else response.loss.outputs.link
    intercept = _intercept(shape["base_score"], link, version) * np.ones(n_outputs)

    forest = _forest(trees, booster.get("weight_drop", trees.get("weight_drop")), n_outputs)
    if "best_iteration" in learner["attributes"] and not all_rounds:
        forest = _up_to_best(forest, int(learner["attributes"]["best_iteration"]))
    forest.check(n_columns)
    types, features, new_number = _columns(learner, trees, n_columns, version)
    types |= _sentinels(learner["attributes"], n_columns, bool(types))
    names = tuple(learner.get("feature_names", ())) or None
    schema = Schema(n_columns, names, types, absent_is_missing=True, matrix_has_codes=levels_differ_from_codes(types))
    return ModelParts(schema, features, forest.renumbered(new_number), intercept, response)


def _sentinels(attributes: dict[str, str], n_columns: int, has_categories: bool) -> dict[int, ColumnType]:
    """Before XGBoost 2, the scikit-learn interface saves its parameters, and with them the value that is missing."""
    missing = json.loads(attributes.get("scikit_learn", "{}")).get("missing")
    if missing is None or math.isnan(missing):
        return {}
    if has_categories or math.isinf(missing):
        raise ValueError(
            f"it was fitted with missing={missing}, which boost reads only if it is finite and no column is "
            "categorical; "
            f"save it with get_booster().save_model, and replace {missing} with NaN in what you predict"
        )
    return dict.fromkeys(range(n_columns), Sentinel(value=float(missing)))


def _intercept(base_score: str, link: LinkName, version: list[int]) -> Floats:
    """In float32, as in XGBoost, since near a share of 1 its rounding moves the logit by up to 0.06."""
    score = np.array(base_score.strip("[]").split(","), np.float32)
    with np.errstate(all="ignore"):
        if link == "logit":
            is_bounded = (score == 0) | (score == 1) | (version >= FIRST_BOUNDED_SHARE)
            score = -np.log(1 / np.where(is_bounded, score.clip(LEAST_SHARE, 1 - LEAST_SHARE), score) - 1)
        elif link == "log":
            # A mean of 0 gives XGBoost minus infinity, and our intercept must be finite.
            score = np.log(np.where(score == 0, np.finfo(np.float32).tiny, score), dtype=np.float64)
    return score.astype(np.float64)


def _up_to_best(forest: Forest, best: int) -> Forest:
    """The attribute outlives further training, and the file does not show whether there was any."""
    if best + 1 < forest.n_rounds:
        warn(
            f"only {best + 1} of the XGBoost model's {forest.n_rounds} rounds are loaded, as its best_iteration is "
            f"{best}. If it was trained further after early stopping, that is out of date; to keep every round, "
            "pass all_rounds=True"
        )
    return forest.take(np.flatnonzero(forest.tree_round <= best))


def _response(objective: dict[str, Any], n_outputs: int, version: list[int]) -> Response:
    if objective["name"] not in OBJECTIVES:
        raise ValueError(f"boost has no link for its objective {objective['name']}")
    task, loss, link = OBJECTIVES[objective["name"]]
    outputs = Outputs.alike(link, n_outputs)
    if task in CLASSIFICATION:
        classes = np.arange(n_outputs if task == "multiclass" else 2)
        return named_response("multilabel" if task == "binary" and n_outputs > 1 else task, loss, outputs, classes)
    if loss == "aft":
        settings = objective["aft_loss_param"]
        scale = float(settings["aft_loss_distribution_scale"])
        return named_response(
            task, loss, outputs, known={"distribution": settings["aft_loss_distribution"], "scale": scale}
        )
    if loss == "quantile" and n_outputs > 1 and version >= FIRST_SORTED_QUANTILES:
        outputs = Outputs.alike(link, n_outputs, "quantile")
    return named_response(task, loss, outputs)


def _forest(model: dict[str, Any], weights: Any, n_outputs: int) -> Forest:
    trees, outputs = model["trees"], numbers(model["tree_info"], np.int32)
    if "iteration_indptr" in model:
        rounds = np.searchsorted(numbers(model["iteration_indptr"], np.int64), np.arange(len(trees)), "right") - 1
    else:
        rounds = np.arange(len(trees)) // (n_outputs * int(model["gbtree_model_param"].get("num_parallel_tree", 1)))
    weights = np.ones(len(trees)) if weights is None or not len(weights) else numbers(weights, np.float32)
    forests = [
        _tree(tree, n_outputs, int(output), int(round_), float(weight))
        for tree, output, round_, weight in zip(trees, outputs, rounds, weights, strict=True)
    ]
    return Forest.join([Forest.empty(n_outputs), *forests])


def _tree(tree: dict[str, Any], n_outputs: int, output: int, round_: int, weight: float) -> Forest:
    left, right = numbers(tree["left_children"], np.int32), numbers(tree["right_children"], np.int32)
    conditions, missing_left = numbers(tree["split_conditions"], np.float32), numbers(tree["default_left"], bool)
    values = conditions
    if int(tree["tree_param"].get("size_leaf_vector", 1)) > 1:
        output = VECTOR
        values = numbers(tree.get("leaf_weights", tree["base_weights"]), np.float32).reshape(-1, n_outputs)
        values = values[np.where(left < 0, right, 0)] if "leaf_weights" in tree else values

    # XGBoost sends the listed categories right, and we send them left.
    nodes, codes = numbers(tree.get("categories_nodes", []), np.int32), numbers(tree.get("categories", []), np.int32)
    spans = zip(nodes.tolist(), tree.get("categories_segments", []), tree.get("categories_sizes", []), strict=True)
    sets = {node: words_of(codes[start : start + size]) for node, start, size in spans}
    left[nodes], right[nodes], missing_left[nodes] = right[nodes], left[nodes], ~missing_left[nodes]
    conditions = conditions.copy()
    conditions[nodes] = 0
    return tree_forest(
        n_outputs,
        output,
        round_,
        left,
        right,
        values.astype(np.float64) * weight,
        sets,
        feature=numbers(tree["split_indices"], np.int64).clip(-1, MAX_COLUMNS),
        threshold=np.where(left < 0, 0, largest_below(conditions)),
        missing_left=missing_left,
        gain=numbers(tree.get("loss_changes", np.zeros(len(left))), np.float32),
        cover=numbers(tree.get("sum_hessian", np.ones(len(left))), np.float32),
    )


def largest_below(conditions: Array) -> Floats:
    """The largest float64 that is less than each condition once rounded to float32, as XGBoost rounds it."""
    with np.errstate(over="ignore", invalid="ignore"):
        ends = np.array([np.nextafter(conditions, np.float32(-np.inf)), conditions], np.float64)
        middle = ends.clip(-(2.0**128), 2.0**128).mean(axis=0)
        return np.where(middle.astype(np.float32) < conditions, middle, np.nextafter(middle, -np.inf))


def _columns(
    learner: dict[str, Any], model: dict[str, Any], n_columns: int, version: list[int]
) -> tuple[dict[int, ColumnType], FeatureMap, Array]:
    """The types of the categorical columns, all features, and the feature that stands for each column."""
    encoders = model.get("cats", {}).get("enc", [])
    types: dict[int, ColumnType] = {}
    parts, new_number = [FeatureMap.plain(np.arange(n_columns))], np.arange(n_columns)
    for column in (column for column, kind in enumerate(learner.get("feature_types", [])) if kind == "c"):
        name = (learner.get("feature_names") or range(n_columns))[column]
        levels = _levels(encoders[column], name, version) if len(encoders) else []
        if levels:
            types[column], lookup = coded_column(column, levels, unseen=-1)
            new_number[column] = n_columns + len(parts) - 1
            parts.append(lookup)
        else:
            types[column] = Code()
    return types, FeatureMap.join(parts), new_number


def _levels(encoder: dict[str, Any], name: str | int, version: list[int]) -> list[Any]:
    values = encoder["values"]
    if "offsets" not in encoder:
        if isinstance(values, np.ndarray):
            return values.view(UNSIGNED.get((encoder.get("type", 0), values.dtype.str), values.dtype.str)).tolist()
        return list(values)
    text = numbers(values, np.int16).astype(np.uint8).tobytes()
    pieces = [text[start:end] for start, end in itertools.pairwise(encoder["offsets"])]
    if text.isascii() or version >= FIRST_WHOLE_LEVELS:
        return [piece.decode() for piece in pieces]
    # These versions measure pandas' levels in characters and cut them in bytes. The file does not name its source.
    fault = (
        f"column {name!r} has levels outside ASCII, which XGBoost before 3.4 garbles if they come from pandas; "
        "train with a later XGBoost, or on the codes"
    )
    levels = [piece.decode(errors="replace") for piece in pieces]
    if [level.encode() for level in levels] != pieces or len(set(levels)) < len(levels):
        raise ValueError(fault)
    warn(f"{fault}, unless these are right: {levels!r:.200}")
    return levels
