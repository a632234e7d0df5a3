"""Decide whether a column's texts are numbers, and in which format."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from boost._data.columns.findings import MIN_DISTINCT, MOSTLY, Finding, allowed_strays, is_blank, is_marker, stray_doubt
from boost._data.columns.number_format import (
    CURRENCY,
    OTHER_MARK,
    SPACES,
    NumberFormat,
    NumberShape,
    is_no_amount,
    number_shape,
)
from boost._data.columns.shapes import SEPARATOR, ShapedTexts
from boost._data.columns.types import DECIMAL, EXACT_INTEGERS, Number
from boost._utils.typing import Array

# Digits may be codes if at least so many values have at least so many rows each, and those are half of all rows.
# A tree can single out each of fewer values as they are.
MIN_CODES, MIN_CODE_ROWS = 16, 3
EXACT_DIGITS = 15
MAX_UNITS = 5
NO_UNIT = ("", "")
WHOLE = re.compile(r"\s*[+-]?\d+\s*", re.ASCII)
UNSIGNED = re.compile(r"\s*\d+\s*", re.ASCII)
ZERO = re.compile(r"\s*0([.,]0+)?\s*")
# Phone numbers and IP addresses, if all of a column's cells have one such shape or start with a plus. Millions are not.
DIALLED = re.compile(rf"\+9{{8,}}|(\+9{{1,3}}|999)([.{SPACES}]999){{2,}}|99(\.999){{3}}")
# Currencies that are written with a decimal point.
POINT_CURRENCY = re.compile(r"(?<!R)\$|[£¥₹]|USD|GBP|INR")
# Among numbers like 1.200, so many distinct ones like 950, or such a share, are no slip of the pen.
MIN_BARE, BARE_SHARE = 3, 0.1
MARK_NAMES = {".": "point", ",": "comma"}


def examine_numbers(texts: ShapedTexts, counts: Array, decimal: str | None) -> Finding:
    """`counts` has each text's rows, and `decimal` decides where either mark would do."""
    shapes = {shape: found for shape in texts.shapes if (found := number_shape(shape))}
    units: Counter[tuple[str, str]] = Counter()
    for shape, found in shapes.items():
        units[found.unit] += texts.counts[shape]
    if not any("9" in shape for shape in shapes):
        return Finding(None)
    unit = max(sorted(units, reverse=True), key=units.__getitem__)
    alike = {shape: found for shape, found in shapes.items() if found.unit == unit}
    mark, is_ambiguous = _decimal_mark(texts, alike, decimal)
    fitting = {shape: found for shape, found in alike.items() if mark in found.groupings}

    fits = texts.flags([shape in fitting for shape in texts.shapes])
    # Nothing and zero are the same in any unit.
    others = [text for text in texts.where(~fits) if not is_blank(text) and not ZERO.fullmatch(text)]
    others = [text for text in others if not is_no_amount(text, unit)]
    strays = [text for text in others if not is_marker(text.replace("".join(unit), "", 1))]
    if len(strays) > allowed_strays(int(fits.sum())):
        return Finding(None, _mixture_doubt(texts, shapes, units, fitting, strays))
    if _are_codes(texts, counts, fits, fitting, strays):
        return Finding(None)

    column_type = Number(format=_format(fitting, mark), markers=frozenset(others))
    if all(map(WHOLE.fullmatch, fitting)):
        return _whole_numbers(texts.where(fits), counts[fits], fitting, column_type, stray_doubt(strays, "numbers"))
    if not is_ambiguous:
        return Finding(column_type, stray_doubt(strays, "numbers"))
    written = "." if any("." in found.digits for found in fitting.values()) else ","
    example = min(texts.where(texts.flags([s in fitting and written in fitting[s].digits for s in texts.shapes])))
    roles = ["the decimal mark", "separating thousands"][:: 1 if written == mark else -1]
    doubt = (
        f"holds numbers such as {example!r}, whose {MARK_NAMES[written]} is read as {roles[0]}. If it is {roles[1]}, "
        "convert the column to numbers"
    )
    return Finding(column_type, doubt, replace(column_type, format=_format(fitting, OTHER_MARK[mark])))


def repeat_as_codes_do(counts: Array) -> bool:
    """Whether distinct values with so many rows each could be learnt one by one."""
    repeated = counts[counts >= MIN_CODE_ROWS]
    return len(repeated) >= MIN_CODES and bool(2 * repeated.sum() >= counts.sum())


def _decimal_mark(texts: ShapedTexts, shapes: dict[str, NumberShape], preferred: str | None) -> tuple[str, bool]:
    """The mark with which most texts make sense, and whether that is a mere guess."""
    point, comma = (sum(texts.counts[s] for s, found in shapes.items() if mark in found.groupings) for mark in ".,")
    if point != comma:
        return "." if point > comma else ",", False
    marks = {mark for found in shapes.values() for mark in ".," if mark in found.digits}
    if len(marks) != 1:
        return ".", False
    # Every number is like 1,200 or has no mark.
    (mark,) = marks
    if re.search(rf"(?<!\d)0\d*[{mark}]\d", texts.joined):
        return mark, False
    return (preferred, False) if preferred else _guessed_mark(texts, shapes, mark)


