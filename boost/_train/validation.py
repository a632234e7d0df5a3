"""Choose the rows to hold out."""

from typing import Any, NamedTuple

import numpy as np

from boost._data.dataset import Dataset
from boost._data.target import Target
from boost._peers import Peers
from boost._typing import Array, Indices

NEVER = -1
SAMPLED_MOMENTS, SAMPLED_TARGETS = 100_000, 10_000


class Fold(NamedTuple):
    train: Indices
    held_out: Indices

    def sizes(self, peers: Peers) -> tuple[int, int]:
        return peers.sum(len(self.train)), peers.sum(len(self.held_out))


def make_folds(cv: Any, dataset: Dataset, seed: int) -> list[Fold]:
    """Folds for a number of them, a held-out share, or a list of pairs of row numbers."""
    if isinstance(cv, list):
        folds = [Fold(*(_positions(rows, dataset) for rows in pair)) for pair in cv]
    elif dataset.time is not None:
        folds = _latest(cv, dataset)
    else:
        if isinstance(cv, int) and cv > count_units(dataset):
            raise ValueError(f"cv asks for {cv} folds, but there are only {count_units(dataset)} rows or groups")
        rank = _deal(dataset.target, np.random.default_rng(seed))
        if isinstance(cv, int):
            masks = [(rank % cv == fold) & (rank != NEVER) for fold in range(cv)]
        else:
            masks = [(np.floor(rank * cv + 0.5) != np.floor((rank + 1) * cv + 0.5)) & (rank != NEVER)]
        folds = [Fold(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in masks]
    if not folds or not all(min(fold.sizes(dataset.target.peers)) for fold in folds):
        raise ValueError(f"cv={cv!r:.60} leaves a fold without training rows or without held-out rows")
    return folds


def count_units(dataset: Dataset) -> int:
    """How many rows, groups or moments can be held out independently."""
    target = dataset.target
    if dataset.time is not None:
        return len(np.unique(_sample(_moments(dataset), target.peers)))
    if target.group is not None:
        return int(np.count_nonzero(_by_group(target, None)))
    return target.n_rows - int(target.peers.sum(np.count_nonzero(_is_lone_class(target))))


def _deal(target: Target, random: np.random.Generator) -> Indices:
    """Number the rows, or their groups, so that any few consecutive numbers are alike in their target.

    Dealing them out in that order stratifies. A class's only row is never held out.
    """
    if target.group is not None:
        sizes = _by_group(target, None)
        likeness = _by_group(target, target.y[0]) / np.maximum(sizes, 1) if target.task == "binary" else sizes
        return _ranks(np.where(sizes > 0, likeness, np.inf), random.permutation(len(sizes)))[target.group]
    strata, shuffled, is_lone = target.y[0], random.permutation(len(target)), _is_lone_class(target)
    if target.task == "survival":
        strata = strata + np.isinf(target.y[1]) * (strata.max(initial=0) + 1)
    if target.task in ("regression", "survival") and len(target):
        # Deciles rather than exact order, which would make the folds near copies of each other.
        deciles = np.quantile(strata[shuffled[:SAMPLED_TARGETS]], np.arange(1, 10) / 10, method="lower")
        strata = np.searchsorted(deciles, strata)
    strata = np.where(is_lone, np.iinfo(np.int16).max, strata).astype(np.int16)  # which NumPy sorts by radix
    return np.where(is_lone, NEVER, _ranks(strata, shuffled))


def _ranks(keys: Array, shuffled: Indices) -> Indices:
    """Each key's place in sorted order, with ties in the order of `shuffled`."""
    ranks = np.empty(len(keys), np.intp)
    ranks[shuffled[np.argsort(keys[shuffled], kind="stable")]] = np.arange(len(keys))
    return ranks


def _by_group(target: Target, values: Array | None) -> Array:
    assert target.group is not None
    return target.peers.sum(np.bincount(target.group, values, target.peers.max(target.group.max(initial=0)) + 1))


def _sample(values: Array, peers: Peers) -> Array:
    """Evenly spaced order statistics of everyone's values; all of them unless they are very many."""
    return peers.join(np.sort(values)[:: 1 + peers.sum(len(values)) // SAMPLED_MOMENTS])


def _is_lone_class(target: Target) -> Array:
    if target.task not in ("binary", "multiclass"):
        return np.zeros(len(target), bool)
    classes = target.y[0].astype(np.intp)
    return (target.peers.sum(np.bincount(classes, minlength=target.n_classes)) == 1)[classes]


def _moments(dataset: Dataset) -> Array:
    """Each row's time or, so that a group stays together, that of its group's latest row."""
    assert dataset.time is not None
    group = dataset.target.group
    if group is None:
        return dataset.time
    latest = np.full(len(_by_group(dataset.target, None)), -np.inf)
    np.maximum.at(latest, group, dataset.time)
    return dataset.target.peers.max(latest)[group]


def _latest(cv: Any, dataset: Dataset) -> list[Fold]:
    """Train on the past and validate on what followed. Rows of one moment are never parted."""
    moments = _moments(dataset)
    shares = np.arange(1, cv + 1) / (cv + 1) if isinstance(cv, int) else np.array([1 - cv])
    sample = _sample(moments, dataset.target.peers)
    second = sample[sample > sample.min()].min(initial=np.inf)
    starts = np.unique(np.maximum(np.quantile(sample, shares, method="higher"), second))
    return [
        Fold(np.flatnonzero(moments < start), np.flatnonzero((moments >= start) & (moments < end)))
        for start, end in zip(starts, [*starts[1:], np.inf], strict=True)
    ]


def _positions(rows: Any, dataset: Dataset) -> Indices:
    """From the user's row numbers to positions in the dataset, which may be reordered and lack some."""
    chosen = np.zeros(dataset.n_given, bool)
    try:
        chosen[np.asarray(rows)] = True
    except IndexError as error:
        raise ValueError(f"cv must give pairs of row numbers of X: {error}") from None
    return np.flatnonzero(chosen[dataset.target.rows])
