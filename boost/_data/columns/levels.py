"""Find the known level that a value stands for, when it is not written exactly as in training."""

import math
import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from boost._data.spelling import folded

WHOLE_BOUND = re.compile(r"\.0(?=, |[\])]$)")
WHOLE_FLOAT = re.compile(r"-?\d+\.0")


class NearMatches:
    """Each method gives the code of a level, or None. Its index is made when it is first needed."""

    def __init__(self, codes: Mapping[str, int]) -> None:
        self.codes = codes

    def band(self, level: str) -> int | None:
        """pandas writes the band (0, 18] as (0.0, 18.0] in a batch that has a missing value."""
        return self.bands.get(WHOLE_BOUND.sub("", level)) if level[:1] in ("(", "[") else None

    def fraction(self, number: Any) -> int | None:
        """A fraction such as 0.1 is the same level in either precision."""
        return self._fractions.get(np.float32(float(number))) if _is_fraction(number) else None

    def spelling(self, level: str) -> int | None:
        """The only level that differs just in case, outer spaces, Unicode form, or the .0 that a float leaves."""
        return self._spellings.get(self._spelling_of(level))

    def _spelling_of(self, level: str) -> str:
        form = folded(level)
        return form[:-2] if WHOLE_FLOAT.fullmatch(form) and not self._has_decimal_codes else form

    @cached_property
    def _has_decimal_codes(self) -> bool:
        """Beside the diagnosis 250.1, 250.0 is not 250."""
        return any(re.search(r"\d\.\d", level) and not WHOLE_FLOAT.fullmatch(level) for level in self.codes)

    @cached_property
    def _spellings(self) -> dict[str, int | None]:
        found: dict[str, int | None] = {}
        for level, code in self.codes.items():
            form = self._spelling_of(level)
            found[form] = None if form in found else code
        return found

    @cached_property
    def bands(self) -> dict[str, int]:
        return {WHOLE_BOUND.sub("", level): code for level, code in self.codes.items() if level[:1] in ("(", "[")}

    @cached_property
    def _fractions(self) -> dict[np.float32, int]:
        return {np.float32(level): code for level, code in self.codes.items() if _is_fraction(level)}


def _is_fraction(value: Any) -> bool:
    return math.isfinite(float(value)) and not float(value).is_integer()
