"""Turn a file into the table that `fit` gets."""

import itertools
import os
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset

from boost._data.columns.base import ColumnType
from boost._data.columns.number_inference import repeat_as_codes_do
from boost._data.columns.types import Number
from boost._data.tables.base import Table
from boost._data.tables.containers import as_table
from boost.cli import cells
from boost.cli.dialect import UNNAMED
from boost.cli.known import numeric_arguments
from boost.cli.parsing import Parser
from boost.cli.reading import DataFile, write_parquet
from boost.cli.rows import Batch
from boost.model import Model

STREAMED_BYTES = 200_000_000
# The second is what pandas calls such a column once it has read it back.
INDEX_NAME = re.compile(r"column0+|Unnamed: 0")
ROW_NUMBERS = "the first column has no name and only numbers the rows"


class TrainingTable(NamedTuple):
    """`types` has those of the columns whose text was parsed, and `left_out` says why any rows or columns are."""

    table: Table
    types: dict[str, ColumnType]
    left_out: list[str]

    def with_formats(self, model: Model) -> Model:
        """The model that reads text as this table's was read."""
        named = {column: self.types[name] for column, name in enumerate(model.feature_names) if name in self.types}
        formats = {name: of.format for name, of in self.types.items() if isinstance(of, Number) and of.format}
        arguments: dict[str, tuple[ColumnType, ...]] = {
            argument: (Number(format=formats[name]),)
            for argument, name in numeric_arguments(model).items()
            if name in formats
        }
        if (time := self.types.get(model.arguments.get("time") or "")) and time.format:
            arguments["time"] = (time,)
        types = dict(sorted((model.schema.types | named).items()))
        schema = replace(model.schema, types=types, argument_types={**model.schema.argument_types, **arguments})
        return replace(model, schema=schema)


def read_table(
    source: DataFile, kept: list[str], arguments: Mapping[str, str], labels: Collection[str]
) -> TrainingTable:
    """The `kept` columns, streamed if the file is large. `labels` hold names, whatever those look like."""
    target, is_large = arguments["y"], source.n_bytes >= STREAMED_BYTES
    left_out: dict[str, None] = {}

    def data_of(batches: Iterator[Batch]) -> Iterator[pa.Table]:
        for table, aside in batches:
            if aside:
                left_out[aside] = None
            else:
                yield table.select(kept)

    def columns_of(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
        """Without the columns that a margin, a delimiter at the end of each line, or a data frame's index makes."""
        first = next(tables)
        spare = {name for name in first.column_names if UNNAMED.fullmatch(name) and not pc.count(first[name]).as_py()}
        if source.names[0] in set(kept) - {*arguments.values(), *labels} and _starts_with_index(first):
            spare.add(source.names[0])
            left_out[ROW_NUMBERS] = None
        return (table.drop_columns(list(spare)) for table in itertools.chain([first], tables))

    if source.parquet and is_large:
        return TrainingTable(as_table(source.parquet).select(list(map(source.names.index, kept))), {}, [])
    whole = None if is_large else source.read(lambda batches: pa.concat_tables(data_of(batches)))
    if source.parquet:
        return TrainingTable(as_table(whole), {}, [])

    parser, path = Parser(target, labels, source.hints), os.path.join(source.folder, "rows.parquet")
    while not parser.all_fit:
        if is_large:
            source.read(lambda batches: write_parquet(path, parser.parsed(columns_of(data_of(batches)))))
        else:
            parsed = list(parser.parsed(columns_of(iter([whole]))))
    parser.report_doubts()

    # Only all the rows tell whether whole numbers may be codes. The library gets those as the digits that they were.
    rows = pyarrow.dataset.dataset(path if is_large else parsed)
    schema = pa.schema(
        field.with_type(pa.string()) if field.name not in (target, *labels) and _may_be_codes(rows, field) else field
        for field in rows.schema
    )
    table = pyarrow.dataset.dataset(path, schema) if is_large else parsed[0].cast(schema)
    return TrainingTable(as_table(table), parser.types, list(left_out))


def _starts_with_index(table: pa.Table) -> bool:
    """Rows may have been filtered or shuffled since they were numbered. A file without a header has no names at all."""
    first, *others = table.column_names
    if not INDEX_NAME.fullmatch(first) or not others or UNNAMED.fullmatch(others[0]):
        return False
    numbers = cells.plain_numbers(table[first], pa.int64())
    return numbers is not None and pc.count_distinct(numbers).as_py() == table.num_rows > 0


def _may_be_codes(rows: pyarrow.dataset.Dataset, field: pa.Field) -> bool:
    if not pa.types.is_integer(field.type):
        return False
    counted = pc.value_counts(rows.to_table([field.name])[0].drop_null())
    return repeat_as_codes_do(counted.field("counts").to_numpy()) and pc.min(counted.field("values")).as_py() >= 0
