"""The input columns as numbers and category codes, in whichever storage they came."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from boost._utils.typing import Array, Floats, Indices

Rows: TypeAlias = slice | Indices


class DenseMatrix:
    """Arrays that stand side by side and are read where they lie: one 2-D array, or a 1-D array per column."""

    is_sparse = False

    def __init__(self, arrays: list[Array]) -> None:
        self.arrays, self.n_rows = arrays, len(arrays[0])

    def batches(self) -> Iterator["Batch"]:
        yield Batch(self, slice(0, self.n_rows))

    def column(self, position: int) -> Array:
        return self.arrays[0][:, position] if self.arrays[0].ndim == 2 else self.arrays[position]

    def columns(self) -> list[Array]:
        return list(self.arrays[0].T) if self.arrays[0].ndim == 2 else self.arrays

    def to_array(self, rows: Rows) -> Array:
        """Some rows as one 2-D array."""
        first = self.arrays[0]
        return first[rows] if first.ndim == 2 else np.array([array[rows] for array in self.arrays]).T

    def with_columns(self, added: list[Array]) -> "DenseMatrix":
        return DenseMatrix([*self.columns(), *added])

    def take(self, rows: Indices) -> "DenseMatrix":
        return DenseMatrix([array[rows] for array in self.arrays])

    def to_dense(self) -> "DenseMatrix":
        return self


class SparseMatrix:
    """`entries` is a canonical SciPy CSR or CSC matrix, and `absent` is the value of every other cell."""

    is_sparse = True

    def __init__(self, entries: Any, absent: float = 0.0) -> None:
        self.entries, self.absent, self.n_rows = entries, absent, entries.shape[0]

    def column(self, position: int) -> Array:
        return self.entries[:, [position]].toarray()[:, 0]

    def occupied_columns(self) -> Indices:
        """Those that have an entry, found in time that follows the entries."""
        entries = self.entries
        if entries.format == "csc":
            return np.flatnonzero(np.diff(entries.indptr))
        is_occupied = np.zeros(entries.shape[1], bool)
        is_occupied[entries.indices] = True
        return np.flatnonzero(is_occupied)

    def by_column(self, rows: Indices | None, columns: Array) -> Any:
        """Some sorted columns of some rows, or of all, as a CSC matrix."""
        entries = self.entries if rows is None else self.entries[rows]
        return (entries if len(columns) == entries.shape[1] else entries[:, columns]).tocsc()

    def to_dense(self) -> DenseMatrix:
        entries = self.entries.tocoo()
        dense = np.full(entries.shape, self.absent)
        dense[entries.row, entries.col] = entries.data
        return DenseMatrix([dense])


class StreamedMatrix:
    """`held` has the columns that are in memory, and None for each that is read from the source in every pass.

    `read` makes one pass. For each batch it gives the columns that are not held, and which rows those are.
    """

    def __init__(
        self, held: list[Array | None], n_rows: int, read: Callable[[], Iterator[tuple[list[Array], Rows]]]
    ) -> None:
        self.held, self.n_rows, self.read = held, n_rows, read

    def batches(self) -> Iterator["Batch"]:
        for streamed, rows in self.read():
            unused = iter(streamed)
            yield Batch(DenseMatrix([next(unused) if array is None else array[rows] for array in self.held]), rows)

    def map(self, function: Callable[[DenseMatrix], Floats], width: int) -> Floats:
        """The function's `width` values for each row, from one pass."""
        results = np.empty((self.n_rows, width))
        for batch in self.batches():
            results[batch.rows] = function(batch.matrix)
        return results

    def column(self, position: int) -> Array:
        array = self.held[position]
        assert array is not None, "only columns of plain numbers are streamed"
        return array

    def with_columns(self, added: list[Array]) -> "StreamedMatrix":
        return StreamedMatrix([*self.held, *added], self.n_rows, self.read)


Matrix: TypeAlias = DenseMatrix | SparseMatrix | StreamedMatrix


class Batch(NamedTuple):
    """Some of a dense or streamed matrix's `rows`, in memory."""

    matrix: DenseMatrix
    rows: Rows

    def select(self, wanted: Indices | None) -> tuple[Indices | None, Rows]:
        """As `find`, with None standing for all rows."""
        return (None, self.rows) if wanted is None else self.find(wanted)

    def find(self, wanted: Indices) -> tuple[Indices, Rows]:
        """Which of this batch's rows are among the sorted rows `wanted`, and where they stand among those.

        For example, a batch of rows 10 to 19 and `wanted=[3, 12, 15, 40]` give `[2, 5]` and `slice(1, 3)`.
        """
        if isinstance(self.rows, slice):
            first, end = np.searchsorted(wanted, [self.rows.start, self.rows.stop])
            return wanted[first:end] - self.rows.start, slice(first, end)
        places = np.searchsorted(wanted, self.rows)
        own = np.flatnonzero(places < np.searchsorted(wanted, self.rows, side="right"))
        return own, places[own]
