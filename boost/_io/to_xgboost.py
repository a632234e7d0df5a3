"""Write XGBoost's JSON."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from boost._core.bins.transforms import Operation
from boost._data.columns.types import Code
from boost._io.exporting import column_of_each_feature
from boost._model.forest import LEAF, Forest
from boost._model.parts import ModelParts
from boost._utils.typing import Array

NO_PARENT = 2**31 - 1
LARGEST = float(np.finfo(np.float32).max)
# A float64 has 29 bits more than a float32. A midpoint takes one, and more if its two ends differ in size.
SPARE_BITS = 16


def write(model: ModelParts) -> bytes:
    """The intercept goes into the first leaves, so that XGBoost's base_margin adds to it as an offset does."""
    schema, n_outputs = model.schema, model.forest.n_outputs
    columns = column_of_each_feature(model, "XGBoost's format")
    for column, operation in zip(columns.tolist(), model.features.operation, strict=True):
        if operation == Operation.MATCH:
            raise ValueError(
                f"XGBoost's format cannot hold column {schema.name(column)!r}, whose digits were learnt as codes "
                "or ids; export to ONNX, or train on it as numbers with cv set"
            )
        if operation or not schema.type_of(column).is_plain:
            raise ValueError(
                f"XGBoost's format cannot hold how column {schema.name(column)!r} is read "
                f"({schema.type_of(column).holds}); it takes plain numbers. ONNX also takes text"
            )
    if refused := [name for name in schema.names or () if set(name) & set("[]<")]:
        raise ValueError(f"XGBoost's format cannot hold the column name {refused[0]!r}")
    objective, base_score = _objective(model)
    scale = 2 if model.response.loss.outputs.link == "half_logit" else 1
    forest = Forest.join([_constant(model.intercept), model.forest.scalar().renumbered(columns)])
    forest = replace(forest, values=scale * forest.values)
    conditions = _conditions(forest, model)
    is_multiclass = model.response.loss.outputs.link == "softmax"
    shape = {
        "base_score": str(base_score),
        "boost_from_average": "0",
        "num_class": str(n_outputs if is_multiclass else 0),
        "num_feature": str(schema.n_columns),
        "num_target": str(1 if is_multiclass else n_outputs),
    }
    trees = {
        "gbtree_model_param": {"num_parallel_tree": "1", "num_trees": str(forest.n_trees)},
        "iteration_indptr": np.searchsorted(forest.tree_round, np.arange(forest.n_rounds + 1)).tolist(),
        "tree_info": forest.tree_output.tolist(),
        "trees": [_tree(forest, tree, conditions, schema.n_columns) for tree in range(forest.n_trees)],
    }
    types = ["c" if isinstance(schema.type_of(column), Code) else "float" for column in range(schema.n_columns)]
    learner = {
        "attributes": {},
        "feature_names": schema.names or [],
        "feature_types": types if "c" in types else [],
        "gradient_booster": {"name": "gbtree", "model": trees},
        "learner_model_param": shape,
        "objective": objective,
    }
    return json.dumps({"learner": learner, "version": [2, 1, 0]}, ensure_ascii=False).encode()


def _objective(model: ModelParts) -> tuple[dict[str, Any], float]:
    """An objective with the model's link, and the base score that adds nothing under it."""
    if {"quantile", "log_scale"} & set(model.response.loss.outputs.roles):
        raise ValueError(f"XGBoost's format cannot hold the outputs of the {model.response.loss.name} loss")
    plain = {"reg_loss_param": {"scale_pos_weight": "1"}}
    match model.response.loss.outputs.link:
        case "identity":
            return {"name": "reg:squarederror"} | plain, 0.0
        case "log":
            return {"name": "count:poisson", "poisson_regression_param": {"max_delta_step": "0.7"}}, 1.0
        case "logit" | "half_logit":
            return {"name": "reg:logistic" if model.response.classes is None else "binary:logistic"} | plain, 0.5
        case "softmax":
            classes = {"num_class": str(model.forest.n_outputs)}
            return {"name": "multi:softprob", "softmax_multiclass_param": classes}, 0.0


