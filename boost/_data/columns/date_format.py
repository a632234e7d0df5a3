"""Dates and times as people write them, described by the directives of `strftime`."""

import functools
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from boost._data.columns.clock import DAY
from boost._data.columns.shapes import MAX_LENGTH, ShapedTexts, shape_of

MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = {
    name: number
    for number, month in enumerate(MONTH_NAMES.split(), 1)
    for name in (month, month[:3], month.replace("september", "sept"))
}
MONTH = "|".join(sorted(MONTHS, key=len, reverse=True))
WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?"
ORDINAL = "(?:st|nd|rd|th)?"
HALF_DAY = r"(?P<half>[ap])\.?m\.?"
# An abbreviation such as CST names several zones, so such a time is read off its own clock. BST takes turns with GMT.
ZONE = r"(?P<zone>Z|UTC|GMT|BST|(?:UTC|GMT)?(?P<sign>[+-])(?P<zone_hours>99):?(?P<zone_minutes>99)?)|(?-i:[A-Z]{2,3}T)"
CLOCK = rf"(?P<hour>9{{1,3}}):(?P<minute>99)(?::(?P<second>99)(?:[.,](?P<fraction>9{{1,6}})9*)?)?(?:\s?{HALF_DAY})?"
DURATION = rf"(?:(?P<days>9{{1,6}}) days?,? )?{CLOCK}"
TIME = rf"(?:T|,?\s+(?:at )?){CLOCK}(?:\s?(?:{ZONE}))?"
# These match shapes. A field that another follows at once, as in %Y%m%d, has all its digits.
DIRECTIVES = {
    "Y": "(?P<year>9999)",
    "y": "(?P<short_year>99)",
    "q": "(?P<quarter>9)",
    "m": "(?P<month>99?)",
    "b": rf"(?P<month_name>{MONTH})\.?",
    "d": f"(?P<day>99?){ORDINAL}",
    "a": rf"{WEEKDAY}\.?",
    "H": "(?P<hour>99?)",
    "M": "(?P<minute>99)",
    "S": "(?P<second>99)",
    "f": "(?P<fraction>9{1,6})9*",
    "p": HALF_DAY,
    "z": f"(?:{ZONE})",
}
SYNONYMS = str.maketrans("BAIZ", "baHz")
TRAILING_TIME = re.compile(r"(?:^|[ T])%[HI]:%M(?::%S(?:\.%f)?)?(?: ?%p)?(?: ?%[zZ])?$")
# The fields that are digits, each with its value where a text lacks it.
DEFAULTS: dict[str, Any] = {"year": 1970, "month": 1, "day": 1, "short_year": None, "quarter": None} | dict.fromkeys(
    ("days", "hour", "minute", "second", "fraction", "zone_hours", "zone_minutes"), 0
)
DEFAULT_FIRST_YEAR = 1969  # as in POSIX


class Moments(NamedTuple):
    """One moment or an array of them: `seconds` since 1970 as the clock showed, and its `offset` from UTC or NaN."""

    seconds: Any
    offset: Any


class _Layout(NamedTuple):
    """What all texts of one shape share: where their digits are, and what their words say."""

    spans: dict[str, tuple[int, int]]
    defaults: dict[str, Any]
    is_afternoon: bool | None  # None on a clock of 24 hours
    zone_sign: float  # NaN without a zone
    fraction_scale: int


