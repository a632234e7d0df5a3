"""Decide whether a column's texts are dates or times of day, and in which format."""

import datetime as dt
import functools
import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from boost._data.columns import clock
from boost._data.columns.base import ColumnType
from boost._data.columns.date_format import (
    DURATION,
    MONTH,
    ORDINAL,
    TIME,
    WEEKDAY,
    DateFormat,
    Moments,
    with_plain_spaces,
)
from boost._data.columns.findings import MIN_DISTINCT, MOSTLY, Finding, allowed_strays, is_blank, is_marker, stray_doubt
from boost._data.columns.shapes import MAX_LENGTH, ShapedTexts
from boost._data.columns.types import ISO_FORMAT, Datetime, Duration
from boost._utils.typing import Array, Floats

# A field is a Year, a number of up to two digits, a month's name (b), or a quarter.
FIELD = re.compile(rf"(?P<Y>9999)|(?P<n>99?){ORDINAL}|(?P<b>{MONTH})|(?P<q>Q9)", re.I | re.A)
_FIELD = re.sub(r"\?P<.>", "?:", FIELD.pattern)
DATE = re.compile(
    rf"\s*(?P<weekday>{WEEKDAY},? )?(?P<date>(?:{_FIELD})(?:(?:[-/]|[.,]? +|\.|(?<!9)|(?!9))(?:{_FIELD})){{1,2}})"
    rf"(?:{TIME})?\s*",
    re.I | re.A,
)
TIME_OF_DAY = re.compile(rf"\s*{DURATION}\s*", re.I | re.A)
# What the fields may stand for. Of readings that fit alike, the first is the usual one.
ORDERS = {
    "nnY": ("dmY", "mdY"),
    "nnn": ("dmy", "mdy", "ymd"),
    "Ynn": ("Ymd", "Ydm"),
    "nbY": ("dbY",),
    "nbn": ("dby", "ybd"),
    "bnY": ("bdY",),
    "bnn": ("bdy",),
    "Ybn": ("Ybd",),
    "Yn": ("Ym",),
    "nY": ("mY",),
    "bY": ("bY",),
    "Yb": ("Yb",),
    "bn": ("by",),
    "Yq": ("Yq",),
    "qY": ("qY",),
}
# Forms that are no date followed by a time, as those of DATE are. All have a year, and a point, a colon or a T.
OTHER_PATTERNS = (
    *("%Y%m%dT%H%M%S", "%Y%m%dT%H%M%S%z", "%Y%m%dT%H%M%S.%f%z"),
    *("%a %b %d %H:%M:%S %Y", "%a %b %d %H:%M:%S %z %Y", "%d%b%Y:%H:%M:%S", "%d/%b/%Y:%H:%M:%S %z"),
    *("%d.%m.%Y %H.%M", "%d.%m.%Y %H.%M.%S", "%d.%m.%Y.", "%d. %m. %Y.", "%Y.%m.%d.", "%Y. %m. %d."),
)
MAY_BE_OTHER = re.compile(r"9999(?:[.:]|T9| 99?\.)|:99 .*9999")
# 1.2.10 is a version, 2020.1 a number, and Jan 16 a day without a year.
NO_DATE = re.compile(r"\s*((?=.*\b9\b)99?[.-]99?[.-]99?|9+[. ]9+|9999-9|[a-z]+\.? +99?)\s*", re.I)
# Texts such as 1/1000 and 1.2.7605 are dates only if most fall within these years.
FIRST_YEAR, LAST_YEAR = 1600, 2200
# Years of two digits that would mostly be later than this are a century earlier.
LATEST_USUAL_YEAR = 2035


