"""Texts that differ only in how they are spelt."""

import itertools
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable


def folded(text: str) -> str:
    """The same for texts that differ only in case, outer spaces or Unicode form."""
    return unicodedata.normalize("NFKC", text).strip().casefold()


def by_spelling(texts: Iterable[str]) -> dict[str, list[str]]:
    """The texts that have each folded form."""
    groups = defaultdict(list)
    for text in texts:
        groups[folded(text)].append(text)
    return dict(groups)


def spelt_alike(texts: Collection[str]) -> list[list[str]]:
    """The groups of several texts that share a folded form. Most large sets of texts have few, or none."""
    forms = list(map(folded, texts))
    shared = {form for form, count in Counter(forms).items() if count > 1}
    return list(by_spelling(itertools.compress(texts, map(shared.__contains__, forms))).values())
