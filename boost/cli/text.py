"""Read CSV and TSV with DuckDB, which detects the dialect and the types."""

import argparse
import glob
import itertools
import json
import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "?"]
# Without BOOLEAN, which would turn labels such as "yes" into "true".
TYPES = ["BIGINT", "DOUBLE", "TIME", "DATE", "TIMESTAMP", "TIMESTAMPTZ", "VARCHAR"]
NUMBERS = ("BIGINT", "DOUBLE")
# DuckDB would round 1.5 to fit the one, and drop a time of day to fit the other. Arrow refuses instead.
STRICT_TYPES = {"BIGINT": pa.int64(), "DATE": pa.date32()}
SAMPLED_ROWS, ALL_ROWS = 2048, -1
TITLE_LINES = 12
OPTIONS = {
    "delimiter": "delim",
    "decimal": "decimal_separator",
    "skip": "skip",
    "date_format": "dateformat",
    "encoding": "encoding",
}
DATE_FORMATS = {
    "DATE": ("DateFormat", "dateformat", "--date-format"),
    "TIMESTAMP": ("TimestampFormat", "timestampformat", "--csv timestampformat"),
}


class MisjudgedError(Exception):
    """The first rows do not show what the file is."""


class TextFile:
    """A file as DuckDB makes it out from its first `n_rows` rows, but with the columns `as_text` left as text.

    Detection runs on one thread and takes several times as long as reading, so it is worth trying on few rows.
    """

    def __init__(
        self, options: argparse.Namespace, needed: Collection[str], as_text: Collection[str], n_rows: int
    ) -> None:
        self.path, self.is_guess = glob.escape(os.path.abspath(options.data)), n_rows != ALL_ROWS
        self.connection = duckdb.connect(config={"autoinstall_known_extensions": False, "TimeZone": "UTC"})
        self.given = {name: vars(options)[flag] for flag, name in OPTIONS.items() if vars(options)[flag] is not None}
        self.given |= dict(map(_csv_option, options.csv))
        defaults = {"header": True, "nullstr": MISSING, "auto_type_candidates": TYPES, "sample_size": n_rows}
        self.settings: dict[str, Any] = defaults | self.given

        found = self._sniff_past_title(set(needed))
        self.names = list(found["types"])
        self.settings |= {"delim": found["Delimiter"], "skip": found["SkipRows"]}
        chosen = {name: "VARCHAR" for name in as_text if name in self.names} | self.given.get("types", {})
        self.settings["types"] = chosen
        self.detected = {name: kind for name, kind in found["types"].items() if name not in chosen}
        self._try_decimal_commas()
        self._refuse_ambiguous_dates(found)

        # With the findings spelled out, reading does not detect again.
        del self.settings["types"]
        self.settings = _dialect(found, self.is_guess) | self.settings | {"auto_detect": False}
        self.types = found["types"] | self.detected | chosen

    def batches(self, batch_rows: int) -> Iterator[pa.Table]:
        """The rows in order, in at least one batch."""
        strict = {name: STRICT_TYPES[kind] for name, kind in self.detected.items() if kind in STRICT_TYPES}
        strict = strict if self.is_guess else {}
        call, values = self._call("read_csv", columns=self.types | dict.fromkeys(strict, "VARCHAR"))
        reader = self.connection.sql(f"FROM {call}", params=values).to_arrow_reader(batch_rows)
        schema = pa.schema([(field.name, strict.get(field.name, field.type)) for field in reader.schema])
        first = next(reader, None) or reader.schema.empty_table()
        if self.is_guess:
            self._require_evidence(first.slice(0, SAMPLED_ROWS // 2))
        for batch in itertools.chain([first], reader):
            yield pa.table(batch).cast(schema)

    def _require_evidence(self, first_rows: pa.RecordBatch) -> None:
        """A column that starts empty is taken for text, whatever follows."""
        for name, kind in self.detected.items():
            if kind == "VARCHAR" and first_rows[name].null_count == len(first_rows):
                raise MisjudgedError

    def _sniff_past_title(self, needed: set[str]) -> dict[str, Any]:
        """A spreadsheet pads a title to the table's width, and it then looks like a header."""
        for skip in [] if "skip" in self.given else [{}, *({"skip": lines} for lines in range(1, TITLE_LINES))]:
            with suppress(duckdb.Error):
                found = self._sniff(sample_size=SAMPLED_ROWS, **skip)
                if needed <= set(found["types"]):
                    return found if self.settings["sample_size"] == SAMPLED_ROWS else self._sniff(**skip)
        return self._sniff()

    def _try_decimal_commas(self) -> None:
        types = self.detected
        if "decimal_separator" in self.given or self.settings["delim"] == "," or "VARCHAR" not in types.values():
            return
        other = self._sniff(decimal_separator=",")["types"]
        commas = [name for name, kind in types.items() if kind == "VARCHAR" and other[name] in NUMBERS]
        points = [name for name, kind in types.items() if kind == "DOUBLE" and other[name] == "VARCHAR"]
        if commas and points:
            raise ValueError(
                f"column {commas[0]!r} has commas in its numbers and {points[0]!r} has points, so one may separate "
                "thousands. Give --decimal, and --csv thousands=CHARACTER if so"
            )
        if commas:
            self.settings["decimal_separator"] = ","
            self.detected = {name: other[name] for name in types}

    def _refuse_ambiguous_dates(self, found: dict[str, Any]) -> None:
        for kind, (finding, option, flag) in DATE_FORMATS.items():
            first, columns = found[finding] or "", [name for name, other in self.detected.items() if other == kind]
            if columns and option not in self.given and re.match(r"%[dm].%[dm]", first):
                swapped = first[3:5] + first[2] + first[:2] + first[5:]
                if self._sniff(**{option: swapped})["types"][columns[0]] == kind:
                    raise ValueError(
                        f"the dates in column {columns[0]!r} are ambiguous: the day could come first or second. "
                        f"Give {flag}='{first}' or {flag}='{swapped}'"
                    )

    def _sniff(self, **changes: Any) -> dict[str, Any]:
        call, values = self._call("sniff_csv", **changes)
        cursor = self.connection.execute(f"FROM {call}", values)
        found = dict(zip([column[0] for column in cursor.description], cursor.fetchall()[0], strict=True))
        return found | {"types": {column["name"]: column["type"] for column in found["Columns"]}}

    def _call(self, function: str, **changes: Any) -> tuple[str, dict[str, Any]]:
        """The path and all values are bound as parameters, never written into the query."""
        values = {name: value for name, value in (self.settings | changes).items() if value != {}}
        return f"{function}($path, {', '.join(f'{name} = ${name}' for name in values)})", values | {"path": self.path}


def tidy(text: Any) -> Any:
    """Without what cannot be seen: spaces at the ends, and whether an accent is a character of its own."""
    text = pc.utf8_normalize(pc.utf8_trim_whitespace(text), "NFC")
    return pc.if_else(pc.is_in(text, pa.array(MISSING)), None, text)


def _dialect(found: dict[str, Any], is_guess: bool) -> dict[str, str]:
    """If the first rows have no quotes, later ones may still have the usual kind."""
    unseen = '"' if is_guess else ""
    dialect = {name.lower(): unseen if found[name] == "(empty)" else found[name] for name in ("Quote", "Escape")}
    return dialect | {option: found[finding] for finding, option, _ in DATE_FORMATS.values() if found[finding]}


def _csv_option(text: str) -> tuple[str, Any]:
    name, has_value, value = text.partition("=")
    if not has_value or not re.fullmatch("[a-z_]+", name):
        raise ValueError(f"--csv takes NAME=VALUE, not {text!r}")
    with suppress(ValueError):
        return name, json.loads(value)
    return name, value