def _constant(intercept: Array) -> Forest:
    n = len(intercept)
    zeros, ones = np.zeros(n), np.ones(n)
    return Forest(
        n_outputs=n,
        feature=np.full(n, LEAF),
        threshold=zeros,
        left=zeros,
        missing_left=zeros,
        gain=zeros,
        cover=ones,
        n_words=zeros,
        tree_size=ones,
        tree_output=np.arange(n),
        tree_round=zeros,
        values=intercept,
        words=np.empty(0),
    )


def _conditions(forest: Forest, model: ModelParts) -> Array:
    """For a split, the least float32 that goes right, since XGBoost compares with <; for a leaf, its value."""
    threshold = forest.threshold.clip(-LARGEST, LARGEST)
    rounded = threshold.astype(np.float32)
    # Where rounding raises a threshold, XGBoost cannot tell a float64 on it, which goes left, from the float32 above
    # it, which goes right. A midpoint of float32 values has few digits, which shows the kind of rows to expect.
    is_of_float32 = threshold.view(np.uint64) % 2**SPARE_BITS == 0
    goes_right = ((rounded > threshold) & is_of_float32) | (rounded == LARGEST)
    conditions = np.where(goes_right, rounded, np.nextafter(rounded, np.float32(LARGEST)))
    is_number = (forest.feature != LEAF) & (forest.n_words == 0) & (np.abs(threshold) < LARGEST)
    feature, exact, near = np.unique(np.column_stack([forest.feature, threshold, conditions])[is_number], axis=0).T
    # Thresholds that differ by rounding alone may merge, but not those with room for a whole number between.
    merged = (np.diff(feature) == 0) & (np.diff(near) == 0) & (np.diff(exact) >= 1)
    if merged.any():
        name = model.schema.name(int(feature[merged.argmax()]))
        raise ValueError(f"XGBoost's float32 cannot tell apart the values of column {name!r} that this model does")
    conditions[forest.feature == LEAF] = forest.values
    return conditions


def _tree(forest: Forest, tree: int, conditions: Array, n_columns: int) -> dict[str, Any]:
    start, end = forest.tree_start[tree : tree + 2]
    nodes = slice(start, end)
    is_split, is_set = forest.feature[nodes] != LEAF, forest.n_words[nodes] > 0
    # XGBoost sends the listed categories right, and needs the right child to follow the left one.
    order = np.arange(end - start)
    swapped = forest.left[nodes][is_set]
    order[swapped], order[swapped + 1] = swapped + 1, swapped
    is_split, is_set, first_child = is_split[order], is_set[order], forest.left[nodes][order]
    parents = np.full(end - start, NO_PARENT)
    parents[first_child[is_split]] = parents[first_child[is_split] + 1] = np.flatnonzero(is_split)
    sets = [forest.categories(start + node).tolist() for node in order[is_set]]
    arrays = {
        "left_children": np.where(is_split, first_child, -1),
        "right_children": np.where(is_split, first_child + 1, -1),
        "parents": parents,
        "split_indices": forest.feature[nodes][order].clip(0),
        "split_conditions": conditions[nodes][order],
        "split_type": is_set * 1,
        "default_left": (forest.missing_left[nodes][order] ^ is_set) * 1,
        "base_weights": np.where(is_split, 0.0, conditions[nodes][order]),
        "loss_changes": forest.gain[nodes][order].clip(-LARGEST, LARGEST),
        "sum_hessian": forest.cover[nodes][order],
        "categories_nodes": np.flatnonzero(is_set),
        "categories_sizes": np.array([len(codes) for codes in sets], int),
        "categories_segments": np.cumsum([0] + [len(codes) for codes in sets])[:-1],
    }
    sizes = {"num_deleted": "0", "num_feature": str(n_columns), "num_nodes": str(end - start), "size_leaf_vector": "1"}
    listed = {"id": tree, "tree_param": sizes, "categories": [code for codes in sets for code in codes]}
    return {name: array.tolist() for name, array in arrays.items()} | listed
