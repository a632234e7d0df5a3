"""Read XGBoost's JSON and UBJSON models."""

import itertools
import json
import re
from typing import Any

import numpy as np

from boost._data.columns.types import Code, ColumnType
from boost._data.schema import Schema
from boost._data.target import CLASSIFICATION, Task
from boost._features.feature_map import FeatureMap
from boost._io import ubjson
from boost._io.imported_trees import coded_column, numbers, tree_forest, words_of
from boost._io.responses import named_response
from boost._model.forest import VECTOR, Forest
from boost._model.outputs import LINKS, LinkName, Outputs
from boost._model.parts import ModelParts
from boost._model.response import Response
from boost._utils.limits import MAX_CLASSES, MAX_COLUMNS
from boost._utils.typing import Array, Floats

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
FIRST_SORTED_QUANTILES = [3, 4]


def read(content: bytes) -> ModelParts:
    is_binary = re.match(rb"\{[iUIlL]", content)
    document = ubjson.Parser(content).value() if is_binary else json.loads(content)
    learner = document["learner"]
    shape, booster = learner["learner_model_param"], learner["gradient_booster"]
    if booster["name"] not in ("gbtree", "dart"):
        raise ValueError(f"its booster is {booster['name']}, which has no trees")
    trees = booster.get("gbtree", booster)["model"]
    n_columns, n_outputs = int(shape["num_feature"]), max(int(shape["num_class"]), int(shape.get("num_target", 1)))
    if not (0 < n_columns <= MAX_COLUMNS and 0 < n_outputs <= MAX_CLASSES):
        raise ValueError("its number of features or of outputs is out of range")

    objective = learner["objective"]["name"]
    response = _response(learner["objective"], n_outputs, list(document["version"]))
    base_score = np.array(shape["base_score"].strip("[]").split(","), np.float32).astype(np.float64)
    link = response.loss.outputs.link
    is_raw = link == "softmax" or objective == "binary:logitraw"
    with np.errstate(all="ignore"):
        intercept = (base_score if is_raw else LINKS[link].raw(base_score)) * np.ones(n_outputs)

    forest = _forest(trees, booster.get("weight_drop", trees.get("weight_drop")), n_outputs)
    if "best_iteration" in learner["attributes"]:
        forest = forest.take(np.flatnonzero(forest.tree_round <= int(learner["attributes"]["best_iteration"])))
    forest.check(n_columns)
    types, features, new_number = _columns(learner, trees, n_columns)
    names = tuple(learner.get("feature_names", ())) or None
    schema = Schema(n_columns, names, types, absent_is_missing=True)
    return ModelParts(schema, features, forest.renumbered(new_number), intercept, response)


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
    learner: dict[str, Any], model: dict[str, Any], n_columns: int
) -> tuple[dict[int, ColumnType], FeatureMap, Array]:
    """The types of the categorical columns, all features, and the feature that stands for each column."""
    encoders = model.get("cats", {}).get("enc", [])
    types: dict[int, ColumnType] = {}
    parts, new_number = [FeatureMap.plain(np.arange(n_columns))], np.arange(n_columns)
    for column in (column for column, kind in enumerate(learner.get("feature_types", [])) if kind == "c"):
        levels = _levels(encoders[column]) if len(encoders) else []
        if levels:
            types[column], lookup = coded_column(column, levels, unseen=-1)
            new_number[column] = n_columns + len(parts) - 1
            parts.append(lookup)
        else:
            types[column] = Code()
    return types, FeatureMap.join(parts), new_number


def _levels(encoder: dict[str, Any]) -> list[Any]:
    if "offsets" not in encoder:
        return np.asarray(encoder["values"]).tolist()
    text, offsets = numbers(encoder["values"], np.int16).astype(np.uint8).tobytes(), encoder["offsets"]
    return [text[start:end].decode() for start, end in itertools.pairwise(offsets)]
