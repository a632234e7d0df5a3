"""Losses for counts and money: means on a log link. Values are half the deviance."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from boost._core.losses.gradients import Formula
from boost._data.target import Target, Task
from boost._model.outputs import squeeze
from boost._model.response import Distribution, Response
from boost._utils.typing import Array, Floats
from boost.errors import DataError
from boost.losses._objective import (
    Aggregator,
    Differentiate,
    Objective,
    PartialSums,
    require_setting,
)
from boost.losses._spread import HasSpread, Spread

MIN_DISPERSION, MAX_DISPERSION = 1e-6, 1e4
# A variance that is above Poisson's by less than this share cannot be told from it.
MIN_EXCESS_VARIANCE = 1e-3


class LogLinked(Objective):
    link = "log"
    balances = noisy_leaves = True
    # A Newton step is at most 1 on one side; on the other it grows with the ratio of y to the prediction.
    max_delta_step = 1.0

    def excess(self, y: Floats, raw: Floats) -> Floats:
        """The loss, less a term in y alone."""
        raise NotImplementedError

    def value(self, y: Floats, raw: Floats) -> Floats:
        return self.excess(y, raw) - self.at_best(y)

    def at_best(self, y: Floats) -> Floats:
        return np.where(y > 0, self.excess(y, np.log(np.where(y > 0, y, 1))), 0)

    def check_target(self, target: Target) -> None:
        target.require(target.y >= 0, f"at least 0 for the {self.name} loss")

    def bind(self, target: Target, rows: Aggregator) -> None:
        if not rows.mean(target.y).all():
            raise DataError(f"is 0 in every row, which the {self.name} loss cannot fit", argument="y")

    def best_constant(self, target: Target, rows: Aggregator) -> Floats:
        # A fold of a very sparse target can be all zeros.
        mean = rows.mean(target.y)
        return np.log(np.where(mean > 0, mean, 0.5 / rows.n_rows))

    def metric_sums(self, target: Target, rows: Aggregator) -> PartialSums:
        at_best = target.weighted_sums(self.at_best(target.y))[:-1]
        return lambda scores: np.concatenate([at_best, target.weighted_sums(self.excess(target.y, scores))])

    def metric_value(self, means: Floats) -> float:
        at_best, excess = means.reshape(2, -1)
        return 2 * float((excess - at_best).mean())


class Dispersed(HasSpread):
    """The spread is the dispersion: the variance, or its part beyond Poisson's, over the squared mean."""

    def spread_bounds(self) -> tuple[Floats | float, float]:
        return MIN_DISPERSION, MAX_DISPERSION

    def as_saved(self, spread: Floats | None) -> Spread:
        assert spread is not None
        return Spread({"dispersion": squeeze(spread[None])[0].tolist()})

    def saved_spread(self, response: Response) -> Floats | None:
        is_estimate = "dispersion" in response.fitted and response.loss.settings.get("dispersion") is None
        return np.ravel(response.fitted["dispersion"]) if is_estimate else None


@dataclass
class Tweedie(LogLinked, name="tweedie"):
    """For amounts that are often exactly 0. The variance goes as the mean to `power`, between 1 and 2."""

    power: float = 1.5
    metric = "tweedie_deviance"
    formula = Formula.TWEEDIE
    _unit = np.ones((1, 1))

    def __post_init__(self) -> None:
        require_setting(1 <= self.power <= 2, self, "power", "from 1 to 2")

    def settings(self) -> Floats:
        return np.array([self.power], np.float64)

    def excess(self, y: Floats, raw: Floats) -> Floats:
        def integral(rate: float) -> Floats:
            return np.exp(rate * raw) / rate if rate else raw

        return integral(2 - self.power) - y * integral(1 - self.power)

    def check_target(self, target: Target) -> None:
        super().check_target(target)
        if self.power == 2:
            target.require(target.y > 0, f"positive for the {self.name} loss; tweedie allows zeros")

    def bind(self, target: Target, rows: Aggregator) -> None:
        super().bind(target, rows)
        if self.power > 1:
            self._unit = rows.mean(target.y)[:, None]

    def cell_differentiator(self, target: Target, rows: Aggregator, threads: int) -> Differentiate:
        """Money has no natural unit, so y is taken relative to its mean: the currency then changes nothing."""
        if self.power == 1:
            return super().cell_differentiator(target, rows, threads)
        y, settings, origins = target.y / self._unit, self.settings(), np.log(self._unit[:, 0])
        return lambda scores, out: out.use(Formula.TWEEDIE, y, scores, settings, origins)


