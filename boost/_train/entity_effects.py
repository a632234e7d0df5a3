"""Give the entities that training saw their own targets back.

Rows alone cannot tell customers, of whom new ones will be predicted, from the products of a price list, which will
come again. So the trees are fitted for new entities, and one more tree moves each known id to its target.
"""

from dataclasses import replace

import numpy as np

from boost._core.losses.gradients import Derivatives
from boost._data.columns.types import FIRST_LEVEL
from boost._features.feature_map import FeatureMap
from boost._features.levels import level_column
from boost._model.forest import LEAF, VECTOR, Forest
from boost._train.context import FitContext
from boost._utils.typing import Array, Floats
from boost.model import Model

# The steps have a slight L2 penalty, in mean weights, since a class that never varies would have an infinite one.
PENALTY, NEWTON_STEPS, MAX_LINKED_STEP = 0.1, 8, 2.0


def has_entity_effects(context: FitContext) -> bool:
    column, loss = context.grouping.entity_column, context.loss
    if column is None or context.constraints.directions[column]:
        return False
    return context.target.task not in ("ranking", "survival") and bool(loss.outputs.is_location.all())


def with_entity_effects(context: FitContext, model: Model, scores: Floats) -> Model:
    """`scores` are the model's on the training rows. The added tree gives 0 for an id that is unseen or missing."""
    column, target = context.grouping.entity_column, context.target
    assert column is not None
    values = context.data.dataset.matrix.column(column)
    levels, codes = level_column(column, context.data.schema.type_of(column), values, context.communicator)
    cover = context.aggregator(target).sum_by(target.weights, codes, levels.n_codes)
    known = FIRST_LEVEL + np.flatnonzero(cover[FIRST_LEVEL:])
    rank = np.full(levels.n_codes, np.nan)
    rank[known] = np.arange(len(known))
    steps, hessians = (array[:, known] for array in _solve(context, codes, levels.n_codes, scores))
    unit = context.data.weight_scale.divisor
    tree = _tree(len(model.features), steps, unit * hessians, unit * cover[known], model.n_rounds - 1)
    features = FeatureMap.join([model.features, levels.lookups(rank[None])])
    return replace(model, features=features, forest=Forest.join([model.forest, tree]))


def _solve(context: FitContext, codes: Array, n_codes: int, scores: Floats) -> tuple[Floats, Floats]:
    """Each code's best step and its Hessian before that, both of shape (outputs, codes)."""
    loss, target, rows = context.loss, context.target, context.aggregator(context.target)

    def derivatives_at(steps: Floats) -> Derivatives:
        return context.derivatives_at(np.ascontiguousarray(scores + steps[:, codes]), target, rows, context.threads)

    def by_code(per_row: Array) -> Floats:
        return np.array([rows.sum_by(terms * target.weights, codes, n_codes) for terms in per_row])

    steps = np.zeros((loss.n_outputs, n_codes))
    derivatives = derivatives_at(steps)
    at_start = by_code(derivatives.hessian)
    if loss.solves_leaves:
        solve, scores = loss.leaf_solver(target, rows, context.threads), np.ascontiguousarray(scores)
        weights = [target.weights * is_known for is_known in derivatives.hessian > 0]
        return np.array([solve(scores, k, weight, codes, n_codes) for k, weight in enumerate(weights)]), at_start
    bound = np.inf if loss.link == "identity" else MAX_LINKED_STEP
    for _ in range(NEWTON_STEPS):
        derivatives = derivatives_at(steps)
        gradient, hessian = by_code(derivatives.gradient), by_code(derivatives.hessian)
        steps -= np.clip((gradient + PENALTY * steps) / (hessian + PENALTY), -bound, bound)
    return steps, at_start


def _tree(feature: int, steps: Floats, hessians: Floats, cover: Floats, round_: int) -> Forest:
    """A root that sends missing ranks to a leaf of 0, beside a balanced tree with a leaf for each rank."""
    # Each node has the ranks from `low` up to `high`. The root's right child has none.
    levels = [np.array([[0, len(cover)]]), np.array([[0, len(cover)], [0, 0]])]
    while len(parents := levels[-1][np.diff(levels[-1])[:, 0] > 1]):
        middle = parents.sum(axis=1) // 2
        levels.append(np.column_stack([parents[:, 0], middle, middle, parents[:, 1]]).reshape(-1, 2))
    low, high = np.concatenate(levels).T
    is_split = high - low > 1
    left = np.where(is_split, 2 * is_split.cumsum() - 1, 0)

    def total(amounts: Floats) -> Floats:
        running = np.pad(amounts.cumsum(axis=-1), [(0, 0)] * (amounts.ndim - 1) + [(1, 0)])
        return running[..., high] - running[..., low]

    saved = (total(steps * hessians) ** 2 / np.maximum(total(hessians), 1e-300)).sum(axis=0)
    return Forest(
        n_outputs=len(steps),
        feature=np.where(is_split, feature, LEAF),
        threshold=np.append(np.inf, np.where(is_split, (low + high) // 2 - 0.5, 0)[1:]),
        left=left,
        missing_left=np.zeros(len(low)),
        gain=np.where(is_split, saved[left] + saved[left + 1] - saved, 0).clip(0),
        cover=total(cover),
        n_words=np.zeros(len(low)),
        tree_size=np.array([len(low)]),
        tree_output=np.array([0 if len(steps) == 1 else VECTOR]),
        tree_round=np.array([round_]),
        values=(steps[:, low] * (high > low))[:, ~is_split].T.ravel(),
        words=np.empty(0),
    )
