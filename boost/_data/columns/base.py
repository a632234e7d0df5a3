"""What every type of column can do, and the texts that stand for a missing value."""

import math
from typing import Any, ClassVar

import numpy as np

from boost._data.columns.shapes import ShapedTexts
from boost._data.columns.values import Column, Durations, Factorized, Timestamps, is_missing, level_of
from boost._utils.typing import Array, Floats
from boost.errors import DataError, DataTypeError

# How a file writes a missing value in any column, and what else stands for one, in lower case, among numbers or dates.
FAILED_FORMULAS = ("#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!")
MISSING_TEXTS = ("", "NA", "N/A", "n/a", "NULL", "null", "NaN", "nan", "?", *FAILED_FORMULAS)
BLANKS = frozenset([*map(str.lower, MISSING_TEXTS), "-", ".", "none", "unknown"])
# Fewer distinct values are quicker to read one at a time.
MANY_TEXTS = 200


class ColumnType:
    """Methods raise a DataError without a `column`, which the caller fills in.

    A type that reads text may have the `format` that training found it in, and `markers`: the other texts of the
    training data, beyond BLANKS, which are missing values.
    """

    name: ClassVar[str]
    holds: ClassVar[str]
    missing: ClassVar[float] = math.nan
    format: Any = None
    markers: frozenset[str] = frozenset()

    @property
    def is_plain(self) -> bool:
        """Whether the engine gets the column's numbers as they are, once any text has been parsed."""
        return False

    def read(self, column: Column) -> Array:
        if isinstance(column, Factorized):
            return self._read_distinct(column).take(column.codes)
        if isinstance(column, np.ndarray) and column.dtype.kind == "f" and np.isnan(column).all():
            return np.full(len(column), self.missing)  # a column of nothing has whatever type its reader guessed
        found = {Timestamps: "dates", Durations: "durations"}.get(type(column), "numbers")
        raise DataTypeError(self.mismatch(found))

    def read_value(self, value: Any) -> float:
        raise NotImplementedError

    def mismatch(self, found: str) -> str:
        written = "" if self.format is None else f" written as {str(self.format)!r}"
        return f"holds {found}, but held {self.holds}{written} in training"

    def _read_texts(self, texts: ShapedTexts) -> Floats:
        """Many at once, as `read_value` would. NaN leaves a text to that."""
        return np.full(len(texts), np.nan)

    def _read_distinct(self, column: Factorized) -> Array:
        """A number for each value, and then one for the code -1."""
        values = column.values
        numbers = np.full(len(values) + 1, np.nan)
        if len(values) >= MANY_TEXTS:
            texts = [value if isinstance(value, str) and value not in self.markers else "" for value in values]
            numbers[:-1] = self._read_texts(ShapedTexts(texts))
        left = np.flatnonzero(np.isnan(numbers[:-1]))
        numbers[left] = self._read_each(column, left.tolist())
        return numbers

    def _read_each(self, column: Factorized, codes: list[int]) -> list[float]:
        """An error is about the first row that cannot be read. A value that no row has does not matter."""
        numbers, faults = [], []
        for code in codes:
            try:
                numbers.append(self.read_value(column.values[code]))
            except DataError:
                numbers.append(self.missing)
                faults.append(code)
        for row in np.flatnonzero(np.isin(column.codes, faults))[:1].tolist() if faults else ():
            try:
                self.read_value(column.values[column.codes[row]])
            except DataError as error:
                raise error.replace(row=row) from None
        return numbers

    def _missing_or_refused(self, value: Any) -> float:
        if is_missing(value) or (isinstance(value, str) and value.strip().lower() in BLANKS):
            return self.missing
        if self.markers and level_of(value) in self.markers:
            return self.missing
        raise DataError(self.mismatch(f"{value!r:.60}"))
