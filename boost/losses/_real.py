"""Losses for targets on the real line."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from boost._core.losses.gradients import Derivatives, Formula
from boost._core.losses.leaf_solvers import Location
from boost._data.target import Target, Task
from boost._model.outputs import Outputs
from boost._model.response import Distribution, Response
from boost._utils.typing import Array, Floats
from boost.errors import DataError
from boost.losses._numerical import bisect
from boost.losses._objective import (
    Aggregator,
    Differentiate,
    LogLikelihood,
    Objective,
    PartialSums,
    SolveLeaves,
    require_setting,
)
from boost.losses._spread import HasSpread, Spread, mean_slope

# Huber's choice, 95% efficient for normal errors, in units of the median absolute deviation.
DELTA_PER_MAD = 1.345 * 1.4826
# How far a row's log standard deviation may fall below that of the whole target.
MAX_LOG_SHRINKAGE = 12
TRUST_HALVINGS = 5


@dataclass
class SquaredError(Objective, name="squared_error"):
    """Half the squared error: predicts the mean."""

    metric = "rmse"
    formula = Formula.SQUARED_ERROR

    def value(self, y: Floats, raw: Floats) -> Floats:
        return (y - raw) ** 2 / 2

    def intercept(self, target: Target, rows: Aggregator) -> Floats:
        return rows.mean(residuals(target))

    def metric_value(self, means: Floats) -> float:
        return float(np.sqrt(2 * means.mean()))

    def regret(self, value: float, best: float, target: Target, rows: Aggregator, best_scores: Floats) -> float:
        return ((value / max(best, 1e-300)) ** 2 - 1) / 2


class SolvedLoss(Objective):
    """A loss without useful curvature: splits are chosen at first order, and each leaf is solved exactly."""

    location: Location
    solves_leaves = noisy_leaves = True
    exact_hessian = False

    def intercept(self, target: Target, rows: Aggregator) -> Floats:
        base = np.zeros((self.n_outputs, len(target))) if target.offset is None else target.offset
        solve, root = self.leaf_solver(target, rows, threads=1), np.zeros(len(target), np.int32)
        return np.array([solve(base, output, target.weight, root, 1)[0] for output in range(len(base))])

    def leaf_solver(self, target: Target, rows: Aggregator, threads: int) -> SolveLeaves:
        locate, settings = rows.locator(self.location, threads), self.settings()

        def solve(scores: Floats, output: int, weight: Floats | None, leaves: Array, n_nodes: int) -> Floats:
            # There is a column of y for each output and one setting, or the other way round.
            residual = target.y[output % len(target.y)] - scores[output]
            if target.known is not None:
                weight = target.known[output] * (1.0 if weight is None else weight)
            return locate(settings[output % len(settings)], residual, weight, leaves, n_nodes)

        return solve


@dataclass
class Quantile(SolvedLoss, name="quantile"):
    """The pinball loss: predicts a quantile or, given several rising `levels`, a column for each."""

    levels: float | Sequence[float] = 0.5
    metric = "pinball"
    formula = Formula.PINBALL
    location = Location.QUANTILE

    def __post_init__(self) -> None:
        levels = self.settings()
        valid = len(levels) > 0 and np.all((levels > 0) & (levels < 1)) and np.all(np.diff(levels) > 0)
        require_setting(bool(valid), self, "levels", "between 0 and 1, and in rising order")

    def settings(self) -> Floats:
        return np.array(self.levels, np.float64).reshape(-1)

    def value(self, y: Floats, raw: Floats) -> Floats:
        error = (y.T - raw.T).T
        return error * (self.settings() - (error < 0))

    def check_target(self, target: Target) -> None:
        if len(self.settings()) > 1 and len(target.y) > 1:
            raise DataError("must be a single column for several quantile levels", argument="y")

    def outputs_for(self, target: Target) -> Outputs:
        n_levels = len(self.settings())
        return Outputs.alike(self.link, n_levels, "quantile") if n_levels > 1 else super().outputs_for(target)

    def metric_sums(self, target: Target, rows: Aggregator) -> PartialSums:
        sums = super().metric_sums(target, rows)
        return (lambda scores: sums(_uncrossed(scores))) if "quantile" in self.outputs.roles else sums

    def held_out_bias(self, target: Target, rows: Aggregator, scores: Floats) -> Floats:
        """Trees draw every quantile toward the training rows, so bands come out too narrow for new ones."""
        return self.intercept(replace(target, offset=scores), rows)


@dataclass
class AbsoluteError(SolvedLoss, name="absolute_error"):
    """Half the absolute error: predicts the median."""

    metric = "mae"
    formula = Formula.PINBALL
    location = Location.QUANTILE

    def settings(self) -> Floats:
        return np.array([0.5])

    def value(self, y: Floats, raw: Floats) -> Floats:
        return np.abs(y - raw) / 2

    def metric_value(self, means: Floats) -> float:
        return 2 * float(means.mean())


@dataclass
class Huber(SolvedLoss, name="huber"):
    """Squared error up to `delta` and absolute error beyond: a mean that outliers cannot drag far.

    By default `delta` is 1.345 robust standard deviations of the residuals from the best constant.
    """

    delta: float | None = None
    metric = "huber"
    location = Location.HUBER
    _deltas = np.ones(1)

    def __post_init__(self) -> None:
        require_setting(self.delta is None or 0 < self.delta < np.inf, self, "delta", "positive")

    def settings(self) -> Floats:
        return self._deltas if self.delta is None else np.array([self.delta], np.float64)

    def value(self, y: Floats, raw: Floats) -> Floats:
        error = np.abs(y - raw)
        inner = np.minimum(error, self.settings())
        return inner * (error - inner / 2)

    def derivatives(self, y: Floats, raw: Floats) -> tuple[Array, Array]:
        return np.clip(raw - y, -self.settings(), self.settings()), np.ones(raw.shape, np.float32)

    def bind(self, target: Target, rows: Aggregator) -> None:
        if self.delta is None:
            median = AbsoluteError().bound(target, rows)
            deviation = np.abs(residuals(target) - median.intercept(target, rows)[:, None])
            typical = median.intercept(replace(target, y=deviation, offset=None), rows)
            # If most rows share one value, the median deviation is 0 and says nothing of the scale.
            typical = np.where(typical > 0, typical, rows.mean(deviation))
            self._deltas = DELTA_PER_MAD * np.where(typical > 0, typical, 1)


@dataclass
class Normal(HasSpread, LogLikelihood, name="normal"):
    """The normal likelihood. The two raw scores are the mean and the log of the standard deviation."""

    metric = "normal_nll"
    exact_hessian = False  # the Fisher information, which is always positive
    noisy_leaves = True
    _variance = 1.0

    def value(self, y: Floats, raw: Floats) -> Floats:
        return raw[:, 1] + ((y - raw[:, 0]) * np.exp(-raw[:, 1])) ** 2 / 2 + np.log(2 * np.pi) / 2

    def derivatives(self, y: Floats, raw: Floats) -> tuple[Array, Array]:
        precision, error = np.exp(-2 * raw[:, 1]), raw[:, 0] - y
        gradient = np.array([error * precision, 1 - error**2 * precision])
        return gradient.T, np.array([precision, np.full(len(y), 2.0)]).T

    def check_target(self, target: Target) -> None:
        if len(target.y) != 1:
            raise DataError("must be a single column for the normal loss", argument="y")

    def outputs_for(self, target: Target) -> Outputs:
        return Outputs(self.link, ("prediction", "log_scale"))

    def predicted_distribution(self, task: Task) -> Distribution:
        return "normal"

    def bind(self, target: Target, rows: Aggregator) -> None:
        self._variance = float(np.exp(2 * self.intercept(target, rows)[1]))

    def intercept(self, target: Target, rows: Aggregator) -> Floats:
        error = residuals(target)[0]
        mean = rows.mean(error)
        spread = 1.0 if target.offset is None else np.exp(target.offset[1])
        variance = rows.mean(((error - mean) / spread) ** 2) * _mean_exposure(target, rows)
        return np.array([mean, np.log(variance or 1e-30) / 2])

    def cell_differentiator(self, target: Target, rows: Aggregator, threads: int) -> Differentiate:
        # Rows fitted exactly would drive their spread to 0 and take over the mean's trees.
        lowest = np.array([[-np.inf], [np.log(self._variance) / 2 - MAX_LOG_SHRINKAGE]])
        of_rates, spread_weight = _of_rates(target), _mean_exposure(target, rows) / target.exposures

        def differentiate(scores: Floats, out: Derivatives) -> None:
            scores = of_rates(np.maximum(scores, lowest))
            gradient, hessian = (part.T for part in self.derivatives(target.y[0], scores.T))
            if target.exposure is not None:  # which the engine weighs the rows by
                gradient[0], hessian[0] = gradient[0] / target.exposure, hessian[0] / target.exposure
            # Precisions relative to their mean leave the regularisers worth a typical row, in any unit of y.
            unit = rows.mean(hessian[0])
            out.gradient[0], out.hessian[0] = gradient[0] / unit, hessian[0] / unit
            # A Fisher step on log(sd) grows with the squared error, and would overshoot after an outlier.
            out.gradient[1], out.hessian[1] = gradient[1], np.maximum(hessian[1], 1 - gradient[1])
            if target.exposure is not None:
                out.gradient[1] *= spread_weight
                out.hessian[1] *= spread_weight

        return differentiate

    def metric_sums(self, target: Target, rows: Aggregator) -> PartialSums:
        weight = target.weight if target.exposure is None else target.weights / target.exposure
        sums, of_rates = super().metric_sums(replace(target, weight=weight), rows), _of_rates(target)
        return lambda scores: sums(of_rates(scores))

    def spread_bounds(self) -> tuple[float, float]:
        """The spread is a factor on the variance that the scores give."""
        return np.exp(-2 * MAX_LOG_SHRINKAGE), np.exp(2 * MAX_LOG_SHRINKAGE)

    def spread_slopes(self, target: Target, rows: Aggregator, scores: Floats) -> Callable[[Floats], Floats]:
        squares = ((target.y - scores[0]) * np.exp(-scores[1])) ** 2 * target.exposures
        return lambda factor: 0.5 - squares * (0.5 / factor)

    def trust_in_trees(self, target: Target, rows: Aggregator, base: Floats, trees: Floats) -> Floats:
        """The spread's trees go on to learn which training rows are fitted best, which says nothing of new rows."""

        def slope(trust: Floats) -> Floats:
            scores = base + trees * np.array([[1], [trust.item()]])
            slopes = self.spread_slopes(target, rows, scores)(self.likeliest_spread(target, rows, scores))
            return mean_slope(slopes, target, rows, trees[1])

        return np.array([1, 1 if slope(np.ones(1)) <= 0 else bisect(slope, 0, 1, TRUST_HALVINGS).item()])

    def as_saved(self, spread: Floats | None) -> Spread:
        assert spread is not None
        return Spread({}, np.array([0, np.log(spread[0]) / 2]))

    def saved_spread(self, response: Response) -> Floats | None:
        return np.ones(1)


def _of_rates(target: Target) -> Callable[[Floats], Floats]:
    """From the normal loss's scores, which are for one unit of exposure, to those of each row's rate over its own."""
    if target.exposure is None:
        return lambda scores: scores
    narrowing = np.array([[0], [0.5]]) * np.log(target.exposure)
    return lambda scores: scores - narrowing


def _mean_exposure(target: Target, rows: Aggregator) -> float:
    """Weighted as the rows are but for their exposure."""
    return 1.0 if target.exposure is None else 1 / rows.mean(1 / target.exposure)


def _uncrossed(quantiles: Floats) -> Floats:
    """Sorted as predictions are. Few rows cross, so only those are touched."""
    crossed = np.any(quantiles[1:] < quantiles[:-1], axis=0)
    if crossed.any():
        quantiles = quantiles.copy()
        quantiles[:, crossed] = np.sort(quantiles[:, crossed], axis=0)
    return quantiles


def residuals(target: Target) -> Floats:
    return target.y if target.offset is None else target.y - target.offset[: len(target.y)]
