"""NumPy arrays, and columns or records of Python values."""

from collections.abc import Mapping, Sequence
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

    @classmethod
    def of_records(cls, records: Sequence[Mapping[str, Any]]) -> "ListTable":
        """A key that only some records have is left out, so that it is reported if it is needed."""
        common = set(records[0]).intersection(*records)
        return cls({name: [record[name] for record in records] for name in records[0] if name in common})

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
