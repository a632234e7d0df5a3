"""What examining a training column gives, and what the examiners of numbers and of dates share."""

import re
from typing import NamedTuple

from boost._data.columns.base import BLANKS, ColumnType
from boost._data.columns.date_format import DateFormat

# A column with fewer distinct values loses little as categories, so none of its cells is taken for a mistake.
MIN_DISTINCT = 30
MIN_STRAYS, STRAY_SHARE = 3, 0.01
# A column that cannot be read is still meant to hold numbers or dates if this share of its values look so.
MOSTLY = 0.9
# Other ways to say that a number or a date is missing. A model accepts those that its training data had.
MARKER = re.compile(
    r"[-\u2010-\u2015\u2212.?*_/\s]*|[(<\[#]?(n[./]? ?[ad]\.?|nat|nil|null|none|missing|blank|empty|unk|tb[acd]|\\n"
    r"|no data|not (available|applicable|known|given|recorded|reported|specified|stated)|name\?|null!)[)>\]]?"
)


class Hints(NamedTuple):
    """What the user says of a file. A column that makes sense only in another way is still read in that way."""

    decimal: str | None = None
    date_format: DateFormat | None = None


NO_HINTS = Hints()


class Finding(NamedTuple):
    """A column's type, where None stands for categories.

    Attributes:
        doubt: What the user should know, in words that follow the column's name.
        rival: Another type that fits as well, and would give other values.
    """

    type: ColumnType | None
    doubt: str | None = None
    rival: ColumnType | None = None


def is_blank(text: str) -> bool:
    return text.strip().lower() in BLANKS


def is_marker(text: str) -> bool:
    return is_blank(text) or bool(MARKER.fullmatch(text.strip().lower()))


def allowed_strays(n_distinct: int) -> int:
    """How many distinct values may be neither numbers or dates nor markers, in a column that is read as such."""
    return max(MIN_STRAYS, int(STRAY_SHARE * n_distinct)) if n_distinct >= MIN_DISTINCT else 0


def stray_doubt(strays: list[str], among: str) -> str | None:
    if not strays:
        return None
    others = f" and {len(strays) - 1:,} other such" if len(strays) > 1 else ""
    return (
        f"holds {min(strays)!r:.40}{others} among {among}, which is read as missing. Correct it, or list the column "
        "in categorical_features if it holds codes"
    )
