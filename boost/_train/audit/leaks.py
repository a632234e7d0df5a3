"""Name a column that gives the answer away, as one that was recorded after the outcome does."""

import numpy as np

from boost._data.columns.types import Category, Datetime
from boost._data.target import CLASSIFICATION
from boost._model.forest import LEAF
from boost._model.parts import ModelParts
from boost._train.audit.sample import RowSample
from boost._train.inputs import TrainingData
from boost._utils.typing import Floats, Indices

# Trees find such a column at once, so only those with the most gain are looked at.
LEADING_COLUMNS = 3
# In order of such a column, the target changes from row to row by at most this share of what it does in random order.
MAX_CLASS_CHANGE, MAX_RANK_CHANGE = 0.05, 0.02
MIN_ROWS, MIN_CHANCE_CHANGES = 50, 20
MAX_TARGETS = 20
EVENT_NAMES = frozenset(["event", "status", "observed", "censored", "dead", "death", "died"])


def leading_columns(model: ModelParts) -> list[int]:
    """Those with the most gain, found in memory that follows the features rather than the columns."""
    splits = model.forest.feature != LEAF
    columns, of_feature = np.unique(model.features.source_set, return_inverse=True)
    gains = np.bincount(of_feature[model.forest.feature[splits]], model.forest.gain[splits], len(columns))
    return list(columns[np.argsort(-gains, kind="stable")[:LEADING_COLUMNS]].tolist())


def answer_warnings(data: TrainingData, sample: RowSample, leading: list[int]) -> list[str]:
    """A table of one column has nothing else to learn from, and the time is known ahead."""
    schema, time = data.schema, data.dataset.named.get("time")
    if schema.n_columns == 1 or sample.size < MIN_ROWS:
        return []
    has_classes = sample.target.task in CLASSIFICATION
    targets = [sample.y[0], np.isinf(sample.y[1])] if sample.target.task == "survival" else sample.y[:MAX_TARGETS]
    labels = [np.unique(y, return_inverse=True)[1] for y in targets]
    group = data.dataset.target.group
    units = sample.positions if group is None else sample.take(group)
    warnings = []
    for column, values in zip(leading, sample.values(leading), strict=True):
        name, column_type = schema.name(column), schema.type_of(column)
        is_trend = name == time or (isinstance(column_type, Datetime) and not has_classes)
        pairs = _neighbours(values, units, isinstance(column_type, Category))
        if not is_trend and any(_are_alike(pairs, y, has_classes) for y in labels):
            warnings.append(
                f"column {name!r} alone gives the target. If it is only known afterwards, leave it out; if it names "
                "customers or the like, and the model is for new ones, pass it as groups"
            )
    return warnings


def event_warnings(data: TrainingData, sample: RowSample, leading: list[int]) -> list[str]:
    """For survival times without `event`: a column of two values that leads the model, or has an event's name."""
    target, schema = sample.target, data.schema
    if "event" in data.given or sample.communicator.any(not np.array_equal(*target.y)):
        return []
    named = [column for column in sample.columns if schema.name(column).lower() in EVENT_NAMES]
    columns = [*named, *leading[:1]]
    for column, values in zip(columns, sample.values(columns), strict=True):
        if len(np.unique(values[~np.isnan(values)])) == 2:
            return [
                f"no event was given, so every time counts as an event that was seen, and column "
                f"{schema.name(column)!r} as a feature. If it says which times are censored, pass it as event; if "
                "none are, pass an event of ones"
            ]
    return []


def _neighbours(values: Floats, units: Indices, is_category: bool) -> Indices:
    """Pairs of rows that are next to each other in order of a column. Those of one group prove nothing."""
    order = np.argsort(values, kind="stable")
    pairs = np.array([order[:-1], order[1:]])
    is_kept = np.not_equal(*units[pairs])
    return pairs[:, is_kept & np.equal(*values[pairs]) if is_category else is_kept]


def _are_alike(pairs: Indices, labels: Indices, has_classes: bool) -> bool:
    """Whether the pairs have next to the same target, beside random pairs. `labels` are its ranks."""
    steps, chance_steps = np.abs(np.subtract(*labels[pairs])), np.abs(np.diff(labels))
    if np.mean(chance_steps > 0) * len(steps) < MIN_CHANCE_CHANGES:
        return False
    if has_classes:
        return bool(np.mean(steps > 0) <= MAX_CLASS_CHANGE * np.mean(chance_steps > 0))
    return bool(steps.mean() <= MAX_RANK_CHANGE * chance_steps.mean())
