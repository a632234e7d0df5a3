"""A column as some container gave it, before the model decides what it means."""

import datetime as dt
import math
from collections.abc import Callable
from numbers import Number
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from boost._core.bins.columns import DTYPES
from boost._utils.typing import Array, Floats


class Factorized(NamedTuple):
    """Python values: row i holds `values[codes[i]]`, or nothing if its code is -1."""

    codes: Array
    values: list[Any]
    declared: bool = False  # as categories, by the container's own type
    order: Callable[[], list[Any]] | None = None  # lists all the declared levels, if the type says they are ordered
    repeats: Array | None = None  # in a summary, which has each value once: the rows that it stands for

    def counts(self) -> Array:
        counts = np.bincount(self.codes + 1, self.repeats, len(self.values) + 1)
        return counts[1:].astype(np.int64, copy=False)


class Timestamps(NamedTuple):
    """Seconds since 1970: in UTC if there is a zone, else on an unnamed local clock."""

    seconds: Floats
    zone: str | None


class Durations(NamedTuple):
    seconds: Floats


Column: TypeAlias = Array | Factorized | Timestamps | Durations


class FactorizedBuilder:
    """Joins the batches of a column of text."""

    def __init__(self) -> None:
        self._code_of: dict[Any, int] = {}
        self._codes: list[Array] = []

    def append(self, batch: Column) -> None:
        assert isinstance(batch, Factorized)
        new_codes = [self._code_of.setdefault(value, len(self._code_of)) for value in batch.values]
        narrowest = np.min_scalar_type(-len(self._code_of) - 1)
        self._codes.append(np.array([*new_codes, -1], narrowest)[batch.codes])

    def finish(self) -> Factorized:
        self._codes = [np.concatenate(self._codes)]
        return Factorized(self._codes[0], list(self._code_of))


def from_array(array: Array, zone: str | None = None) -> Column:
    match array.dtype.kind:
        case "b" | "i" | "u" | "f":
            return readable(array)
        case "M":
            return Timestamps(seconds_of(array), zone)
        case "m":
            return Durations(seconds_of(array))
    return factorize(array.tolist())


def as_objects(column: Column) -> Array:
    """For display: Python values."""
    if isinstance(column, Factorized):
        return np.array([*column.values, None], object)[column.codes]
    if isinstance(column, np.ndarray):
        return column.astype(object)
    seconds = column.seconds
    ticks = np.where(np.isnan(seconds), np.iinfo(np.int64).min, np.round(np.nan_to_num(seconds) * 1e6).astype(np.int64))
    return ticks.view("M8[us]" if isinstance(column, Timestamps) else "m8[us]").astype(object)


def readable(numbers: Array) -> Array:
    """Numbers as the engine can read them, without a copy if it already can."""
    if np.ma.isMaskedArray(numbers):
        return np.ma.filled(numbers.astype(np.float64), np.nan)
    if numbers.dtype in DTYPES and numbers.flags.aligned:
        return numbers
    native = numbers.dtype.newbyteorder("=")
    return numbers.astype(native if native in DTYPES else np.float64)


def factorize(values: list[Any]) -> Factorized:
    index: dict[Any, int] = {}
    try:
        codes = [index.setdefault(value, len(index)) for value in values]
    except TypeError:  # lists and the like, which are refused once the column has a name
        return Factorized(np.arange(len(values)), values)
    return Factorized(np.array(codes, np.intp), list(index))


def factorize_numbers(numbers: Array) -> Factorized:
    if numbers.dtype.kind in "iu" and len(numbers):
        lowest, highest = int(numbers.min()), int(numbers.max())
        if highest - lowest < min(len(numbers) // 8, np.iinfo(numbers.dtype).max):
            return Factorized(numbers - numbers.dtype.type(lowest), list(range(lowest, highest + 1)), True)
    values, codes = np.unique(numbers, return_inverse=True)
    return Factorized(codes, values.tolist(), True)


def seconds_of(times: Array) -> Floats:
    """Whole seconds and the rest are converted apart, so that every unit gives the same floats."""
    whole = times.astype(f"{times.dtype.kind}8[s]")
    return whole.astype(np.int64) + (times - whole) / np.timedelta64(1, "s")


def zone_name(zone: dt.tzinfo | str | None) -> str | None:
    """A key of the time zone database where the zone has one, else its offset as in UTC+01:00."""
    if zone is None or isinstance(zone, str):
        return zone
    key = getattr(zone, "key", None) or getattr(zone, "zone", None)
    return key or str(dt.timezone(dt.datetime(2001, 1, 1, tzinfo=zone).utcoffset() or dt.timedelta()))


def is_number(value: Any) -> bool:
    return isinstance(value, Number | np.bool_) and not isinstance(value, complex | np.timedelta64)


def level_of(value: Any) -> str:
    if type(value) in (str, int):
        return str(value)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if not is_number(value):
        return str(value).removesuffix(" 00:00:00") if isinstance(value, dt.datetime) else str(value)
    return str(int(value)) if math.isfinite(value) and value == int(value) else repr(float(value))


def is_missing(value: Any) -> bool:
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA
        return True
    except ValueError:  # an array
        return False