class Reading(NamedTuple):
    format: DateFormat
    moments: Moments

    @property
    def fits(self) -> Array:
        return ~np.isnan(self.moments.seconds)

    @property
    def days(self) -> Array:
        return np.unique(self.moments.seconds[self.fits] // clock.DAY).astype(np.int64).astype("M8[D]")


@functools.lru_cache(4096)
def patterns_of(shape: str) -> tuple[str, ...]:
    """The formats that a text of this shape could have, without their time."""
    if len(shape) > MAX_LENGTH or NO_DATE.fullmatch(shape):
        return ()
    shape = with_plain_spaces(shape)
    if TIME_OF_DAY.fullmatch(shape):
        return ("",)
    if (found := DATE.fullmatch(shape)) is None:
        return (
            tuple(each for each in OTHER_PATTERNS if DateFormat(each).fits(shape)) if MAY_BE_OTHER.search(shape) else ()
        )
    kinds = "".join(field.lastgroup or "" for field in FIELD.finditer(found["date"]))
    weekday = re.sub("[A-Za-z]+", "%a", found["weekday"] or "")
    template = FIELD.sub(lambda field: "Q%{}" if field["q"] else "%{}", re.sub(" +", " ", found["date"]))
    patterns = [weekday + template.format(*order).replace("%b.", "%b") for order in ORDERS.get(kinds, ())]
    if "/" in template and kinds in ("nnY", "nnn"):
        patterns[:2] = patterns[1], patterns[0]  # slashes are more often American
    return tuple(patterns)


def examine_dates(texts: ShapedTexts, given: DateFormat | None = None) -> Finding:
    """With a `given` format, only that is tried."""
    votes: Counter[tuple[str, ...]] = Counter()
    for shape, count in texts.counts.items():
        votes[patterns_of(shape)] += count
    del votes[()]
    if not (given or votes):
        return Finding(None)
    # ISO 8601 is read beside any other format, so the runner-up has a chance too.
    commonest = sorted(votes, key=lambda patterns: (-votes[patterns], patterns))[:2]
    patterns = dict.fromkeys(pattern for some in commonest for pattern in some)
    formats = [given] if given else [_with_time(pattern, texts) for pattern in patterns]
    readings = [_reading(date_format, texts) for date_format in formats]
    is_iso = _is_iso(texts)
    n_read = [int(np.sum(each.fits | (is_iso & each.format.has_date))) for each in readings]
    best = [each for each, n in zip(readings, n_read, strict=True) if n == max(n_read)]
    chosen, rival = _choose(best)

    fits = chosen.fits | (is_iso & chosen.format.has_date)
    others = [text for text in texts.where(~fits) if not is_blank(text)]
    strays = [text for text in others if not is_marker(text)]
    if not (chosen.fits.any() if given else _is_plausible(chosen, texts) or is_iso.any()):
        return Finding(None)
    if len(strays) > allowed_strays(max(n_read)):
        return Finding(None, None if given else _mixture_doubt(texts, chosen, votes.total(), strays))
    column_type = _type_of(chosen, texts, is_iso, frozenset(others))
    if rival is None:
        return Finding(column_type, stray_doubt(strays, "dates" if chosen.format.has_date else "times"))
    doubt = (
        f"holds dates that could be {chosen.format} or {rival.format}, and they are read as the first. To be sure, "
        "convert the column to dates"
    )
    return Finding(column_type, doubt, _type_of(rival, texts, is_iso, frozenset(others)))


def _is_iso(texts: ShapedTexts) -> Array:
    """Which texts `fromisoformat` reads. It is asked only about unusual ones."""
    if not (is_iso := texts.matching(clock.ISO_DATE)).any():
        return is_iso
    is_usual = texts.matching(clock.PLAIN_ISO_DATE)
    for position in np.flatnonzero(is_iso & ~is_usual).tolist():
        try:
            dt.datetime.fromisoformat(texts.texts[position])
        except ValueError:
            is_iso[position] = False
    return is_iso & ~(is_usual & np.isnan(ISO_FORMAT.read_all(texts).seconds))


def _with_time(pattern: str, texts: ShapedTexts) -> DateFormat:
    """The format that also shows the parts of the time that any text has."""
    if pattern in OTHER_PATTERNS:
        return DateFormat(pattern)
    regex = DATE if pattern else TIME_OF_DAY
    matches = filter(
        None, (regex.fullmatch(with_plain_spaces(shape)) for shape in texts.shapes if len(shape) <= MAX_LENGTH)
    )
    shown = {name for found in matches for name, part in found.groupdict().items() if part}
    parts = {"hour": " %I:%M" if "half" in shown else " %H:%M", "second": ":%S", "half": " %p", "zone": "%z"}
    return DateFormat((pattern + "".join(part for name, part in parts.items() if name in shown)).strip())


def _reading(date_format: DateFormat, texts: ShapedTexts) -> Reading:
    """Years of two digits are put in the century that keeps them together, as birth years from 40 to 05 need."""
    reading = Reading(date_format, date_format.read_all(texts))
    if "%y" not in date_format.pattern or not reading.fits.any():
        return reading
    years = np.unique(_years(reading.days))
    gaps = np.diff(years, append=years[0] + 100)
    if gaps[-1] == gaps.max() and np.median(years) <= LATEST_USUAL_YEAR:
        return reading
    middle = int(years[gaps.argmax()] + (gaps.max() + 1) // 2)
    first_year = 1900 + middle % 100
    if np.median(first_year + (years - first_year) % 100) > LATEST_USUAL_YEAR:
        first_year -= 100
    moved = replace(date_format, first_year=first_year)
    return Reading(moved, moved.read_all(texts))


def _choose(readings: list[Reading]) -> tuple[Reading, Reading | None]:
    """The likeliest of readings that fit equally many texts, and another that is not far-fetched."""
    usual = max(readings, key=lambda each: np.count_nonzero(each.fits))
    if len(readings) == 1 or not usual.fits.any() or usual.format.pattern.startswith("%Y"):
        return usual, None
    others = [each for each in readings if each is not usual and np.array_equal(each.fits, usual.fits)]
    # With the year first, 31/01/16 is a date too. That is worth a thought only if it uses more days of the month.
    for year_first in [each for each in others if each.format.pattern.startswith("%y")]:
        if (n_days := _n_days_of_month(year_first)) > _n_days_of_month(usual):
            return (year_first, usual) if n_days > 12 else (usual, year_first)
    swapped = [each for each in others if not each.format.pattern.startswith(("%y", "%Y"))]
    if not swapped:
        return usual, None
    # Read wrongly, both a run of days and the firsts of all months have long gaps.
    is_closer = 2 * _longest_gap(swapped[0]) < _longest_gap(usual)
    return (swapped[0], usual) if is_closer else (usual, swapped[0])


def _n_days_of_month(reading: Reading) -> int:
    return len(np.unique(reading.days - reading.days.astype("M8[M]")))


def _longest_gap(reading: Reading) -> int:
    return int(np.diff(reading.days.astype(np.int64)).max(initial=0))


def _years(days: Array) -> Array:
    return days.astype("M8[Y]").astype(np.int64) + 1970


def _is_plausible(reading: Reading, texts: ShapedTexts) -> bool:
    if not reading.fits.any():
        return False
    if not reading.format.has_date:
        # 59:30 beside 1:02:03 has minutes first.
        is_short = texts.flags([shape.count(":") == 1 for shape in texts.shapes])
        return "%S" not in reading.format.pattern or not np.any(reading.moments.seconds[is_short] > clock.DAY)
    years, months = _years(reading.days), reading.days.astype("M8[M]").astype(np.int64) % 12 + 1
    are_seasons = reading.format.pattern in ("%Y-%m", "%Y/%m") and np.all(
        months == (years + 1) % 100
    )  # such as 2010-11
    return bool(np.mean((years >= FIRST_YEAR) & (years <= LAST_YEAR)) >= 0.5) and not are_seasons


def _type_of(reading: Reading, texts: ShapedTexts, is_iso: Array, markers: frozenset[str]) -> ColumnType:
    if not reading.format.has_date:
        return Duration(reading.format, markers)
    is_all_iso = reading.format.pattern.startswith(ISO_FORMAT.pattern) and not np.any(reading.fits & ~is_iso)
    offsets = reading.moments.offset[reading.fits]
    if not len(offsets):
        offsets = np.array([_iso_offset(min(texts.where(is_iso)))])
    return Datetime(_zone_of(offsets), None if is_all_iso else reading.format, markers)


def _iso_offset(text: str) -> float:
    offset = dt.datetime.fromisoformat(text).utcoffset()
    return np.nan if offset is None else offset.total_seconds()


def _zone_of(offsets: Floats) -> str | None:
    """The least offset is that of winter, and does not depend on the order of the rows."""
    if 2 * np.count_nonzero(np.isnan(offsets)) > len(offsets):
        return None
    return str(dt.timezone(dt.timedelta(seconds=np.nanmin(offsets))))


def _mixture_doubt(texts: ShapedTexts, best: Reading, n_like_dates: int, strays: list[str]) -> str | None:
    """For a column that no format fits, if it is clearly meant to hold dates."""
    n_fitting = np.count_nonzero(best.fits)
    is_meant = n_like_dates >= max(MIN_DISTINCT, MOSTLY * len(texts)) and 5 * n_fitting >= len(texts)
    if not (is_meant and strays and "%d" in best.format.pattern):
        return None
    return (
        f"holds dates that are not all written alike, such as {min(texts.where(best.fits))!r} and {min(strays)!r:.40}"
        ", so it is read as categories. Convert it to dates, or list it in categorical_features"
    )
