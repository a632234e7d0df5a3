"""Numbers as people write them: grouped, with a decimal comma, in brackets, or with a currency or a unit."""

import functools
import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from boost._data.columns.shapes import MAX_LENGTH, ShapedTexts, as_bytes, shape_of
from boost._utils.typing import Floats

CURRENCY_SIGN = r"[$¢£¤¥\u0e3f\u20a0-\u20c0\uffe5]"
# Other letters before digits make a code, such as A12 or INV 12.
CURRENCY_NAME = (
    r"USD|EUR|GBP|JPY|CNY|RMB|CHF|CAD|AUD|NZD|HKD|SGD|INR|KRW|BRL|MXN|ZAR|RUB|TRY|AED|SAR|SEK|NOK|DKK|PLN|CZK|HUF|IDR"
    r"|(?:[Kk]r|Rs|Rp|Fr)\.?|RM|R(?=\s)|zł|Kč|Ft"
)
CURRENCY = re.compile(rf"[A-Z]{{0,3}}{CURRENCY_SIGN}|{CURRENCY_NAME}")
# 3rd and 2 PM are no amounts.
UNIT = rf"(?!(?<=9)(?:st|nd|rd|th)\b|(?i:[ap]\.?m\b))(?:[^\W\d_]|[%‰°/\"']|{CURRENCY_SIGN})[^\d()]{{0,19}}?"
MINUS, SPACES, APOSTROPHES = "-\u2212\u2013", " \u00a0\u2009\u202f", "'\u2019"
DASH = f"[{MINUS}\u2014]"
# A dash after the decimal mark, as in 100,-, stands for no cents. One alone beside a currency is an accountant's zero.
NO_AMOUNT = re.compile(rf"\s*(?:({CURRENCY.pattern})\s*{DASH}|{DASH}\s*({CURRENCY.pattern}))\s*")
NUMBER = re.compile(
    rf"\s*(?P<before>[{MINUS}(+]?)\s?(?P<prefix>{CURRENCY.pattern})?\s*(?P<inside>[{MINUS}(+]?)"
    rf"(?P<digits>[.,]?9(?:9|[.,](?!{DASH})|[{SPACES}{APOSTROPHES}](?=9))*(?:[eE][+-]?9+)?|(?i:inf(?:inity)?)\b)"
    rf"(?:(?P<no_cents>[.,]){DASH}{{1,2}})?(?P<after>[)-]?)\s*(?P<suffix>{UNIT})?(?P<end>\)?)\s*"
)
SIGNS = {"": 1, "+": 1, "()": -1} | dict.fromkeys(MINUS, -1)
OTHER_MARK = {".": ",", ",": "."}
# By decimal mark. Groups have three digits or, in India, two before the last.
DIGITS = {
    decimal: re.compile(
        rf"(?:9*|9{{1,3}}(?P<group>[{other}{SPACES}{APOSTROPHES}])(?:(?:999(?P=group))*|(?:99,)+)999)"
        rf"(?:[{decimal}]9*)?(?:[eE][+-]?9+)?|(?i:inf(?:inity)?)"
    )
    for decimal, other in OTHER_MARK.items()
}
TO_POINT = bytes.maketrans(b",", b".")


class NumberShape(NamedTuple):
    """`groupings` has each decimal mark with which the digits make sense, and what then separates their groups."""

    sign: int
    prefix: str
    suffix: str
    span: tuple[int, int]
    digits: str
    groupings: dict[str, str]

    @property
    def unit(self) -> tuple[str, str]:
        return self.prefix, singular(self.suffix)


@functools.lru_cache(4096)
def number_shape(shape: str) -> NumberShape | None:
    found = NUMBER.fullmatch(shape) if len(shape) <= MAX_LENGTH else None
    if found is None or (sign := SIGNS.get("".join(found.group("before", "inside", "after", "end")))) is None:
        return None
    readings = {decimal: pattern.fullmatch(found["digits"]) for decimal, pattern in DIGITS.items()}
    groupings = {decimal: match["group"] or "" for decimal, match in readings.items() if match}
    if mark := found["no_cents"]:
        mark = OTHER_MARK[mark] if mark in found["digits"] else mark
        groupings = {mark: groupings[mark]} if mark in groupings and mark not in found["digits"] else {}
    parts = found["prefix"] or "", found["suffix"] or "", found.span("digits"), found["digits"]
    return NumberShape(sign, *parts, groupings) if groupings else None


def is_no_amount(text: str, unit: tuple[str, str]) -> bool:
    found = NO_AMOUNT.fullmatch(text)
    return found is not None and (found[1] or found[2]) in unit


def singular(unit: str) -> str:
    """1 year and 2 years share a unit, but 1 m and 2 ms do not."""
    return unit.removesuffix("s") if len(unit) > 2 and unit.isalpha() else unit


@dataclass(frozen=True)
class NumberFormat:
    """How a column writes its numbers. A cell may lack the unit, but may not have another."""

    decimal: str = "."
    group: str = ""
    prefix: str = ""
    suffix: str = ""

    def __post_init__(self) -> None:
        if self.decimal not in OTHER_MARK:
            raise ValueError(f"{self.decimal!r} is no decimal mark")

    def __str__(self) -> str:
        return f"{self.prefix}1{self.group}234{self.decimal}5{' ' * self.suffix[:1].isalpha()}{self.suffix}"

    def read(self, text: str) -> float | None:
        """None if the text is no number in this format."""
        if (found := self._fitting(shape_of(text))) is None:
            return 0.0 if is_no_amount(text, (self.prefix, self.suffix)) else None
        return found.sign * float(self._plain(as_bytes(text[slice(*found.span)])))

    def is_only_unit(self, text: str) -> bool:
        """As a template leaves it where the number is missing."""
        return text.strip() == self.prefix + self.suffix

    def read_all(self, texts: ShapedTexts) -> Floats:
        """NaN where `read` gives None, and for a dash that stands for zero."""
        numbers = np.full(len(texts), np.nan)
        for shape, positions in texts.groups():
            if found := self._fitting(shape):
                digits = self._plain(texts.characters(positions, found.span).tobytes())
                cells = np.frombuffer(digits, f"S{len(digits) // len(positions)}").tolist()
                numbers[positions] = found.sign * np.fromiter(map(float, cells), float, len(cells))
        return numbers

    def _fitting(self, shape: str) -> NumberShape | None:
        found = number_shape(shape)
        if found is None or self.decimal not in found.groupings:
            return None
        # Unless training showed such groups, 1.234 among decimal commas may as well have a decimal point.
        if len(found.groupings) == 2 and found.groupings[self.decimal] == OTHER_MARK[self.decimal] != self.group:
            return None
        return found if found.unit in (("", ""), (self.prefix, singular(self.suffix))) else None

    def _plain(self, digits: bytes) -> bytes:
        """Separators outside ASCII have become question marks."""
        return digits.translate(TO_POINT, b" '?," if self.decimal == "." else b" '?.")
