"""The ways in which the automatic mode grows trees."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

from boost._train.binned import BinnedDataset
from boost._train.context import FitContext
from boost._train.settings import Settings


class Recipe(NamedTuple):
    """A way to grow trees. Its `pace` multiplies the rate, so that all recipes are done in about the same round."""

    extra_depth: int
    pace: float
    settings: dict[str, Any]


# In order of what each adds to the average of those before it.
RECIPES = (
    Recipe(extra_depth=0, pace=1.0, settings={"colsample_bynode": 0.3}),
    Recipe(extra_depth=2, pace=1.2, settings={"random_cuts": 1, "colsample_bynode": 0.4, "reg_lambda": 3.0}),
    Recipe(extra_depth=-1, pace=1.0, settings={"colsample_bynode": 0.8}),
    Recipe(extra_depth=0, pace=1.5, settings={"oblivious": True, "random_cuts": 7}),
    Recipe(extra_depth=0, pace=1.5, settings={"oblivious": True, "random_cuts": 3, "colsample_bynode": 0.4}),
)
# Among more columns than rows, few have any signal. Random cuts and small samples of columns mostly miss those, and
# deep trees and small leaves find chance patterns in the others.
WIDE_RECIPES = (
    Recipe(extra_depth=0, pace=1.0, settings={"subsample": 0.7}),
    Recipe(extra_depth=-2, pace=1.5, settings={"subsample": 0.8}),
    Recipe(extra_depth=1, pace=1.0, settings={"subsample": 0.7, "colsample_bynode": 0.5}),
)
WIDE_DEPTH, WIDE_BINS, WIDE_LEAF_WEIGHT = 3, 32, 10.0
# Where some targets dwarf the others, one split that mixes the two kinds of row drowns the small ones for good.
GREEDY_RECIPES = tuple(Recipe(extra_depth, pace=1.0, settings={}) for extra_depth in (-1, -3, 0))
# An oblivious tree holds a whole level's histograms at once. Past these sizes, ordinary trees with so many random
# cuts stand in for it.
MAX_OBLIVIOUS_DEPTH, MAX_OBLIVIOUS_COLUMNS, STAND_IN_CUTS = 9, 1000, 2
# A tree with vector leaves has splits for only one direction among the outputs, and needs longer steps:
# by this much times the square root of their number, but never so long that they overshoot.
VECTOR_PACE, MAX_PACED_RATE = 0.7, 0.6
# With more labels than this, a tree for each costs more than it gains over vector leaves.
MAX_SEPARATE_LABELS = 8
# Each class has a small share of a row's Hessian, so leaves need less of it, and their steps a bound.
VECTOR_SETTINGS: dict[str, Any] = {
    "vector_leaves": True,
    "min_child_weight": 0.1,
    "reg_lambda": 2.0,
    "max_delta_step": 2.0,
}
# The least Hessian in a leaf, for a loss that declares `noisy_leaves`.
NOISY_LEAF_WEIGHT = 20.0
# A leaf is never asked for more evidence than this share of the rows could give, or small tables would not split.
MAX_EVIDENCE = 0.02
# Nor for more than this share of all rows' Hessian, of which a rare class leaves very little.
MAX_HESSIAN_SHARE, LEAST_LEAF_WEIGHT = 0.1, 0.1
# The depth for a table too small to try others on.
BASE_DEPTH = 3


def base_settings(context: FitContext) -> Settings:
    """What all recipes start from."""
    loss, task = context.loss, context.target.task
    settings = Settings(max_delta_step=loss.max_delta_step, max_depth=BASE_DEPTH)
    many_outputs = task == "multiclass" or (task == "multilabel" and loss.n_outputs > MAX_SEPARATE_LABELS)
    if many_outputs and not context.constraints.directions.any():
        return replace(settings, **VECTOR_SETTINGS)
    if loss.noisy_leaves:
        return replace(settings, min_child_weight=affordable(NOISY_LEAF_WEIGHT, context))
    return settings


def affordable(evidence: float, context: FitContext) -> float:
    return max(1.0, min(evidence, MAX_EVIDENCE * context.n_rows))


def most_leaf_weight(context: FitContext, dataset: BinnedDataset) -> float:
    """The highest `min_child_weight` that leaves the trees room to split, for the output with the least Hessian."""
    target, rows = dataset.target, dataset.rows
    derivatives = context.derivatives_at(dataset.intercept[:, None] + target.offsets, target, rows, context.threads)
    weights = target.weights * (rows.n_rows / rows.sum(target.weights))
    least = min(float(rows.sum(hessian * weights)) for hessian in derivatives.hessian)
    return max(LEAST_LEAF_WEIGHT, MAX_HESSIAN_SHARE * least)


def with_leaves_within(settings: Settings, most_weight: float) -> Settings:
    return replace(settings, min_child_weight=min(settings.min_child_weight, most_weight))


def follow(recipe: Recipe, base: Settings, depth: int, rate: float, context: FitContext) -> Settings:
    """The recipe's settings, before the user's are put in. Its regularisers are relative to the base's."""
    changes = {
        name: value * getattr(base, name) if name in ("reg_lambda", "min_child_weight") else value
        for name, value in recipe.settings.items()
    }
    pace, n_outputs = recipe.pace, context.loss.n_outputs
    if context.with_user_params(base).vector_leaves and n_outputs > 1:
        pace *= VECTOR_PACE * math.sqrt(n_outputs)
    depth = context.params.max_depth or max(1, depth + recipe.extra_depth)
    is_too_large = depth > MAX_OBLIVIOUS_DEPTH or context.data.schema.n_columns > MAX_OBLIVIOUS_COLUMNS
    if changes.get("oblivious") and (is_too_large or context.params.max_leaves):
        changes |= {"oblivious": False, "random_cuts": STAND_IN_CUTS}
        pace /= recipe.pace
    return replace(base, max_depth=depth, learning_rate=min(MAX_PACED_RATE, rate * pace), **changes)
