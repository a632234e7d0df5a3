"""Read the cells of a delimited file, all as text."""

import glob
import os
import re
from collections.abc import Iterator

import duckdb
import pyarrow as pa

from boost.cli.dialect import Dialect

BATCH_ROWS = 100_000


def batches(path: str, dialect: Dialect) -> Iterator[pa.Table]:
    """The rows in order, in at least one batch."""
    # DuckDB would take names that differ in case for the same.
    columns = {f"c{position}": "VARCHAR" for position in range(len(dialect.names))}
    settings = dialect.settings | {"columns": columns, "auto_detect": False}
    # The path and all values are bound as parameters, never written into the query.
    query = f"FROM read_csv($path, {', '.join(f'{name} = ${name}' for name in settings)})"
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        rows = connection.sql(query, params=settings | {"path": glob.escape(os.path.abspath(path))})
        reader = rows.to_arrow_reader(BATCH_ROWS)
        try:
            yield pa.table(next(reader, None) or reader.schema.empty_table()).rename_columns(dialect.names)
            yield from (pa.table(batch).rename_columns(dialect.names) for batch in reader)
        except OSError as error:  # as which Arrow passes on DuckDB's errors
            raise duckdb.InvalidInputException(str(error)) from None


def write_plain_copy(path: str, encoding: str | None, copy: str) -> None:
    """As DuckDB needs it: in UTF-8, with one kind of line end, and with nothing on blank lines."""
    with open(path, encoding=encoding or "utf-8") as source, open(copy, "w", encoding="utf-8", newline="") as file:
        file.writelines("\n" if line.isspace() else line for line in source)


def cause_of(error: duckdb.Error) -> str:
    """DuckDB goes on to list every setting, and options that this command spells differently."""
    return " ".join(re.split(r"\n\s*\n|Possible (?:fix|Solution)", str(error))[0].split())