@dataclass(frozen=True)
class DateFormat:
    """How a column writes its dates, or its times of day. Any time may follow a date, whatever `pattern` shows.

    A year of two digits is in the century that starts with `first_year`.
    """

    pattern: str
    first_year: int = DEFAULT_FIRST_YEAR

    def __post_init__(self) -> None:
        _regex(self.pattern)

    def __str__(self) -> str:
        return self.pattern

    def read(self, text: str) -> Moments | None:
        """None if the text is no date in this format."""
        if (layout := _layout(self.pattern, shape_of(text))) is None:
            return None
        digits = {name: int(text[start:end]) for name, (start, end) in layout.spans.items()}
        is_valid, moment = self._moments(layout, layout.defaults | digits)
        return moment if is_valid else None

    def read_all(self, texts: ShapedTexts) -> Moments:
        """The seconds are NaN where `read` gives None."""
        seconds, offset = np.full((2, len(texts)), np.nan)
        for shape, positions in texts.groups():
            if layout := _layout(self.pattern, shape):
                digits = {name: texts.integers(positions, span) for name, span in layout.spans.items()}
                is_valid, some = self._moments(layout, layout.defaults | digits)
                seconds[positions], offset[positions] = np.where(is_valid, some.seconds, np.nan), some.offset
        return Moments(seconds, offset)

    def fits(self, shape: str) -> bool:
        return _layout(self.pattern, shape) is not None

    @functools.cached_property
    def has_date(self) -> bool:
        return bool(TRAILING_TIME.sub("", self.pattern))

    def _moments(self, layout: _Layout, fields: dict[str, Any]) -> tuple[Any, Moments]:
        """Whether the fields make a moment, and which. Each is a number, or an array of them."""
        year, month, day, short_year, quarter, days, hour, minute, second, fraction, zone_hours, zone_minutes = (
            fields.values()
        )
        if short_year is not None:
            year = self.first_year + (short_year - self.first_year) % 100
        if quarter is not None:
            month = 3 * quarter - 2
        is_valid = _is_day(year, month, day) & (minute < 60) & (second < 60) & (zone_hours < 24) & (zone_minutes < 60)
        if layout.is_afternoon is not None:
            is_valid, hour = is_valid & (hour <= 12), hour % 12 + 12 * layout.is_afternoon
        elif self.has_date:
            is_valid = is_valid & (hour < 24)
        whole = (_days_since_1970(year, month, day) + days) * DAY + hour * 3600 + minute * 60 + second
        offset = layout.zone_sign * (zone_hours * 3600 + zone_minutes * 60)
        return is_valid, Moments(whole + fraction / layout.fraction_scale, offset)


def with_plain_spaces(shape: str) -> str:
    return shape.replace("\u00a0", " ").replace("\u202f", " ").replace("\u2009", " ")


@functools.lru_cache(4096)
def _layout(pattern: str, shape: str) -> _Layout | None:
    if len(shape) > MAX_LENGTH or (found := _regex(pattern).fullmatch(with_plain_spaces(shape))) is None:
        return None
    shown = {name: part.lower() for name, part in found.groupdict().items() if part}
    return _Layout(
        spans={name: found.span(name) for name in DEFAULTS if name in shown},
        defaults=DEFAULTS
        | {"month": MONTHS[shown.get("month_name", "jan")], "zone_hours": int(shown.get("zone") == "bst")},
        is_afternoon=shown["half"] == "p" if "half" in shown else None,
        zone_sign=np.nan if "zone" not in shown else -1 if shown.get("sign") == "-" else 1,
        fraction_scale=10 ** len(shown.get("fraction", "")),
    )


@functools.lru_cache(256)
def _regex(pattern: str) -> re.Pattern[str]:
    date = TRAILING_TIME.sub("", pattern)
    time = "" if re.search("%[HI]", date) else f"(?:{TIME})?" if date else DURATION
    try:
        return re.compile(rf"\s*{re.sub('%-?(.)(?=(%[YymdHM])?)|.', _translate, date)}{time}\s*", re.I | re.A)
    except (KeyError, re.error):
        known = ", ".join(f"%{directive}" for directive in DIRECTIVES)
        raise ValueError(f"{pattern!r} is no date format. It may have each of {known} once") from None


def _translate(part: re.Match[str]) -> str:
    if part[1] is None:
        return " +" if part[0] == " " else re.escape(shape_of(part[0]))
    regex = DIRECTIVES[part[1].translate(SYNONYMS)]
    is_packed = part[2] or part.string[: part.start()][-2:] in ("%Y", "%y", "%m", "%d")
    return regex.replace("99?", "99") if is_packed else regex


def _is_day(year: Any, month: Any, day: Any) -> Any:
    is_leap = (year % 4 == 0) & ((year % 100 != 0) | (year % 400 == 0))
    n_days = 30 + (month + month // 8) % 2 - (month == 2) * (2 - is_leap)
    return (year >= 1) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= n_days)


def _days_since_1970(year: Any, month: Any, day: Any) -> Any:
    """Years are counted from March, so that a leap day comes last."""
    year, day_of_year = year - (month <= 2), (153 * ((month + 9) % 12) + 2) // 5 + day - 1
    return 365 * year + year // 4 - year // 100 + year // 400 + day_of_year - 719_468
