"""Boost a sample of the training rows beside the model, to get scores of rows that the trees have not seen.

A sample takes its rows' codes from the data set of all rows, so no source is read again. Unlike the folds of
validation, it has the same rows however they are divided among workers.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from boost._core.histograms.storage import Bins, DenseBins, DenseLayout, Layout
from boost._core.losses.leaf_solvers import Location
from boost._data.target import Target
from boost._train.binned import HELD_OUT, BinnedDataset, ValidationRows
from boost._train.booster import Booster
from boost._train.context import FitContext
from boost._train.folds import Fold, count_units
from boost._train.settings import Settings
from boost._utils.typing import Array, Floats, Indices

N_PARTS = 5
# So many held-out rows give a standard deviation to about 4%. With fewer rows or groups, several parts are held out
# in turn, as long as that is cheap.
ENOUGH_HELD_OUT, MAX_ROWS_OF_PARTS = 400, 20_000
# With fewer groups, a part would have one of them or none.
MIN_GROUPS = 2 * N_PARTS
# The multiples of this number fill the interval from 0 to 1 evenly, so that even a few groups are dealt out fairly.
GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


class Scored(NamedTuple):
    target: Target
    scores: Floats


def draw_folds(context: FitContext, n_training: int, n_held_out: int) -> list[Fold]:
    """Folds of at most about so many rows. Only a single row gives none."""
    folds = [
        Fold(thinned(np.flatnonzero(~mask), n_training, context), thinned(np.flatnonzero(mask), n_held_out, context))
        for mask in _held_out_masks(context)
    ]
    return [fold for fold in folds if min(fold.sizes(context.communicator))]


def _held_out_masks(context: FitContext) -> list[Array]:
    """The latest rows, or else whole groups, or else any rows."""
    target, rows = context.target, context.aggregator(context.target)
    if target.time is not None and (first := rows.min(target.time)) < rows.max(target.time):
        locate = rows.locator(Location.QUANTILE, 1)
        start = locate(1 - 1 / N_PARTS, target.time, None, np.zeros(len(target), np.int32), 1)[0]
        return [(target.time >= start) & (target.time > first)]
    units, n_units = _ids(target), context.n_rows
    if (
        target.group is not None
        and (n_groups := count_units(replace(target, time=None), context.communicator)) >= MIN_GROUPS
    ):
        units, n_units = target.group, n_groups
    part = (_draws(units, context.seed) * N_PARTS).astype(np.int8)
    n_parts = min(N_PARTS, math.ceil(ENOUGH_HELD_OUT * N_PARTS / n_units), max(1, MAX_ROWS_OF_PARTS // context.n_rows))
    return [part == each for each in range(n_parts)]


def thinned(rows: Indices, n_wanted: int, context: FitContext, step: float = math.sqrt(2)) -> Indices:
    """About so many of some training rows, or all if they are fewer. Thinning them again takes another `step`."""
    n_rows = context.communicator.sum(len(rows))
    if n_rows <= n_wanted:
        return rows
    ids = rows if context.target.ids is None else context.target.ids[rows]
    return rows[_draws(ids, context.seed, step) < n_wanted / n_rows]


def sample_of(dataset: BinnedDataset, fold: Fold, context: FitContext) -> BinnedDataset:
    target = replace(dataset.target.take(fold.train), ids=_ids(dataset.target)[fold.train])
    held_out = ValidationRows(_bins_of(dataset.layout, fold.held_out), dataset.target.take(fold.held_out))
    layout = _bins_of(dataset.layout, fold.train).for_training(context.threads)
    rows = context.aggregator(target)
    return replace(dataset, fold=fold, target=target, rows=rows, layout=layout, validation={HELD_OUT: held_out})


class SideFit:
    """A booster on each of some samples, with their held-out rows pooled."""

    def __init__(self, context: FitContext, samples: list[BinnedDataset], settings: Settings) -> None:
        self.boosters = [Booster(context, sample, settings, context.seed, context.threads) for sample in samples]
        self.target, self.n_rounds = held_out_target(context, samples), 0

    def train_to(self, n_rounds: int) -> None:
        while self.n_rounds < n_rounds:
            for booster in self.boosters:
                booster.add_round()
            self.n_rounds += 1

    def held_out(self) -> Scored:
        return Scored(self.target, np.hstack([each.learner.validation_scores(HELD_OUT) for each in self.boosters]))


def held_out_target(context: FitContext, samples: list[BinnedDataset]) -> Target:
    return context.target.take(np.concatenate([sample.fold.held_out for sample in samples if sample.fold is not None]))


def _ids(target: Target) -> Array:
    return np.arange(len(target), dtype=np.uint32) if target.ids is None else target.ids


def _draws(units: Array, seed: int, step: float = GOLDEN_RATIO) -> Floats:
    """A number from 0 to 1 for each unit."""
    multiples = (units + float(seed % 2**20)) * step
    return multiples - np.floor(multiples)


def _bins_of(layout: Layout, rows: Indices) -> Bins:
    if isinstance(layout, DenseLayout):
        return DenseBins(layout.n_bins, layout.n_codes, np.array([column[rows] for column in layout.columns]))
    bins = layout.by_feature
    place = np.full(bins.n_rows, -1, np.int32)
    place[rows] = np.arange(len(rows))
    places = place[bins.rows]
    kept = np.flatnonzero(places >= 0)
    starts = np.searchsorted(kept, bins.starts).astype(np.int64)
    return replace(bins, codes=bins.codes[kept], n_rows=len(rows), starts=starts, rows=places[kept])
