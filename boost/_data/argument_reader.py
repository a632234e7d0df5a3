"""Read the per-row arguments that are numbers or times. Their text has a stored format, as a feature's has."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from boost._data.arguments import column_of, require
from boost._data.columns.base import ColumnType
from boost._data.columns.inference import examine, examine_text
from boost._data.columns.types import NUMBER, Category, Number
from boost._data.columns.values import Column, Factorized
from boost._utils.typing import Floats
from boost.errors import DataError, warn

# For each argument whose text had a format in training, the type of each of its columns.
ArgumentTypes = Mapping[str, tuple[ColumnType, ...]]


class _ArgumentNumber(Number):
    def mismatch(self, found: str) -> str:
        written = "" if self.format is None else f" written as {str(self.format)!r}"
        return f"must hold numbers{written}, but holds {found}"


class ArgumentReader:
    """Reads text by the known `types`, and otherwise as plain numbers.

    In training, `all_rows` gives a column's values wherever its rows are, and formats that are not yet known are
    learnt from those and added to `types`.
    """

    def __init__(self, types: ArgumentTypes, all_rows: Callable[[Column], Column] | None = None) -> None:
        self.types, self.all_rows = dict(types), all_rows

    def numbers(self, columns: Sequence[Column], name: str) -> Floats:
        """A new array of shape (columns, rows)."""
        if self.all_rows and name not in self.types:
            self._remember(name, [_number_type(self.all_rows(column), name) for column in columns])
        types = self.types.get(name, ())
        formats = [of.format for of in types] if len(types) == len(columns) else [None] * len(columns)
        try:
            read = [_ArgumentNumber(format=of).read(column) for of, column in zip(formats, columns, strict=True)]
        except DataError as error:
            raise error.replace(argument=name) from None
        return np.array(read, np.float64)

    def amounts(self, values: Any, name: str, n_rows: int) -> Floats:
        """Finite numbers that are not negative, such as weights."""
        amounts = self.numbers([column_of(values, name, n_rows)], name)[0]
        require(np.isfinite(amounts) & (amounts >= 0), name, "finite and not negative", amounts)
        return amounts

    def times(self, values: Any, name: str, n_rows: int) -> Floats:
        """Numbers or dates, as numbers in the same order."""
        column = column_of(values, name, n_rows)
        whole = self.all_rows(column) if self.all_rows else column
        try:
            if name in self.types and isinstance(whole, Factorized):
                return np.asarray(self.types[name][0].read(column), np.float64)
            column_type, doubt = examine(whole, categorical=False)
            if isinstance(column_type, Category):
                raise DataError("must hold numbers or dates, but holds other text")
            if doubt:
                warn(f"{name} {doubt}")
            self._remember(name, [column_type])
            return np.asarray(column_type.read(column), np.float64)
        except DataError as error:
            raise error.replace(argument=name) from None

    def _remember(self, name: str, types: list[ColumnType]) -> None:
        if any(of.format for of in types):
            self.types[name] = tuple(types)


def _number_type(column: Column, name: str) -> Number:
    """Unlike a feature, an argument may have no stray text."""
    if not isinstance(column, Factorized):
        return NUMBER
    found, doubt, rival = examine_text(column)
    if not isinstance(found, Number):
        return NUMBER
    if rival is not None:
        warn(f"{name} {doubt}")
    return Number(format=found.format)
