"""NumPy arrays, and columns or records of Python values."""

import copy
import itertools
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from boost._data.columns.values import Column, factorize, from_array, readable
from boost._data.matrix import DenseMatrix
from boost._data.tables.base import Table
from boost._utils.typing import Array, Indices
from boost.errors import DataError


class ArrayTable(Table):
    def __init__(self, array: Array) -> None:
        if array.ndim != 2:
            raise DataError(
                f"X must have 2 dimensions, rows by columns, but has shape {array.shape}. Reshape your data with "
                "X.reshape(-1, 1) if it is a single column, or X.reshape(1, -1) if it is a single row"
            )
        if array.dtype.kind == "c":
            raise DataError("Complex data not supported: X must hold real numbers")
        self.array = array
        self.n_rows, self.n_columns = array.shape

    def as_matrix(self) -> DenseMatrix | None:
        return DenseMatrix([readable(self.array)]) if self.array.dtype.kind in "biuf" else None

    def column(self, position: int) -> Column:
        return from_array(self.array[:, position])

    def take(self, rows: Indices) -> Table:
        return ArrayTable(self.array[rows])


class ListTable(Table):
    """Named columns of Python values."""

    names: tuple[str, ...]

    def __init__(self, columns: Mapping[str, Any]) -> None:
        self.names, self.columns = tuple(map(str, columns)), list(columns.values())
        self.n_rows, self.n_columns = max(map(len, self.columns), default=0), len(columns)
        for name, column in zip(self.names, self.columns, strict=True):
            if len(column) != self.n_rows:
                raise DataError(f"has {len(column)} rows, but others have {self.n_rows}", column=name)

    def column(self, position: int) -> Column:
        column = self.columns[position]
        return from_array(column) if isinstance(column, np.ndarray) else factorize(list(column))

    def values(self, position: int) -> Any:
        return self.columns[position]

    def select(self, positions: Sequence[int]) -> Table:
        return ListTable({self.names[position]: self.columns[position] for position in positions})

    def take(self, rows: Indices) -> Table:
        columns = zip(self.names, map(list, self.columns), strict=True)
        return ListTable({name: [column[row] for row in rows] for name, column in columns})


class RecordTable(ListTable):
    """Records, in which an absent key is a missing value."""

    def __init__(self, records: Sequence[Mapping[str, Any]]) -> None:
        self.records, self.keys = records, list(dict.fromkeys(itertools.chain(*records)))
        super().__init__({key: [record.get(key) for record in records] for key in self.keys})

    def first_gaps(self) -> dict[str, int]:
        gaps: dict[str, int] = {}
        unseen = set(self.keys)
        for row, record in enumerate(self.records):
            if len(record) < len(self.keys) and (lacking := unseen - record.keys()):
                gaps |= dict.fromkeys(map(str, lacking), row)
                unseen -= lacking
        return gaps

    def with_optional(self, names: Collection[str]) -> Table:
        table, absent = copy.copy(self), [name for name in names if name not in self.names]
        table.names, table.columns = (*self.names, *absent), self.columns + [[None] * self.n_rows] * len(absent)
        table.n_columns = len(table.names)
        return table


def array_of(values: Any) -> Array:
    """As `np.asarray`, but a list with text in it keeps its Python values.

    NumPy would turn the numbers beside the text into text, and give every cell the room of the longest.
    """
    if not isinstance(values, list | tuple):
        return np.asarray(values)
    types = set(map(type, values))
    if types and all(issubclass(of_row, list | tuple) for of_row in types):
        if len(set(map(len, values))) > 1:
            row = next(row for row, cells in enumerate(values) if len(cells) != len(values[0]))
            raise DataError(f"the rows differ in length: {len(values[0])} values, and then {len(values[row])}", row=row)
        types = set(map(type, itertools.chain.from_iterable(values)))
    return np.array(values, object if any(issubclass(of_cell, str | bytes) for of_cell in types) else None)
