"""Losses for censored times. y holds the two ends of the interval in which each event lies."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from boost._core.losses.gradients import Derivatives
from boost._data.target import Target, Task
from boost._model.outputs import Outputs
from boost._model.response import AFT_DISTRIBUTIONS, Distribution, LossSpec, Response
from boost._utils.typing import Array, Floats
from boost.errors import DataError
from boost.losses._log_times import LAWS, Likelihood, LogTimes
from boost.losses._numerical import find_roots
from boost.losses._objective import (
    Aggregator,
    Differentiate,
    LogLikelihood,
    Objective,
    PartialSums,
    require_setting,
)
from boost.losses._spread import HasSpread, Spread

# The trees learn slowly, or overshoot, if the scale is far below the size of the errors that they start with.
MIN_SCALE_SHARE = 1 / 3
# The logistic and extreme laws have tails without curvature, from which a Newton step would overshoot without bound.
MAX_STEP_IN_SCALES = 3
MIN_TIED_EVENTS, TIED_SHARE = 10, 0.05
# The most steps that a Cox model's baseline hazard is saved with.
MAX_HAZARD_STEPS = 500


@dataclass
class AFT(HasSpread, LogLikelihood, name="aft"):
    """Accelerated failure time: log(time) = raw + scale * error. Predicts exp(raw), in the unit of y.

    The error's `distribution` is "normal", "logistic" or "extreme", which make times log-normal, log-logistic
    or Weibull. By default validation chooses it and the `scale`. Given only a scale, it is "normal".
    """

    distribution: Literal["normal", "logistic", "extreme"] | None = None
    scale: float | None = None
    metric = "aft_nll"
    tasks = ("survival",)
    link = "log"
    _scale = 1.0
    _tick = 0.0

    def __post_init__(self) -> None:
        require_setting(self._law in LAWS, self, "distribution", f"one of {', '.join(map(repr, LAWS))}")
        require_setting(self.scale is None or 0 < self.scale < np.inf, self, "scale", "positive")
        self._scale = self.scale or 1.0

    @property
    def _law(self) -> str:
        return "normal" if self.distribution is None else self.distribution

    def value(self, y: Floats, raw: Floats) -> Floats:
        return self._likelihood(LogTimes(y.T, y[y > 0].min(initial=np.inf)), raw).value

    def derivatives(self, y: Floats, raw: Floats) -> tuple[Array, Array]:
        likelihood = self._likelihood(LogTimes(y.T, y[y > 0].min(initial=np.inf)), raw)
        return likelihood.gradient, likelihood.hessian

    def bind(self, target: Target, rows: Aggregator) -> None:
        if not self.can_learn_from(target, rows):
            raise DataError("and event must hold at least one event and one positive time", argument="y")
        self._tick = _coarse_tick(target, rows)
        self._scale = self.scale or self._fit(target, rows, np.zeros(len(target)))[1]

    def can_learn_from(self, target: Target, rows: Aggregator) -> bool:
        return bool(rows.mean(np.isfinite(target.y[1])) and rows.mean(target.y[0]))

    def variants(self, previous: LossSpec | None) -> list[Objective]:
        if self.scale is not None:
            return []
        # The scores of a model to go on from mean the median, or another quantile, by its own distribution.
        law = self.distribution or (previous and previous.settings.get("distribution"))
        return [AFT(each) for each in ([law] if law else LAWS)]  # type: ignore[arg-type]

    def tried(self, target: Target, rows: Aggregator, scores: Floats) -> tuple[float, Objective]:
        # The trial's scores are stretched to suit the scale that it had, so they get a slope of their own.
        (value, scale), settled = self._fit(target, rows, scores[0] - target.offsets[0]), copy.copy(self)
        settled._scale = float(np.clip(scale, MIN_SCALE_SHARE * self._scale, self._scale))
        return value, settled

    def intercept(self, target: Target, rows: Aggregator) -> Floats:
        times, base = self._log_times(target, rows), target.offsets[0]
        centre = rows.mean(times.lower - base)

        def slope(shift: Floats) -> Floats:
            # The extreme law's gradient grows exponentially, which would stall a secant search.
            return np.arcsinh(rows.mean(self._likelihood(times, base + (centre + shift)).gradient[None]))

        return centre + find_roots(slope, 1, tolerance=1e-6)

    def cell_differentiator(self, target: Target, rows: Aggregator, threads: int) -> Differentiate:
        times = self._log_times(target, rows)

        def differentiate(scores: Floats, out: Derivatives) -> None:
            _, gradient, hessian, _ = self._likelihood(times, scores[0])
            if self.scale is None and self._law != "normal":
                hessian = np.maximum(hessian, np.abs(gradient) / (MAX_STEP_IN_SCALES * self._scale))
            # In units of the scale, an event under the normal law has the Hessian 1 of squared error.
            out.gradient[0], out.hessian[0] = gradient * self._scale**2, np.maximum(hessian * self._scale**2, 1e-6)

        return differentiate

    def metric_sums(self, target: Target, rows: Aggregator) -> PartialSums:
        times = self._log_times(target, rows)
        return lambda scores: target.weighted_sums(self._likelihood(times, scores[0]).value)

    @property
    def estimates_spread(self) -> bool:
        return self.scale is None

    def spread_bounds(self) -> tuple[float, float]:
        return 1e-6, 1e3

    def spread_slopes(self, target: Target, rows: Aggregator, scores: Floats) -> Callable[[Floats], Floats]:
        times, law = self._log_times(target, rows), LAWS[self._law]
        return lambda spread: times.likelihood(law, scores[0], np.sqrt(spread.item())).by_log_scale[None] / 2

    def as_saved(self, spread: Floats | None) -> Spread:
        return Spread({"scale": self.scale if spread is None else float(np.sqrt(spread[0]))})

    def saved_spread(self, response: Response) -> Floats | None:
        is_estimate = response.loss.settings == {"distribution": self._law, "scale": None}
        return np.array([response.fitted["scale"] ** 2]) if is_estimate else None

    def predicted_distribution(self, task: Task) -> Distribution:
        return AFT_DISTRIBUTIONS[self._law]

    def spec(self, task: Task) -> LossSpec:
        spec = super().spec(task)
        return replace(spec, settings=spec.settings | {"distribution": self._law})

    def _log_times(self, target: Target, rows: Aggregator) -> LogTimes:
        """On a coarse clock, an event happened at some time in the tick that ends at its own."""
        lower, upper = target.y
        first_time = rows.min(np.where(target.y > 0, target.y, np.inf))
        return LogTimes(
            np.array([np.where(lower == upper, np.maximum(lower - self._tick, 0), lower), upper]), first_time
        )

    def _likelihood(self, times: LogTimes, raw: Floats) -> Likelihood:
        return times.likelihood(LAWS[self._law], raw, self._scale)

    def _fit(self, target: Target, rows: Aggregator, learnt: Floats) -> tuple[float, float]:
        """The least negative log-likelihood, and its scale, if the scores are the offset plus a line in `learnt`."""
        from scipy.optimize import minimize

        times, learnt = self._log_times(target, rows), learnt - rows.mean(learnt)
        centre, unit = _centre_and_spread(times.lower - target.offsets[0] - learnt, rows)
        start = target.offsets[0] + learnt + centre
        # Steps of like effect suit the optimiser, in any unit of time.
        stretch = learnt * (unit / max(np.sqrt(rows.mean(learnt**2)), 1e-6))
        is_stretched = rows.max(stretch) > 0

        def loss(point: Floats) -> tuple[float, Floats]:
            at = times.likelihood(
                LAWS[self._law], start + unit * point[0] + stretch * point[1], unit * np.exp(point[2])
            )
            by_stretch = rows.mean(stretch * at.gradient) if is_stretched else 0
            return rows.mean(at.value), np.array(
                [unit * rows.mean(at.gradient), by_stretch, rows.mean(at.by_log_scale)]
            )

        bounds = [(-20 / unit, 20 / unit), (-20 / unit, 20 / unit), (min(0, -5 - np.log(unit)), 5)]
        found = minimize(loss, np.zeros(3), jac=True, method="SLSQP", bounds=bounds, tol=1e-6)
        return float(found.fun), float(unit * np.exp(found.x[2]))


def _centre_and_spread(values: Floats, rows: Aggregator) -> tuple[float, float]:
    centre = rows.mean(values)
    return centre, max(0.1, np.sqrt(rows.mean((values - centre) ** 2)))


class RiskSets:
    """Who is still at risk at each time that has an event."""

    def __init__(self, y: Floats, weight: Floats) -> None:
        self.weight, self.event = weight, np.isfinite(y[1]) * 1.0
        self.times = np.unique(y[0, self.event > 0])
        self.n_passed = np.searchsorted(self.times, y[0], side="right")
        self.events = np.bincount(self.n_passed, weight * self.event, len(self.times) + 1)[1:]

    def at_risk(self, risk: Floats) -> Floats:
        return np.bincount(self.n_passed, self.weight * risk, len(self.times) + 1)[:0:-1].cumsum()[::-1]

    def hazard_steps(self, risk: Floats) -> Floats:
        """Efron's estimate: events at one time leave the risk set in turn, as they would on a finer clock.

        That is Breslow's where times are distinct. With whole months, Breslow's would put survival far too high.
        """
        rows = np.flatnonzero(self.event)
        rows = rows[np.argsort(self.n_passed[rows], kind="stable")]
        time = self.n_passed[rows] - 1
        n_tied, leaving = np.bincount(time), np.bincount(time, (self.weight * risk)[rows])
        share_gone = (np.arange(len(rows)) - np.searchsorted(time, time)) / n_tied[time]
        return np.bincount(time, 1 / (self.at_risk(risk)[time] - share_gone * leaving[time])) * self.events / n_tied

    def so_far(self, per_time: Floats) -> Floats:
        return np.concatenate([[0], per_time.cumsum()])[self.n_passed]


@dataclass
class Cox(LogLikelihood, name="cox"):
    """Cox's partial likelihood, with Breslow's handling of ties. Predicts the hazard ratio: higher is sooner."""

    metric = "cox_nll"
    tasks = ("survival",)
    link = "log"
    needs_all_rows = True
    has_baseline_hazard = True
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

    def baseline_hazard(self, target: Target, scores: Floats) -> dict[str, Any]:
        """The cumulative hazard at a score of 0, as a model saves it."""
        sets = RiskSets(target.y, target.weights)
        hazard = sets.hazard_steps(np.exp(scores[0])).cumsum()
        steps = np.arange(len(hazard))
        if len(steps) > MAX_HAZARD_STEPS:
            # Steps are kept evenly by the sum of two shares: of the events, most of which come while the hazard is
            # low, and of the hazard, most of which comes with the last few events.
            progress = sets.events.cumsum() / sets.events.sum() + hazard / hazard[-1]
            steps = np.unique(np.searchsorted(progress, np.linspace(progress[0], progress[-1], MAX_HAZARD_STEPS)))
        return {"times": sets.times[steps].tolist(), "hazard": hazard[steps].tolist()}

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


def _coarse_tick(target: Target, rows: Aggregator) -> float:
    """The clock's tick if it is so long, as a month can be, that many events share the first; otherwise 0."""
    lower, upper = target.y
    first = rows.min(lower)
    n_first, n_events = rows.sum(np.array([upper == first, np.isfinite(upper)], float))
    return first if n_first >= max(MIN_TIED_EVENTS, TIED_SHARE * n_events) else 0.0
