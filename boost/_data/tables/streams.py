"""Tables that are read in batches, and need never fit in memory."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from boost._core.bins.hashing import checksum
from boost._data.columns.types import NUMBER, has_huge_integers
from boost._data.columns.values import Column, Factorized, FactorizedBuilder, is_missing, is_number
from boost._data.matrix import Matrix, Rows, StreamedMatrix
from boost._data.profile import RangeRecorder
from boost._data.tables.base import Table, check_size
from boost._data.tables.frames import FrameTable, from_series
from boost._data.tables.sources import Source, source_of
from boost._utils.typing import Array, Floats, Indices
from boost.errors import DataError, counting_from, warn

CHANGED = "A fit reads it several times, so it must not change meanwhile; copy or collect it first"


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
        source = source_of(native)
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

    def map(
        self, function: Callable[[Table], Floats], columns: Sequence[int], arguments: Collection[str]
    ) -> tuple[Floats, Table]:
        if self.rows is not None:
            table = self.in_memory()
            return function(table), table
        kept = [name for name in self.names if name in arguments]
        names = list(dict.fromkeys([*(self.names[position] for position in columns), *kept]))
        n_rows, results, parts = 0, [], []
        for batch in self.source.batches(names, is_last_pass=True):
            with counting_from(n_rows):
                results.append(function(batch))
            n_rows += batch.n_rows
            if kept:
                parts.append(batch.frame.select(kept))
        series = nw.concat(parts).to_dict() if kept else {}
        return np.concatenate(results), replace(self, kept=Preloaded(n_rows, series))

    def stored_index(self) -> set[str]:
        return self.source.empty.stored_index()

    def check_order(self, what: str, values: Any = None) -> None:
        if self.source.may_reorder:
            warn(
                f"X is a query whose rows may come in any order, so {what} may not be in the order of X's rows. "
                "Collect it first, or end it with a sort by a unique key (in Polars, with maintain_order=True)"
            )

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
        kept = {name: from_series(series.to_native()) for name, series in self.kept.series.items()} | {**self.kept.text}
        checksums = {name: _checksum(column, 0) for name, column in kept.items()}
        reader = NumberReader(self.source, names, self.rows, n_source_rows, checksums)
        return StreamedMatrix(arrays, self.n_rows, RangeRecorder(reader, len(names)))

    def _read_whole(self, names: Sequence[str]) -> Any:
        return nw.concat([batch.frame for batch in self.source.batches(names)])


@dataclass
class NumberReader:
    """Makes passes over a source's columns of numbers, and refuses a source that changes between passes.

    `checksums` has those of the columns as the previous pass gave them. A pass reads these columns too, so each is tied
    to the one before, and all that is used of the source comes from one state of it.
    """

    source: Source
    names: list[str]
    rows: Indices | None
    n_source_rows: int | None
    checksums: dict[str, int]

    def __call__(self) -> Iterator[tuple[list[Array], Rows]]:
        """Each batch's share of the source's `rows`, and where those stand among `rows`."""
        rows = self.rows
        order = None if rows is None or np.all(rows[1:] >= rows[:-1]) else np.argsort(rows, kind="stable")
        sorted_rows = rows if rows is None or order is None else rows[order]
        for arrays, start, end in self._checked_batches():
            if sorted_rows is None:
                yield arrays, slice(start, end)
                continue
            first, last = np.searchsorted(sorted_rows, [start, end])
            own = sorted_rows[first:last] - start
            yield [array[own] for array in arrays], slice(first, last) if order is None else order[first:last]

    def _checked_batches(self) -> Iterator[tuple[list[Array], int, int]]:
        found, end = dict.fromkeys([*self.names, *self.checksums], 0), 0
        for batch in self.source.batches(list(found)):
            start, end = end, end + batch.n_rows
            if self.n_source_rows is not None and end > self.n_source_rows:
                break
            columns = [batch.column(position) for position in range(batch.n_columns)]
            for name, column in zip(batch.names, columns, strict=True):
                found[name] = (found[name] + _checksum(column, start)) % 2**64
            with counting_from(start):
                arrays = list(map(_as_numbers, columns, self.names))
            yield arrays, start, end
        is_short = self.rows is not None and end <= self.rows.max(initial=-1)
        if is_short or self.n_source_rows not in (None, end):
            raise DataError(f"X gave a different number of rows when it was read again. {CHANGED}")
        if changed := [name for name, before in self.checksums.items() if found[name] != before]:
            raise DataError(f"gave other values, or another order, when X was read again. {CHANGED}", column=changed[0])
        self.checksums = {name: found[name] for name in self.names}


def _checksum(column: Column, first_row: int) -> int:
    """It depends on each value and its row, and not on how the rows are batched or typed."""
    if isinstance(column, Factorized):
        values = [np.nan if is_missing(v) else float(v) if is_number(v) else hash(str(v)) for v in column.values]
        column = np.array([*values, np.nan], np.float64)[column.codes]
    elif not isinstance(column, np.ndarray):
        column = column.seconds
    return checksum(np.ascontiguousarray(column, np.float32 if column.dtype == np.float32 else np.float64), first_row)


def _as_numbers(column: Column, name: str) -> Array:
    try:
        return NUMBER.read(column)
    except DataError as error:
        raise error.replace(column=name) from None


def _is_numeric(dtype: Any) -> bool:
    return bool(dtype.is_numeric() or dtype == nw.Boolean) and dtype not in (nw.Int128, nw.UInt128)


def _is_huge(integers: Column) -> bool:
    """Huge integers beside nulls arrive as Python values."""
    return not isinstance(integers, np.ndarray) or has_huge_integers(integers)
