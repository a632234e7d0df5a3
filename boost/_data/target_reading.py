"""Read the per-row arguments into a Target, as each estimator understands them."""

from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np

from boost._data.argument_reader import ArgumentReader
from boost._data.arguments import Arguments, as_labels, column_of, columns_of, lookup, require
from boost._data.columns.clock import DAY
from boost._data.columns.values import Durations
from boost._data.tables.base import Table
from boost._data.target import Target
from boost._utils.limits import MAX_TARGET
from boost._utils.typing import Array, Floats, Indices
from boost.errors import DataError

NO_QUERIES = "a ranker needs groups: the id of each row's query"
EstimatorType = Literal["regressor", "classifier", "ranker", "survival"]


class Labels(NamedTuple):
    """The sorted classes and groups that occur in some rows, which a fresh Target has by their positions here."""

    classes: Array | None
    groups: Array | None


def read_target(
    estimator_type: EstimatorType, table: Table, arguments: Arguments, reader: ArgumentReader
) -> tuple[Target, Labels]:
    """The rows of positive weight. A `TargetSchema` has yet to number any classes as the model does."""
    n = table.n_rows
    given = {name: lookup(name, value, table) for name, value in arguments.items() if name != "X"}
    amounts: dict[str, Floats] = {
        name: reader.amounts(given[name], name, n) for name in ("sample_weight", "exposure") if name in given
    }
    weight = np.prod(list(amounts.values()), axis=0) if amounts else None
    rows = np.arange(n) if weight is None else np.flatnonzero(weight)

    groups = group = None
    if "groups" in given:
        groups, group = as_labels(column_of(given["groups"], "groups", n), "groups", rows)
    if estimator_type == "ranker":
        if group is None:
            raise ValueError(NO_QUERIES)
        order = np.argsort(group, kind="stable")
        rows, group = rows[order], group[order]

    target, classes = _read_y(estimator_type, given, n, rows, reader)
    y, exposure, offset, time = target.y, None, None, None
    if "exposure" in given:
        if estimator_type != "regressor":
            raise ValueError("exposure is for BoostRegressor, where y is a total; use sample_weight or offset")
        _check_exposure(given["y"], amounts, n, ArgumentReader(reader.types))
        exposure = amounts["exposure"][rows]
        y = y / exposure
    if "offset" in given:
        offset = reader.numbers(columns_of(given["offset"], "offset", n), "offset").take(rows, 1)
        require(np.isfinite(offset), "offset", "finite", offset, rows)
    if "time" in given:
        time = reader.times(given["time"], "time", n)[rows]
        require(np.isfinite(time), "time", "present", time, rows)
    is_as_given = len(rows) == n and (np.diff(rows) > 0).all()
    target = replace(
        target,
        y=y,
        weight=None if weight is None else weight[rows],
        offset=offset,
        exposure=exposure,
        group=group,
        time=time,
        row_numbers=None if is_as_given else rows,
    )
    return target, Labels(classes, groups)


def _read_y(
    estimator_type: EstimatorType, given: Arguments, n_rows: int, rows: Indices, reader: ArgumentReader
) -> tuple[Target, Array | None]:
    if estimator_type == "survival":
        return Target("survival", _intervals(given["y"], given.get("event"), n_rows, rows, reader)), None
    columns = columns_of(given["y"], "y", n_rows)
    if estimator_type == "classifier" and len(columns) == 1:
        classes, numbers = as_labels(columns[0], "y", rows)
        return Target("multiclass", numbers[None].astype(np.float64)), classes
    y = reader.numbers(columns, "y")
    if estimator_type == "ranker" or len(rows) < n_rows:
        y = y.take(rows, 1)
    is_gap = np.isnan(y) if len(y) > 1 and estimator_type != "ranker" else np.False_
    if estimator_type == "classifier":
        require((y == 0) | (y == 1) | is_gap, "y", "0 or 1, as it has a column for each label", y, rows)
        classes = np.array([0, 1], getattr(columns[0], "dtype", np.int64))
        return Target("multilabel", y, n_classes=2, known=_fill(y, is_gap)), classes
    require((np.abs(y) <= MAX_TARGET) | is_gap, "y", f"finite and at most {MAX_TARGET:g} in size", y, rows)
    return Target("ranking" if estimator_type == "ranker" else "regression", y, known=_fill(y, is_gap)), None


def _fill(y: Floats, is_gap: Array | np.bool_) -> Array | None:
    """Replace each gap, in place, by the last known value before it or else the first, and say which cells are known.

    Such a value is within the loss's domain if the column is, and leaves the column's spread about as it was.
    """
    if not is_gap.any():
        return None
    known = np.asarray(~is_gap)
    for column, is_known in zip(y, known, strict=True):
        column[:] = column[is_known][np.maximum(is_known.cumsum() - 1, 0)] if is_known.any() else 1
    return known


def _check_exposure(y: Any, amounts: dict[str, Floats], n_rows: int, reader: ArgumentReader) -> None:
    exposure = amounts["exposure"]
    if not exposure.all():
        happened = (np.abs(reader.numbers(columns_of(y, "y", n_rows), "y")) > 0).any(axis=0)
        counted = happened & (amounts.get("sample_weight", 1) > 0)
        require((exposure > 0) | ~counted, "exposure", "positive where y is not zero", exposure)


def _intervals(y: Any, event: Any, n_rows: int, rows: Indices, reader: ArgumentReader) -> Floats:
    """The interval in which each event lies: a point if it was seen, and open-ended if it is yet to come."""
    columns = [
        column.seconds / DAY if isinstance(column, Durations) else column for column in columns_of(y, "y", n_rows)
    ]
    times = reader.numbers(columns, "y").take(rows, 1)
    if len(times) != 1 and (len(times) != 2 or event is not None):
        raise DataError("must be one column of times, with event, or two columns: each interval's ends", argument="y")
    require(np.isfinite(times[0]) & (times[0] >= 0), "y", "a finite time that is not negative", times[0], rows)
    require(times[-1] >= times[0], "y", "an interval's start, then its end (inf if open)", times[-1], rows)
    if event is None:
        return times[[0, -1]]
    seen = reader.numbers([column_of(event, "event", n_rows)], "event")[0, rows]
    require((seen == 0) | (seen == 1), "event", "1 (it happened) or 0 (censored)", seen, rows)
    return np.array([times[0], np.where(seen, times[0], np.inf)])
