"""Where the batches of a streamed table come from."""

import io
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import narwhals.stable.v2 as nw

from boost._data.tables import plans
from boost._data.tables.frames import FrameTable
from boost.errors import DataError

BATCH_CELLS, MIN_BATCH_ROWS = 4_000_000, 4096
# A recording moves from memory to a temporary file past this size.
RECORDED_IN_MEMORY = 64 * 2**20


class Source:
    """Rows with the columns of the frame `empty`. One that `may_reorder` does not promise any order of them."""

    may_reorder = False

    def __init__(self, empty: Any) -> None:
        self.empty = FrameTable(empty)
        self.dtypes = self.empty.frame.schema

    def count_rows(self) -> int:
        return sum(batch.n_rows for batch in self.batches(self.empty.names[:1]))

    def batches(self, names: Sequence[str], is_last_pass: bool = False) -> Iterator[FrameTable]:
        """One pass over these columns, in at least one batch."""
        batches = self._read_last(names) if is_last_pass else self._read(names)
        first = next(batches, None)
        yield FrameTable(self._selected(self.empty.native, names) if first is None else first)
        yield from map(FrameTable, batches)

    def _read(self, names: Sequence[str]) -> Iterator[Any]:
        raise NotImplementedError

    def _read_last(self, names: Sequence[str]) -> Iterator[Any]:
        return self._read(names)

    def _selected(self, native: Any, names: Sequence[str]) -> Any:
        return native[list(names)] if nw.dependencies.is_polars_dataframe(native) else native.select(list(names))


class ArrowDataset(Source):
    def __init__(self, native: Any) -> None:
        super().__init__(native.schema.empty_table())
        self.native = native

    def count_rows(self) -> int:
        return int(self.native.count_rows())

    def _read(self, names: Sequence[str]) -> Iterator[Any]:
        size = _batch_rows(len(names))
        yield from self.native.to_batches(columns=list(names), batch_size=size, batch_readahead=1, fragment_readahead=1)
        nw.dependencies.get_pyarrow().default_memory_pool().release_unused()


class PolarsQuery(Source):
    def __init__(self, native: Any) -> None:
        super().__init__(native.clear().collect())
        self.native = native

    def count_rows(self) -> int:
        return int(self.native.select(nw.dependencies.get_polars().len()).collect().item())

    def _read(self, names: Sequence[str]) -> Iterator[Any]:
        # To `select`, a plain name such as "^a$" would be a pattern.
        query = self.native.select(nw.dependencies.get_polars().selectors.by_name(names))
        return (self._selected(batch, names) for batch in query.collect_batches(chunk_size=_batch_rows(len(names))))


class RecordedSource(Source):
    """A source that is run once. Unless its first pass is also its last, its batches are kept for the others."""

    def __init__(self, empty: Any) -> None:
        super().__init__(empty)
        self._sizes: list[int] | None = None
        self._file = tempfile.SpooledTemporaryFile(RECORDED_IN_MEMORY)  # noqa: SIM115 (it lives as long as this does)
        weakref.finalize(self, self._file.close)

    def _run(self) -> Iterator[Any]:
        raise NotImplementedError

    def _encode(self, batch: Any) -> Any:
        raise NotImplementedError

    def _decode(self, content: bytes) -> Any:
        raise NotImplementedError

    def _read(self, names: Sequence[str]) -> Iterator[Any]:
        if self._sizes is None:
            self._sizes = [self._file.write(self._encode(batch)) for batch in self._run()]
        self._file.seek(0)
        return (self._selected(self._decode(self._file.read(size)), names) for size in self._sizes)

    def _read_last(self, names: Sequence[str]) -> Iterator[Any]:
        return (self._selected(batch, names) for batch in self._run()) if self._sizes is None else self._read(names)


class RecordedQuery(RecordedSource):
    def __init__(self, native: Any, may_reorder: bool) -> None:
        super().__init__(native.clear().collect())
        self.native, self.may_reorder = native, may_reorder

    def _run(self) -> Iterator[Any]:
        return iter(self.native.collect_batches(chunk_size=_batch_rows(self.empty.n_columns)))

    def _encode(self, batch: Any) -> Any:
        return batch.write_ipc_stream(None).getbuffer()

    def _decode(self, content: bytes) -> Any:
        return nw.dependencies.get_polars().read_ipc_stream(io.BytesIO(content))


class ArrowStream(RecordedSource):
    """Whatever exports Arrow's C stream interface, as a DuckDB relation or a `RecordBatchReader` does."""

    _spent_readers: ClassVar[weakref.WeakSet[Any]] = weakref.WeakSet()

    def __init__(self, native: Any, may_reorder: bool) -> None:
        import pyarrow

        if isinstance(native, pyarrow.RecordBatchReader):
            if native in self._spent_readers:
                raise DataError("X is a stream that has been read already; open it again, or give its read_all()")
            self._spent_readers.add(native)
        self.arrow, self.reader = pyarrow, pyarrow.RecordBatchReader.from_stream(native)
        super().__init__(self.reader.schema.empty_table())
        self.may_reorder = may_reorder

    def _run(self) -> Iterator[Any]:
        return iter(self.reader)

    def _encode(self, batch: Any) -> Any:
        sink = self.arrow.BufferOutputStream()
        with self.arrow.ipc.new_stream(sink, batch.schema) as writer:
            writer.write_batch(batch)
        return sink.getvalue()

    def _decode(self, content: bytes) -> Any:
        return self.arrow.ipc.open_stream(content).read_all()


def source_of(native: Any) -> Source:
    if hasattr(type(native), "scanner"):
        return ArrowDataset(native)
    if not nw.dependencies.is_polars_lazyframe(native):
        return ArrowStream(native, hasattr(type(native), "sql_query") and plans.duckdb_may_reorder(native.explain()))
    plan = native.explain(optimized=False)
    return PolarsQuery(native) if plans.is_repeatable(plan) else RecordedQuery(native, plans.polars_may_reorder(plan))


def _batch_rows(n_columns: int) -> int:
    return max(MIN_BATCH_ROWS, BATCH_CELLS // max(1, n_columns))
