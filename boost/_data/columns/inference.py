"""Decide a training column's type."""

import datetime as dt
import itertools
import re
from functools import partial
from typing import Any

import numpy as np

from boost._data.columns import clock
from boost._data.columns.types import (
    BLANKS,
    DECIMAL,
    EXACT_INTEGERS,
    MIN_LEVEL_ROWS,
    NUMBER,
    TRUTHS,
    Category,
    ColumnType,
    Datetime,
    Duration,
    Number,
    is_number,
    level_of,
)
from boost._data.columns.values import (
    Column,
    Durations,
    Factorized,
    Timestamps,
    factorize,
    factorize_numbers,
    is_missing,
    zone_name,
)
from boost._utils.typing import Array
from boost.errors import DataError, DataTypeError

MIN_DISTINCT, MAX_STRAYS = 30, 3


def infer_type(column: Column, categorical: bool) -> ColumnType:
    """What a training column is, going by its type and, for text and Python objects, its values."""
    if isinstance(column, Timestamps | Durations):
        if categorical:
            raise DataError("holds times, which cannot be categorical_features; convert it to text first")
        return Datetime(column.zone) if isinstance(column, Timestamps) else Duration()
    if isinstance(column, np.ndarray):
        return Category.learn(factorize_numbers(column), True) if categorical else Number(_origin_of(column))

    values = [value for value in column.values if not is_missing(value)]
    samples = {_sort_of(value): value for value in {type(value): value for value in values}.values()}
    categorical = categorical or column.declared
    is_mixed = set(samples) == {"text", "number"} and not column.declared
    if is_mixed and (found_type := _mixed_type(column, categorical)):
        return found_type
    if (len(samples) > 1 or "other" in samples) and not column.declared:
        found = " and ".join(f"{type(value).__name__} {value!r:.30}" for value in samples.values())
        raise DataTypeError(
            f"holds {found}. Each value of the argument must be a string or a number or a date, all of one "
            "kind: convert the column to text or to numbers, or leave it out",
            row=_first_odd_row(column),
        )
    if categorical:
        return Category.learn(column, set(samples) == {"number"})
    if "date" in samples:
        return Datetime(zone_name(getattr(samples["date"], "tzinfo", None)))
    if "text" in samples and _is_date_text(values):
        return Datetime(zone_name(dt.datetime.fromisoformat(next(filter(clock.ISO_DATE.fullmatch, values))).tzinfo))
    if "text" in samples and not _is_decimal_text(values):
        _refuse_strays(column, values)
        return Category.learn(column, False)
    if "bytes" in samples:
        return Category.learn(column, False)
    if values and all(type(value) is int for value in values):
        return Number(_origin(min(values), max(values)))
    return Duration() if "duration" in samples else NUMBER


def _mixed_type(column: Factorized, categorical: bool) -> ColumnType | None:
    """The type of text and numbers together, if one of the two only stands for missing values."""
    if all(value.strip().lower() in BLANKS for value in column.values if isinstance(value, str)):
        numbers = [None if isinstance(value, str) else value for value in column.values]
        return infer_type(column._replace(values=numbers), categorical)
    fills = {value: level_of(value) for value in column.values if is_number(value) and not is_missing(value)}
    if len(fills) > 1:
        return None
    # `fillna(0)` leaves one number among text. It is a level however rare, or it could not be read again.
    found = infer_type(column._replace(values=[fills.get(value, value) for value in column.values]), categorical)
    return found.extended(Category(tuple(fills.values()), numeric=False)) if isinstance(found, Category) else found


def _first_odd_row(column: Factorized) -> int | None:
    """The first row whose value is not of the commonest sort, or is of no sort that can be read."""
    sorts = np.array(["" if is_missing(value) else _sort_of(value) for value in column.values] + [""])[column.codes]
    names, counts = np.unique(sorts[(sorts != "") & (sorts != "other")], return_counts=True)
    odd = np.flatnonzero((sorts != "") & (sorts != (names[counts.argmax()] if len(names) else "")))
    return int(odd[0]) if len(odd) else None


def summarize(column: Column, categorical: bool) -> Column:
    """A short column with the same type, levels and range, for when a column's rows lie in several places."""
    if isinstance(column, np.ndarray) and categorical:
        column = factorize_numbers(column)
    if isinstance(column, Factorized):
        repeats = np.minimum(column.counts(), MIN_LEVEL_ROWS)
        return column._replace(codes=np.repeat(np.arange(len(repeats)), repeats))
    if isinstance(column, np.ndarray):
        return np.array([column.min(), column.max()]) if len(column) else column
    return column._replace(seconds=column.seconds[:0])


def merge_summaries(summaries: list[Column]) -> Column:
    """Rows that are all missing have whatever type their reader guessed, so numbers give way to the others."""
    if factorized := [part for part in summaries if isinstance(part, Factorized)]:
        values = [part.values[code] for part in factorized for code in part.codes]
        return factorize(values)._replace(declared=factorized[0].declared)
    numbers = [part for part in summaries if isinstance(part, np.ndarray)]
    times = [part for part in summaries if not isinstance(part, np.ndarray)]
    return times[0] if times else np.concatenate(numbers)


def strays_among(values: list[str], pattern: re.Pattern[str]) -> list[str]:
    """The few distinct values, if there are only a few, that keep many others from all matching a pattern."""
    strays = list(itertools.islice(itertools.filterfalse(partial(_matches, pattern), values), MAX_STRAYS + 1))
    return strays if len(strays) <= MAX_STRAYS and len(values) >= MIN_DISTINCT else []


def _refuse_strays(column: Factorized, values: list[str]) -> None:
    """As categories, measurements and dates would teach next to nothing."""
    strays = strays_among(values, DECIMAL)
    if not (strays and 2 * sum("." in value for value in values) > len(values)):
        strays = strays_among(values, clock.ISO_DATE)
    if strays:
        raise DataError(
            f"holds {strays[0]!r:.40} among numbers or dates as text. Correct that value or make it missing, or list "
            "the column in categorical_features",
            row=int(np.argmax(column.codes == column.values.index(strays[0]))),
        )


def _origin_of(numbers: Array) -> int:
    if numbers.dtype.kind not in "iu" or numbers.itemsize < 8 or not numbers.size:
        return 0
    return _origin(int(numbers.min()), int(numbers.max()))


def _origin(lowest: int, highest: int) -> int:
    return lowest if max(-lowest, highest) > EXACT_INTEGERS > highest - lowest else 0


def _sort_of(value: Any) -> str:
    if isinstance(value, str | bytes) or type(value).__name__ == "UUID":
        return "text" if isinstance(value, str) else "bytes"
    if isinstance(value, dt.date | np.datetime64):
        return "date"
    if isinstance(value, dt.timedelta | dt.time | np.timedelta64):
        return "duration"
    return "number" if is_number(value) else "other"


def _is_decimal_text(values: list[str]) -> bool:
    """Whole numbers alone are more often codes, such as postcodes, and stay text. True and false count."""
    if all(value.lower() in TRUTHS for value in values):
        return True
    return _all_match(DECIMAL, values) and any("." in value and value.strip() != "." for value in values)


def _is_date_text(values: list[str]) -> bool:
    return _all_match(clock.ISO_DATE, values) and any(map(clock.ISO_DATE.fullmatch, values))


def _all_match(pattern: re.Pattern[str], values: list[str]) -> bool:
    return all(_matches(pattern, value) for value in values)


def _matches(pattern: re.Pattern[str], value: str) -> bool:
    return bool(pattern.fullmatch(value)) or value.strip().lower() in BLANKS
