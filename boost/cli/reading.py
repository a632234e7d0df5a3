"""Open a CSV, TSV, Excel or Parquet file, and read it as Arrow tables. Only Parquet has anything but text."""

import argparse
import itertools
import os
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Self, TypeVar

import duckdb
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet

from boost._data.columns.date_format import DateFormat
from boost._data.columns.findings import Hints
from boost._data.columns.number_format import number_shape
from boost._data.columns.shapes import shape_of
from boost._data.schema import Schema
from boost.cli import rows, text, workbooks
from boost.cli.dialect import detect
from boost.cli.rows import Batch

T = TypeVar("T")


class DataFile:
    """A file whose header is expected to have the `needed` names. Use it in a `with` block, for its `folder`.

    A fitted model's `schema` helps to tell data from other rows.
    """

    def __init__(self, options: argparse.Namespace, needed: Collection[str], schema: Schema | None = None) -> None:
        self.options, self.needed, self.schema, self.path = options, needed, schema, options.data
        self.hints = Hints(options.decimal, options.date_format and DateFormat(options.date_format))
        if not os.path.exists(self.path):
            raise FileNotFoundError(f"there is no file {self.path}")
        self._folder = tempfile.TemporaryDirectory()
        self.folder = self._folder.name
        self.parquet: Any = None
        self._is_copy = False
        with self._explained():
            if os.path.isdir(self.path) or is_parquet(self.path):
                self.parquet = pyarrow.dataset.dataset(self.path, format="parquet", partitioning="hive")
            elif options.encoding or workbooks.is_workbook(self.path):
                self._use_copy()
            else:
                self._dialect = detect(self.path, options, needed)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._folder.cleanup()

    @property
    def names(self) -> list[str]:
        return self.parquet.schema.names if self.parquet else self._dialect.names

    @property
    def n_bytes(self) -> int:
        return sum(map(os.path.getsize, self.parquet.files if self.parquet else [self.path]))

    def listed(self, given: list[str]) -> list[str]:
        """The columns that an option lists, with spaces or with commas between them."""
        return self.require([part for name in given for part in ([name] if name in self.names else name.split(","))])

    def require(self, names: list[str]) -> list[str]:
        """The names as the file has them. Those of a text file have no spaces at their ends."""
        names = names if self.parquet else [name.strip() for name in names]
        if absent := [name for name in names if name not in self.names]:
            raise self.lacks(absent[0])
        return names

    def lacks(self, name: str) -> ValueError:
        hint = "" if self.parquet else ". If that is not its header, give --skip or --delimiter"
        if not self.parquet and any(number_shape(shape_of(cell)) for cell in self.names):
            hint = ". If it has no header, give --csv header=false --csv names=NAME,NAME,..."
        return ValueError(
            f"{self.options.data} has no column {name!r}; its columns are {str(self.names)[1:-1]:.300}{hint}"
        )

    def read(self, consume: Callable[[Iterator[Batch]], T]) -> T:
        """Give `consume` the rows in order, in at least one batch. It may have to start over."""
        with self._explained():
            if self.parquet:
                return consume(map(Batch, self._parquet_batches()))
            try:
                return consume(rows.labelled(partial(text.batches, self.path, self._dialect), self.hints, self.schema))
            except duckdb.Error:
                if self._is_copy or self.path.endswith(".gz"):
                    raise
            self._use_copy()  # which would slow every file down, and few need it
        return self.read(consume)

    def _parquet_batches(self) -> Iterator[pa.Table]:
        batches = self.parquet.to_batches(batch_size=text.BATCH_ROWS, batch_readahead=1, fragment_readahead=1)
        yield pa.table(next(batches, self.parquet.schema.empty_table()))
        yield from map(pa.table, batches)

    def _use_copy(self) -> None:
        copy, is_workbook = os.path.join(self.folder, "rows.csv"), workbooks.is_workbook(self.path)
        if is_workbook:
            workbooks.write_as_csv(self.path, self.options.sheet, copy)
        else:
            text.write_plain_copy(self.path, self.options.encoding, copy)
        self._dialect = detect(copy, self.options, self.needed, **workbooks.CSV_SETTINGS if is_workbook else {})
        self.path, self._is_copy = copy, True

    @contextmanager
    def _explained(self) -> Iterator[None]:
        failure = f"cannot read {self.options.data}"
        try:
            yield
        except UnicodeError as error:
            raise ValueError(
                f"{failure}: it is not {self.options.encoding or 'UTF-8'}{_place_of(error)}. Give its --encoding, "
                "such as cp1252 (from Excel on Windows), latin-1 or utf-16"
            ) from None
        except duckdb.Error as error:
            raise ValueError(
                f"{failure}: {text.cause_of(error).strip(' .:'):.400}. Correct or remove that line, or give "
                "--delimiter, --skip or --csv"
            ) from None
        except pa.ArrowException as error:
            raise ValueError(f"{failure}: {error!s:.400}") from None


def _place_of(error: UnicodeError) -> str:
    if not isinstance(error, UnicodeDecodeError):
        return ""
    return f", at {error.object[max(0, error.start - 20) : error.end + 5].decode(errors='replace')!r}"


def is_parquet(path: str) -> bool:
    return path.lower().endswith((".parquet", ".pq"))


def write_parquet(path: str, tables: Iterator[pa.Table]) -> None:
    if (first := next(tables, None)) is None:
        return
    with pyarrow.parquet.ParquetWriter(path, first.schema) as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(table)