@dataclass
class Poisson(Tweedie, name="poisson"):
    """For counts, whose variance is their mean."""

    power: float = field(default=1.0, init=False, repr=False)
    metric = "poisson_deviance"

    def predicted_distribution(self, task: Task) -> Distribution:
        return "poisson"


@dataclass
class Gamma(Dispersed, Tweedie, name="gamma"):
    """For positive amounts, whose standard deviation goes as their mean."""

    power: float = field(default=2.0, init=False, repr=False)
    metric = "gamma_deviance"

    def spread_slopes(self, target: Target, rows: Aggregator, scores: Floats) -> Callable[[Floats], Floats]:
        from scipy.special import digamma  # here, since importing a loss should not cost the import of SciPy

        half_deviance = self.value(target.y, scores)

        def slopes(dispersion: Floats) -> Floats:
            shape = target.exposures / dispersion
            return shape * (np.log(shape) - digamma(shape) - half_deviance)

        return slopes

    def predicted_distribution(self, task: Task) -> Distribution:
        return "gamma"


@dataclass
class NegativeBinomial(Dispersed, LogLinked, name="negative_binomial"):
    """For counts with variance mean + `dispersion` * mean². By default the dispersion is estimated."""

    dispersion: float | None = None
    metric = "negative_binomial_deviance"
    _dispersion = 1.0

    def __post_init__(self) -> None:
        require_setting(self.dispersion is None or 0 < self.dispersion < np.inf, self, "dispersion", "positive")
        self._dispersion = self.dispersion or 1.0

    def excess(self, y: Floats, raw: Floats) -> Floats:
        return (y + 1 / self._dispersion) * np.log1p(self._dispersion * np.exp(raw)) - y * raw

    def derivatives(self, y: Floats, raw: Floats) -> tuple[Array, Array]:
        mean = np.exp(raw)
        damping = 1 / (1 + self._dispersion * mean)
        return (mean - y) * damping, mean * (1 + self._dispersion * y) * damping**2

    def bind(self, target: Target, rows: Aggregator) -> None:
        super().bind(target, rows)
        self.base_spread = 1 / rows.mean(target.y)
        if self.dispersion is None:
            # The trees train with the variance beyond Poisson's that the best constant leaves.
            mean = np.exp(Poisson().bound(target, rows).intercept(target, rows)[:, None] + target.offsets)
            beyond = ((target.y - mean) ** 2 * target.exposures - target.y) / mean
            known = 1 if target.known is None else target.known
            self._dispersion = float(
                np.maximum(rows.sum(beyond * known) / rows.sum(mean * known), MIN_DISPERSION).mean()
            )

    @property
    def estimates_spread(self) -> bool:
        return self.dispersion is None

    def spread_bounds(self) -> tuple[Floats | float, float]:
        return np.minimum(MIN_EXCESS_VARIANCE * self.base_spread, MIN_EXCESS_VARIANCE), MAX_DISPERSION

    def spread_slopes(self, target: Target, rows: Aggregator, scores: Floats) -> Callable[[Floats], Floats]:
        from scipy.special import digamma

        mean, count = np.exp(scores), target.y * target.exposures

        def slopes(dispersion: Floats) -> Floats:
            size, excess = target.exposures / dispersion, dispersion * mean
            miss = dispersion * (mean - target.y) / (1 + excess)
            return size * (digamma(count + size) - digamma(size) - np.log1p(excess) + miss)

        return slopes

    def as_saved(self, spread: Floats | None) -> Spread:
        return Spread({"dispersion": self.dispersion}) if spread is None else super().as_saved(spread)

    def predicted_distribution(self, task: Task) -> Distribution:
        return "negative_binomial"
