"""Losses for censored times. y holds the two ends of the interval in which each event lies."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from boost._core.losses.gradients import Derivatives
from boost._data.target import Target, Task
from boost._model.outputs import Outputs
from boost._model.response import AFT_DISTRIBUTIONS, Distribution
from boost._utils.typing import Array, Floats
from boost.errors import DataError
from boost.losses._objective import (
    Aggregator,
    Differentiate,
    LogLikelihood,
    PartialSums,
    require_setting,
)

Curve = Callable[[Floats], Floats]


class ErrorLaw(NamedTuple):
    """A standard distribution of the log time's error. `slope` and `bend` are derivatives of `log_density`."""

    log_density: Curve
    log_survival: Curve
    slope: Curve
    bend: Curve


def _normal_log_survival(z: Floats) -> Floats:
    from scipy.special import log_ndtr  # here, since importing a loss should not cost the import of SciPy

    return np.asarray(log_ndtr(-z))


LAWS = {
    "normal": ErrorLaw(
        lambda z: -(z**2 + np.log(2 * np.pi)) / 2,
        _normal_log_survival,
        np.negative,
        lambda z: 0 * z - 1,
    ),
    "logistic": ErrorLaw(
        lambda z: -np.abs(z) - 2 * np.log1p(np.exp(-np.abs(z))),
        lambda z: -np.maximum(z, 0) - np.log1p(np.exp(-np.abs(z))),
        lambda z: -np.tanh(z / 2),
        lambda z: (np.tanh(z / 2) ** 2 - 1) / 2,
    ),
    "extreme": ErrorLaw(lambda z: z - np.exp(z), lambda z: -np.exp(z), lambda z: 1 - np.exp(z), lambda z: -np.exp(z)),
}


class LogTimes:
    """Rows by kind of censoring, with their log times. `first_time` is the earliest that is positive."""

    def __init__(self, y: Floats, first_time: float) -> None:
        lower, upper = y
        # An event at time 0 happened at some time before the first that the clock could tell from 0.
        upper = np.where(upper == 0, first_time, upper)
        self.n_rows = len(lower)
        self.seen = np.flatnonzero(lower == upper)
        self.open = np.flatnonzero(np.isinf(upper) & (lower > 0))
        self.within = np.flatnonzero(np.isfinite(upper) & (lower < upper))
        self.upper = np.log(upper[self.within])
        self.lower = np.log(np.where(lower > 0, lower, 1))
        self.lower_is_zero = lower[self.within] == 0


