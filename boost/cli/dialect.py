"""Find a text file's delimiter and its header, from its first lines."""

import argparse
import csv
import gzip
import itertools
import json
import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple

from boost._data.spelling import folded

DELIMITERS = ",;\t|"
SAMPLED_LINES, TITLE_LINES = 100, 20
# Excel reads this line, and some programs write it for Excel's sake.
DELIMITER_LINE = re.compile(r'"?sep=(.)"?\s*')
UNNAMED = re.compile(r"column\d+")


class Dialect(NamedTuple):
    """The columns' names, and the options for DuckDB's `read_csv`."""

    names: list[str]
    settings: dict[str, Any]


class _Header(NamedTuple):
    """A line that may be the header. Of two, the greater is the likelier."""

    n_needed: int
    is_named: bool  # most fields have a name, unlike those of a title that a spreadsheet has padded
    n_alike: int  # later lines with as many fields
    earliness: int
    delimiter: str
    cells: list[str]


def detect(path: str, options: argparse.Namespace, needed: Collection[str], **fixed: Any) -> Dialect:
    """The header is the line with the most `needed` names, so that a title above it needs no option."""
    settings: dict[str, Any] = {"header": True, "quote": '"', **_given(options), **fixed}
    with (gzip.open if path.endswith(".gz") else open)(path, "rt", encoding="utf-8-sig", newline="") as file:
        lines = list(itertools.islice(file, settings.get("skip", 0) + SAMPLED_LINES))
    if lines and (stated := DELIMITER_LINE.fullmatch(lines[0])):
        settings.setdefault("delim", stated[1])
        lines[0] = ""
    delimiters = [settings["delim"].replace("\\t", "\t")] if "delim" in settings else DELIMITERS
    wanted = set(map(folded, needed)) if settings["header"] else set()
    headers = [header for delimiter in delimiters for header in _headers(lines, delimiter, settings, wanted)]
    if not headers:
        raise ValueError(f"{options.data} has no rows")
    header = max(headers, key=lambda each: each[:4])
    settings |= {"delim": header.delimiter, "skip": -header.earliness}
    settings.setdefault("escape", settings["quote"])
    return Dialect(_names(header.cells, settings), settings)


def _given(options: argparse.Namespace) -> dict[str, Any]:
    flags = {"delim": options.delimiter, "skip": options.skip}
    given = {name: value for name, value in flags.items() if value is not None}
    for text in options.csv:
        name, has_value, given_value = text.partition("=")
        if not has_value or not re.fullmatch("[a-z_]+", name):
            raise ValueError(f"--csv takes NAME=VALUE, not {text!r}")
        given[name] = given_value
        with suppress(ValueError):
            given[name] = json.loads(given_value)
    return given


def _headers(lines: list[str], delimiter: str, settings: dict[str, Any], wanted: set[str]) -> list[_Header]:
    """The lines that may be the header if this is the delimiter."""
    first = settings.get("skip", 0)
    # The csv module takes only one character for a delimiter.
    single = delimiter if len(delimiter) == 1 else "\x1f"
    reader = csv.reader(
        (line.replace(delimiter, single) for line in lines[first:]),
        delimiter=single,
        quotechar=settings["quote"] or None,
    )
    rows, start = [], first
    with suppress(csv.Error):  # as for a huge cell; the lines before it will do
        for cells in reader:
            if any(map(str.strip, cells)):
                rows.append((start, cells))
            start = first + reader.line_num
    headers = []
    for place, (line, cells) in enumerate(rows[: 1 if "skip" in settings else TITLE_LINES]):
        widths = Counter(len(later) for _, later in rows[place + 1 :])
        usual = widths.most_common(1)[0][0] if widths else len(cells)
        if not any(cells[usual:]):
            cells = cells[:usual]  # only the header ends in a delimiter
        n_needed, n_alike = len(wanted & set(map(folded, cells))), widths[len(cells)] if len(cells) > 1 else 0
        is_named = 2 * sum(map(bool, cells)) >= len(cells) or not settings["header"]
        headers.append(_Header(n_needed, is_named, n_alike, -line, delimiter, cells))
    return headers


def _names(cells: list[str], settings: dict[str, Any]) -> list[str]:
    """A column without a name is called as DuckDB would call it."""
    names = [cell.strip() if settings["header"] else "" for cell in cells]
    given = settings.pop("names", [])
    given = given.split(",") if isinstance(given, str) else given
    names[: len(given)] = given
    names = [name or f"column{position:0{len(str(len(names) - 1))}}" for position, name in enumerate(names)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"the header has more than one column named {repeated[0]!r}")
    return names
