"""Read y as each kind of estimator understands it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from boost._data.arguments import as_labels, as_numbers, column_of, columns_of, require
from boost._data.raw import Durations, Raw
from boost._data.target import Target
from boost._limits import MAX_CLASSES, MAX_TARGET
from boost._peers import Peers
from boost._response import Task
from boost._typing import Array, Floats, Indices

# With this many classes, most of them seen once, y is a measurement or an id.
SUSPICIOUS_CLASSES = 100


def read(
    estimator_kind: str, given: Mapping[str, Any], n_rows: int, rows: Indices, classes: Array | None, peers: Peers
) -> tuple[Task, Floats, Array | None]:
    """The task, the `y` of a Target for the given rows, and the classes."""
    if estimator_kind == "survival":
        return "survival", _intervals(given["y"], given.get("event"), n_rows, rows), None
    columns = columns_of(given["y"], "y", n_rows)
    if estimator_kind == "classifier":
        return _multilabel(columns, rows) if len(columns) > 1 else _classes(columns[0], rows, classes, peers)
    y = as_numbers(columns, "y")
    y = y if estimator_kind == "regressor" and len(rows) == n_rows else y.take(rows, 1)
    require(np.abs(y) <= MAX_TARGET, "y", f"finite and at most {MAX_TARGET:g} in size", y, rows)
    return "ranking" if estimator_kind == "ranker" else "regression", y, None


def checked_exposure(
    estimator_kind: str, given: Mapping[str, Any], amounts: Mapping[str, Floats], n_rows: int
) -> Floats:
    if estimator_kind != "regressor":
        raise ValueError("exposure is for BoostRegressor, where y is a total; use sample_weight or offset")
    exposure = amounts["exposure"]
    if not exposure.all():
        happened = as_numbers(columns_of(given["y"], "y", n_rows), "y").any(axis=0)
        counted = happened & (amounts.get("sample_weight", 1) > 0)
        require((exposure > 0) | ~counted, "exposure", "positive where y is not zero", exposure)
    return exposure


def class_weights(class_weight: Any, classes: Array | None, target: Target) -> Floats:
    if classes is None or target.task == "multilabel":
        raise ValueError("class_weight is for a classifier with one column of labels")
    if class_weight == "balanced":
        totals = target.class_totals()
        return totals.sum() / (len(classes) * np.where(totals > 0, totals, 1))
    labels = classes.tolist()
    if unknown := [label for label in class_weight if label not in labels]:
        raise ValueError(f"class_weight has {unknown[0]!r}, which is not one of the classes {labels}")
    return np.array([class_weight.get(label, 1) for label in labels], np.float64)


def _classes(column: Raw, rows: Indices, known: Array | None, peers: Peers) -> tuple[Task, Floats, Array]:
    labels, codes = as_labels(column, "y", rows, peers)
    n_rows = peers.sum(len(rows))
    if known is not None:
        number_of = {label: number for number, label in enumerate(known.tolist())}
        codes_before, codes = codes, np.array([number_of.get(label, -1) for label in labels.tolist()], np.intp)[codes]
        require(codes >= 0, "y", "one of the classes seen in training", labels[codes_before], rows)
        labels = known
    elif labels.dtype.kind == "f" and len(labels) > 2 and np.any(labels != np.round(labels)):
        raise ValueError("Unknown label type: y is continuous. Use BoostRegressor, or give classes as text")
    elif len(labels) > MAX_CLASSES or len(labels) > max(SUSPICIOUS_CLASSES, n_rows // 3):
        raise ValueError(
            f"y has {len(labels):,} classes in {n_rows:,} rows, so it looks continuous; use BoostRegressor. "
            f"The limit is {MAX_CLASSES:,} classes, and past {SUSPICIOUS_CLASSES} they must average 3 rows each"
        )
    elif len(labels) < 2:
        raise ValueError(f"y has only one class, {labels.tolist()[0]!r}; a classifier needs at least two")
    return "binary" if len(labels) == 2 else "multiclass", codes[None].astype(np.float64), labels


def _multilabel(columns: list[Raw], rows: Indices) -> tuple[Task, Floats, Array]:
    y = as_numbers(columns, "y").take(rows, 1)
    require((y == 0) | (y == 1), "y with several columns", "0 or 1, a column for each label", y, rows)
    return "multilabel", y, np.array([0, 1], getattr(columns[0], "dtype", np.int64))


def _intervals(y: Any, event: Any, n_rows: int, rows: Indices) -> Floats:
    """The interval in which each event lies: a point if it was seen, and open-ended if it is yet to come."""
    columns = [
        column.seconds / 86_400 if isinstance(column, Durations) else column for column in columns_of(y, "y", n_rows)
    ]
    times = as_numbers(columns, "y").take(rows, 1)
    if len(times) != 1 and (len(times) != 2 or event is not None):
        raise ValueError("y must be one column of times, with event, or two columns: each interval's ends")
    require(np.isfinite(times[0]) & (times[0] >= 0), "y", "a finite time that is not negative", times[0], rows)
    require(times[-1] >= times[0], "y", "an interval's start, then its end (inf if open)", times[-1], rows)
    if event is None:
        return times[[0, -1]]
    seen = as_numbers([column_of(event, "event", n_rows)], "event")[0, rows]
    require((seen == 0) | (seen == 1), "event", "1 (it happened) or 0 (censored)", seen, rows)
    return np.array([times[0], np.where(seen, times[0], np.inf)])
