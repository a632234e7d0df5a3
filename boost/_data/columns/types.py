"""The types of input column. Each turns a column, or one value of it, into numbers for the engine."""

import datetime as dt
import math
import numbers
import re
from collections.abc import Sized
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from boost._data.columns import clock
from boost._data.columns.values import (
    Column,
    Durations,
    Factorized,
    Timestamps,
    factorize_numbers,
    is_missing,
    seconds_of,
)
from boost._utils.limits import MAX_LEVELS
from boost._utils.typing import Array
from boost.errors import DataError, DataTypeError

# Category codes. Known levels follow, in the order of `Category.levels`.
MISSING, UNSEEN, FIRST_LEVEL = 0, 1, 2
# One row says nothing about a level that would hold for another, and may be somebody's name.
MIN_LEVEL_ROWS = 2
EXACT_INTEGERS = 2**53
# How a file writes a missing value in any column, and what else stands for one, in lower case, among numbers or dates.
FAILED_FORMULAS = ("#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!")
MISSING_TEXTS = ("", "NA", "N/A", "n/a", "NULL", "null", "NaN", "nan", "?", *FAILED_FORMULAS)
BLANKS = frozenset([*map(str.lower, MISSING_TEXTS), "-", ".", "none", "unknown"])
TRUTHS = {"false": 0.0, "true": 1.0}
DECIMAL = re.compile(r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\s*", re.ASCII)
WHOLE_END = re.compile(r"\.0(?=, |[\])]$)")


class ColumnType:
    """Methods raise a DataError without a `column`, which the caller fills in."""

    name: ClassVar[str]
    holds: ClassVar[str]
    missing: ClassVar[float] = math.nan

    def read(self, column: Column) -> Array:
        if isinstance(column, Factorized):
            return self._read_factorized(column)
        if isinstance(column, np.ndarray) and column.dtype.kind == "f" and np.isnan(column).all():
            return np.full(len(column), self.missing)  # a column of nothing has whatever type its reader guessed
        found = {Timestamps: "dates", Durations: "durations"}.get(type(column), "numbers")
        raise DataTypeError(self.mismatch(found))

    def read_value(self, value: Any) -> float:
        raise NotImplementedError

    def mismatch(self, found: str) -> str:
        return f"holds {found}, but held {self.holds} in training"

    def _read_factorized(self, column: Factorized) -> Array:
        converted = []
        for code, value in enumerate(column.values):
            try:
                converted.append(self.read_value(value))
            except DataError as error:
                rows = np.flatnonzero(column.codes == code)
                if len(rows):
                    raise error.replace(row=int(rows[0])) from None
                converted.append(self.missing)
        return np.array([*converted, self.missing], np.int32 if self.missing == MISSING else float)[column.codes]

    def _missing_or_refused(self, value: Any) -> float:
        if is_missing(value) or (isinstance(value, str) and value.strip().lower() in BLANKS):
            return self.missing
        raise DataError(self.mismatch(f"{value!r:.60}"))


@dataclass(frozen=True)
class Number(ColumnType):
    """Numbers, less `origin`: integers too large for a float64 are measured from their smallest."""

    origin: int = 0
    may_be_codes: bool = False
    name = "number"
    holds = "numbers"

    def read(self, column: Column) -> Array:
        if not isinstance(column, np.ndarray):
            return super().read(column)
        if self.origin == 0:
            return column
        if column.dtype.kind == "f":
            return column.astype(float) - self.origin
        high, low = divmod(self.origin, 2**32)
        wide = column if column.itemsize == 8 else column.astype(np.int64)
        return ((wide >> 32).astype(float) - high) * 2.0**32 + ((wide & 0xFFFFFFFF).astype(float) - low)

    def read_value(self, value: Any) -> float:
        if isinstance(value, float):
            return value - self.origin
        if isinstance(value, (int, np.integer)) and not isinstance(value, np.timedelta64):
            return float(int(value) - self.origin)
        if is_number(value) or (isinstance(value, str) and DECIMAL.fullmatch(value)):
            return float(value) - self.origin
        if isinstance(value, str) and value.lower() in TRUTHS:
            return TRUTHS[value.lower()]
        return self._missing_or_refused(value)


@dataclass(frozen=True)
class Code(Number):
    """The category codes of an imported model whose file does not say which levels they stand for."""

    name = "code"
    holds = "category codes"

    def read(self, column: Column) -> Array:
        if isinstance(column, Factorized) and column.declared:
            raise DataTypeError("holds categories, but the model's file has only their codes; pass the codes")
        return super().read(column)


@dataclass(frozen=True)
class Sentinel(Number):
    """Numbers of an XGBoost model, in which whatever equals `value` as a float32 is missing."""

    value: float = 0.0
    name = "sentinel"
    holds = "numbers with a marker for missing values"

    def read(self, column: Column) -> Array:
        numbers = super().read(column)
        with np.errstate(over="ignore"):
            return np.where(numbers.astype(np.float32) == np.float32(self.value), np.nan, numbers)

    def read_value(self, value: Any) -> float:
        return float(self.read(np.array([super().read_value(value)]))[0])


@dataclass(frozen=True)
class Category(ColumnType):
    """Levels matched by value, as text. `numeric` levels were numbers, so that 7, 7.0 and "7" are one."""

    levels: tuple[str, ...]
    numeric: bool
    ordered: bool = False
    name = "category"
    holds = "categories"
    missing = MISSING

    @classmethod
    def learn(cls, column: Factorized, numeric: bool) -> "Category":
        frequent = [column.values[code] for code in np.flatnonzero(column.counts() >= MIN_LEVEL_ROWS)]
        if len(frequent) > MAX_LEVELS:
            raise DataError(f"has {len(frequent):,} levels, and the limit is {MAX_LEVELS:,}")
        return cls(tuple(sorted({level_of(value) for value in frequent if not is_missing(value)})), numeric)

    @cached_property
    def codes(self) -> dict[str, int]:
        return {level: code for code, level in enumerate(self.levels, FIRST_LEVEL)}

    def extended(self, other: "Category") -> "Category":
        return Category(self.levels + tuple(level for level in other.levels if level not in self.codes), self.numeric)

    def read(self, column: Column) -> Array:
        return super().read(factorize_numbers(column) if isinstance(column, np.ndarray) else column)

    def read_value(self, value: Any) -> float:
        if type(value) is str and not self.numeric:
            return self.codes.get(value) or self._band(value)
        if is_missing(value):
            return MISSING
        if isinstance(value, Sized) and not isinstance(value, str | bytes):
            return self._missing_or_refused(value)
        if self.numeric and not is_number(value):
            if not (isinstance(value, str) and DECIMAL.fullmatch(value)):
                return self._missing_or_refused(value)
            value = int(value) if value.strip().isdigit() else float(value)
        elif not self.numeric and is_number(value) and self.levels and level_of(value) not in self.codes:
            raise DataTypeError(f"holds the number {value}, but held text in training; read it as text")
        level = level_of(value)
        code = self.codes.get(level) or self._band(level)
        is_new_fraction = code == UNSEEN and self.numeric and _is_fraction(value)
        return self._fractions.get(np.float32(float(value)), UNSEEN) if is_new_fraction else code

    def _band(self, level: str) -> int:
        """pandas writes the band (0, 18] as (0.0, 18.0] in a batch that has a missing value."""
        return self._bands.get(WHOLE_END.sub("", level), UNSEEN) if level[:1] in ("(", "[") else UNSEEN

    @cached_property
    def _bands(self) -> dict[str, int]:
        return {WHOLE_END.sub("", level): code for level, code in self.codes.items() if level[:1] in ("(", "[")}

    @cached_property
    def _fractions(self) -> dict[np.float32, int]:
        """A fraction such as 0.1 is the same level in either precision."""
        return {np.float32(level): code for level, code in self.codes.items() if _is_fraction(level)}


@dataclass(frozen=True)
class Datetime(ColumnType):
    """Dates and times, as seconds since 1970 on the clock of the training data's zone."""

    zone: str | None
    name = "datetime"
    holds = "dates"

    def read(self, column: Column) -> Array:
        if not isinstance(column, Timestamps):
            return super().read(column)
        if not np.isnan(column.seconds).all():
            self._check_zone(column.zone is not None)
        return column.seconds if self.zone is None else clock.local_seconds(column.seconds, self.zone)

    def read_value(self, value: Any) -> float:
        if type(value) is dt.datetime and self.zone is value.tzinfo is None:
            return clock.delta_seconds(value - clock.EPOCH)
        if isinstance(value, str) and clock.ISO_DATE.fullmatch(value):
            try:
                value = dt.datetime.fromisoformat(value)
            except ValueError as error:
                raise DataError(f"holds {value!r}, which is no date: {error}") from None
        if isinstance(value, np.datetime64):
            return self.read(Timestamps(seconds_of(np.array([value])), None))[0]
        if not isinstance(value, dt.date) or is_missing(value):
            return self._missing_or_refused(value)
        if not isinstance(value, dt.datetime):
            value = dt.datetime(value.year, value.month, value.day)
        self._check_zone(value.tzinfo is not None)
        if self.zone is None:
            return clock.delta_seconds(value - clock.EPOCH)
        seconds = clock.delta_seconds(value - clock.EPOCH.replace(tzinfo=dt.UTC))
        return seconds + clock.utc_offset(seconds, self.zone)

    def _check_zone(self, has_zone: bool) -> None:
        if has_zone and self.zone is None:
            raise DataError("has a time zone, but had none in training; convert it to that clock and drop the zone")
        if not has_zone and self.zone is not None:
            raise DataError(f"has no time zone, but was in {self.zone} in training; give it its zone")


@dataclass(frozen=True)
class Duration(ColumnType):
    """Lengths of time, and times of day, in seconds."""

    name = "duration"
    holds = "durations"

    def read(self, column: Column) -> Array:
        return column.seconds if isinstance(column, Durations) else super().read(column)

    def read_value(self, value: Any) -> float:
        if isinstance(value, dt.time):
            value = dt.datetime.combine(clock.EPOCH, value, None) - clock.EPOCH
        if isinstance(value, np.timedelta64):
            return seconds_of(np.array([value]))[0]
        return clock.delta_seconds(value) if isinstance(value, dt.timedelta) else self._missing_or_refused(value)


NUMBER = Number()


def is_number(value: Any) -> bool:
    return isinstance(value, numbers.Number | np.bool_) and not isinstance(value, complex | np.timedelta64)


def has_huge_integers(numbers: Array) -> bool:
    """Whether float64 would round some of them."""
    if numbers.dtype.kind not in "iu" or numbers.itemsize < 8:
        return False
    return max(-int(numbers.min(initial=0)), int(numbers.max(initial=0))) > EXACT_INTEGERS


def _is_fraction(value: Any) -> bool:
    return math.isfinite(float(value)) and not float(value).is_integer()


def level_of(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if not is_number(value):
        return str(value).removesuffix(" 00:00:00") if isinstance(value, dt.datetime) else str(value)
    return str(int(value)) if math.isfinite(value) and value == int(value) else repr(float(value))
