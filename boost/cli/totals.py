"""Know a row of totals at the end of a file by its sums, and a row of means beside it."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from boost._data.columns.base import ColumnType
from boost._data.columns.findings import Hints
from boost._data.columns.types import Number
from boost._utils.typing import Floats
from boost.cli import cells
from boost.errors import DataError

SUMMARY_ROWS = 2
# A sum of so many terms that towers over them is no coincidence. Any other needs most columns to agree, and so
# closely that chance would seldom do it. The last of 1, 2, 4, 8 and so on is about a sum, but does not tower.
MIN_TERMS, CONVINCING_TERMS, TOWERING, MAX_CHANCE = 3, 10, 2.5, 0.002
# Whole numbers may have been rounded, if that explains no more than this share of their sum.
ROUNDED_SHARE = 0.005
# What the last rows may hold.
LAYOUTS = (("sums",), ("sums", "means"), ("means", "sums"))


@dataclass
class _Suspect:
    """A column in which one of the `last` two numbers may be a sum. The rest is about the rows above those."""

    type: ColumnType
    last: Floats
    largest: float
    step: float
    total: float = 0.0
    n_terms: int = 0
    n_filled: int = 0

    def add(self, numbers: Floats) -> None:
        filled = numbers[np.isfinite(numbers)]
        self.total += math.fsum(filled)
        self.n_terms += int(np.count_nonzero(filled))
        self.n_filled += len(filled)

    def match(self, layout: tuple[str, ...]) -> tuple[float, bool] | None:
        """If the last rows hold what the layout says: the chance of so close a sum, and whether it convinces alone."""
        shown = dict(zip(layout, self.last[-len(layout) :], strict=True))
        above = np.nan_to_num(self.last[: -len(layout)])
        total, n_terms = self.total + above.sum(), self.n_terms + np.count_nonzero(above)
        rounding = min(self.step, 1) * math.sqrt(n_terms)
        if self.step >= 1 and rounding > ROUNDED_SHARE * abs(total):
            rounding = 0
        if n_terms < MIN_TERMS or not total or not math.isclose(total, shown["sums"], abs_tol=rounding):
            return None
        if "means" in shown and not math.isclose(
            total / self.n_filled, shown["means"], abs_tol=min(self.step, 1), rel_tol=ROUNDED_SHARE
        ):
            return None
        chance = (2 * abs(total - shown["sums"]) + self.step) / abs(total)
        is_towering = abs(total) > TOWERING * np.abs(above).max(initial=self.largest)
        return chance, bool(n_terms >= CONVINCING_TERMS and is_towering)


def summary_rows(
    tail: pa.Table, rows_above: Iterator[pa.Table], hints: Hints, is_typical: Callable[[pa.Table], bool]
) -> tuple[str, ...]:
    """What the last rows hold, if they are no data. `rows_above` are all but the last SUMMARY_ROWS.

    Other cells of such rows may be labels or blank, so one sum can be enough.
    """
    suspects, n_numbers = {}, 0
    for name, text in zip(tail.column_names, tail.columns, strict=True):
        if found := _last_numbers(text, hints):
            column_type, numbers = found
            n_numbers += 1
            near, last = np.split(numbers, [-SUMMARY_ROWS])
            near = near[np.isfinite(near)]
            if (
                _may_be_sum(last[0], near)
                or _may_be_sum(last[1], near)
                or _may_be_sum(last[1], np.append(near, last[0]))
            ):
                suspects[name] = _Suspect(column_type, last, np.abs(near).max(initial=0), _step(near))
    for table in rows_above if suspects else ():
        for name, suspect in suspects.items():
            suspect.add(_numbers(suspect.type, table[name]))
    for layout in LAYOUTS:
        matches = list(filter(None, (suspect.match(layout) for suspect in suspects.values())))
        if any(is_convincing for _, is_convincing in matches):
            return layout
        is_likely = 2 * len(matches) > n_numbers and math.prod(chance for chance, _ in matches) < MAX_CHANCE
        if is_likely and not is_typical(tail.slice(len(tail) - len(layout) + layout.index("sums"), 1)):
            return layout
    return ()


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


def _step(numbers: Floats) -> float:
    """The power of ten of which all are multiples."""
    return 10.0 ** -next((n for n in range(-6, 12) if np.array_equal(np.round(numbers, n), numbers)), 12)
