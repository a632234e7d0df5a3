"""Parse a training file's numbers and dates a batch at a time, so that a large file's text is never all in memory.

The library's reader decides what each column is, going by the first batch and any later ones that did not fit.
"""

import itertools
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from boost._data.columns.base import ColumnType
from boost._data.columns.findings import Finding, Hints
from boost._data.columns.types import NUMBER, Datetime, Number
from boost.cli import cells
from boost.errors import DataError, warn

# A column that Arrow can read as numbers is that, if the reader agrees on so many of its cells.
CONFIRMING_CELLS = 2048
# How many of a column's batches that do not fit are kept in a pass.
MAX_MISFITS = 3


@dataclass(frozen=True)
class Conversion:
    """How a column of text is parsed: by Arrow's cast `to` a type of number, by the reader, or not at all."""

    finding: Finding
    to: pa.DataType | None = None

    def apply(self, text: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array | None:
        """None if some cell does not fit, or settles what was ambiguous."""
        if self.to is not None:
            return cells.plain_numbers(text, self.to)
        if self.finding.type is None:
            return cells.tidy(text)
        if self.finding.type == Datetime(None) and (dates := cells.iso_dates(text)) is not None:
            return dates
        try:
            numbers = cells.read_as(self.finding.type, text)
            if self.finding.rival is not None:
                cells.read_as(self.finding.rival, text)
        except DataError:
            return None
        if not isinstance(self.finding.type, Datetime):
            return pa.array(numbers, from_pandas=True)
        return pa.array(np.round(np.nan_to_num(numbers) * 1e6).astype(np.int64), pa.timestamp("us"), np.isnan(numbers))


AS_TEXT = Conversion(Finding(None))


class Parser:
    """`labels` are columns whose values are names, even if they look like amounts or dates."""

    def __init__(self, target: str, labels: Collection[str], hints: Hints) -> None:
        self.target, self.labels, self.hints = target, labels, hints
        self.conversions: dict[str, Conversion] = {}
        self.all_fit = False
        self._failed: dict[str, set[Conversion]] = {}
        self._misfits: dict[str, list[pa.Array]] = {}

    @property
    def types(self) -> dict[str, ColumnType]:
        """Those of the parsed columns that are not plain numbers."""
        found = {name: each.finding.type for name, each in self.conversions.items()}
        return {name: of for name, of in found.items() if of is not None and of != NUMBER}

    def parsed(self, tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
        """One pass. Unless `all_fit` afterwards, its results are incomplete, and another pass will do better."""
        first = next(tables)
        self._decide(first)
        n_misfits, self.all_fit = dict.fromkeys(first.column_names, 0), True
        for table in itertools.chain([first], tables):
            columns = cells.for_each(partial(self._apply, table), first.column_names)
            for name in [name for name, column in columns.items() if column is None]:
                self.all_fit, n_misfits[name] = False, n_misfits[name] + 1
                self._failed.setdefault(name, set()).add(self.conversions[name])
                if table is not first and n_misfits[name] <= MAX_MISFITS:
                    self._misfits.setdefault(name, []).extend(table[name].chunks)
            if self.all_fit:
                yield pa.table(columns)

    def report_doubts(self) -> None:
        for name, conversion in self.conversions.items():
            column_type, doubt, rival = conversion.finding
            if isinstance(column_type, Datetime) and rival is not None:
                raise ambiguous_dates(name, column_type, rival)
            if doubt:
                warn(f"column {name!r} {doubt}{', or give --decimal' if rival else ''}")
        stated = self.hints.date_format
        if stated and not any(str(of.format) == stated.pattern or of == Datetime(None) for of in self.types.values()):
            raise ValueError(f"no column has dates that fit --date-format {stated.pattern!r}")

    def _apply(self, table: pa.Table, name: str) -> pa.ChunkedArray | pa.Array | None:
        return self.conversions[name].apply(table[name])

    def _decide(self, first: pa.Table) -> None:
        self.conversions = cells.for_each(partial(self._conversion, first), first.column_names)
        # One column with decimal commas tells what the others' marks mean.
        sure = [each.finding.type for each in self.conversions.values() if each.finding.rival is None]
        if self.hints.decimal is None and any(map(has_decimal_comma, sure)):
            self.hints = self.hints._replace(decimal=",")
            self._decide(first)

    def _conversion(self, first: pa.Table, name: str) -> Conversion:
        """What is left as text is the library's to read, or to refuse."""
        text = pa.chunked_array([*first[name].chunks, *self._misfits.get(name, ())], pa.string())
        head = text.drop_null().slice(0, CONFIRMING_CELLS)
        found, _, rival = cells.examine(head, self.hints)
        is_plain = isinstance(found, Number) and found.format is None and rival is None
        conversion = _by_arrow(text if name in self._failed else head) if is_plain else None
        conversion = conversion or self._by_reader(name, text)
        return AS_TEXT if conversion in self._failed.get(name, ()) else conversion

    def _by_reader(self, name: str, text: pa.ChunkedArray) -> Conversion:
        if name in self.labels or (name == self.target and cells.count_distinct(text, 2) <= 2):
            return AS_TEXT
        column_type, doubt, rival = finding = cells.examine(text, self.hints)
        has_stray_targets = name == self.target and doubt and not rival
        needs_digits = isinstance(column_type, Number) and (column_type.origin or column_type.may_be_codes)
        return AS_TEXT if column_type is None or has_stray_targets or needs_digits else Conversion(finding)


def has_decimal_comma(column_type: ColumnType | None) -> bool:
    return isinstance(column_type, Number) and column_type.format is not None and column_type.format.decimal == ","


def ambiguous_dates(name: str, *readings: ColumnType) -> ValueError:
    options = " or ".join(f"--date-format={str(reading.format)!r}" for reading in readings)
    return ValueError(
        f"the dates in column {name!r} are ambiguous: the day could be in more than one place. Give {options}"
    )


def _by_arrow(text: pa.ChunkedArray) -> Conversion | None:
    """Without a point anywhere, what is no integer is for the reader to judge, as 007 is."""
    number_type = pa.float64() if pc.any(pc.match_substring(text, ".")).as_py() else pa.int64()
    return None if cells.plain_numbers(text, number_type) is None else Conversion(Finding(NUMBER), number_type)
