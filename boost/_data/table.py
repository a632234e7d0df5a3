"""One interface over the containers that X can be."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from boost._data.raw import Raw, factorize, from_array, readable
from boost._limits import MAX_COLUMNS, MAX_ROWS
from boost._typing import Array, Indices


class Table:
    """Rows and columns. `names` is None where columns are known by position alone."""

    names: tuple[str, ...] | None = None
    n_rows: int
    n_columns: int
    is_streamed = False

    def numbers(self) -> Any:
        """The whole table as one matrix, if it is all numbers and can be had so at little cost; else None."""
        return None

    def few_rows(self) -> list[list[Any]] | None:
        """The rows as Python values, if there are so few that this is quicker than reading the columns."""
        return None

    def holds_plain_numbers(self, position: int) -> bool:
        """Whether a column is known to be numbers without reading it, and should not be read yet."""
        return False

    def in_memory(self) -> "Table":
        return self

    def deferred(self, arrays: list[Any], positions: Sequence[int]) -> list[Any]:
        """The arrays of these columns, able to make up for those that are None."""
        return arrays

    def column(self, position: int) -> Raw:
        raise NotImplementedError

    def values(self, position: int) -> Any:
        """A column as the container holds it, for use as y or another per-row argument."""
        raise NotImplementedError

    def select(self, positions: Sequence[int]) -> "Table":
        raise NotImplementedError

    def take(self, rows: Indices) -> "Table":
        raise NotImplementedError

    def position(self, name: str, purpose: str) -> int:
        if self.names is None:
            raise ValueError(f"{purpose} names the column {name!r}, but the columns of X have no names")
        if name not in self.names:
            raise ValueError(f"{purpose} names the column {name!r}, which X does not have")
        return self.names.index(name)


class BatchedArrays(list[Any]):
    """The arrays of a streamed table, with None for each column that is only ever read in batches."""

    n_rows: int

    def pieces(self, rows: Indices | None) -> Iterator[tuple[list[Array], Any]]:
        """The arrays of each batch of the given rows, and the batch's places among them."""
        raise NotImplementedError


class ArrayTable(Table):
    def __init__(self, array: Array) -> None:
        if array.ndim != 2:
            raise ValueError(
                f"X must have 2 dimensions, rows by columns, but has shape {array.shape}. Reshape your data with "
                "X.reshape(-1, 1) if it is a single column, or X.reshape(1, -1) if it is a single row"
            )
        if array.dtype.kind == "c":
            raise ValueError("Complex data not supported: X must hold real numbers")
        self.array = array
        self.n_rows, self.n_columns = array.shape

    def numbers(self) -> Array | None:
        return readable(self.array) if self.array.dtype.kind in "biuf" else None

    def column(self, position: int) -> Raw:
        return from_array(self.array[:, position])

    def take(self, rows: Indices) -> Table:
        return ArrayTable(self.array[rows])


class ListTable(Table):
    """Named columns of Python values."""

    def __init__(self, columns: Mapping[str, Any]) -> None:
        self.names, self.columns = tuple(map(str, columns)), list(columns.values())
        self.n_rows, self.n_columns = max(map(len, self.columns), default=0), len(columns)
        for name, column in zip(self.names, self.columns, strict=True):
            if len(column) != self.n_rows:
                raise ValueError(f"column {name!r} has {len(column)} rows, but others have {self.n_rows}")

    @classmethod
    def of_records(cls, records: Sequence[Mapping[str, Any]]) -> "ListTable":
        """A key that only some records have is left out, so that it is reported if it is needed."""
        common = set(records[0]).intersection(*records)
        return cls({name: [record[name] for record in records] for name in records[0] if name in common})

    def column(self, position: int) -> Raw:
        column = self.columns[position]
        return from_array(column) if isinstance(column, np.ndarray) else factorize(list(column))

    def values(self, position: int) -> Any:
        return self.columns[position]

    def select(self, positions: Sequence[int]) -> Table:
        assert self.names is not None
        return ListTable({self.names[position]: self.columns[position] for position in positions})

    def take(self, rows: Indices) -> Table:
        assert self.names is not None
        columns = zip(self.names, map(list, self.columns), strict=True)
        return ListTable({name: [column[row] for row in rows] for name, column in columns})


def as_table(X: Any) -> Table:
    table = _wrap(X)
    if table.n_rows > MAX_ROWS or table.n_columns > MAX_COLUMNS:
        raise ValueError(
            f"X has {table.n_rows:,} rows and {table.n_columns:,} columns; "
            f"the limits are {MAX_ROWS:,} and {MAX_COLUMNS:,}"
        )
    return table


def _wrap(X: Any) -> Table:
    if isinstance(X, Table):
        return X
    if isinstance(X, np.ndarray):
        if X.dtype.names:
            return ListTable({name: X[name] for name in X.dtype.names})
        return ArrayTable(X if np.ma.isMaskedArray(X) else np.asarray(X))
    if is_sparse(X):
        from boost._data.sparse import SparseTable

        return SparseTable(X)
    if isinstance(X, Mapping):
        is_columns = all(np.ndim(value) == 1 for value in X.values())
        return ListTable(X) if is_columns else ListTable.of_records([X])
    if isinstance(X, list | tuple) and X and isinstance(X[0], Mapping):
        return ListTable.of_records(X)
    if is_dask(X):
        raise TypeError("this call takes no Dask collection; compute it, or a sample of it, first")
    if hasattr(type(X), "collect_batches") or hasattr(type(X), "scanner"):
        from boost._data.streams import StreamedTable

        return StreamedTable(X)
    if hasattr(X, "columns") or hasattr(X, "schema"):
        from boost._data.frames import FrameTable

        return FrameTable(X)
    if X is None or isinstance(X, str):
        raise TypeError(f"X must be an array or a table, not {X!r:.60}")
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise ValueError(f"the rows of X differ in length: {error}") from None
    # NumPy turns the numbers in a list into text if there is any text beside them.
    return ArrayTable(np.array(X, object) if array.dtype.kind in "US" else array)


def is_sparse(X: Any) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X)


def is_dask(X: Any) -> bool:
    return hasattr(type(X), "__dask_graph__")
