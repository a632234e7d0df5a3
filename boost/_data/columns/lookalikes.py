"""Notice text that is meant as dates or measurements, but in a form that is not read."""

import re

import numpy as np

from boost._data.columns.findings import MIN_DISTINCT, MOSTLY
from boost._data.columns.values import Factorized

SAMPLED_TEXTS, MAX_LENGTH = 50, 40
YEAR, DAY_OR_MONTH = r"(?:19|20)\d\d", r"[0-3]?\d"
# None of these may be part of a longer code, such as INV-2020-01-15 or a MAC address.
DATE = re.compile(
    rf"(?<![\w:/.-])(?:{YEAR}\D{{1,2}}{DAY_OR_MONTH}\D{{1,2}}{DAY_OR_MONTH}|{YEAR}-W\d\d(?:-\d)?"
    rf"|{DAY_OR_MONTH}(?:[-/.]{DAY_OR_MONTH}[-/.]|\W+(?:de )?[^\W\d]{{3,10}}\W+(?:de )?){YEAR}"
    r"|\d\d-[A-Za-z]{3}-\d\d(?= \d)|[+-]?\d\d?:[0-5]\d(?::[0-5]\d)?)(?![\d:/-])"
)
MEASUREMENT = re.compile(
    r"(?:[$€£<>~≈≤≥]=? ?|[A-Za-z]{1,3}\.? ?(?=\d{1,3},\d{3}\b))\d.*"  # $1.2M, ~50, R3,185
    r"|-?\d+[.,]\d+ ?(?:[a-zµ°%±]|, ?-?\d+\.\d).*"  # 9.5 g/100ml, 59.9, 10.7
    r"|(?:\d+ ?(?:[hms'\"]|hr|min|sec|day|month|year|ft|in|st|lb|oz)s?,? ?){2,}"  # 1h 30min, 5'11"
    r"|PT(?:[\d.]+[HMS])+"  # a duration in ISO 8601
    r"|\W?\d+\.\d+\W?|\d+(?:\+| [a-zµ]{1,3}[ /]\S*\d\S*)"  # 3.5*, 100+, 95 g CO2/km
    r'|="[1-9][\d.,]*"'  # a spreadsheet's way to keep a number as text
)


def lookalike_doubt(column: Factorized) -> str | None:
    """For a column of categories. If most of its rows have a level of their own, it teaches nothing."""
    if len(column.values) < MIN_DISTINCT:
        return None
    counts = column.counts()
    used = np.flatnonzero(counts)
    if len(used) < max(MIN_DISTINCT, counts.sum() / 2):
        return None
    sample = [str(column.values[code]).strip() for code in used[:: 1 + len(used) // SAMPLED_TEXTS].tolist()]
    for kind, matches in (("dates or times", DATE.search), ("numbers", MEASUREMENT.fullmatch)):
        alike = [text for text in sample if len(text) <= MAX_LENGTH and matches(text)]
        if len(alike) >= MOSTLY * len(sample):
            return (
                f"seems to hold {kind}, such as {min(alike)!r}, but in a form that is read as categories. Convert it, "
                "or list it in categorical_features"
            )
    return None
