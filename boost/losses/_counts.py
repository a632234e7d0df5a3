"""Losses for counts and money: means on a log link. Values are half the deviance."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from boost._core.losses.gradients import Derivatives, Formula
from boost._data.target import Target
from boost._links import squeeze
from boost._typing import Array, Floats
from boost.losses._base import Objective, require_setting

MIN_DISPERSION = 1e-6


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

    def bind(self, target: Target) -> None:
        if not target.mean(target.y).all():
            raise ValueError(f"y is 0 in every row, which the {self.name} loss cannot fit")

    def best_constant(self, target: Target) -> Floats:
        # A fold of a very sparse target can be all zeros.
        mean = target.mean(target.y)
        return np.log(np.where(mean > 0, mean, 0.5 / target.n_rows))

    def score(self, target: Target, scores: Floats) -> float:
        floor = target.memo(repr(self), lambda: target.quick_mean(self.at_best(target.y)))
        return 2 * float((target.quick_mean(self.excess(target.y, scores)) - floor).mean())


@dataclass
class Tweedie(LogLinked):
    """For amounts that are often exactly 0. The variance goes as the mean to `power`, between 1 and 2."""

    power: float = 1.5
    name = "tweedie"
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

    def bind(self, target: Target) -> None:
        super().bind(target)
        if self.power > 1:
            self._unit = target.mean(target.y)[:, None]

    def differentiate(self, target: Target, scores: Floats, out: Derivatives) -> None:
        """Money has no natural unit, so y is taken relative to its mean: the currency then changes nothing."""
        if self.power == 1:
            return super().differentiate(target, scores, out)
        y = target.memo((id(self), "y"), lambda: target.y / self._unit)
        out.use(Formula.TWEEDIE, y, scores, self.settings(), np.log(self._unit[:, 0]))


@dataclass
class Poisson(Tweedie):
    """For counts, whose variance is their mean."""

    power: float = field(default=1.0, init=False, repr=False)
    name = "poisson"
    metric = "poisson_deviance"


@dataclass
class Gamma(Tweedie):
    """For positive amounts, whose standard deviation goes as their mean."""

    power: float = field(default=2.0, init=False, repr=False)
    name = "gamma"
    metric = "gamma_deviance"
    calibrates = True

    def calibrate(self, target: Target, scores: Floats) -> dict[str, Any]:
        pearson = (target.y * np.exp(-scores) - 1) ** 2 * target.exposures
        return {"dispersion": _as_setting(target.peers.exact_sum(pearson) / target.n_rows)}


@dataclass
class NegativeBinomial(LogLinked):
    """For counts with variance mean + `dispersion` * mean². By default the dispersion is estimated."""

    dispersion: float | None = None
    name = "negative_binomial"
    metric = "negative_binomial_deviance"
    calibrates = True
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

    def bind(self, target: Target) -> None:
        super().bind(target)
        poisson = Poisson().bound(target).intercept(target)[:, None]
        start = poisson + target.offsets
        self._dispersion = float(np.mean(self.calibrate(target, start)["dispersion"]))

    def calibrate(self, target: Target, scores: Floats) -> dict[str, Any]:
        """The variance beyond Poisson's, as a multiple of the squared mean."""
        if self.dispersion is not None:
            return {"dispersion": self.dispersion}
        mean = np.exp(scores)
        beyond = ((target.y - mean) ** 2 * target.exposures - target.y) / mean
        return {"dispersion": _as_setting(target.peers.exact_sum(beyond) / target.peers.exact_sum(mean))}


def _as_setting(dispersions: Floats) -> Any:
    return squeeze(np.maximum(dispersions, MIN_DISPERSION)[None])[0].tolist()
