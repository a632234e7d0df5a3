"""The types of input column. Each turns a column, or one value of it, into numbers for the engine."""

import datetime as dt
import math
import re
from collections.abc import Sized
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from boost._data.columns import clock
from boost._data.columns.base import MISSING_TEXTS, ColumnType
from boost._data.columns.date_format import DateFormat
from boost._data.columns.levels import NearMatches
from boost._data.columns.number_format import NumberFormat
from boost._data.columns.shapes import ShapedTexts
from boost._data.columns.values import (
    Column,
    Durations,
    Factorized,
    Timestamps,
    factorize_numbers,
    is_missing,
    is_number,
    level_of,
    seconds_of,
)
from boost._utils.typing import Array, Floats
from boost.errors import DataError, DataTypeError

# Category codes. Known levels follow, in the order of `Category.levels`.
MISSING, UNSEEN, FIRST_LEVEL = 0, 1, 2
# One row says nothing about a level that would hold for another, and may be somebody's name.
MIN_LEVEL_ROWS = 2
EXACT_INTEGERS = 2**53
TRUTHS = {"false": 0.0, "true": 1.0}
DECIMAL = re.compile(r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\s*", re.ASCII)
PLAIN_FORMAT, ISO_FORMAT = NumberFormat(), DateFormat("%Y-%m-%d")


@dataclass(frozen=True)
class Number(ColumnType):
    """Numbers, less `origin`: integers too large for a float64 are measured from their smallest.

    Those that `may_be_codes` were digits that repeat, as both postcodes and ages do.
    """

    origin: int = 0
    format: NumberFormat | None = None
    markers: frozenset[str] = frozenset()
    may_be_codes: bool = False
    name = "number"
    holds = "numbers"

    @property
    def is_plain(self) -> bool:
        return self.origin == 0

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
        if not isinstance(value, str):
            return float(value) - self.origin if is_number(value) else self._missing_or_refused(value)
        if value in self.markers:
            return self.missing
        if self.format is not None:
            number = math.nan if self.format.is_only_unit(value) else self.format.read(value)
        elif DECIMAL.fullmatch(value):
            number = int(value) if self.origin and value.strip().lstrip("+-").isdigit() else float(value)
        else:
            number = TRUTHS.get(value.lower())
        return self._missing_or_refused(value) if number is None else float(number - self.origin)

    def _read_texts(self, texts: ShapedTexts) -> Floats:
        if self.origin:
            return super()._read_texts(texts)
        if self.format is not None:
            return self.format.read_all(texts)
        return np.where(texts.matching(DECIMAL), PLAIN_FORMAT.read_all(texts), np.nan)

    def _read_distinct(self, column: Factorized) -> Array:
        numbers = super()._read_distinct(column)
        # These stay in memory when other numbers are streamed.
        is_narrow = self.may_be_codes and np.all(
            (np.abs(numbers) < 2**24) & (numbers == np.floor(numbers)) | np.isnan(numbers)
        )
        return numbers.astype(np.float32) if is_narrow else numbers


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

    @property
    def is_plain(self) -> bool:
        return False

    def read(self, column: Column) -> Array:
        numbers = super().read(column)
        with np.errstate(over="ignore"):
            return np.where(numbers.astype(np.float32) == np.float32(self.value), np.nan, numbers)

    def read_value(self, value: Any) -> float:
        return float(self.read(np.array([super().read_value(value)]))[0])


@dataclass(frozen=True)
class Category(ColumnType):
    """Levels matched by value, as text. A text such as NA that is no level is missing, as it is in a file.

    Attributes:
        numeric: The levels were numbers, so that 7, 7.0 and "7" are one.
        ordered: The levels are all those that the column's type declared, in their order.
        exact: Any other text is unseen, as it is to the library or release that fitted the model.
    """

    levels: tuple[str, ...]
    numeric: bool
    ordered: bool = False
    exact: bool = False
    name = "category"
    holds = "categories"
    missing = MISSING

    @cached_property
    def codes(self) -> dict[str, int]:
        return {level: code for code, level in enumerate(self.levels, FIRST_LEVEL)}

    def extended(self, other: "Category") -> "Category":
        """With the other's new levels after these. They stay ordered only if that is where it has them too."""
        levels = self.levels + tuple(level for level in other.levels if self._code_of(level) == UNSEEN)
        is_in_order = levels == self.levels or (other.ordered and levels == other.levels)
        return replace(self, levels=levels, ordered=self.ordered and is_in_order)

    def read(self, column: Column) -> Array:
        return super().read(factorize_numbers(column) if isinstance(column, np.ndarray) else column)

    def read_value(self, value: Any) -> float:
        if type(value) is str and not self.numeric:
            code = self.codes.get(value) or self._code_of(value)
            return MISSING if code == UNSEEN and not self.exact and value.strip() in MISSING_TEXTS else code
        if is_missing(value):
            return MISSING
        if isinstance(value, Sized) and not isinstance(value, str | bytes):
            return self._missing_or_refused(value)
        if self.numeric and not is_number(value):
            if not (isinstance(value, str) and DECIMAL.fullmatch(value)):
                return self._missing_or_refused(value)
            value = int(value) if value.strip().isdigit() else float(value)
        code = self._code_of(level_of(value))
        if code == UNSEEN and self.numeric:
            return self._near.fraction(value) or UNSEEN
        if code == UNSEEN and is_number(value) and self.levels:
            raise DataTypeError(f"holds the number {value}, but held text in training; read it as text")
        return code

    def _code_of(self, level: str) -> int:
        code = self.codes.get(level) or self._near.band(level)
        return code or (None if self.exact or self.numeric else self._near.spelling(level)) or UNSEEN

    def _read_distinct(self, column: Factorized) -> Array:
        # Most values need only be looked up. -1 leaves one to `read_value`.
        known, usual = self.codes.get, int if self.numeric else str
        unknown = UNSEEN if self.numeric or (self.exact and not self._near.bands) else -1
        codes = [known(str(value), unknown) if type(value) is usual else -1 for value in column.values]
        left = [place for place, code in enumerate(codes) if code < 0]
        numbers = np.array([*codes, MISSING], np.int32)
        numbers[left] = self._read_each(column, left)
        return numbers

    @cached_property
    def _near(self) -> NearMatches:
        return NearMatches(self.codes)


@dataclass(frozen=True)
class Datetime(ColumnType):
    """Dates and times, as seconds since 1970 on the clock of the training data's zone. ISO 8601 is always read."""

    zone: str | None
    format: DateFormat | None = None
    markers: frozenset[str] = frozenset()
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
        if isinstance(value, str) and value in self.markers:
            return self.missing
        if isinstance(value, str) and self.format and (moment := self.format.read(value)):
            self._check_zone(not math.isnan(moment.offset))
            seconds = moment.seconds if self.zone is None else moment.seconds - moment.offset
            return seconds if self.zone is None else seconds + clock.utc_offset(seconds, self.zone)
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

    def _read_texts(self, texts: ShapedTexts) -> Floats:
        seconds, offset = (self.format or ISO_FORMAT).read_all(texts)
        if self.format is None:
            seconds[~texts.matching(clock.PLAIN_ISO_DATE)] = np.nan
        if self.zone is None:
            return np.where(np.isnan(offset), seconds, np.nan)
        return clock.local_seconds(seconds - offset, self.zone)

    def _check_zone(self, has_zone: bool) -> None:
        if has_zone and self.zone is None:
            raise DataError("has a time zone, but had none in training; convert it to that clock and drop the zone")
        if not has_zone and self.zone is not None:
            raise DataError(f"has no time zone, but was in {self.zone} in training; give it its zone")


@dataclass(frozen=True)
class Duration(ColumnType):
    """Lengths of time, and times of day, in seconds."""

    format: DateFormat | None = None
    markers: frozenset[str] = frozenset()
    name = "duration"
    holds = "durations"

    def read(self, column: Column) -> Array:
        return column.seconds if isinstance(column, Durations) else super().read(column)

    def read_value(self, value: Any) -> float:
        if isinstance(value, str) and self.format and (moment := self.format.read(value)):
            return moment.seconds
        if isinstance(value, dt.time):
            value = dt.datetime.combine(clock.EPOCH, value, None) - clock.EPOCH
        if isinstance(value, np.timedelta64):
            return seconds_of(np.array([value]))[0]
        return clock.delta_seconds(value) if isinstance(value, dt.timedelta) else self._missing_or_refused(value)

    def _read_texts(self, texts: ShapedTexts) -> Floats:
        return self.format.read_all(texts).seconds if self.format else super()._read_texts(texts)


NUMBER = Number()


def has_huge_integers(numbers: Array) -> bool:
    """Whether float64 would round some of them."""
    if numbers.dtype.kind not in "iu" or numbers.itemsize < 8:
        return False
    return max(-int(numbers.min(initial=0)), int(numbers.max(initial=0))) > EXACT_INTEGERS
