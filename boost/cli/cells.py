"""Hand Arrow columns of text to the library's reader, and let Arrow do what it can do quicker."""

import re
from collections.abc import Callable, Collection, Iterable
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from boost._data.columns.base import BLANKS, MISSING_TEXTS, ColumnType
from boost._data.columns.findings import NO_HINTS, Finding, Hints
from boost._data.columns.inference import examine_text
from boost._data.columns.types import NUMBER
from boost._data.columns.values import Factorized
from boost._data.tables.frames import from_series
from boost._utils.thread_pool import ThreadPool
from boost._utils.threads import usable_threads
from boost._utils.typing import Floats

T = TypeVar("T")
PROBED_CELLS = 100
# Neither a version nor grouped thousands can look so.
SURE_DECIMAL = re.compile(r"\.(0\d|\d{4,})$|^-?0\.\d{3}", re.MULTILINE)


def factorized(text: pa.ChunkedArray) -> Factorized:
    column = from_series(text)
    assert isinstance(column, Factorized)
    return column


def examine(text: pa.ChunkedArray, hints: Hints = NO_HINTS) -> Finding:
    probed = "\n".join(filter(None, text.slice(0, PROBED_CELLS).to_pylist()))
    if not hints.date_format and SURE_DECIMAL.search(probed) and plain_numbers(text, pa.float64()) is not None:
        return Finding(NUMBER)
    return examine_text(factorized(tidy(text)), hints)


def read_as(column_type: ColumnType, text: pa.ChunkedArray) -> Floats:
    return np.asarray(column_type.read(factorized(tidy(text))), np.float64)


def plain_numbers(text: pa.ChunkedArray, number_type: pa.DataType) -> pa.ChunkedArray | None:
    """None unless every cell is blank or a number that needs no format. Among integers, 007 is not one."""
    for prepare in (lambda cells: cells, _without_blanks):
        try:
            # A cast is slow to fail on many cells.
            if len(text) > PROBED_CELLS:
                prepare(text.slice(0, PROBED_CELLS)).cast(number_type)
            cells = prepare(text)
            numbers = cells.cast(number_type)
        except pa.ArrowInvalid:
            continue
        return None if pa.types.is_integer(number_type) and has_leading_zeros(cells) else numbers
    return None


def count_distinct(column: pa.ChunkedArray, most: int) -> int:
    """Exact up to `most`. A column that has more usually shows that in its first cells."""
    n_early = pc.count_distinct(column.slice(0, PROBED_CELLS)).as_py()
    return int(n_early if n_early > most else pc.count_distinct(column).as_py())


def iso_dates(text: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """None unless every cell is empty or ISO 8601 without a zone."""
    try:
        return text.cast(pa.timestamp("us"))
    except pa.ArrowInvalid:
        return None


def has_leading_zeros(digits: pa.ChunkedArray) -> bool:
    return bool(pc.any(pc.and_(pc.starts_with(digits, "0"), pc.greater(pc.binary_length(digits), 1))).as_py())


def tidy(text: Any) -> Any:
    """Without what cannot be seen: spaces at the ends, and whether an accent is a character of its own."""
    trimmed = pc.utf8_trim_whitespace(text)
    is_ascii = pc.all(pc.string_is_ascii(trimmed)).as_py()
    return with_nulls(trimmed if is_ascii else pc.utf8_normalize(trimmed, "NFC"), MISSING_TEXTS)


def with_nulls(text: Any, missing: Collection[str]) -> Any:
    return pc.if_else(pc.is_in(text, pa.array(missing, pa.string())), None, text)


def for_each(function: Callable[[str], T], names: Iterable[str]) -> dict[str, T]:
    """Arrow releases the GIL, so columns are converted side by side."""
    names = list(names)
    with ThreadPool(max(1, min(len(names), usable_threads(None)))) as pool:
        return dict(zip(names, pool.map(function, names), strict=True))


def _without_blanks(text: pa.ChunkedArray) -> pa.ChunkedArray:
    return with_nulls(pc.utf8_lower(pc.utf8_trim_whitespace(text)), list(BLANKS))
