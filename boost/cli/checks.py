"""Faults of a text file that would otherwise become categories or classes, unnoticed."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from boost._data.columns.inference import MIN_DISTINCT, strays_among
from boost._data.columns.types import BLANKS, DECIMAL

CODE = re.compile(r"0\d+")
FORMATTED_NUMBER = re.compile(r"[-+\u2212]?[$€£]? ?(\d{1,3}([,.' ]\d{3})*|\d+)([.,]\d+)? ?[%€]?")
DATE = re.compile(r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/. ])(\d\d?|[A-Za-z]{3})\3(\d\d|\d{4}))([T ]\d\d?:\d\d.*)?")


def check_text(column: pa.ChunkedArray, name: str, remedy: str) -> None:
    """Refuse text that is numbers or dates but for how some are written. `remedy` is for if it is text after all."""
    values = [value for value in pc.unique(column).drop_null().to_pylist() if value.lower() not in BLANKS]
    if all(map(DATE.fullmatch, values)):
        odd, fault = values[-1:], "dates in an unknown format, or in several. Give --date-format"
    elif len(values) < MIN_DISTINCT or any(map(CODE.fullmatch, values)):
        return
    elif all(map(FORMATTED_NUMBER.fullmatch, values)):
        odd = [value for value in values if not DECIMAL.fullmatch(value)]
        fault = "formatted numbers. Save them plain, or give --decimal or --csv thousands=CHARACTER"
    else:
        odd = strays_among(values, DECIMAL) or strays_among(values, DATE)
        fault = "numbers or dates otherwise. Correct or empty that cell"
    if odd:
        place = f"{odd[0]!r:.40} in row {pc.index(column, odd[0]).as_py():,}"
        raise ValueError(f"column {name!r} has {place}, and holds {fault}; if it is text, {remedy}")


def check_labels(target: pa.ChunkedArray, name: str) -> None:
    labels = pc.unique(target).drop_null().to_pylist()
    if name in map(str.strip, labels):
        raise ValueError("the header is repeated further down the file; remove that line, and any title above it")
    if padded := [label for label in labels if label != label.strip() and label.strip() in labels]:
        raise ValueError(
            f"the target {name!r} has both {padded[0]!r} and {padded[0].strip()!r}; remove the stray spaces"
        )
