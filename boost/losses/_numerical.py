"""Roots and derivatives, for losses that have no formula for them."""

from collections.abc import Callable

import numpy as np

from boost._utils.typing import Floats

RowFunction = Callable[[Floats, Floats], Floats]  # of y and raw
# Relative steps that balance a central difference's truncation against its rounding.
GRADIENT_STEP, HESSIAN_STEP = 6e-6, 1e-4


def find_roots(slope: Callable[[Floats], Floats], n: int, tolerance: float = 1e-13) -> Floats:
    """Where each of n rising functions is zero, searching outward from 0. One that never is gets 0."""
    with np.errstate(all="ignore"):
        near = np.zeros(n)
        at_near = slope(near)
        far = -np.sign(at_near)
        at_far = slope(far)
        for _ in range(60):
            short = at_near * at_far > 0
            if not short.any():
                break
            near, at_near = np.where(short, far, near), np.where(short, at_far, at_near)
            far = np.where(short, 4 * far, far)
            at_far = slope(far)
        found = at_near * at_far <= 0
        # The Illinois method: secant steps, halving the end that they keep leaving behind.
        for _ in range(100):
            unsettled = found & (at_far != 0) & (np.abs(far - near) > tolerance * np.abs(far))
            if not unsettled.any():
                break
            share = np.nan_to_num(at_far / (at_far - at_near), nan=0.5)
            guess = np.where(unsettled, far + np.where(share < 1e-15, 0.5, share) * (near - far), far)
            at_guess = slope(guess)
            crossed = at_guess * at_far < 0
            near, at_near = np.where(crossed, far, near), np.where(crossed, at_far, at_near / 2)
            far, at_far = guess, at_guess
    return np.where(found, far, 0.0)


def bisect(slope: Callable[[Floats], Floats], low: Floats | float, high: Floats | float, halvings: int) -> Floats:
    """Where each of some rising functions is zero, or next to the bound beyond which that lies."""
    for _ in range(halvings):
        middle = np.add(low, high) / 2
        is_past = slope(middle) > 0
        low, high = np.where(is_past, low, middle), np.where(is_past, middle, high)
    return np.add(low, high) / 2


def numerical_gradient(value: RowFunction, y: Floats, raw: Floats) -> Floats:
    step = GRADIENT_STEP * (1 + np.abs(raw))
    return (_nudged(value, y, raw, step) - _nudged(value, y, raw, -step)) / (2 * step)


def numerical_hessian(value: RowFunction, y: Floats, raw: Floats) -> Floats:
    here = _nudged(value, y, raw, np.zeros_like(raw))
    # The step must be large beside the loss's own length scale too, or rounding swamps the difference.
    length = np.abs(here).sum() / (np.abs(numerical_gradient(value, y, raw)).sum() or np.inf)
    step = HESSIAN_STEP * np.maximum(1 + np.abs(raw), length)
    difference = _nudged(value, y, raw, step) - 2 * here + _nudged(value, y, raw, -step)
    rounding = 1e-15 * (np.abs(here) + np.abs(here).mean())
    return np.where(np.abs(difference) > 10 * rounding, difference, 0) / step**2


def _nudged(function: RowFunction, y: Floats, raw: Floats, step: Floats) -> Floats:
    """For each output, the function with that output alone moved."""
    if raw.ndim == 1:
        return np.asarray(function(y, raw + step))
    results = [function(y, raw + step * chosen) for chosen in np.eye(raw.shape[1])]
    return np.column_stack([result if result.ndim == 1 else result[:, k] for k, result in enumerate(results)])
