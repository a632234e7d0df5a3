"""Decide a training column's type."""

import datetime as dt
import itertools
import re
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from boost._data.columns.base import MANY_TEXTS, ColumnType
from boost._data.columns.date_inference import examine_dates, patterns_of
from boost._data.columns.findings import (
    MIN_DISTINCT,
    MIN_STRAYS,
    MOSTLY,
    NO_HINTS,
    Finding,
    Hints,
    allowed_strays,
    is_blank,
    is_marker,
    stray_doubt,
)
from boost._data.columns.lookalikes import lookalike_doubt
from boost._data.columns.number_format import CURRENCY, number_shape
from boost._data.columns.number_inference import examine_numbers, origin_between, repeat_as_codes_do
from boost._data.columns.shapes import MAX_LENGTH, ShapedTexts, shape_of
from boost._data.columns.types import DECIMAL, MIN_LEVEL_ROWS, NUMBER, TRUTHS, Category, Datetime, Duration, Number
from boost._data.columns.values import (
    Column,
    Durations,
    Factorized,
    Timestamps,
    factorize_numbers,
    is_missing,
    is_number,
    level_of,
    zone_name,
)
from boost._data.spelling import spelt_alike
from boost._utils.limits import MAX_LEVELS
from boost._utils.typing import Array
from boost.errors import DataError, DataTypeError

FEW_LEVELS, RESPELT_SHARE = 100, 0.01
DIGIT = re.compile(r"\d")
# No column of numbers or dates has more distinct ways to say that one is missing.
MOST_MARKERS = 50
PROBED_LEVELS = 8


def infer_type(column: Column, categorical: bool) -> ColumnType:
    return examine(column, categorical)[0]


def examine(column: Column, categorical: bool) -> tuple[ColumnType, str | None]:
    """What a training column is, going by its type and, for text and Python objects, its values.

    With it comes any doubt that the user should hear of, in words that follow the column's name.
    """
    if isinstance(column, Timestamps | Durations):
        if categorical:
            raise DataError("holds times, which cannot be categorical_features; convert it to text first")
        return Datetime(column.zone) if isinstance(column, Timestamps) else Duration(), None
    if isinstance(column, np.ndarray):
        return _category(factorize_numbers(column), True)[0] if categorical else Number(_origin_of(column)), None

    values = [value for value in column.values if type(value) is str or not is_missing(value)]
    samples = {_sort_of(value): value for value in dict(zip(map(type, values), values, strict=True)).values()}
    is_mixed = set(samples) == {"text", "number"} and not column.declared
    if is_mixed and (found_type := _mixed_type(column, categorical)):
        return found_type
    if (len(samples) > 1 or "other" in samples) and not column.declared:
        found = " and ".join(f"{type(value).__name__} {value!r:.30}" for value in samples.values())
        raise DataTypeError(
            f"holds {found}. Each value of the argument must be a string or a number or a date, all of one "
            "kind: convert the column to text or to numbers, or leave it out",
            row=_first_odd_row(column),
        )
    column = _counted(column)
    if column.declared and not (categorical or column.order) and len(values) >= MIN_DISTINCT:
        if set(samples) == {"text"} and (found_type := _type_of_levels(column, values)):
            return found_type
        if set(samples) in ({"date"}, {"duration"}):
            column = column._replace(declared=int(np.count_nonzero(column.counts())) < MIN_DISTINCT)
    if categorical or column.declared or "bytes" in samples:
        category, doubt = _category(column, set(samples) == {"number"})
        return category, None if categorical else doubt
    if "text" in samples:
        text_type, doubt, _ = examine_text(column)
        if text_type is not None:
            return text_type, doubt
        category, spelling_doubt = _category(column, False)
        return category, doubt or lookalike_doubt(column) or spelling_doubt
    if "date" in samples:
        return Datetime(zone_name(getattr(samples["date"], "tzinfo", None))), None
    if values and all(type(value) is int for value in values):
        return Number(origin_between(min(values), max(values))), None
    return Duration() if "duration" in samples else NUMBER, None


