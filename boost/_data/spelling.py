"""Texts that differ only in how they are spelt."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable


def folded(text: str) -> str:
    """The same for texts that differ only in case, outer spaces or Unicode form."""
    return unicodedata.normalize("NFKC", text).strip().casefold()


def by_spelling(texts: Iterable[str]) -> dict[str, list[str]]:
    """The texts that have each folded form."""
    groups = defaultdict(list)
    for text in texts:
        groups[folded(text)].append(text)
    return dict(groups)
