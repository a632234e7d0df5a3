"""Ask DuckDB what a text file is, and ask again with the choices that it does not try by itself."""

import argparse
import glob
import json
import os
import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import duckdb

from boost._data.columns.types import MISSING_TEXTS

# Without BOOLEAN, which would turn labels such as "yes" into "true".
TYPES = ["BIGINT", "DOUBLE", "TIME", "DATE", "TIMESTAMP", "TIMESTAMPTZ", "VARCHAR"]
NUMBERS = ("BIGINT", "DOUBLE")
SAMPLED_ROWS, ALL_ROWS = 2048, -1
TITLE_LINES = 12
OPTIONS = {"delimiter": "delim", "decimal": "decimal_separator", "skip": "skip"}
# By type: what the sniffer calls its format, and what the reader does.
DATE_FORMATS = {"DATE": ("DateFormat", "dateformat"), "TIMESTAMP": ("TimestampFormat", "timestampformat")}
Types = dict[str, str]


@dataclass(frozen=True)
class Csv:
    """A file, and the settings that DuckDB's CSV functions get for it."""

    connection: duckdb.DuckDBPyConnection
    path: str
    settings: dict[str, Any]

    def with_(self, **changes: Any) -> "Csv":
        return replace(self, settings=self.settings | changes)

    def query(self, function: str, template: str = "FROM {}") -> duckdb.DuckDBPyRelation:
        """The path and all values are bound as parameters, never written into the query."""
        values = {name: value for name, value in self.settings.items() if value != {}}
        call = f"{function}($path, {', '.join(f'{name} = ${name}' for name in values)})"
        path = glob.escape(os.path.abspath(self.path))
        return self.connection.sql(template.format(call), params=values | {"path": path})

    def sniff(self) -> tuple[Types, dict[str, Any]]:
        """The columns' types, and the other findings."""
        relation = self.query("sniff_csv")
        found = dict(zip(relation.columns, relation.fetchall()[0], strict=True))
        return {column["name"]: column["type"] for column in found["Columns"]}, found


def detect(
    path: str, options: argparse.Namespace, needed: Collection[str], as_text: Collection[str], n_rows: int
) -> Csv:
    """Settings that spell everything out, `columns` included, going by the first `n_rows` rows.

    The columns `as_text` are not converted, so that 007 stays a code.
    """
    given = _given(options)
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "TimeZone": "UTC"})
    csv = Csv(connection, path, {"header": True, "nullstr": list(MISSING_TEXTS)} | given)
    # Faulty lines among the first rows are left for reading to find, as it can say which they are.
    sniffed = csv.with_(**{"auto_type_candidates": TYPES, "sample_size": n_rows} | given)
    types, found = _sniff_past_title(sniffed.with_(ignore_errors=True) if n_rows != ALL_ROWS else sniffed, set(needed))

    chosen = {name: "VARCHAR" for name in as_text if name in types} | given.get("types", {})
    dialect = {"delim": found["Delimiter"], "skip": found["SkipRows"]}
    sniffed = sniffed.with_(**dialect, types=chosen)
    types |= chosen
    if "decimal_separator" not in given and (with_commas := _types_with_decimal_commas(sniffed, types)):
        types, dialect["decimal_separator"] = with_commas, ","
    for kind, (finding, option) in DATE_FORMATS.items():
        if found[finding] and option not in given:
            dialect[option] = found[finding]
            _refuse_ambiguous_dates(sniffed, types, kind, option, found[finding])
    unseen = "" if n_rows == ALL_ROWS else '"'  # later rows may have the usual quotes, though the first have none
    dialect |= {name.lower(): unseen if found[name] == "(empty)" else found[name] for name in ("Quote", "Escape")}

    csv = csv.with_(**dialect | given | {"columns": types, "types": {}, "auto_detect": False})
    _refuse_repeated_names(csv, list(types))
    return csv


def _given(options: argparse.Namespace) -> dict[str, Any]:
    given = {name: vars(options)[flag] for flag, name in OPTIONS.items() if vars(options)[flag] is not None}
    if options.date_format:
        given["timestampformat" if "%M" in options.date_format else "dateformat"] = options.date_format
    for text in options.csv:
        name, has_value, given_value = text.partition("=")
        if not has_value or not re.fullmatch("[a-z_]+", name):
            raise ValueError(f"--csv takes NAME=VALUE, not {text!r}")
        given[name] = given_value
        with suppress(ValueError):
            given[name] = json.loads(given_value)
    return given


def _sniff_past_title(csv: Csv, needed: set[str]) -> tuple[Types, dict[str, Any]]:
    """A spreadsheet pads a title to the table's width, and it then looks like a header."""
    tries = [] if "skip" in csv.settings else [csv, *(csv.with_(skip=lines) for lines in range(1, TITLE_LINES))]
    for attempt in tries:
        with suppress(duckdb.Error):
            types, found = attempt.with_(sample_size=SAMPLED_ROWS).sniff()
            if needed <= set(types):
                return (types, found) if csv.settings["sample_size"] == SAMPLED_ROWS else attempt.sniff()
    return csv.sniff()


def _types_with_decimal_commas(csv: Csv, types: Types) -> Types | None:
    """None unless they make numbers of what is otherwise text."""
    if csv.settings["delim"] == "," or "VARCHAR" not in types.values():
        return None
    other = csv.with_(decimal_separator=",").sniff()[0]
    commas = [name for name, kind in types.items() if kind == "VARCHAR" and other[name] in NUMBERS]
    points = [name for name, kind in types.items() if kind == "DOUBLE" and other[name] == "VARCHAR"]
    if commas and points:
        raise ValueError(
            f"column {commas[0]!r} has commas in its numbers and {points[0]!r} has points, so one may separate "
            "thousands. Give --decimal, and --csv thousands=CHARACTER if so"
        )
    return other if commas else None


def _refuse_ambiguous_dates(csv: Csv, types: Types, kind: str, option: str, found_format: str) -> None:
    column = next((name for name in types if types[name] == kind), None)
    parts = re.fullmatch(r"%[dmy](.)%[dm].%([dyY])(.*)", found_format)
    if column is None or parts is None:
        return
    separator, last, time = parts.groups()
    orders = ("dmY", "mdY") if last == "Y" else ("dmy", "mdy", "ymd")
    formats = [separator.join(f"%{letter}" for letter in order) + time for order in orders]
    fitting = [form for form in formats if csv.with_(**{option: form}).sniff()[0][column] == kind]
    if len(fitting) > 1:
        raise ValueError(
            f"the dates in column {column!r} are ambiguous: the day could be in more than one place. "
            f"Give {' or '.join(f'--date-format={form!r}' for form in fitting)}"
        )


def _refuse_repeated_names(csv: Csv, names: list[str]) -> None:
    """DuckDB adds a number to a name that it has seen before."""
    if set(names) & {name.rpartition("_")[0] for name in names}:
        as_text = csv.with_(header=False, columns=dict.fromkeys(names, "VARCHAR"))
        header = as_text.query("read_csv", "FROM {} LIMIT 1").fetchall()[0]
        if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
            raise ValueError(f"the header has more than one column named {repeated[0]!r}")
