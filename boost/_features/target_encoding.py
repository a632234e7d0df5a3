"""Target encoding: a category becomes the Newton step that the loss would take for its level, and its frequency.

The rows are dealt into N_PARTS parts. A training row sees the statistic of the other parts, so that it tells no more
of the row's own target than it will of a new row's.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from boost._data.columns.types import FIRST_LEVEL, MIN_LEVEL_ROWS, UNSEEN, Category
from boost._data.matrix import DenseMatrix, StreamedMatrix
from boost._data.target import Target
from boost._distributed.aggregator import exact_sum, summable
from boost._distributed.communicator import Communicator
from boost._features.feature_map import FeatureMap
from boost._utils.typing import Array, Floats, Indices

N_PARTS = 10
# From this many rows on, a row's own share of its level's statistic is too small for a tree to exploit.
FREQUENT_ROWS = 200
MAX_STATISTICS = 4
# A level needs at least one row's Hessian before its own step is trusted halfway, and at most this many rows'.
MAX_PRIOR_ROWS = 100


class Encoding(NamedTuple):
    """The same features twice: as new rows get them, and as the rows that they were learnt from train with them."""

    for_new_rows: FeatureMap
    for_training: FeatureMap


def random_parts(target: Target, seed: int) -> Array:
    """Each row's part, by a hash of its group or else of its position."""
    units = target.group if target.group is not None else target.ids
    if units is None:
        units = np.arange(len(target))
    bits = (units.astype(np.uint32) + np.uint32(seed % 2**32)) * np.uint32(0x9E3779B1)
    bits = (bits ^ (bits >> 15)) * np.uint32(0x85EBCA6B)
    return ((bits >> 16) % N_PARTS).astype(np.uint8)


def encode_categories(
    matrix: DenseMatrix | StreamedMatrix,
    categories: Mapping[int, Category],
    part_column: int,
    rows: Indices | None,
    derivatives: tuple[Array, Array],
    communicator: Communicator,
) -> list[Encoding]:
    """Encode each category from the `rows` of the matrix, whose `part_column` holds their `random_parts`.

    `derivatives` has those rows' gradients and Hessians at the start of boosting, each of shape (outputs, rows).
    """
    both = summable(np.concatenate(derivatives, dtype=np.float64), communicator)
    gradient, hessian = np.split(both, 2)
    noise = exact_sum(gradient**2, communicator) / communicator.sum(hessian.sum(axis=1))
    chosen = slice(None) if rows is None else rows
    parts, encodings = matrix.column(part_column)[chosen], []
    for column, category in categories.items():
        cells = (matrix.column(column)[chosen] * N_PARTS + parts).astype(np.intp)
        n_cells = (FIRST_LEVEL + len(category.levels)) * N_PARTS
        sums = np.array([np.bincount(cells, values, n_cells) for values in (None, *both)], np.float64)
        whole, by_part = level_tables(communicator.sum(sums).reshape(len(sums), -1, N_PARTS), noise)
        encodings.append(
            Encoding(FeatureMap.lookups([column], whole), FeatureMap.lookups([column, part_column], by_part))
        )
    return encodings


def level_tables(sums: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """A column's features by code, of shape (features, codes), and as each part trains: (features, codes, parts).

    `sums` has the count, each output's gradient and each output's Hessian, by code and part.
    """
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
    least_between = 1e-300 + noise / (1e3 * per_row)  # the estimate can be negative
    return np.clip(noise / np.maximum(between, least_between), per_row, MAX_PRIOR_ROWS * per_row)
