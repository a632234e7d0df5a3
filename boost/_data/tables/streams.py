"""Tables that are read in batches, and need never fit in memory."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from boost._data.columns.types import NUMBER, has_huge_integers
from boost._data.columns.values import Column, Factorized, FactorizedBuilder
from boost._data.matrix import Matrix, Rows, StreamedMatrix
from boost._data.tables.base import Table, check_size
from boost._data.tables.frames import FrameTable, from_series
from boost._utils.typing import Array, Indices
from boost.errors import DataError

BATCH_CELLS, MIN_BATCH_ROWS = 4_000_000, 4096


class Source:
    """A Polars LazyFrame or a pyarrow Dataset. It must give the same rows in the same order in every pass."""

    def __init__(self, native: Any) -> None:
        self.native, self.is_polars = native, nw.dependencies.is_polars_lazyframe(native)
        self.empty = FrameTable(native.clear().collect() if self.is_polars else native.schema.empty_table())
        self.dtypes = self.empty.frame.schema

    def count_rows(self) -> int:
        if self.is_polars:
            return int(self.native.select(nw.dependencies.get_polars().len()).collect().item())
        return int(self.native.count_rows())

    def batches(self, names: Sequence[str]) -> Iterator[FrameTable]:
        """One pass over these columns, in at least one batch."""
        batches = self._native_batches(names)
        yield next(batches, None) or FrameTable(self.empty.frame.select(*names).to_native())
        yield from batches

    def _native_batches(self, names: Sequence[str]) -> Iterator[FrameTable]:
        size = max(MIN_BATCH_ROWS, BATCH_CELLS // len(names))
        if self.is_polars:
            columns = [nw.dependencies.get_polars().selectors.by_name(name) for name in names]
            yield from map(FrameTable, self.native.select(columns).collect_batches(chunk_size=size))
            return
        arrow = nw.dependencies.get_pyarrow()
        reader = self.native.to_batches(columns=list(names), batch_size=size, batch_readahead=1, fragment_readahead=1)
        for batch in reader:
            yield FrameTable(arrow.Table.from_batches([batch]))
        arrow.default_memory_pool().release_unused()


@dataclass(frozen=True)
class Preloaded:
    """What a first pass keeps of all the source's rows. Text is kept as codes, which take far less memory."""

    n_rows: int | None = None
    series: Mapping[str, Any] = field(default_factory=dict)
    text: Mapping[str, Factorized] = field(default_factory=dict)
    plain_numbers: frozenset[str] = frozenset()


