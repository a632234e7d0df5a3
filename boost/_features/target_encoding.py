"""Target encoding: a level becomes the Newton step that the loss would take for it at the start of boosting.

The rows are dealt into N_PARTS parts. A training row sees the statistic of the other parts, so that it tells no more
of the row's own target than it will of a new row's. Sums of derivatives have the shape (outputs, codes, parts).
"""

import numpy as np

from boost._data.target import Target
from boost._utils.typing import Array, Floats

N_PARTS = 10
# From this many rows on, a row's own share of its level's statistic is too small for a tree to exploit.
FREQUENT_ROWS = 200
# A level needs at least one row's Hessian before its own step is trusted halfway, and at most this many rows'.
MAX_PRIOR_ROWS = 100
POWER_ITERATIONS = 8


def random_parts(target: Target, seed: int) -> Array:
    """Each row's part, by a hash of its group or else of its position."""
    units = target.group if target.group is not None else target.ids
    if units is None:
        units = np.arange(len(target))
    bits = (units.astype(np.uint32) + np.uint32(seed % 2**32)) * np.uint32(0x9E3779B1)
    bits = (bits ^ (bits >> 15)) * np.uint32(0x85EBCA6B)
    return ((bits >> 16) % N_PARTS).astype(np.uint8)


def statistics(gradient: Floats, hessian: Floats, counts: Array, noise: Floats) -> tuple[Floats, Floats]:
    """Each level's step, of shape (outputs, codes), and as each part trains with it: (outputs, codes, parts)."""
    own_gradient, own_hessian = gradient.sum(axis=2, keepdims=True), hessian.sum(axis=2, keepdims=True)
    prior = prior_weight(own_gradient[..., 0], own_hessian[..., 0], noise, counts.sum())[:, None, None]
    is_cross_fitted = counts[:, None] < FREQUENT_ROWS
    by_part = -(own_gradient - gradient * is_cross_fitted) / (own_hessian - hessian * is_cross_fitted + prior)
    return (-own_gradient / (own_hessian + prior))[..., 0], by_part


def prior_weight(gradient: Floats, hessian: Floats, noise: Floats, n_rows: float) -> Floats:
    """Empirical Bayes: how much Hessian a level needs before its own step is trusted halfway.

    That is the noise within levels over the variance between them, estimated as in an analysis of variance.
    """
    total, n_levels = hessian.sum(axis=1), np.count_nonzero(hessian, axis=1)
    total = np.where(total > 0, total, 1)  # these rows may know nothing of one of several targets
    between = ((_standardised(gradient, hessian) ** 2).sum(axis=1) - n_levels * noise) / total
    per_row = total / n_rows
    least_between = 1e-300 + noise / (1e3 * per_row)  # the estimate can be negative
    return np.clip(noise / np.maximum(between, least_between), per_row, MAX_PRIOR_ROWS * per_row)


def agreement(gradient: Floats, hessian: Floats) -> Floats:
    """How well the parts agree on the levels' gradients, and the variance of that if the levels mean nothing.

    It sums the products of different parts, which then have a mean of 0 however the target is distributed.
    """
    scaled = _standardised(gradient, hessian.sum(axis=2, keepdims=True))
    squares = scaled**2
    of_level = squares.sum(axis=2)
    products, their_squares = scaled.sum(axis=2) ** 2 - of_level, of_level**2 - (squares**2).sum(axis=2)
    return np.array([products.sum(), 2 * their_squares.sum()])


def lagged_products(sums: Floats, lag: int) -> Floats:
    """For gradients and for Hessians, the products of different parts of codes that are `lag` apart.

    The first over the second is the covariance of those codes' steps, without the noise of their rows.
    """
    scaled = _standardised(sums, sums[1].sum(axis=2, keepdims=True))
    first, second = scaled[:, :, : scaled.shape[2] - lag], scaled[:, :, lag:]
    return (first.sum(axis=3) * second.sum(axis=3) - (first * second).sum(axis=3)).sum(axis=(1, 2))


def leading_directions(gradient: Floats, hessian: Floats, n: int) -> Floats:
    """The n directions among the outputs in which levels differ most, from sums of shape (outputs, codes).

    This is subspace iteration written with `einsum`, since LAPACK's bits can depend on the number of threads.
    """
    scaled = _standardised(gradient, hessian)
    directions = np.random.default_rng(0).standard_normal((n, len(scaled)))
    for _ in range(POWER_ITERATIONS):
        directions = np.einsum("dc,kc->dk", np.einsum("dk,kc->dc", directions, scaled), scaled)
        for index, direction in enumerate(directions):
            earlier = directions[:index]
            direction -= np.einsum("d,dk->k", np.einsum("dk,k->d", earlier, direction), earlier)
            direction /= np.sqrt((direction**2).sum()) or 1
    return _standardised(directions, hessian.sum(axis=1) / hessian.sum())


def _standardised(gradient: Floats, hessian: Floats) -> Floats:
    return gradient / np.sqrt(np.where(hessian > 0, hessian, 1))