def _guessed_mark(texts: ShapedTexts, shapes: dict[str, NumberShape], mark: str) -> tuple[str, bool]:
    """As `_decimal_mark`, where the `mark` always has three digits after it."""
    first = next(iter(shapes.values()))
    currency = _currency(first)
    if POINT_CURRENCY.search(currency):
        if mark == ",":
            return ".", False
        currency = ""  # such prices may have three decimals, though pesos have $ too
    # Whoever writes 1.200 for 1.2 writes 950.000 for 950.
    n_bare = sum(texts.counts[shape] for shape, found in shapes.items() if found.digits in ("99", "999"))
    has_many_bare = n_bare >= min(MIN_BARE, BARE_SHARE * len(texts))
    has_bare = has_many_bare or any(found.digits == "999" for found in shapes.values())
    if mark == ",":
        # Prices have three decimals only if they are as small as that of a litre of fuel.
        is_large = has_bare or (bool(currency) and any("99," in found.digits for found in shapes.values()))
        return "," if first.suffix == "€" and not is_large else ".", not is_large
    is_padded = bool(re.search(r"\.\d\d0", texts.joined))
    if currency or (is_padded and has_many_bare):
        return ",", True
    return ".", is_padded and has_bare


def _currency(found: NumberShape) -> str:
    return found.prefix or (found.suffix if CURRENCY.fullmatch(found.suffix) else "")


def _format(shapes: dict[str, NumberShape], decimal: str) -> NumberFormat | None:
    """None for plain numbers."""
    if decimal == "." and all(map(DECIMAL.fullmatch, shapes)):
        return None
    first = next(iter(shapes.values()))
    groups = {found.groupings[decimal] for found in shapes.values()}
    group = OTHER_MARK[decimal] if OTHER_MARK[decimal] in groups else max(groups)
    if not group and decimal == "." and _currency(first)[-1:] in ("$", "£"):
        group = ","  # later amounts may be larger
    suffix = max(found.suffix for found in shapes.values())
    return NumberFormat(decimal, group, first.prefix, suffix)


def _are_codes(
    texts: ShapedTexts, counts: Array, fits: Array, shapes: dict[str, NumberShape], strays: list[str]
) -> bool:
    """Whether texts that could be read as numbers are names for things."""
    first, n_distinct = next(iter(shapes.values())), int(fits.sum())
    if first.unit != NO_UNIT:
        # Such as 4G and 5G.
        return n_distinct < MIN_CODES and all(re.search(r"^9+[^\W\d]+$", shape) for shape in shapes)
    if all(map(DIALLED.fullmatch, shapes)) and (len(shapes) == 1 or all(shape[0] == "+" for shape in shapes)):
        return True
    n_whole = sum(texts.counts[shape] for shape in shapes if WHOLE.fullmatch(shape))
    if n_whole == n_distinct:
        if re.search(rf"{SEPARATOR}\s*0\d+\s*{SEPARATOR}", f"{SEPARATOR}{texts.joined}{SEPARATOR}"):
            return True
        # As numbers, "none" and "unknown" would both be missing.
        if n_distinct < MIN_DISTINCT and sum(text.strip().isalpha() for text in texts.where(~fits)) > 1:
            return True
    elif n_distinct < 4 * MIN_DISTINCT and _are_versions(texts.where(fits)):
        return True
    has_odd_codes = len(strays) > 1 or any(re.search(r"\d", stray) for stray in strays)
    return has_odd_codes and 2 * n_whole > n_distinct and repeat_as_codes_do(counts)


def _are_versions(texts: list[str]) -> bool:
    """3.10 beside 3.1 is no amount, unless there is also one like 3.05."""
    has_tenth = any(text.endswith(".1") and f"{text}0" in texts for text in texts)
    return has_tenth and not any(re.search(r"\.0\d", text) for text in texts)


def _whole_numbers(
    texts: list[str], counts: Array, shapes: dict[str, NumberShape], found: Number, doubt: str | None
) -> Finding:
    may_be_codes = repeat_as_codes_do(counts) and all(map(UNSIGNED.fullmatch, shapes))
    if max(len(shape.digits) for shape in shapes.values()) <= EXACT_DIGITS:
        return Finding(replace(found, may_be_codes=may_be_codes), doubt)
    if 2 * counts[counts > 1].sum() >= np.sum(counts):
        return Finding(None)  # a float would merge them
    numbers = list(map(int, texts))
    return Finding(replace(found, origin=origin_between(min(numbers), max(numbers))), doubt)


def origin_between(lowest: int, highest: int) -> int:
    return lowest if max(-lowest, highest) > EXACT_INTEGERS > highest - lowest else 0


def _mixture_doubt(
    texts: ShapedTexts,
    shapes: dict[str, NumberShape],
    units: Counter[tuple[str, str]],
    fitting: dict[str, NumberShape],
    strays: list[str],
) -> str | None:
    """For a column that has too many strays, if it is clearly meant to hold amounts."""
    n_numbers = units.total()
    if n_numbers < max(MIN_DISTINCT, MOSTLY * len(texts)) or len(units) > MAX_UNITS:
        return None
    # Seats such as 12A and diagnoses such as V58 are whole numbers but for a letter.
    if 2 * sum(texts.counts[shape] for shape in shapes if re.fullmatch(r"9+[^\W\d]?", shape)) > n_numbers:
        return None
    example = min(texts.where(texts.flags([shape in fitting for shape in texts.shapes])))
    fault = "numbers in different units" if len(units) > 1 else "numbers that are not all written alike"
    return (
        f"holds {fault}, such as {example!r} and {min(strays)!r:.40}, so it is read as categories. Convert it to "
        "numbers, or list it in categorical_features"
    )
