"""Read a CSV, TSV or Parquet file as Arrow tables."""

import argparse
import itertools
import os
import shutil
import tempfile
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import duckdb
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet

from boost._data.columns.types import MISSING_TEXTS, Category
from boost._data.tables.base import Table
from boost._data.tables.containers import as_table
from boost.cli import text
from boost.cli.dialect import ALL_ROWS, SAMPLED_ROWS, Csv, detect
from boost.cli.text import MisjudgedError
from boost.model import Model

T = TypeVar("T")
BATCH_ROWS = 100_000
STREAMED_BYTES = 200_000_000
# DuckDB goes on to list every setting that it tried, and options that this command spells differently.
SHOWN_ERROR_LINES = 3


class DataFile:
    """A file that must have the `needed` columns. Those in `as_text` are not converted, so that 007 stays a code."""

    def __init__(self, options: argparse.Namespace, needed: Collection[str], as_text: Collection[str] = ()) -> None:
        self.options, self.path, self.needed, self.as_text = options, options.data, needed, as_text
        self.verbatim: dict[str, list[str]] = {}  # text columns that are not tidied, and what is missing in each
        if not os.path.exists(self.path):
            raise FileNotFoundError(f"there is no file {self.path}")
        self.parquet: Any = None
        if os.path.isdir(self.path) or is_parquet(self.path):
            self.parquet = pyarrow.dataset.dataset(self.path, format="parquet", partitioning="hive")
            self._require_columns(self.parquet.schema.names)

    @classmethod
    def for_model(
        cls, options: argparse.Namespace, model: Model, more: Collection[str], as_text: Collection[str] = ()
    ) -> "DataFile":
        named = [column for column in map(model.arguments.get, ("exposure", "offset")) if column]
        levels = {
            model.schema.name(column): pa.array(column_type.levels, pa.string())
            for column, column_type in model.schema.types.items()
            if isinstance(column_type, Category) and not column_type.numeric
        }
        source = cls(options, [*(model.schema.names or ()), *named, *more], [*levels, *as_text])
        # A model that was fitted in Python may know untidy levels, and tidied values would miss them.
        source.verbatim = {
            name: sorted(set(MISSING_TEXTS) - set(known.to_pylist()))
            for name, known in levels.items()
            if not text.tidy(known).equals(known)
        }
        return source

    def read(self, consume: Callable[[Iterator[pa.Table]], T]) -> T:
        """Give `consume` the rows in order, in at least one batch. It may have to start over, with other types."""
        with self._explained():
            if self.parquet:
                return consume(self._parquet_batches())
            with self._in_utf8() as path:
                try:
                    return consume(self._guessed_batches(path))
                except MisjudgedError as error:
                    first_fault = error.__cause__
                try:
                    csv = self._detected(path, ALL_ROWS)
                except duckdb.Error as error:
                    # Reading names the line that it stops at, and detection does not.
                    raise (first_fault if isinstance(first_fault, duckdb.Error) else error) from None
                return consume(text.cleaned(csv, text.batches(csv, BATCH_ROWS), self.verbatim))

    @contextmanager
    def for_training(self, dropped: Collection[str]) -> Iterator[tuple[Table, pa.Schema]]:
        """The other columns, streamed if the file is large, and the file's types.

        An index that pandas stored is dropped too. A large text file is parsed once, into a temporary Parquet file.
        """
        if self.parquet:
            index = (self.parquet.schema.pandas_metadata or {}).get("index_columns", [])
            dropped = [*dropped, *(n for n in self.parquet.schema.names if n in index and n not in self.needed)]
        if sum(map(os.path.getsize, self.parquet.files if self.parquet else [self.path])) < STREAMED_BYTES:
            whole = self.read(pa.concat_tables)
            yield as_table(whole.drop_columns(list(set(dropped)))), whole.schema
            return
        with tempfile.TemporaryDirectory() as folder:
            if not self.parquet:
                self.read(partial(write_parquet, os.path.join(folder, "rows.parquet")))
            rows = self.parquet or pyarrow.dataset.dataset(folder)
            kept = [position for position, name in enumerate(rows.schema.names) if name not in dropped]
            yield as_table(rows).select(kept), rows.schema

    def _parquet_batches(self) -> Iterator[pa.Table]:
        batches = map(pa.table, self.parquet.to_batches(batch_size=BATCH_ROWS, batch_readahead=1, fragment_readahead=1))
        yield next(batches, self.parquet.schema.empty_table())
        yield from batches

    def _guessed_batches(self, path: str) -> Iterator[pa.Table]:
        """Detection runs on one thread and takes several times as long as reading, so it is tried on few rows.

        Whatever goes wrong here is judged only after it has seen them all.
        """
        if self.options.csv:  # which may tell DuckDB to pass over rows that do not fit
            raise MisjudgedError
        try:
            csv = self._detected(path, SAMPLED_ROWS)
        except (duckdb.Error, ValueError):
            raise MisjudgedError from None
        try:
            yield from text.cleaned(csv, text.guessed_batches(csv, self.as_text, BATCH_ROWS), self.verbatim)
        except (duckdb.Error, pa.ArrowException, ValueError) as error:
            raise MisjudgedError from error

    def _detected(self, path: str, n_rows: int) -> Csv:
        csv = detect(path, self.options, self.needed, self.as_text, n_rows)
        self._require_columns(list(csv.settings["columns"]))
        return csv

    @contextmanager
    def _in_utf8(self) -> Iterator[str]:
        """The file's path or, since DuckDB knows few encodings, that of a copy."""
        if self.options.encoding is None:
            yield self.path
            return
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "rows.csv")
            with (
                open(self.path, encoding=self.options.encoding, newline="") as source,
                open(path, "w", encoding="utf-8", newline="") as copy,
            ):
                shutil.copyfileobj(source, copy)
            yield path

    def _require_columns(self, names: list[str]) -> None:
        if absent := [name for name in self.needed if name not in names]:
            hint = "" if self.parquet else ". If that is not its header, give --skip, --delimiter or --encoding"
            if len(names) == 1 and not self.parquet:
                hint = (
                    ". It reads as one column, as it does if some lines have more or fewer fields than the header: "
                    "remove any such line or second header, or give --delimiter and --skip"
                )
            raise ValueError(f"{self.path} has no column {absent[0]!r}; its columns are {str(names)[1:-1]:.300}{hint}")

    def _decodes(self) -> bool:
        try:
            with open(self.path, encoding=self.options.encoding or "utf-8") as file:
                deque(file, maxlen=0)
        except UnicodeError:
            return False
        return True

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (duckdb.Error, pa.ArrowException, UnicodeError) as error:
            cause = " ".join(str(error).splitlines()[:SHOWN_ERROR_LINES])
            hint = "Check that all lines end alike and have the header's fields, or give --delimiter, --skip or --csv"
            if not self.parquet and not self._decodes():
                cause = f"it is not {self.options.encoding or 'UTF-8'}"
                hint = "Give its --encoding, such as cp1252 (from Excel on Windows), latin-1 or utf-16"
            raise ValueError(
                f"cannot read {self.path}: {cause.strip(' .:'):.400}. {'' if self.parquet else hint}"
            ) from None


def is_parquet(path: str) -> bool:
    return path.lower().endswith((".parquet", ".pq"))


def write_parquet(path: str, tables: Iterator[pa.Table]) -> None:
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(path, first.schema) as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(table)
