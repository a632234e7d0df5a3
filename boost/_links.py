"""From raw scores to predictions. All functions take and return arrays of shape (rows, outputs)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from boost._typing import Array, Floats


class Link(NamedTuple):
    predict: Callable[[Floats], Floats]
    raw: Callable[[Floats], Floats]


def _exp(raw: Floats) -> Floats:
    return np.exp(np.minimum(raw, 700.0))


def _sigmoid(raw: Floats) -> Floats:
    return 1 / (1 + _exp(-raw))


def _logit(probability: Floats) -> Floats:
    return np.log(probability / (1 - probability))


def _softmax(raw: Floats) -> Floats:
    odds = np.exp(raw - raw.max(axis=1, keepdims=True))
    # A running sum adds in the same order whatever the batch's size and layout.
    odds /= odds.cumsum(axis=1)[:, -1:]
    return odds


def _same(values: Floats) -> Floats:
    return values


LINKS = {
    "identity": Link(_same, _same),
    "log": Link(_exp, np.log),
    "logit": Link(_sigmoid, _logit),
    "half_logit": Link(lambda raw: _sigmoid(2 * raw), lambda probability: _logit(probability) / 2),
    "softmax": Link(_softmax, np.log),
    # Sorting quantiles stops them from crossing, keeps them monotone, and never adds to their loss.
    "sorted": Link(lambda raw: np.sort(raw, axis=1), _same),
    # The first output is the prediction; the others describe the spread around it.
    "first": Link(lambda raw: raw[:, :1], _same),
}


def squeeze(values: Array) -> Array:
    """The shape that users see: a single output has no axis of its own."""
    return values[:, 0] if values.shape[1] == 1 else values
