"""Read CSV, TSV and Parquet files. DuckDB detects a text file's dialect and types."""

import argparse
import glob
import itertools
import json
import os
import re
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset
import pyarrow.parquet

from boost._data.kinds import Category
from boost._data.streams import StreamedTable
from boost._data.table import Table, as_table
from boost.model import Model

BATCH_ROWS = 100_000
STREAMED_BYTES = 200_000_000
MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "?"]
# Without BOOLEAN, which would turn labels such as "yes" into "true".
TYPES = ["BIGINT", "DOUBLE", "TIME", "DATE", "TIMESTAMP", "TIMESTAMPTZ", "VARCHAR"]
NUMBERS = ("BIGINT", "DOUBLE")
TITLE_LINES = 12
FINDINGS = {"Quote": "quote", "Escape": "escape", "DateFormat": "dateformat", "TimestampFormat": "timestampformat"}
OPTIONS = {
    "delimiter": "delim",
    "decimal": "decimal_separator",
    "skip": "skip",
    "date_format": "dateformat",
    "encoding": "encoding",
}


class DataFile:
    """A file that has the `needed` columns. Those in `as_text` are not converted, so that 007 stays a code."""

    def __init__(self, options: argparse.Namespace, needed: Collection[str], as_text: Collection[str] = ()) -> None:
        self.path, self.parquet = options.data, None
        self.verbatim: set[str] = set()  # text columns that are not tidied
        if not os.path.exists(self.path):
            raise FileNotFoundError(f"there is no file {self.path}")
        if os.path.isdir(self.path) or self.path.lower().endswith((".parquet", ".pq")):
            self.parquet = pyarrow.dataset.dataset(self.path, format="parquet")
            self.names = self.parquet.schema.names
        else:
            self.connection = duckdb.connect(config={"autoinstall_known_extensions": False, "TimeZone": "UTC"})
            self.given = {
                ours: getattr(options, name) for name, ours in OPTIONS.items() if getattr(options, name) is not None
            }
            self.given |= dict(map(_csv_option, options.csv))
            self.settings: dict[str, Any] = {
                "header": True,
                "nullstr": MISSING,
                "auto_type_candidates": TYPES,
                "sample_size": -1,
            } | self.given
            with self._explained():
                self._detect(set(needed), as_text)
        if absent := [name for name in needed if name not in self.names]:
            hint = "" if self.parquet else ". If that is not its header, give --skip, --delimiter or --encoding"
            if len(self.names) == 1 and not self.parquet:
                hint = (
                    ". It reads as one column, as it does if some lines have more or fewer fields than the header: "
                    "remove any such line or second header, or give --delimiter and --skip"
                )
            raise ValueError(
                f"{self.path} has no column {absent[0]!r}; its columns are {str(self.names)[1:-1]:.300}{hint}"
            )

    @classmethod
    def for_model(
        cls, options: argparse.Namespace, model: Model, more: Collection[str], as_text: Collection[str] = ()
    ) -> "DataFile":
        named = [column for column in map(model.arguments.get, ("exposure", "offset")) if column]
        levels = {
            model.schema.name(column): pa.array(kind.levels, pa.string())
            for column, kind in model.schema.kinds.items()
            if isinstance(kind, Category) and not kind.numeric
        }
        source = cls(options, [*(model.schema.names or ()), *named, *more], [*levels, *as_text])
        # A model that was fitted in Python may know untidy levels, and tidied values would miss them.
        source.verbatim = {name for name, known in levels.items() if not _tidy(known).equals(known)}
        return source

    def batches(self) -> Iterator[pa.Table]:
        """The rows in order, without those that are wholly empty; at least one batch, even if it has none."""
        with self._explained():
            if self.parquet:
                reader = self.parquet.scanner(
                    batch_size=BATCH_ROWS, batch_readahead=1, fragment_readahead=1
                ).to_reader()
            else:
                query = f"SELECT * FROM {self._call('read_csv')} WHERE concat(*COLUMNS(*)) <> ''"
                reader = self.connection.sql(query, params=self._values()).to_arrow_reader(BATCH_ROWS)
            is_empty = True
            for batch in reader:
                is_empty = False
                yield pa.Table.from_batches([batch if self.parquet else self._tidied(batch)])
            if is_empty:
                yield reader.schema.empty_table()

    def table(self) -> pa.Table:
        return pa.concat_tables(self.batches())

    @contextmanager
    def for_training(self, names: list[str]) -> Iterator[Table]:
        """Some columns, streamed if the file is large. Text is parsed once, into a temporary Parquet file."""
        if sum(map(os.path.getsize, self.parquet.files if self.parquet else [self.path])) < STREAMED_BYTES:
            yield as_table(self.table().select(names))
        elif self.parquet:
            yield StreamedTable(self.parquet, names)
        else:
            with tempfile.TemporaryDirectory() as folder:
                path = os.path.join(folder, "rows.parquet")
                write_parquet(path, self.batches())
                yield StreamedTable(pyarrow.dataset.dataset(path), names)

    def _tidied(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        columns = [
            _tidy(column) if column.type == pa.string() and name not in self.verbatim else column
            for name, column in zip(batch.schema.names, batch.columns, strict=True)
        ]
        return pa.record_batch(columns, batch.schema)

    def _detect(self, needed: set[str], as_text: Collection[str]) -> None:
        """Ask DuckDB what the file is, and ask again with the choices that it does not try by itself."""
        found = None if "skip" in self.given else self._find_header(needed)
        found = found or self._sniff()
        self.names = list(found["types"])
        self.settings |= {"delim": found["Delimiter"], "skip": found["SkipRows"]}
        self.settings["types"] = {name: "VARCHAR" for name in as_text if name in self.names} | self.given.get(
            "types", {}
        )
        types = {name: kind for name, kind in found["types"].items() if name not in self.settings["types"]}

        if "decimal_separator" not in self.given and found["Delimiter"] != "," and "VARCHAR" in types.values():
            other = self._sniff(decimal_separator=",")["types"]
            commas = [name for name, kind in types.items() if kind == "VARCHAR" and other[name] in NUMBERS]
            if commas and (
                points := [name for name, kind in types.items() if kind == "DOUBLE" and other[name] == "VARCHAR"]
            ):
                raise ValueError(
                    f"column {commas[0]!r} has commas in its numbers and {points[0]!r} has points, so one may separate "
                    "thousands. Give --decimal, and --csv thousands=CHARACTER if so"
                )
            if commas:
                self.settings["decimal_separator"] = ","
                types |= {name: other[name] for name in types}

        for key, option, kind in (
            ("DateFormat", "dateformat", "DATE"),
            ("TimestampFormat", "timestampformat", "TIMESTAMP"),
        ):
            first, columns = found[key] or "", [name for name in types if types[name] == kind]
            if columns and option not in self.given and re.match(r"%[dm].%[dm]", first):
                swapped = first[3:5] + first[2] + first[:2] + first[5:]
                if self._sniff(**{option: swapped})["types"][columns[0]] == kind:
                    flag = "--date-format" if kind == "DATE" else "--csv timestampformat"
                    raise ValueError(
                        f"the dates in column {columns[0]!r} are ambiguous: the day could come first or second. "
                        f"Give {flag}='{first}' or {flag}='{swapped}'"
                    )

        # Every row has now been looked at, on one thread. With the findings spelled out, reading need not look again.
        dialect = {option: found[key] for key, option in FINDINGS.items() if found[key]}
        dialect = {option: "" if value == "(empty)" else value for option, value in dialect.items()}
        columns = found["types"] | types | self.settings.pop("types")
        self.settings = dialect | self.settings | {"columns": columns, "auto_detect": False}

    def _find_header(self, needed: set[str]) -> dict[str, Any] | None:
        """A spreadsheet pads a title to the table's width, and it then looks like a header."""
        for skip in (None, *range(1, TITLE_LINES)):
            with suppress(duckdb.Error):
                settings = {} if skip is None else {"skip": skip}
                names = self._sniff(sample_size=2000, **settings)["types"]
                if needed <= set(names):
                    return self._sniff(**settings)
        return None

    def _sniff(self, **changes: Any) -> dict[str, Any]:
        cursor = self.connection.execute(f"FROM {self._call('sniff_csv', **changes)}", self._values(**changes))
        found = dict(zip([column[0] for column in cursor.description], cursor.fetchall()[0], strict=True))
        return found | {"types": {column["name"]: column["type"] for column in found["Columns"]}}

    def _call(self, function: str, **changes: Any) -> str:
        """The path and all values are bound as parameters, never written into the query."""
        return (
            f"{function}($path, {', '.join(f'{name} = ${name}' for name in self._values(**changes) if name != 'path')})"
        )

    def _values(self, **changes: Any) -> dict[str, Any]:
        settings = {name: value for name, value in (self.settings | changes).items() if value != {}}
        return settings | {"path": glob.escape(os.path.abspath(self.path))}

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (duckdb.Error, pa.ArrowException, UnicodeError) as error:
            cause = re.split(r"\n\s*(?:Possible|The search space|LINE \d|file =)", str(error))[0]
            hint = "Check that all lines end alike and have the header's fields, or give --delimiter, --skip or --csv"
            if isinstance(error, UnicodeError) or "invalid unicode" in str(error).lower():
                cause, hint = "it is not UTF-8", "Give --encoding latin-1 or --encoding utf-16"
            raise ValueError(
                f"cannot read {self.path}: {cause.strip(' .'):.400}. {'' if self.parquet else hint}"
            ) from None


def write_parquet(path: str, tables: Iterator[pa.Table]) -> None:
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(path, first.schema) as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(table)


def _tidy(text: pa.Array) -> pa.Array:
    """Without what cannot be seen: spaces at the ends, and whether an accent is a character of its own."""
    text = pc.utf8_normalize(pc.utf8_trim_whitespace(text), "NFC")
    return pc.if_else(pc.is_in(text, pa.array(MISSING)), None, text)


def _csv_option(text: str) -> tuple[str, Any]:
    name, has_value, value = text.partition("=")
    if not has_value or not re.fullmatch("[a-z_]+", name):
        raise ValueError(f"--csv takes NAME=VALUE, not {text!r}")
    with suppress(ValueError):
        return name, json.loads(value)
    return name, value
