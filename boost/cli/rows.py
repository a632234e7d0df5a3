"""Find the lines of a file that are no data: empty ones, units under the header, and totals at the end."""

import math
import re
from collections.abc import Callable, Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from boost._data.columns.base import ColumnType
from boost._data.columns.findings import Hints, is_marker
from boost._data.columns.types import Number
from boost._utils.typing import Floats
from boost.cli import cells
from boost.cli.dialect import UNNAMED
from boost.errors import DataError

NEIGHBOURS, HEADER_CELLS = 200, 2
# A sum of so many terms is no coincidence. One of fewer needs most other columns to agree.
MIN_TERMS, CONVINCING_TERMS = 3, 10
UNITS = "the first row holds units, not data"
TOTALS = "the last row holds the sums of those above"


class Batch(NamedTuple):
    """Some rows, or a single one that is no data for the reason `aside`."""

    table: pa.Table
    aside: str | None = None


def labelled(read: Callable[[], Iterator[pa.Table]], hints: Hints) -> Iterator[Batch]:
    """The rows that are not empty, in order. `read` makes a pass, and a second only if the last row looks like sums."""
    tables = _without_repeated_header(map(_without_empty_rows, read()))
    table = next(tables)
    if has_units := _starts_with_units(table.slice(0, NEIGHBOURS), hints):
        yield Batch(table.slice(0, 1), UNITS)
        table = table.slice(1)
    above, n_rows = table.slice(0, 0), table.num_rows
    for following in filter(len, tables):
        yield Batch(table)
        above, table, n_rows = _tail(table), following, n_rows + following.num_rows

    is_whole = n_rows == table.num_rows
    terms = iter([table[:-1]]) if is_whole else _between(read, has_units, has_units + n_rows - 1)
    if n_rows > MIN_TERMS and _ends_with_totals(_tail(pa.concat_tables([above, table])), terms, hints):
        yield Batch(table[:-1])
        yield Batch(table[-1:], TOTALS)
    else:
        yield Batch(table)


def _between(read: Callable[[], Iterator[pa.Table]], start: int, end: int) -> Iterator[pa.Table]:
    for table in map(_without_empty_rows, read()):
        yield table[max(0, start) : max(0, end)]
        start, end = start - table.num_rows, end - table.num_rows


def _tail(table: pa.Table) -> pa.Table:
    return table.slice(max(0, table.num_rows - NEIGHBOURS))


def _without_empty_rows(table: pa.Table) -> pa.Table:
    if not all(column.null_count for column in table.columns):
        return table
    return table.filter(reduce(pc.or_, map(pc.is_valid, table.columns)))


def _without_repeated_header(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Files that were joined end to end may differ in more than their header shows, so that is an error."""
    n_done = 0
    for table in tables:
        names = [name for name in table.column_names if not UNNAMED.fullmatch(name)][:HEADER_CELLS]
        matches = [pc.equal(pc.utf8_trim_whitespace(table[name]), name) for name in names]
        if len(matches) > 1 and (row := pc.index(reduce(pc.and_, matches), True).as_py()) >= 0:
            raise ValueError(
                f"the header is repeated in row {n_done + row:,}; remove that line, and any title above it"
            )
        n_done += table.num_rows
        yield table


def _starts_with_units(table: pa.Table, hints: Hints) -> bool:
    """Whether the first row has words in columns of numbers or dates, and no value that belongs to its column."""
    has_unit = False
    for column in table.columns if table.num_rows > 1 else ():
        if is_marker(cell := (column[0].as_py() or "").strip()):
            continue
        below = cells.tidy(column[1:])
        if cell in below.to_pylist():
            return False
        if cells.examine(below, hints).type is not None:
            if cells.examine(column[:1], hints).type is not None or re.search(r"^\w*\d\d\w*$", cell):
                return False
            has_unit = True
    return has_unit


def _ends_with_totals(tail: pa.Table, rows_above: Iterator[pa.Table], hints: Hints) -> bool:
    """Other cells of a row of totals may be labels, means or blank, so one sum can be enough."""
    suspects: dict[str, tuple[ColumnType, float, float]] = {}
    n_numbers = 0
    for name in tail.column_names:
        if found := _last_numbers(tail[name], hints):
            column_type, numbers = found
            n_numbers += 1
            if _may_be_sum(numbers[-1], numbers[:-1][~np.isnan(numbers[:-1])]):
                suspects[name] = column_type, numbers[-1], _rounding(numbers)
    sums, n_terms = dict.fromkeys(suspects, 0.0), dict.fromkeys(suspects, 0)
    for table in rows_above if suspects else ():
        for name, (column_type, _, _) in suspects.items():
            terms = np.nan_to_num(_numbers(column_type, table[name]))
            sums[name], n_terms[name] = sums[name] + math.fsum(terms), n_terms[name] + int(np.count_nonzero(terms))
    matches = [
        n_terms[name]
        for name, (_, last, rounding) in suspects.items()
        if n_terms[name] >= MIN_TERMS and math.isclose(sums[name], last, abs_tol=rounding * math.sqrt(n_terms[name]))
    ]
    return bool(matches) and (max(matches) >= CONVINCING_TERMS or 2 * len(matches) > n_numbers)


def _last_numbers(text: pa.ChunkedArray, hints: Hints) -> tuple[ColumnType, Floats] | None:
    """The column's type and its values, if it holds numbers and the last is neither missing nor zero."""
    if not re.search("[1-9]", text[-1].as_py() or ""):
        return None
    if not isinstance(column_type := cells.examine(text, hints).type, Number):
        return None
    numbers = _numbers(column_type, text)
    return (column_type, numbers) if np.isfinite(numbers[-1]) else None


def _numbers(column_type: ColumnType, text: pa.ChunkedArray) -> Floats:
    """Cells that cannot be read add nothing to a sum, as in a spreadsheet."""
    if column_type.format is None and (plain := cells.plain_numbers(text, pa.float64())) is not None:
        return plain.to_numpy()
    column, numbers = cells.factorized(cells.tidy(text)), []
    for value in column.values:
        try:
            numbers.append(column_type.read_value(value))
        except DataError:
            numbers.append(np.nan)
    return np.array([*numbers, np.nan])[column.codes]


def _may_be_sum(last: float, near: Floats) -> bool:
    """Going by the rows just above, which spares nearly every file the sums of all its rows."""
    if near.min(initial=0) < 0 < near.max(initial=0):
        return abs(last) > 1.5 * np.abs(near).max() or math.isclose(last, near.sum(), rel_tol=0.01)
    return abs(last) > np.abs(near).max(initial=0) and abs(last) >= 0.99 * abs(near.sum())


def _rounding(numbers: Floats) -> float:
    """How far a fraction may be from the one that was summed. Whole numbers are taken to be exact."""
    finite = numbers[np.isfinite(numbers)]
    decimals = next((n for n in range(12) if np.array_equal(np.round(finite, n), finite)), 12)
    return 10.0**-decimals if decimals else 0.0