@dataclass(eq=False)
class StreamedTable(Table):
    """Some of a source's columns and `rows`. A column that was not preloaded costs a pass of its own."""

    source: Source
    names: tuple[str, ...]
    rows: Indices | None = None
    kept: Preloaded = field(default_factory=Preloaded)
    is_streamed = True

    @classmethod
    def of(cls, native: Any) -> "StreamedTable":
        source = Source(native)
        return cls(source, source.empty.names)

    def __post_init__(self) -> None:
        self.n_columns = len(self.names)

    @cached_property
    def n_rows(self) -> int:  # type: ignore[override]
        if self.rows is not None:
            return len(self.rows)
        n_rows = self.source.count_rows() if self.kept.n_rows is None else self.kept.n_rows
        check_size(n_rows, self.n_columns)
        return n_rows

    def preloaded(self, columns: Collection[str], arguments: Collection[str], unknown: Collection[str] = ()) -> Table:
        dtypes = self.source.dtypes
        numbers = {name for name in unknown if name not in columns and _is_numeric(dtypes[name])}
        # Integers too large for a float64 are not plain numbers, and only their values can show that.
        maybe_huge = {name for name in numbers if dtypes[name] in (nw.Int64, nw.UInt64)}
        held = {*columns, *arguments, *(set(unknown) - numbers)} & set(self.names)
        text = {name: FactorizedBuilder() for name in held - set(arguments) if dtypes[name] == nw.String}
        names = [name for name in self.names if name in held or name in maybe_huge]
        if not names:
            return replace(self, kept=Preloaded(plain_numbers=frozenset(numbers)))

        n_rows, parts = 0, defaultdict(list)
        for batch in self.source.batches(names):
            n_rows += batch.n_rows
            check_size(n_rows, self.n_columns)
            for position, name in enumerate(names):
                if name in maybe_huge and _is_huge(batch.column(position)):
                    numbers.discard(name)
                if name in text:
                    text[name].append(batch.column(position))
                elif name in held or name not in numbers:
                    parts[name].append(batch.frame.select(name))
        series = {name: nw.concat(parts.pop(name)).get_column(name) for name in list(parts)}
        # A column whose first huge integer came late has lost its first batches.
        if late := [name for name, column in series.items() if len(column) < n_rows]:
            series |= self._read_whole(late).to_dict()
        codes = {name: builder.finish() for name, builder in text.items()}
        return replace(self, kept=Preloaded(n_rows, series, codes, frozenset(numbers)))

    def streams_numbers(self, position: int) -> bool:
        return self.names[position] in self.kept.plain_numbers

    def values(self, position: int) -> Any:
        name = self.names[position]
        column = self.kept.series[name] if name in self.kept.series else self._read_whole([name]).get_column(name)
        return (column if self.rows is None else column[self.rows]).to_native()

    def column(self, position: int) -> Column:
        text = self.kept.text.get(self.names[position])
        if text is None:
            return from_series(self.values(position))
        return text if self.rows is None else text._replace(codes=text.codes[self.rows])

    def select(self, positions: Sequence[int]) -> Table:
        return replace(self, names=tuple(self.names[position] for position in positions))

    def take(self, rows: Indices) -> Table:
        return replace(self, rows=rows if self.rows is None else self.rows[rows])

    def in_memory(self) -> Table:
        frame = self._read_whole(self.names)
        return FrameTable((frame if self.rows is None else frame[self.rows]).to_native())

    def matrix_of(self, arrays: list[Array | None], positions: Sequence[int]) -> Matrix:
        names = [self.names[position] for position, array in zip(positions, arrays, strict=True) if array is None]
        if not names:
            return super().matrix_of(arrays, positions)
        n_source_rows = self.n_rows if self.rows is None else self.kept.n_rows
        return StreamedMatrix(arrays, self.n_rows, partial(_read_numbers, self.source, names, self.rows, n_source_rows))

    def _read_whole(self, names: Sequence[str]) -> Any:
        return nw.concat([batch.frame for batch in self.source.batches(names)])


def _read_numbers(
    source: Source, names: list[str], rows: Indices | None, n_source_rows: int | None
) -> Iterator[tuple[list[Array], Rows]]:
    """One pass: each batch's share of the source's `rows`, and where those stand among `rows`."""
    order = None if rows is None or np.all(rows[1:] >= rows[:-1]) else np.argsort(rows, kind="stable")
    sorted_rows = rows if rows is None or order is None else rows[order]
    end = 0
    for batch in source.batches(names):
        start, end = end, end + batch.n_rows
        if n_source_rows is not None and end > n_source_rows:
            break
        arrays = [_as_numbers(batch, position, start) for position in range(len(names))]
        if sorted_rows is None:
            yield arrays, slice(start, end)
            continue
        first, last = np.searchsorted(sorted_rows, [start, end])
        own = sorted_rows[first:last] - start
        yield [array[own] for array in arrays], slice(first, last) if order is None else order[first:last]
    is_short = sorted_rows is not None and end <= sorted_rows.max(initial=-1)
    if is_short or n_source_rows not in (None, end):
        raise DataError("X gave a different number of rows when it was read again")


def _as_numbers(batch: FrameTable, position: int, first_row: int) -> Array:
    try:
        return NUMBER.read(batch.column(position))
    except DataError as error:
        row = None if error.row is None else first_row + error.row
        raise error.replace(column=batch.names[position], row=row) from None


def _is_numeric(dtype: Any) -> bool:
    return bool(dtype.is_numeric() or dtype == nw.Boolean) and dtype not in (nw.Int128, nw.UInt128)


def _is_huge(integers: Column) -> bool:
    """Huge integers beside nulls arrive as Python values."""
    return not isinstance(integers, np.ndarray) or has_huge_integers(integers)
