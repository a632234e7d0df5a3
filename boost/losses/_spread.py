"""Losses whose predicted distribution has a spread that the training rows understate."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from boost._data.target import Target
from boost._model.response import Response
from boost._utils.typing import Floats
from boost.losses._numerical import bisect
from boost.losses._objective import Aggregator, Objective

# A row pulls the spread up no harder than a normal error of 3.6 standard deviations does. That moves the estimate by
# under 1% if the family is right, and keeps a few huge values from deciding it if not.
MAX_PULL = 6.0
SPREAD_HALVINGS = 14


class Spread(NamedTuple):
    """A spread as a model holds it: in the response's `fitted`, or as a `shift` of the raw scores."""

    fitted: dict[str, Any]
    shift: Floats | float = 0.0


class HasSpread(Objective):
    """The *spread* has an entry for each target. Added to `base_spread`, it is proportional to a row's variance."""

    base_spread: Floats | float = 0.0

    @property
    def estimates_spread(self) -> bool:
        """False if the user has set it."""
        return True

    def spread_bounds(self) -> tuple[Floats | float, float]:
        raise NotImplementedError

    def spread_slopes(self, target: Target, rows: Aggregator, scores: Floats) -> Callable[[Floats], Floats]:
        """From a column of spreads to the derivative, by their log, of each row's negative log-likelihood."""
        raise NotImplementedError

    def as_saved(self, spread: Floats | None) -> Spread:
        """None stands for the spread that the user has set."""
        raise NotImplementedError

    def saved_spread(self, response: Response) -> Floats | None:
        """The spread that an earlier fit with this loss estimated, if it did."""
        raise NotImplementedError

    def trust_in_trees(self, target: Target, rows: Aggregator, base: Floats, trees: Floats) -> Floats:
        """What each output's `trees` are best multiplied by, for rows whose scores are `base` plus those."""
        return np.ones(self.n_outputs)

    def likeliest_spread(self, target: Target, rows: Aggregator, scores: Floats) -> Floats:
        slopes = self.spread_slopes(target, rows, scores)

        def slope(log_spread: Floats) -> Floats:
            return mean_slope(slopes(np.exp(np.reshape(log_spread, (-1, 1)))), target, rows)

        lowest, highest = self.spread_bounds()
        return np.exp(bisect(slope, np.log(lowest), np.log(highest), SPREAD_HALVINGS))


def mean_slope(slopes: Floats, target: Target, rows: Aggregator, factor: Floats | float = 1.0) -> Floats:
    """An exposure is part of a row's weight, but the likelihood of its total has counted it already."""
    return rows.mean(np.maximum(slopes, -MAX_PULL) * (factor / target.exposures))
