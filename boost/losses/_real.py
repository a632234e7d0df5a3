"""Losses for targets on the real line."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from boost._core.losses.gradients import Derivatives, Formula
from boost._core.losses.leaf_solvers import LeafSolver, Location
from boost._data.target import Target
from boost._typing import Array, Floats
from boost.losses._base import Objective, require_setting

# Huber's choice, 95% efficient for normal errors, in units of the median absolute deviation.
DELTA_PER_MAD = 1.345 * 1.4826


@dataclass
class SquaredError(Objective):
    """Half the squared error: predicts the mean."""

    name = "squared_error"
    metric = "rmse"
    formula = Formula.SQUARED_ERROR

    def value(self, y: Floats, raw: Floats) -> Floats:
        return (y - raw) ** 2 / 2

    def intercept(self, target: Target) -> Floats:
        return target.mean(residuals(target))

    def score(self, target: Target, scores: Floats) -> float:
        return float(np.sqrt(2 * super().score(target, scores)))

    def regret(self, score: float, best: float, target: Target, best_scores: Floats) -> float:
        return ((score / max(best, 1e-300)) ** 2 - 1) / 2


class SolvedLoss(Objective):
    """A loss without useful curvature: splits are chosen at first order, and each leaf is solved exactly."""

    location: Location
    solves_leaves = noisy_leaves = True
    exact_hessian = False

    def intercept(self, target: Target) -> Floats:
        base = np.zeros((self.n_outputs, len(target))) if target.offset is None else target.offset
        root = np.zeros(len(target), np.int32)
        return np.array([self.leaf_values(target, base, k, target.weight, root, 1, 1)[0] for k in range(len(base))])

    def leaf_values(
        self,
        target: Target,
        scores: Floats,
        output: int,
        weight: Floats | None,
        leaves: Array,
        n_nodes: int,
        threads: int,
    ) -> Floats:
        # A quantile is no sum, so among peers each row's residual has to travel.
        join, settings = target.join, self.settings()
        solver = target.memo(LeafSolver, lambda: LeafSolver(target.n_rows))
        residual, setting = join(target.y[output % len(target.y)] - scores[output]), settings[output % len(settings)]
        return solver.solve(
            self.location, setting, residual, None if weight is None else join(weight), join(leaves), n_nodes, threads
        )


@dataclass
class Quantile(SolvedLoss):
    """The pinball loss: predicts a quantile or, given several rising `levels`, a column for each."""

    levels: float | Sequence[float] = 0.5
    name = "quantile"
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
            raise ValueError("several quantile levels need y to be a single column")

    def shape(self, target: Target) -> tuple[int, str]:
        return (len(self.settings()), "sorted") if len(self.settings()) > 1 else super().shape(target)

    def score(self, target: Target, scores: Floats) -> float:
        crossed = self.link == "sorted" and np.any(scores[1:] < scores[:-1], axis=0)
        if np.any(crossed):
            scores = scores.copy()
            scores[:, crossed] = np.sort(scores[:, crossed], axis=0)
        return super().score(target, scores)

    def described(self) -> dict[str, Any]:
        return {"levels": self.settings().tolist()}

    def held_out_bias(self, target: Target, scores: Floats) -> Floats:
        """Trees draw every quantile toward the training rows, so bands come out too narrow for new ones."""
        return self.intercept(replace(target, offset=scores))


@dataclass
class AbsoluteError(SolvedLoss):
    """Half the absolute error: predicts the median."""

    name = "absolute_error"
    metric = "mae"
    formula = Formula.PINBALL
    location = Location.QUANTILE

    def settings(self) -> Floats:
        return np.array([0.5])

    def value(self, y: Floats, raw: Floats) -> Floats:
        return np.abs(y - raw) / 2

    def score(self, target: Target, scores: Floats) -> float:
        return 2 * super().score(target, scores)


@dataclass
class Huber(SolvedLoss):
    """Squared error up to `delta` and absolute error beyond: a mean that outliers cannot drag far.

    By default `delta` is 1.345 robust standard deviations of the residuals from the best constant.
    """

    delta: float | None = None
    name = "huber"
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

    def bind(self, target: Target) -> None:
        if self.delta is None:
            median = AbsoluteError().bound(target)
            deviation = np.abs(residuals(target) - median.intercept(target)[:, None])
            typical = median.intercept(
                Target("regression", deviation, weight=target.weight, ids=target.ids, peers=target.peers)
            )
            # If most rows share one value, the median deviation is 0 and says nothing of the scale.
            typical = np.where(typical > 0, typical, target.mean(deviation))
            self._deltas = DELTA_PER_MAD * np.where(typical > 0, typical, 1)


@dataclass
class Normal(Objective):
    """The normal likelihood. The two raw scores are the mean and the log of the standard deviation."""

    name = "normal"
    metric = "normal_nll"
    link = "first"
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
            raise ValueError("the normal loss needs y to be a single column")

    def shape(self, target: Target) -> tuple[int, str]:
        return 2, self.link

    def bind(self, target: Target) -> None:
        self._variance = float(np.exp(2 * self.intercept(target)[1]))

    def intercept(self, target: Target) -> Floats:
        error = residuals(target)[0]
        mean = target.mean(error)
        spread = 1.0 if target.offset is None else np.exp(target.offset[1])
        return np.array([mean, np.log(target.mean(((error - mean) / spread) ** 2) or 1e-30) / 2])

    def differentiate(self, target: Target, scores: Floats, out: Derivatives) -> None:
        gradient, hessian = (part.T for part in self.derivatives(target.y[0], np.clip(scores, *self._range()).T))
        # Precisions relative to their mean leave the regularisers worth a typical row, in any unit of y.
        unit = target.mean(hessian[0])
        out.gradient[0], out.hessian[0] = gradient[0] / unit, hessian[0] / unit
        # A Fisher step on log(sd) grows with the squared error, and would overshoot after an outlier.
        out.gradient[1], out.hessian[1] = gradient[1], np.maximum(hessian[1], 1 - gradient[1])

    def _range(self) -> tuple[Floats, Floats]:
        """Rows fitted exactly would drive their spread to 0 and take over the mean's trees."""
        return np.array([[-np.inf], [np.log(self._variance) / 2 - 12]]), np.full((2, 1), np.inf)


def residuals(target: Target) -> Floats:
    return target.y if target.offset is None else target.y - target.offset[: len(target.y)]