@dataclass
class AFT(LogLikelihood, name="aft"):
    """Accelerated failure time: log(time) = raw + scale * error. Predicts exp(raw), in the unit of y.

    The error's `distribution` is "normal", "logistic" or "extreme", which make times log-normal, log-logistic
    or Weibull. By default `scale` is estimated.
    """

    distribution: Literal["normal", "logistic", "extreme"] = "normal"
    scale: float | None = None
    metric = "aft_nll"
    tasks = ("survival",)
    link = "log"
    calibrates = True
    _scale = 1.0

    def __post_init__(self) -> None:
        require_setting(self.distribution in LAWS, self, "distribution", "'normal', 'logistic' or 'extreme'")
        require_setting(self.scale is None or 0 < self.scale < np.inf, self, "scale", "positive")
        self._scale = self.scale or 1.0

    def value(self, y: Floats, raw: Floats) -> Floats:
        return self._likelihood(LogTimes(y.T, y[y > 0].min(initial=np.inf)), raw, self._scale)[0]

    def derivatives(self, y: Floats, raw: Floats) -> tuple[Array, Array]:
        _, gradient, hessian = self._likelihood(LogTimes(y.T, y[y > 0].min(initial=np.inf)), raw, self._scale)
        return gradient, hessian

    def bind(self, target: Target, rows: Aggregator) -> None:
        if not rows.mean(np.isfinite(target.y[1])) or not rows.mean(target.y[0]):
            raise DataError("and event must hold at least one event and one positive time", argument="y")
        self._scale = self.scale or self._fit(target, rows, target.offsets[0])[1]

    def intercept(self, target: Target, rows: Aggregator) -> Floats:
        return np.array([replace(self, scale=self._scale)._fit(target, rows, target.offsets[0])[0]])

    def cell_differentiator(self, target: Target, rows: Aggregator, threads: int) -> Differentiate:
        times = _log_times(target, rows)

        def differentiate(scores: Floats, out: Derivatives) -> None:
            _, gradient, hessian = self._likelihood(times, scores[0], self._scale)
            # In units of the scale, an event under the normal law has the Hessian 1 of squared error.
            out.gradient[0], out.hessian[0] = gradient * self._scale**2, np.maximum(hessian * self._scale**2, 1e-6)

        return differentiate

    def metric_sums(self, target: Target, rows: Aggregator) -> PartialSums:
        times = _log_times(target, rows)
        return lambda scores: target.weighted_sums(self._likelihood(times, scores[0], self._scale)[0])

    def calibrate(self, target: Target, rows: Aggregator, scores: Floats) -> dict[str, Any]:
        return {"scale": self.scale or self._fit(target, rows, scores[0], shift=False)[1]}

    def predicted_distribution(self, task: Task) -> Distribution:
        return AFT_DISTRIBUTIONS[self.distribution]

    def _fit(self, target: Target, rows: Aggregator, base: Floats, shift: bool = True) -> tuple[float, float]:
        """The shift of the scores and the scale, whichever are free, that make the times most likely."""
        from scipy.optimize import minimize

        times = _log_times(target, rows)
        residual = times.lower - base
        centre = rows.mean(residual)
        spread = np.sqrt(rows.mean((residual - centre) ** 2))
        start = np.array([centre * shift, np.log(self.scale or max(0.1, spread))])

        def loss(point: Floats) -> tuple[float, Floats]:
            value, gradient, _ = self._likelihood(times, base + point[0], np.exp(point[1]))
            wider = value if self.scale else self._likelihood(times, base + point[0], np.exp(point[1] + 1e-6))[0]
            return rows.mean(value), np.array([rows.mean(gradient) * shift, rows.mean(wider - value) / 1e-6])

        bounds = [(start[0] - 20, start[0] + 20), (min(start[1], -5), start[1] + 5)]
        found = minimize(loss, start, jac=True, method="SLSQP", bounds=bounds, tol=1e-9).x
        return float(found[0]), float(np.exp(found[1]))

    def _likelihood(self, times: LogTimes, raw: Floats, scale: float) -> tuple[Floats, Floats, Floats]:
        """Each row's negative log-likelihood and its two derivatives. Rows censored at 0 say nothing."""
        law = LAWS[self.distribution]
        value, gradient, hessian = np.zeros((3, times.n_rows))
        standard = np.clip((times.lower - raw) / scale, -30, 30)

        z = standard[times.seen]
        value[times.seen] = np.log(scale) + times.lower[times.seen] - law.log_density(z)
        gradient[times.seen], hessian[times.seen] = law.slope(z), -law.bend(z)

        z = standard[times.open]
        log_survival = law.log_survival(z)
        hazard = np.exp(law.log_density(z) - log_survival)
        value[times.open], gradient[times.open] = -log_survival, -hazard
        hessian[times.open] = hazard * (hazard + law.slope(z))

        if len(times.within):
            high = np.clip((times.upper - raw[times.within]) / scale, -30, 30)
            low = np.where(times.lower_is_zero, high - 40, np.minimum(standard[times.within], high - 1e-9))
            at_low = law.log_survival(low)
            log_mass = at_low + np.log(np.maximum(-np.expm1(law.log_survival(high) - at_low), 1e-300))
            inflow, outflow = np.exp(law.log_density(high) - log_mass), np.exp(law.log_density(low) - log_mass)
            value[times.within], gradient[times.within] = -log_mass, inflow - outflow
            hessian[times.within] = (inflow - outflow) ** 2 - inflow * law.slope(high) + outflow * law.slope(low)
        return value, gradient / scale, hessian / scale**2


