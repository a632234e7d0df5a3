"""Prepare a file's batches for a model that was fitted already."""

import argparse
import itertools
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from boost._data.columns.base import MISSING_TEXTS, ColumnType
from boost._data.columns.findings import Hints
from boost._data.columns.types import NUMBER, PLAIN_FORMAT, Category, Datetime, Duration, Number
from boost._data.schema import Schema
from boost._data.tables.containers import as_table
from boost._data.tables.frames import from_series
from boost.cli import cells
from boost.cli.known import is_in_range, numeric_arguments
from boost.cli.parsing import ambiguous_dates, has_decimal_comma
from boost.cli.reading import DataFile
from boost.cli.rows import Batch
from boost.errors import DataError
from boost.model import Model


def open_for(options: argparse.Namespace, model: Model, more: Collection[str]) -> DataFile:
    named = [column for column in map(model.arguments.get, ("exposure", "offset")) if column]
    return DataFile(options, [*(model.schema.names or ()), *named, *more], model.schema)


class ModelInputs:
    """The `model` as it reads this file. One without names takes the columns in order, but for the `others`."""

    def __init__(self, model: Model, source: DataFile, first: pa.Table, others: Collection[str]) -> None:
        self.source, schema = source, model.schema
        self.names = [name for name in source.names if schema.names or name not in others]
        try:
            self.headers = [self.names[position] for position in schema.locate(as_table(first.select(self.names)))]
        except DataError as error:
            raise (source.lacks(error.column) if isinstance(error.column, str) else error) from None
        table = as_table(first)
        found = {argument: name and schema.header_of(name, table) for argument, name in model.arguments.items()}
        self.arguments = [name for name in found.values() if name]
        numeric = {argument: name for argument in numeric_arguments(model) if (name := found[argument])}
        self.types = {name: schema.argument_types.get(argument, [NUMBER])[0] for argument, name in numeric.items()}
        self.types |= {name: schema.type_of(column) for column, name in enumerate(self.headers)}
        if not source.parquet:
            self.types = self._as_written(first, schema)
        types = {column: self.types[name] for column, name in enumerate(self.headers) if self.types[name] != NUMBER}
        arguments = {argument: (self.types[name],) for argument, name in numeric.items()}
        schema = replace(schema, types=types, argument_types={**schema.argument_types, **arguments})
        self.model = replace(model, schema=schema)

    def _as_written(self, first: pa.Table, schema: Schema) -> dict[str, ColumnType]:
        """One column with decimal commas tells what the marks mean in those that have no stored format."""
        hints = self.source.hints
        types = cells.for_each(lambda name: _for_text(name, self.types[name], first[name], hints), self.types)
        with_commas = (first[name] for name, of in types.items() if has_decimal_comma(of))
        if hints.decimal or all(cells.plain_numbers(text, pa.float64()) is not None for text in with_commas):
            return types
        for name in [name for name, of in types.items() if isinstance(of, Number) and of.format is None]:
            settled = _for_text(name, types[name], first[name], hints._replace(decimal=","))
            if settled != types[name] and not self._fits_better(name, types[name], settled, first[name], schema):
                types[name] = settled
        return types

    def _fits_better(
        self, name: str, plain: ColumnType, other: ColumnType, text: pa.ChunkedArray, schema: Schema
    ) -> bool:
        """Whether more cells are in their range of training as plain numbers, as a workbook's true numbers are."""
        if name not in self.headers or not _reads(plain, text):
            return False
        column = self.headers.index(name)
        n_plain, n_other = (np.sum(is_in_range(schema, column, cells.read_as(of, text))) for of in (plain, other))
        return bool(n_plain > n_other)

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
