"""Read a CSV or TSV file whose dialect has been detected."""

import itertools
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cache, reduce
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from boost._data.columns.types import MISSING_TEXTS
from boost.cli.dialect import SAMPLED_ROWS, Csv

ISO_DATE = "%Y-%m-%d"


class MisjudgedError(Exception):
    """The first rows do not show what the file is."""


def guessed_batches(csv: Csv, as_text: Collection[str], batch_rows: int) -> Iterator[pa.Table]:
    """As `batches`, for types that were detected on the first rows only. Fails where a later row does not fit them.

    DuckDB would round 1.5 to fit a whole number, and drop a time to fit a date, so Arrow converts those.
    """
    types = csv.settings["columns"]
    if "TIME" in types.values():
        raise MisjudgedError  # which DuckDB would cut a date from, and Arrow cannot read
    by_arrow = {"BIGINT": pa.int64()}
    if csv.settings.get("dateformat", ISO_DATE) == ISO_DATE:
        by_arrow["DATE"] = pa.date32()
    strict = {name: by_arrow[kind] for name, kind in types.items() if kind in by_arrow}
    for number, batch in enumerate(batches(csv.with_(columns=types | dict.fromkeys(strict, "VARCHAR")), batch_rows)):
        for name, kind in types.items():
            # A column that starts empty is taken for text, whatever follows.
            is_unknown = number == 0 and kind == "VARCHAR" and name not in as_text and _starts_empty(batch[name])
            if is_unknown or (kind == "BIGINT" and _has_leading_zeros(batch[name])):
                raise MisjudgedError
        yield batch.cast(pa.schema([(field.name, strict.get(field.name, field.type)) for field in batch.schema]))


def batches(csv: Csv, batch_rows: int) -> Iterator[pa.Table]:
    """The rows in order, in at least one batch."""
    reader = csv.query("read_csv").to_arrow_reader(batch_rows)
    tables = map(pa.table, _with_own_errors(reader))
    for table in itertools.chain([next(tables, reader.schema.empty_table())], tables):
        for name, column in zip(table.column_names, table.columns, strict=True):
            if _has_short_years(column):
                raise ValueError(f"column {name!r} has years of two digits; if all are so, give --date-format with %y")
        yield table


def cleaned(csv: Csv, tables: Iterator[pa.Table], verbatim: Mapping[str, list[str]]) -> Iterator[pa.Table]:
    """With text tidied, and without empty rows. A `verbatim` column stays as written, but for its missing texts."""

    @cache
    def as_written(name: str) -> pa.ChunkedArray:
        names = list(csv.settings["columns"])
        plain = csv.with_(nullstr="", columns=dict.fromkeys(names, "VARCHAR"))
        beside = replace(plain, connection=csv.connection.cursor())  # the connection itself is busy reading
        return beside.query("read_csv", f"SELECT #{names.index(name) + 1} FROM {{}}").to_arrow_table()[0]

    n_done = 0
    for table in tables:
        columns = dict(zip(table.column_names, table.columns, strict=True))
        for name, column in columns.items():
            if name not in verbatim:
                columns[name] = tidy(column) if column.type == pa.string() else column
            elif column.null_count:  # DuckDB has one list of missing texts for all columns
                columns[name] = _with_nulls(as_written(name).slice(n_done, len(table)), verbatim[name])
        n_done += len(table)
        yield _without_empty_rows(pa.table(columns))


def tidy(text: Any) -> Any:
    """Without what cannot be seen: spaces at the ends, and whether an accent is a character of its own."""
    return _with_nulls(pc.utf8_normalize(pc.utf8_trim_whitespace(text), "NFC"), MISSING_TEXTS)


def _with_own_errors(reader: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    """Arrow passes DuckDB's errors on as the system's."""
    try:
        yield from reader
    except OSError as error:
        raise duckdb.InvalidInputException(str(error)) from None


def _with_nulls(text: Any, missing: Collection[str]) -> Any:
    return pc.if_else(pc.is_in(text, pa.array(missing, pa.string())), None, text)


def _without_empty_rows(table: pa.Table) -> pa.Table:
    if not all(column.null_count for column in table.columns):
        return table
    return table.filter(reduce(pc.or_, map(pc.is_valid, table.columns)))


def _starts_empty(column: pa.ChunkedArray) -> bool:
    return pc.count(column.slice(0, SAMPLED_ROWS // 2)).as_py() == 0


def _has_short_years(column: pa.ChunkedArray) -> bool:
    """The year 1 is what many databases write for no date."""
    if not (pa.types.is_date(column.type) or pa.types.is_timestamp(column.type)):
        return False
    years = pc.year(column)
    return bool(pc.any(pc.and_(pc.greater(years, 1), pc.less(years, 100))).as_py())


def _has_leading_zeros(digits: pa.ChunkedArray) -> bool:
    return bool(pc.any(pc.and_(pc.starts_with(digits, "0"), pc.greater(pc.binary_length(digits), 1))).as_py())