class RiskSets:
    """Who is still at risk at each time that has an event."""

    def __init__(self, y: Floats, weight: Floats) -> None:
        self.weight, self.event = weight, np.isfinite(y[1]) * 1.0
        self.times = np.unique(y[0, self.event > 0])
        self.n_passed = np.searchsorted(self.times, y[0], side="right")
        self.events = np.bincount(self.n_passed, weight * self.event, len(self.times) + 1)[1:]

    def at_risk(self, risk: Floats) -> Floats:
        return np.bincount(self.n_passed, self.weight * risk, len(self.times) + 1)[:0:-1].cumsum()[::-1]

    def so_far(self, per_time: Floats) -> Floats:
        return np.concatenate([[0], per_time.cumsum()])[self.n_passed]


@dataclass
class Cox(LogLikelihood, name="cox"):
    """Cox's partial likelihood, with Breslow's handling of ties. Predicts the hazard ratio: higher is sooner."""

    metric = "cox_nll"
    tasks = ("survival",)
    link = "log"
    calibrates = True
    calibrates_on_held_out = False  # a baseline hazard is no spread, and needs every event
    needs_all_rows = True
    max_delta_step = 1.0

    def value(self, y: Floats, raw: Floats) -> Floats:
        return self._values(RiskSets(y.T, np.ones(len(y))), raw)

    def derivatives(self, y: Floats, raw: Floats) -> tuple[Array, Array]:
        return self._derivatives(RiskSets(y.T, np.ones(len(y))), raw)

    def check_target(self, target: Target) -> None:
        valid = (target.y[0] == target.y[1]) | np.isinf(target.y[1])
        target.require(valid, "an exact or a right-censored time for the cox loss; aft takes intervals")

    def outputs_for(self, target: Target) -> Outputs:
        return Outputs(self.link, ("risk",))

    def bind(self, target: Target, rows: Aggregator) -> None:
        if not np.isfinite(target.y[1]).any():
            raise DataError("is 0 in every row, which leaves nothing to learn", argument="event")

    def intercept(self, target: Target, rows: Aggregator) -> Floats:
        return np.zeros(1)

    def cell_differentiator(self, target: Target, rows: Aggregator, threads: int) -> Differentiate:
        sets = RiskSets(target.y, target.weights)

        def differentiate(scores: Floats, out: Derivatives) -> None:
            gradient, hessian = self._derivatives(sets, scores[0])
            out.gradient[0], out.hessian[0] = gradient, np.maximum(hessian, 1e-16)

        return differentiate

    def metric_sums(self, target: Target, rows: Aggregator) -> PartialSums:
        sets = RiskSets(target.y, target.weights)
        return lambda scores: target.weighted_sums(self._values(sets, scores[0]))

    def calibrate(self, target: Target, rows: Aggregator, scores: Floats) -> dict[str, Any]:
        sets = RiskSets(target.y, target.weights)
        hazard = (sets.events / sets.at_risk(np.exp(scores[0]))).cumsum()
        return {"times": sets.times.tolist(), "hazard": hazard.tolist()}

    def predicted_distribution(self, task: Task) -> Distribution:
        return "proportional_hazards"

    def _values(self, sets: RiskSets, raw: Floats) -> Floats:
        at_risk = np.concatenate([[1], sets.at_risk(np.exp(raw)) / sets.weight.mean()])
        return sets.event * (np.log(at_risk[sets.n_passed]) - raw)

    def _derivatives(self, sets: RiskSets, raw: Floats) -> tuple[Floats, Floats]:
        risk = np.exp(raw)
        at_risk = sets.at_risk(risk)
        expected = risk * sets.so_far(sets.events / at_risk)
        return expected - sets.event, expected - sets.weight * risk**2 * sets.so_far(sets.events / at_risk**2)


def _log_times(target: Target, rows: Aggregator) -> LogTimes:
    return LogTimes(target.y, rows.min(np.where(target.y > 0, target.y, np.inf)))
