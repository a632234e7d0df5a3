"""What a model's outputs are, and the links from raw scores to predictions.

All functions take and return arrays of shape (rows, outputs).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from boost._utils.typing import Array, Floats
from boost.errors import DataError

LinkName = Literal["identity", "log", "logit", "half_logit", "softmax"]
# An output is a prediction in its own right, one of several quantiles of one target in rising order, the log of the
# spread around the prediction before it, or a risk, which is higher where the event comes sooner.
Role = Literal["prediction", "quantile", "log_scale", "risk"]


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


LINKS: dict[LinkName, Link] = {
    "identity": Link(_same, _same),
    "log": Link(_exp, np.log),
    "logit": Link(_sigmoid, _logit),
    "half_logit": Link(lambda raw: _sigmoid(2 * raw), lambda probability: _logit(probability) / 2),
    "softmax": Link(_softmax, np.log),
}


@dataclass(frozen=True)
class Outputs:
    """The link, and the role of each of a row's raw scores."""

    link: LinkName
    roles: tuple[Role, ...]

    @classmethod
    def alike(cls, link: LinkName, n: int, role: Role = "prediction") -> "Outputs":
        return cls(link, (role,) * n)

    @cached_property
    def is_location(self) -> Array:
        """Which outputs place the prediction, rather than describe the spread around it."""
        return np.array([role != "log_scale" for role in self.roles])

    @cached_property
    def predict(self) -> Callable[[Floats], Floats]:
        link = LINKS[self.link].predict
        if "quantile" in self.roles:
            # Sorting quantiles stops them from crossing, keeps them monotone, and never adds to their loss.
            return lambda raw: link(np.sort(raw, axis=1))
        if "log_scale" in self.roles:
            return lambda raw: link(raw[:, self.is_location])
        return link

    def offset_of_each(self, offset: Floats) -> Floats:
        """An offset of shape (outputs, rows). A single column shifts every output, but not a spread."""
        if len(offset) == len(self.roles):
            return offset
        if len(offset) != 1 or self.link == "softmax":
            problem = f"has {len(offset)} column(s), but the model has {len(self.roles)} raw scores per row"
            raise DataError(problem, argument="offset")
        return offset * self.is_location[:, None]

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Outputs, (self.link, self.roles)  # without the cached functions


def squeeze(values: Array) -> Array:
    """The shape that users see: a single output has no axis of its own."""
    return values[:, 0] if values.shape[1] == 1 else values
