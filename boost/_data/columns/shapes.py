"""The shape of a text is the text with a 9 for each digit.

A million amounts or dates have only a few shapes, and the texts of one shape have their digits in the same places. So
patterns are matched against shapes, and NumPy reads the digits.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from boost._data.columns.values import factorize
from boost._utils.typing import Array, Indices

TO_NINES = bytes.maketrans(b"0123456789", b"9" * 10)
SEPARATOR = "\0"
# No number or date is longer, which also bounds the time that a pattern can take.
MAX_LENGTH = 64


def shape_of(text: str) -> str:
    """It is as long as the text. The digits in a unit such as m2 are no part of the number."""
    with_powers = text.replace("m2", "m²").replace("m3", "m³").replace("/100km", "/¹⁰⁰km").replace("/100 km", "/¹⁰⁰ km")
    return with_powers.encode(errors="surrogatepass").translate(TO_NINES).decode(errors="surrogatepass")


def as_bytes(text: str) -> bytes:
    """One for each character."""
    return text.encode("ascii", "replace")


class ShapedTexts:
    """Texts, with their distinct `shapes` and how many texts have each."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts, self.joined = texts, SEPARATOR.join(texts)
        shapes = shape_of(self.joined).split(SEPARATOR)
        factorized = factorize(shapes if len(shapes) == len(texts) else list(map(shape_of, texts)))
        self._codes, self.shapes = factorized.codes, factorized.values
        self.counts: dict[str, int] = dict(zip(self.shapes, factorized.counts().tolist(), strict=True))

    def __len__(self) -> int:
        return len(self.texts)

    def groups(self) -> Iterator[tuple[str, Indices]]:
        """Each shape, with the positions of its texts."""
        order, start = np.argsort(self._codes, kind="stable"), 0
        for shape, count in self.counts.items():
            yield shape, order[start : start + count]
            start += count

    def flags(self, of_shape: Sequence[bool]) -> Array:
        """For each text, the flag of its shape."""
        return np.array(of_shape, bool)[self._codes]

    def matching(self, pattern: re.Pattern[str]) -> Array:
        return self.flags([bool(pattern.fullmatch(shape)) for shape in self.shapes])

    def where(self, flags: Array) -> list[str]:
        return [self.texts[position] for position in np.flatnonzero(flags).tolist()]

    def characters(self, positions: Indices, span: tuple[int, int]) -> Array:
        """A stretch of some texts, with a row of bytes for each."""
        windows = np.lib.stride_tricks.sliding_window_view(self._bytes, span[1] - span[0])
        return windows[self._starts[positions] + span[0]]

    def integers(self, positions: Indices, span: tuple[int, int]) -> Array:
        """A stretch of digits in some texts, as numbers."""
        numbers = np.zeros(len(positions), np.int64)
        for digit in self.characters(positions, span).T:
            numbers = 10 * numbers + (digit - ord("0"))
        return numbers

    @cached_property
    def _bytes(self) -> Array:
        return np.frombuffer(as_bytes(self.joined), np.uint8)

    @cached_property
    def _starts(self) -> Array:
        lengths = np.array([len(shape) + len(SEPARATOR) for shape in self.shapes])[self._codes]
        return lengths.cumsum() - lengths
