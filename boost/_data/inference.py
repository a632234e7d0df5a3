"""Decide what kind of column a training column is."""

import datetime as dt
import itertools
import re
from functools import partial
from typing import Any

import numpy as np

from boost._data import clock
from boost._data.kinds import (
    BLANKS,
    DECIMAL,
    EXACT_INTEGERS,
    NUMBER,
    TRUTHS,
    Category,
    Duration,
    Kind,
    Moment,
    Number,
    is_number,
)
from boost._data.raw import Coded, Durations, Instants, Raw, factorize_numbers, is_missing, zone_name
from boost._typing import Array

MIN_DISTINCT, MAX_STRAYS = 30, 3


def infer_kind(raw: Raw, categorical: bool) -> Kind:
    """What a training column is, going by its type and, for text and Python objects, its values."""
    if isinstance(raw, Instants | Durations):
        if categorical:
            raise ValueError("holds times, which cannot be categorical_features; convert it to text first")
        return Moment(raw.zone) if isinstance(raw, Instants) else Duration()
    if isinstance(raw, np.ndarray):
        return Category.learn(factorize_numbers(raw), True) if categorical else Number(_origin_of(raw))

    values = [value for value in raw.values if not is_missing(value)]
    samples = {_family(value): value for value in {type(value): value for value in values}.values()}
    categorical = categorical or raw.declared
    if (len(samples) > 1 or "other" in samples) and not raw.declared:
        found = " and ".join(f"{type(value).__name__} {value!r:.30}" for value in samples.values())
        raise TypeError(
            f"holds {found}. Each value of the argument must be a string or a number or a date, all of one "
            "kind: convert the column to text or to numbers, or leave it out"
        )
    if categorical:
        return Category.learn(raw, set(samples) == {"number"})
    if "date" in samples:
        return Moment(zone_name(getattr(samples["date"], "tzinfo", None)))
    if "text" in samples and _is_date_text(values):
        return Moment(zone_name(dt.datetime.fromisoformat(next(filter(clock.ISO_DATE.fullmatch, values))).tzinfo))
    if "text" in samples and not _is_decimal_text(values):
        _refuse_strays(raw, values)
        return Category.learn(raw, False)
    if "bytes" in samples:
        return Category.learn(raw, False)
    if values and all(type(value) is int for value in values):
        return Number(_origin(min(values), max(values)))
    return Duration() if "duration" in samples else NUMBER


def strays_among(values: list[str], pattern: re.Pattern[str]) -> list[str]:
    """The few distinct values, if there are only a few, that keep many others from all matching a pattern."""
    strays = list(itertools.islice(itertools.filterfalse(partial(_matches, pattern), values), MAX_STRAYS + 1))
    return strays if len(strays) <= MAX_STRAYS and len(values) >= MIN_DISTINCT else []


def _refuse_strays(raw: Coded, values: list[str]) -> None:
    """As categories, measurements and dates would teach next to nothing."""
    strays = strays_among(values, DECIMAL)
    if not (strays and 2 * sum("." in value for value in values) > len(values)):
        strays = strays_among(values, clock.ISO_DATE)
    if strays:
        raise ValueError(
            f"holds {strays[0]!r:.40} (row {np.argmax(raw.codes == raw.values.index(strays[0]))}) among numbers or "
            "dates as text. Correct that value or make it missing, or list the column in categorical_features"
        )


def _origin_of(numbers: Array) -> int:
    if numbers.dtype.kind not in "iu" or numbers.itemsize < 8 or not numbers.size:
        return 0
    return _origin(int(numbers.min()), int(numbers.max()))


def _origin(lowest: int, highest: int) -> int:
    return lowest if max(-lowest, highest) > EXACT_INTEGERS > highest - lowest else 0


def _family(value: Any) -> str:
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
