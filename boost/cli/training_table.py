"""Turn a file into the table that `fit` gets."""

import os
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset

from boost._data.columns.base import ColumnType
from boost._data.columns.number_inference import repeat_as_codes_do
from boost._data.tables.base import Table
from boost._data.tables.containers import as_table
from boost.cli.parsing import Parser
from boost.cli.reading import DataFile, write_parquet
from boost.cli.rows import Batch
from boost.model import Model

STREAMED_BYTES = 200_000_000


class TrainingTable(NamedTuple):
    """`types` has those of the columns whose text was parsed, and `left_out` says why any rows are."""

    table: Table
    types: dict[str, ColumnType]
    left_out: list[str]

    def with_formats(self, model: Model) -> Model:
        """The model that reads text as this table's was read."""
        named = {column: self.types[name] for column, name in enumerate(model.feature_names) if name in self.types}
        return replace(model, schema=replace(model.schema, types=dict(sorted((model.schema.types | named).items()))))


def read_table(source: DataFile, kept: list[str], target: str, labels: Collection[str]) -> TrainingTable:
    """The `kept` columns, streamed if the file is large. `labels` hold names, whatever those look like."""
    is_large = source.n_bytes >= STREAMED_BYTES
    left_out: dict[str, None] = {}

    def data_of(batches: Iterator[Batch]) -> Iterator[pa.Table]:
        for table, aside in batches:
            if aside:
                left_out[aside] = None
            else:
                yield table.select(kept)

    if source.parquet and is_large:
        return TrainingTable(as_table(source.parquet).select(list(map(source.names.index, kept))), {}, [])
    whole = None if is_large else source.read(lambda batches: pa.concat_tables(data_of(batches)))
    if source.parquet:
        return TrainingTable(as_table(whole), {}, [])

    parser, path = Parser(target, labels, source.hints), os.path.join(source.folder, "rows.parquet")
    while not parser.all_fit:
        if is_large:
            source.read(lambda batches: write_parquet(path, parser.parsed(data_of(batches))))
        else:
            parsed = list(parser.parsed(iter([whole])))
    parser.report_doubts()

    # Only all the rows tell whether whole numbers may be codes. The library gets those as the digits that they were.
    rows = pyarrow.dataset.dataset(path if is_large else parsed)
    schema = pa.schema(
        field.with_type(pa.string()) if field.name not in (target, *labels) and _may_be_codes(rows, field) else field
        for field in rows.schema
    )
    table = pyarrow.dataset.dataset(path, schema) if is_large else parsed[0].cast(schema)
    return TrainingTable(as_table(table), parser.types, list(left_out))


def _may_be_codes(rows: pyarrow.dataset.Dataset, field: pa.Field) -> bool:
    if not pa.types.is_integer(field.type):
        return False
    counted = pc.value_counts(rows.to_table([field.name])[0].drop_null())
    return repeat_as_codes_do(counted.field("counts").to_numpy()) and pc.min(counted.field("values")).as_py() >= 0