def examine_text(column: Factorized, hints: Hints = NO_HINTS) -> Finding:
    """Whether text shows numbers, dates or times. The order of the rows and of the values makes no difference."""
    counts = column.counts()
    is_used = (counts > 0) & np.fromiter(map(isinstance, column.values, itertools.repeat(str)), bool, len(counts))
    values = list(itertools.compress(column.values, is_used.tolist()))
    if all(value.lower() in TRUTHS or is_blank(value) for value in values) and not all(map(is_blank, values)):
        return Finding(NUMBER)
    if hints.date_format and (stated := examine_dates(ShapedTexts(values), hints.date_format)).type:
        return stated
    if not _may_be_read(values):
        return Finding(None)
    texts = ShapedTexts(values)
    dates = examine_dates(texts)
    return dates if dates.type or dates.doubt else examine_numbers(texts, counts[is_used], hints.decimal)


def _type_of_levels(column: Factorized, levels: list[str]) -> tuple[ColumnType, str | None] | None:
    """Many declared levels that show amounts or dates were only stored as categories. Codes stay what they are."""
    probed = levels[:: 1 + len(levels) // PROBED_LEVELS]
    are_digits = all(map(str.isdigit, probed)) and "".join(levels).isdigit()
    if are_digits or not any(map(_has_readable_shape, probed)) or np.count_nonzero(column.counts()) < MIN_DISTINCT:
        return None
    found, doubt, _ = examine_text(column)
    if isinstance(found, Number) and found.format is None:
        is_measured = any("." in level and not is_marker(level) for level in levels)
        return (found, doubt) if is_measured and not repeat_as_codes_do(column.counts()) else None
    return None if found is None else (found, doubt)


def _may_be_read(values: list[str]) -> bool:
    """False as soon as too many values have proved to be words, which spares most of the work on categories."""
    most_words = MIN_STRAYS + int((1 - MOSTLY) * len(values))
    if len(values) > MANY_TEXTS and _count_without_digits(values) > most_words + MOST_MARKERS:
        return False
    filled = itertools.filterfalse(is_marker, values)
    return any(map(_has_readable_shape, itertools.islice(filled, most_words + 1)))


def _count_without_digits(values: list[str]) -> int:
    return sum(found is None for found in map(DIGIT.search, values))


def _has_readable_shape(text: str) -> bool:
    return len(text) <= MAX_LENGTH and bool(number_shape(shape := shape_of(text)) or patterns_of(shape))


def _category(column: Factorized, numeric: bool) -> tuple[Category, str | None]:
    counts = column.counts()
    is_frequent = counts >= MIN_LEVEL_ROWS
    kept = column.order() if column.order else list(itertools.compress(column.values, is_frequent.tolist()))
    if len(kept) > MAX_LEVELS:
        raise DataError(f"has {len(kept):,} levels, and the limit is {MAX_LEVELS:,}")
    levels = dict.fromkeys(map(level_of, itertools.filterfalse(is_missing, kept)))
    if column.order or numeric or not levels:
        return Category(tuple(levels if column.order else sorted(levels)), numeric, column.order is not None), None
    rows_of = {
        value: n for value, n in zip(column.values, counts.tolist(), strict=True) if n and isinstance(value, str)
    }
    alike = [some for some in spelt_alike(rows_of) if not levels.keys().isdisjoint(some)]
    # Another spelling of a level is stored however rare, or it would be read as that level.
    category = Category(tuple(sorted({*levels, *map(str, itertools.chain(*alike))})), numeric)
    return category, _spelling_doubt([some for some in alike if some[0].strip()], rows_of)


def _spelling_doubt(alike: list[list[str]], rows_of: dict[str, int]) -> str | None:
    """Among hundreds of names a few are always spelt in two ways, and that matters only if many rows have them."""
    ranked = [sorted(some, key=lambda level: (-rows_of[level], level)) for some in alike]
    n_respelt = sum(rows_of[level] for some in ranked for level in some[1:])
    if not alike or (len(rows_of) > FEW_LEVELS and n_respelt < RESPELT_SHARE * sum(rows_of.values())):
        return None
    usual, other, *_ = min(ranked, key=lambda some: (-rows_of[some[1]], some))
    return (
        f"has the levels {usual!r:.40} and {other!r:.40}, which differ only in case, spaces or Unicode form. They are "
        "kept apart; spell them alike if they mean the same, or list the column in categorical_features"
    )


def _mixed_type(column: Factorized, categorical: bool) -> tuple[ColumnType, str | None] | None:
    """The type of text and numbers together, if the text is numbers too or one of the two only fills gaps."""
    words = [value for value in column.values if isinstance(value, str) and not is_blank(value)]
    if not words or (not categorical and all(map(is_marker, words))):
        numbers = [None if isinstance(value, str) else value for value in column.values]
        found, doubt = examine(column._replace(values=numbers), categorical)
        return replace(found, markers=frozenset(words)) if isinstance(found, Number) else found, doubt
    fills = {value: level_of(value) for value in column.values if is_number(value) and not is_missing(value)}
    if len(fills) > 1 and not all(DECIMAL.fullmatch(word) or is_marker(word) for word in words):
        return None if categorical else _numbers_with_text(column, words, len(fills))
    found, doubt = examine(column._replace(values=[fills.get(value, value) for value in column.values]), categorical)
    if isinstance(found, Category):
        # `fillna(0)` leaves one number among text. It is a level however rare, or it could not be read again.
        found = found.extended(Category(tuple(sorted(fills.values())), numeric=False))
    return found, doubt


def _numbers_with_text(column: Factorized, words: list[str], n_numbers: int) -> tuple[ColumnType, str | None] | None:
    """As in a sheet where some cells were typed as text. No unit but a currency is read: beside 0.149, 15% is 0.15."""
    amounts = set(filter(_is_amount, words))
    strays = [word for word in words if word not in amounts and not is_marker(word)]
    found, doubt, _ = Finding(NUMBER)
    if amounts:
        found, doubt, _ = examine_text(column._replace(values=[v if v in amounts else None for v in column.values]))
    if not isinstance(found, Number) or len(strays) > allowed_strays(n_numbers + len(amounts)):
        return None
    markers = found.markers | (set(words) - amounts)
    return Number(format=found.format, markers=markers), stray_doubt(strays, "numbers") or doubt


def _is_amount(text: str) -> bool:
    found = number_shape(shape_of(text))
    return found is not None and (not found.suffix or bool(CURRENCY.fullmatch(found.suffix)))


def _first_odd_row(column: Factorized) -> int | None:
    """The first row whose value is not of the commonest sort, or is of no sort that can be read."""
    sorts = np.array(["" if is_missing(value) else _sort_of(value) for value in column.values] + [""])[column.codes]
    names, counts = np.unique(sorts[(sorts != "") & (sorts != "other")], return_counts=True)
    odd = np.flatnonzero((sorts != "") & (sorts != (names[counts.argmax()] if len(names) else "")))
    return int(odd[0]) if len(odd) else None


def summarize(column: Column, categorical: bool) -> Column:
    """A short column with the same type, levels and range, for when a column's rows lie in several places."""
    if isinstance(column, np.ndarray) and categorical:
        column = factorize_numbers(column)
    if isinstance(column, Factorized):
        return _counted(column)
    if isinstance(column, np.ndarray):
        return np.array([column.min(), column.max()]) if len(column) else column
    return column._replace(seconds=column.seconds[:0])


def _counted(column: Factorized) -> Factorized:
    return column._replace(codes=np.arange(len(column.values)), repeats=column.counts())


def merge_summaries(summaries: list[Column]) -> Column:
    """Rows that are all missing have whatever type their reader guessed, so numbers give way to the others."""
    if factorized := [part for part in summaries if isinstance(part, Factorized)]:
        return _merged(factorized)
    numbers = [part for part in summaries if isinstance(part, np.ndarray)]
    times = [part for part in summaries if not isinstance(part, np.ndarray)]
    return times[0] if times else np.concatenate(numbers)


def _merged(parts: list[Factorized]) -> Factorized:
    """Levels are ordered only if all parts that have rows declare the same order."""
    counts: Counter[Any] = Counter()
    for part in parts:
        counts.update({value: n for value, n in zip(part.values, part.counts().tolist(), strict=True) if n})
    filled = [part for part in parts if part.counts().any()] or parts
    orders = {part.order and tuple(part.order()) for part in filled}
    order = filled[0].order if len(orders) == 1 else None
    return Factorized(np.arange(len(counts)), list(counts), filled[0].declared, order, np.array([*counts.values()]))


def _origin_of(numbers: Array) -> int:
    if numbers.dtype.kind not in "iu" or numbers.itemsize < 8 or not numbers.size:
        return 0
    return origin_between(int(numbers.min()), int(numbers.max()))


def _sort_of(value: Any) -> str:
    if isinstance(value, str | bytes) or type(value).__name__ == "UUID":
        return "text" if isinstance(value, str) else "bytes"
    if isinstance(value, dt.date | np.datetime64):
        return "date"
    if isinstance(value, dt.timedelta | dt.time | np.timedelta64):
        return "duration"
    return "number" if is_number(value) else "other"
