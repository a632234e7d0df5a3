"""Choose the rows to hold out."""

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from boost._data.target import Target
from boost._distributed.communicator import Communicator
from boost._utils.typing import Array, Floats, Indices


class DefaultShare(float):
    """A held-out share that the user did not choose. As `cv`, it overrides nothing that the fit finds in the rows."""


HELD_OUT_SHARE = DefaultShare(0.2)
NEVER = -1
SAMPLED_TIMES, SAMPLED_TARGETS = 100_000, 10_000


class Fold(NamedTuple):
    """Sorted positions among the training rows."""

    train: Indices
    held_out: Indices

    def sizes(self, communicator: Communicator) -> tuple[int, int]:
        return communicator.sum(len(self.train)), communicator.sum(len(self.held_out))


# A number of folds, a held-out share, or the folds themselves.
CrossValidation: TypeAlias = int | float | list[Fold]


def make_folds(cv: CrossValidation, target: Target, seed: int, communicator: Communicator) -> list[Fold]:
    if isinstance(cv, list):
        folds = cv
    elif target.time is not None:
        folds = _latest(cv, target, communicator)
    else:
        if isinstance(cv, int) and cv > (n_units := count_units(target, communicator)):
            raise ValueError(f"cv asks for {cv} folds, but there are only {n_units} rows or groups")
        rank = _stratified_ranks(target, np.random.default_rng(seed), communicator)
        if isinstance(cv, int):
            masks = [(rank % cv == fold) & (rank != NEVER) for fold in range(cv)]
        else:
            # A row is held out each time that the running total of the share passes a whole number.
            masks = [(np.floor(rank * cv + 0.5) != np.floor((rank + 1) * cv + 0.5)) & (rank != NEVER)]
        folds = [Fold(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in masks]
    if not folds or not all(min(fold.sizes(communicator)) for fold in folds):
        given = "cv" if isinstance(cv, list) else f"cv={cv}"
        raise ValueError(f"{given} leaves a fold without training rows or without held-out rows")
    return folds


def users_folds(pairs: Iterable[Any], target: Target, n_given: int) -> list[Fold]:
    """From pairs of row numbers of X to positions in the target, which may be reordered and lack some rows."""

    def positions(rows: Any) -> Indices:
        chosen = np.zeros(n_given, bool)
        try:
            chosen[np.asarray(rows)] = True
        except IndexError as error:
            raise ValueError(f"cv must give pairs of row numbers of X: {error}") from None
        return np.flatnonzero(chosen[target.rows])

    return [Fold(*map(positions, pair)) for pair in pairs]


def count_units(target: Target, communicator: Communicator) -> int:
    """How many rows, groups or times can be held out independently."""
    if target.time is not None:
        return len(np.unique(_sample(_times(target, communicator), communicator)))
    if target.group is not None:
        return int(np.count_nonzero(_can_be_held_out(target, communicator)))
    return int(communicator.sum(np.count_nonzero(~_is_lone_class(target, communicator))))


def max_by_group(group: Indices, values: Floats, communicator: Communicator) -> Floats:
    highest = np.full(communicator.max(group.max(initial=0)) + 1, -np.inf)
    np.maximum.at(highest, group, values)
    return communicator.max(highest)


def _stratified_ranks(target: Target, random: np.random.Generator, communicator: Communicator) -> Indices:
    """Number the rows, or their groups, so that any few consecutive numbers are alike in their target.

    Dealing them out in that order stratifies. A class's only row, or group, is never held out.
    """
    if target.group is not None:
        likeness = sizes = _by_group(target, None, communicator)
        if target.task in ("binary", "multiclass"):
            likeness = _by_group(target, target.y[0], communicator) / np.maximum(sizes, 1)
        is_free = _can_be_held_out(target, communicator)
        ranks = _ranks(np.where(is_free, likeness, np.inf), random.permutation(len(sizes)))
        return np.where(is_free, ranks, NEVER)[target.group]
    strata, shuffled, is_lone = target.y[0], random.permutation(len(target)), _is_lone_class(target, communicator)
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


def _by_group(target: Target, values: Array | None, communicator: Communicator) -> Array:
    assert target.group is not None
    return communicator.sum(np.bincount(target.group, values, communicator.max(target.group.max(initial=0)) + 1))


def _sample(values: Array, communicator: Communicator) -> Array:
    """Evenly spaced order statistics of all workers' values; all of them unless they are very many."""
    return communicator.concatenate(np.sort(values)[:: 1 + communicator.sum(len(values)) // SAMPLED_TIMES])


def _is_lone_class(target: Target, communicator: Communicator) -> Array:
    if target.task not in ("binary", "multiclass"):
        return np.zeros(len(target), bool)
    classes = target.class_numbers
    return (communicator.sum(np.bincount(classes, minlength=target.n_classes)) == 1)[classes]


def _can_be_held_out(target: Target, communicator: Communicator) -> Array:
    """For each group, whether most of its rows are of a class that another group has too."""
    assert target.group is not None
    sizes = _by_group(target, None, communicator)
    if target.task not in ("binary", "multiclass"):
        return sizes > 0
    classes, group = target.class_numbers, target.group.astype(np.float64)
    is_shared = max_by_group(classes, group, communicator) > -max_by_group(classes, -group, communicator)
    return 2 * _by_group(target, is_shared[classes], communicator) > sizes


def _times(target: Target, communicator: Communicator) -> Array:
    """Each row's time or, so that a group stays together, that of its group's latest row."""
    assert target.time is not None
    if target.group is None:
        return target.time
    return max_by_group(target.group, target.time, communicator)[target.group]


def _latest(cv: int | float, target: Target, communicator: Communicator) -> list[Fold]:
    """Train on the past and validate on what followed. Rows of one time are never parted."""
    times = _times(target, communicator)
    shares = np.arange(1, cv + 1) / (cv + 1) if isinstance(cv, int) else np.array([1 - cv])
    sample = _sample(times, communicator)
    second = sample[sample > sample.min()].min(initial=np.inf)
    starts = np.unique(np.maximum(np.quantile(sample, shares, method="higher"), second))
    return [
        Fold(np.flatnonzero(times < start), np.flatnonzero((times >= start) & (times < end)))
        for start, end in zip(starts, [*starts[1:], np.inf], strict=True)
    ]
