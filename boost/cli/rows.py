"""Find the lines of a file that are no data: empty ones, units under the header, and totals at the end."""

import re
from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from boost._data.columns.findings import Hints, is_marker
from boost._data.schema import Schema
from boost.cli import cells, known
from boost.cli.dialect import UNNAMED
from boost.cli.totals import MIN_TERMS, SUMMARY_ROWS, summary_rows

NEIGHBOURS, HEADER_CELLS = 200, 2
UNITS = "the first row holds units, not data"
LAST_ROWS = ("the last row but one", "the last row")


class Batch(NamedTuple):
    """Some rows, or a single one that is no data for the reason `aside`."""

    table: pa.Table
    aside: str | None = None


def labelled(read: Callable[[], Iterator[pa.Table]], hints: Hints, schema: Schema | None) -> Iterator[Batch]:
    """The rows that are not empty, in order. `read` makes a pass, and a second only if the last row looks like sums."""
    tables = _without_repeated_header(map(_without_empty_rows, read()))
    table = next(tables)
    if has_units := _starts_with_units(table.slice(0, NEIGHBOURS), hints) and not known.may_be_data(schema, table[:1]):
        yield Batch(table.slice(0, 1), UNITS)
        table = table.slice(1)
    above, n_rows = table.slice(0, 0), table.num_rows
    for following in filter(len, tables):
        n_rows += following.num_rows
        if following.num_rows < SUMMARY_ROWS:
            table = pa.concat_tables([table, following])
        else:
            yield Batch(table)
            above, table = _tail(table), following

    layout: tuple[str, ...] = ()
    if n_rows > MIN_TERMS:
        is_whole = n_rows == table.num_rows
        terms = (
            iter([table[:-SUMMARY_ROWS]]) if is_whole else _between(read, has_units, has_units + n_rows - SUMMARY_ROWS)
        )
        layout = summary_rows(_tail(pa.concat_tables([above, table])), terms, hints, partial(known.is_typical, schema))
    yield Batch(table.slice(0, table.num_rows - len(layout)))
    for row, held in enumerate(layout, -len(layout)):
        yield Batch(table.slice(table.num_rows + row, 1), f"{LAST_ROWS[row]} holds the {held} of those above")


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
