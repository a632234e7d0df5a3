"""Make the features that trees split on: numbers as they are, calendar parts, and statistics of categories."""

from typing import Any

import numpy as np

from boost._core.bins.transforms import Operation
from boost._core.losses.gradients import Derivatives
from boost._data.clock import DAY
from boost._data.dataset import Dataset
from boost._data.features import Features
from boost._data.kinds import FIRST_LEVEL, MIN_LEVEL_ROWS, UNSEEN, Category, Moment
from boost._data.schema import Schema
from boost._data.target import Target
from boost._train.constraints import Constraints
from boost._typing import Array, Floats, Indices
from boost.losses._base import Objective

# A calendar part is made once the data has gone round it often enough to tell it from the trend.
DAYS_NEEDED = {Operation.HOUR: 2, Operation.WEEKDAY: 14, Operation.DAY_OF_MONTH: 90, Operation.DAY_OF_YEAR: 500}
N_PARTS = 10
# From this many rows on, a row's own share of its level's statistic is too small for a tree to exploit.
FREQUENT_ROWS = 200
MAX_STATISTICS = 4


class FeatureMaker:
    """A category becomes the Newton step that the loss would take for its level, and the level's frequency.

    The statistic that a training row sees leaves out the row's own part of the data, one of N_PARTS, so that
    it tells no more of the row's target than it will of a new row's.
    """

    def __init__(self, dataset: Dataset, schema: Schema, loss: Objective, constraints: Constraints, seed: int) -> None:
        self.dataset, self.loss, peers = dataset, loss, dataset.target.peers
        self.categories = {column: kind for column, kind in schema.kinds.items() if isinstance(kind, Category)}
        parts = [Features.plain(np.delete(np.arange(schema.n_columns), list(self.categories)))]
        for column, kind in schema.kinds.items():
            if isinstance(kind, Moment) and not constraints.directions[column]:
                seconds = dataset.arrays[column]
                days = peers.max(np.fmax.reduce([seconds, -seconds], axis=1, initial=-np.inf)).sum() / DAY
                wanted = [part for part, needed in DAYS_NEEDED.items() if days >= needed]
                parts.append(Features.plain([column] * len(wanted), wanted))
        self.fixed = Features.join(parts)
        if self.categories:
            part = random_parts(dataset.target, seed)
            self.cells = [dataset.arrays[column] * N_PARTS + part for column in self.categories]

    def make(self, rows: Indices | None, target: Target, intercept: Floats, threads: int) -> tuple[Features, Any]:
        """The features learnt from these rows, and the values that those same rows train with."""
        arrays = self.dataset.arrays
        if not self.categories:
            return self.fixed, self.fixed.of(arrays, rows)
        derivatives, noise = self._derivatives(target, intercept, threads)
        for_new_rows, for_training = [self.fixed], [self.fixed]
        for index, (column, kind) in enumerate(self.categories.items()):
            cells = self.cells[index] if rows is None else self.cells[index][rows]
            whole, by_part = level_tables(level_sums(cells, FIRST_LEVEL + len(kind.levels), derivatives, target), noise)
            for_new_rows.append(Features.lookups(column, whole))
            for_training.append(Features.lookups(len(arrays) + index, by_part.reshape(len(whole), -1)))
        return Features.join(for_new_rows), Features.join(for_training).of(arrays + self.cells, rows)

    def _derivatives(self, target: Target, intercept: Floats, threads: int) -> tuple[Floats, Floats]:
        """The gradients above the Hessians at the start of boosting, and the gradients' variance per Hessian."""
        weight = None if target.weight is None else target.weight.astype(np.float32)
        derivatives = Derivatives(self.loss.n_outputs, len(target), weight, threads)
        scores = intercept[:, None] + target.offsets
        self.loss.differentiate(target, scores, derivatives)
        derivatives.finish()
        both = target.peers.summable(np.concatenate([derivatives.gradient, derivatives.hessian], dtype=np.float64))
        gradient, hessian = np.split(both, 2)
        return both, target.peers.exact_sum(gradient**2) / target.peers.sum(hessian.sum(axis=1))


def random_parts(target: Target, seed: int) -> Array:
    """Each row's part, by a hash of its group or its position."""
    units = target.group if target.group is not None else np.arange(len(target)) if target.ids is None else target.ids
    bits = (units.astype(np.uint32) + np.uint32(seed % 2**32)) * np.uint32(0x9E3779B1)
    bits = (bits ^ (bits >> 15)) * np.uint32(0x85EBCA6B)
    return ((bits >> 16) % N_PARTS).astype(np.int32)


def level_sums(cells: Array, n_codes: int, derivatives: Floats, target: Target) -> Floats:
    """The count and each derivative, summed by code and part."""
    cells = cells.astype(np.intp)
    sums = np.array([np.bincount(cells, values, n_codes * N_PARTS) for values in (None, *derivatives)], np.float64)
    return target.peers.sum(sums).reshape(-1, n_codes, N_PARTS)


def level_tables(sums: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """A column's features by code, of shape (features, codes), and as each part trains: (features, codes, parts)."""
    n_codes = sums.shape[1]
    # Levels that are rare among these rows pool their rows, and stand for the unseen ones.
    rare = sums[0].sum(axis=1) < MIN_LEVEL_ROWS
    rare[UNSEEN] = True
    sums[:, UNSEEN] = sums[:, rare].sum(axis=1)
    sums[:, rare & (np.arange(n_codes) != UNSEEN)] = 0
    totals = sums.sum(axis=2, keepdims=True)
    counts, n_levels = totals[0, :, 0], int(np.count_nonzero(totals[0]))
    others = totals - sums * (totals[0] < FREQUENT_ROWS)
    (own_gradient, own_hessian), (gradient, hessian) = np.split(totals[1:], 2), np.split(others[1:], 2)

    prior = prior_weight(own_gradient[..., 0], own_hessian[..., 0], noise, counts.sum())[:, None, None]
    whole, by_part = -own_gradient / (own_hessian + prior), -gradient / (hessian + prior)
    if len(whole) > min(MAX_STATISTICS, n_levels - 1):
        # With many outputs, the few directions in which the levels differ most must do.
        scaled = whole[..., 0] * np.sqrt(own_hessian[..., 0])
        directions = np.linalg.svd(scaled, full_matrices=False)[0].T[: max(1, min(MAX_STATISTICS, n_levels - 1))]
        directions = directions * np.sqrt(own_hessian.sum(axis=(1, 2)) / own_hessian.sum())
        whole, by_part = (np.einsum("dk,kcp->dcp", directions, table) for table in (whole, by_part))
    if n_levels > 2:
        frequency = np.where(rare, 1, counts)[None, :, None]
        whole, by_part = np.concatenate([whole, frequency]), np.concatenate([by_part, frequency.repeat(N_PARTS, 2)])
    whole[:, rare], by_part[:, rare] = whole[:, [UNSEEN]], by_part[:, [UNSEEN]]
    return whole[..., 0], by_part


def prior_weight(gradient: Floats, hessian: Floats, noise: Floats, n_rows: float) -> Floats:
    """Empirical Bayes: how much Hessian a level needs before its own step is trusted halfway.

    That is the noise within levels over the variance between them, estimated as in an analysis of variance.
    """
    total, n_levels = hessian.sum(axis=1), np.count_nonzero(hessian, axis=1)
    explained = (gradient**2 / np.where(hessian > 0, hessian, 1)).sum(axis=1)
    between = (explained - n_levels * noise) / total
    per_row = total / n_rows
    return np.clip(noise / np.maximum(between, 1e-300 + noise / (1e3 * per_row)), per_row, 100 * per_row)
