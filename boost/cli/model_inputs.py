"""Prepare a file's batches for a model that was fitted already."""

import argparse
import itertools
from collections.abc import Collection, Iterator
from dataclasses import replace

import pyarrow as pa

from boost._data.columns.base import MISSING_TEXTS, ColumnType
from boost._data.columns.findings import Hints
from boost._data.columns.types import NUMBER, PLAIN_FORMAT, Category, Datetime, Duration, Number
from boost._data.tables.containers import as_table
from boost._data.tables.frames import from_series
from boost.cli import cells
from boost.cli.parsing import ambiguous_dates
from boost.cli.reading import DataFile
from boost.cli.rows import Batch
from boost.errors import DataError
from boost.model import Model


def open_for(options: argparse.Namespace, model: Model, more: Collection[str]) -> DataFile:
    named = [column for column in map(model.arguments.get, ("exposure", "offset")) if column]
    return DataFile(options, [*(model.schema.names or ()), *named, *more])


class ModelInputs:
    """The `model` as it reads this file. One without names takes the columns in order, but for the `others`."""

    def __init__(self, model: Model, source: DataFile, first: pa.Table, others: Collection[str]) -> None:
        self.source, schema = source, model.schema
        self.names = [name for name in source.names if schema.names or name not in others]
        try:
            self.headers = [self.names[position] for position in schema.locate(as_table(first.select(self.names)))]
        except DataError as error:
            raise (source.lacks(error.column) if isinstance(error.column, str) else error) from None
        self.types = {name: schema.type_of(column) for column, name in enumerate(self.headers)}
        if not source.parquet:
            self.types = cells.for_each(
                lambda name: _for_text(name, self.types[name], first[name], source.hints), self.types
            )
        types = {column: self.types[name] for column, name in enumerate(self.headers) if self.types[name] != NUMBER}
        self.model = replace(model, schema=replace(schema, types=types))
        named = filter(None, model.arguments.values())
        self.arguments = [name for name in (schema.header_of(each, as_table(first)) for each in named) if name]

    @classmethod
    def of(
        cls, model: Model, source: DataFile, batches: Iterator[Batch], others: Collection[str]
    ) -> tuple["ModelInputs", Iterator[Batch]]:
        """From the first batch of data. The batches come back whole."""
        seen = [next(batches)]
        seen += [next(batches)] if seen[0].aside else []
        return cls(model, source, seen[-1].table, others), itertools.chain(seen, batches)

    def prepared(self, table: pa.Table) -> pa.Table:
        """The model's columns and the per-row arguments, with what Arrow can parse parsed."""
        if self.source.parquet:
            return table.select(self.names)
        names = dict.fromkeys([*self.headers, *(self.arguments if self.model.schema.names else ())])
        return pa.table(cells.for_each(lambda name: prepared_column(self.types.get(name, NUMBER), table[name]), names))


def prepared_column(column_type: ColumnType, text: pa.ChunkedArray) -> pa.ChunkedArray:
    if isinstance(column_type, Category) and not column_type.numeric:
        # A model that was fitted in Python may know untidy levels, and tidied values would miss them.
        levels = pa.array(column_type.levels, pa.string())
        if not cells.tidy(levels).equals(levels):
            return cells.with_nulls(text, sorted(set(MISSING_TEXTS) - set(column_type.levels)))
    elif isinstance(column_type, Number) and column_type.format is None:
        numbers = cells.plain_numbers(text, pa.int64() if column_type.origin else pa.float64())
        if numbers is not None:
            return numbers
    elif column_type == Datetime(None) and (dates := cells.iso_dates(text)) is not None:
        return dates
    return cells.tidy(text)


def _for_text(name: str, known: ColumnType, text: pa.ChunkedArray, hints: Hints) -> ColumnType:
    """The stored format holds unless an option overrides it, or the file is all plain numbers.

    A model that was fitted on parsed values has none, and takes the file's, as long as that has no unit.
    """
    if not isinstance(known, Number | Datetime | Duration):
        return known
    is_number = isinstance(known, Number)
    is_stated = hints.decimal if is_number else hints.date_format
    if not is_stated and ((known.format and not is_number) or _reads(known, text)):
        return known
    found, _, rival = cells.examine(text, hints)
    if found is None or not isinstance(known, type(found)) or found.markers - known.markers:
        return known
    if rival is not None and isinstance(found, Datetime):
        raise ambiguous_dates(name, found, rival)
    if isinstance(known, Number) and found.format is not None:
        stored = known.format or PLAIN_FORMAT
        has_other_unit = (found.format.prefix, found.format.suffix) not in (("", ""), (stored.prefix, stored.suffix))
        if has_other_unit or rival is not None or (known.format is not None and not is_stated):
            return known
    return replace(known, format=found.format)


def _reads(column_type: ColumnType, text: pa.ChunkedArray) -> bool:
    try:
        column_type.read(from_series(prepared_column(column_type, text)))
    except DataError:
        return False
    return True
