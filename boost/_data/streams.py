"""Tables that are read in batches, and need never fit in memory."""

from collections.abc import Iterator, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from boost._data.frames import FrameTable, from_series
from boost._data.kinds import NUMBER
from boost._data.raw import Raw
from boost._data.table import BatchedArrays, Table
from boost._typing import Array, Indices

BATCH_CELLS, MIN_BATCH_ROWS = 4_000_000, 4096


class StreamedTable(Table):
    """A Polars LazyFrame or a pyarrow Dataset, or some of its columns and `rows`.

    It is read more than once, and must give the same rows in the same order each time.
    """

    names: tuple[str, ...]
    is_streamed = True

    def __init__(self, source: Any, names: Sequence[str] | None = None, rows: Indices | None = None) -> None:
        self.source, self.rows = source, rows
        self.is_polars = nw.dependencies.is_polars_lazyframe(source)
        self.empty = FrameTable(source.clear().collect() if self.is_polars else source.schema.empty_table())
        self.names = self.empty.names if names is None else tuple(names)
        self.n_columns = len(self.names)
        if rows is not None:
            self.n_rows = len(rows)
        elif self.is_polars:
            self.n_rows = source.select(nw.dependencies.get_polars().len()).collect().item()
        else:
            self.n_rows = source.count_rows()

    def holds_plain_numbers(self, position: int) -> bool:
        """Whether the column's type alone says so; 64-bit integers may need an origin."""
        dtype = self.empty.frame.schema[self.names[position]]
        return (dtype.is_float() or dtype.is_integer() or dtype == nw.Boolean) and dtype not in (nw.Int64, nw.UInt64)

    def values(self, position: int) -> Any:
        name = self.names[position]
        parts = [table.frame for table in self._batches([name])] or [self.empty.frame.select(name)]
        column = nw.concat(parts).get_column(name)
        return (column if self.rows is None else column[self.rows]).to_native()

    def column(self, position: int) -> Raw:
        return from_series(self.values(position))

    def select(self, positions: Sequence[int]) -> Table:
        return StreamedTable(self.source, [self.names[position] for position in positions], self.rows)

    def take(self, rows: Indices) -> Table:
        return StreamedTable(self.source, self.names, rows if self.rows is None else self.rows[rows])

    def in_memory(self) -> Table:
        frame = nw.concat([table.frame for table in self._batches(list(self.names))] or [self.empty.frame])
        return FrameTable((frame if self.rows is None else frame[self.rows]).to_native())

    def deferred(self, arrays: list[Any], positions: Sequence[int]) -> list[Any]:
        return Stream(arrays, self, [self.names[position] for position in positions])

    def pieces(self, names: list[str], rows: Indices | None) -> Iterator[tuple[FrameTable, Any, Any]]:
        """Batches of these columns, each with the wanted rows among its own, and their places among `rows`."""
        wanted = self.rows if rows is None else rows if self.rows is None else self.rows[rows]
        order = None if wanted is None or np.all(wanted[1:] >= wanted[:-1]) else np.argsort(wanted, kind="stable")
        wanted = wanted if order is None or wanted is None else wanted[order]
        start = 0
        for batch in self._batches(names):
            end = start + batch.n_rows
            if wanted is None and end <= self.n_rows:
                yield batch, slice(None), slice(start, end)
            elif wanted is not None:
                first, last = np.searchsorted(wanted, [start, end])
                yield batch, wanted[first:last] - start, slice(first, last) if order is None else order[first:last]
            start = end
        if start != self.n_rows if self.rows is None else start <= self.rows.max(initial=-1):
            raise ValueError("X gave a different number of rows when it was read again")

    def _batches(self, names: list[str]) -> Iterator[FrameTable]:
        size = max(MIN_BATCH_ROWS, BATCH_CELLS // len(names))
        if self.is_polars:
            columns = [nw.dependencies.get_polars().selectors.by_name(name) for name in names]
            yield from map(FrameTable, self.source.select(columns).collect_batches(chunk_size=size))
            return
        arrow = nw.dependencies.get_pyarrow()
        for batch in self.source.to_batches(columns=names, batch_size=size, batch_readahead=1, fragment_readahead=1):
            yield FrameTable(arrow.Table.from_batches([batch]))
        arrow.default_memory_pool().release_unused()


class Stream(BatchedArrays):
    """Plain numbers are left to be read again; the other columns are kept."""

    def __init__(self, arrays: list[Any], table: StreamedTable, names: list[str]) -> None:
        super().__init__(arrays)
        self.table, self.names, self.n_rows = table, names, table.n_rows

    def __add__(self, more: list[Any]) -> "Stream":
        return Stream([*self, *more], self.table, self.names)

    def pieces(self, rows: Indices | None) -> Iterator[tuple[list[Array], Any]]:
        unread = [name for name, array in zip(self.names, self, strict=False) if array is None]
        if not unread:
            yield [array if rows is None else array[rows] for array in self], slice(None)
            return
        for batch, own, places in self.table.pieces(unread, rows):
            fresh = (NUMBER.read(batch.column(position))[own] for position in range(len(unread)))
            kept = places if rows is None else rows[places]
            yield [next(fresh) if array is None else array[kept] for array in self], places
