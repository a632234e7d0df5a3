"""Losses for classes."""

from dataclasses import dataclass

import numpy as np

from boost._core.losses.gradients import Formula
from boost._data.target import Target, Task
from boost._model.outputs import LINKS, Outputs
from boost._model.response import Distribution
from boost._utils.typing import Array, Floats
from boost.losses._objective import Aggregator, Objective, formula_derivatives


class ClassLoss(Objective):
    def best_constant(self, target: Target, rows: Aggregator) -> Floats:
        if target.task == "multiclass":
            totals = rows.sum_by(target.weights, target.class_numbers, target.n_classes)
            shares = totals / totals.sum()
        else:
            shares = rows.mean(target.y)
        # A class that these rows lack counts as a tenth of a row.
        shares = np.where(shares <= 0, 0.1 / rows.n_rows, np.where(shares >= 1, 1 - 0.1 / rows.n_rows, shares))
        return LINKS[self.link].raw(shares)


@dataclass
class LogLoss(ClassLoss, name="log_loss"):
    """Cross-entropy: for two classes, many classes, several labels, or shares between 0 and 1."""

    metric = "log_loss"
    tasks = ("binary", "multiclass", "multilabel", "regression")
    link = "logit"
    formula = Formula.LOGISTIC

    def value(self, y: Floats, raw: Floats) -> Floats:
        if raw.ndim == y.ndim:
            return np.log1p(np.exp(-np.abs(raw))) + np.maximum(raw, 0) - y * raw
        highest = raw.max(axis=1)
        chosen = raw[np.arange(len(y)), y.astype(np.intp)]
        return np.log(np.exp(raw - highest[:, None]).sum(axis=1)) + highest - chosen

    def derivatives(self, y: Floats, raw: Floats) -> tuple[Array, Array]:
        if raw.ndim == y.ndim:
            return super().derivatives(y, raw)
        return formula_derivatives(Formula.SOFTMAX, np.ones(1), y, raw)

    def settings(self) -> Floats:
        """What softmax's Hessian is multiplied by: XGBoost's 2, or under Friedman's method his K / (K - 1)."""
        is_friedmans = self.method == "friedman" and self.formula == Formula.SOFTMAX
        return np.array([self.n_outputs / (self.n_outputs - 1) if is_friedmans else 2.0])

    def check_target(self, target: Target) -> None:
        if target.task == "regression":
            target.require((target.y >= 0) & (target.y <= 1), "a share from 0 to 1 for log_loss in a regressor")

    def outputs_for(self, target: Target) -> Outputs:
        return (
            Outputs.alike("softmax", target.n_classes) if target.task == "multiclass" else super().outputs_for(target)
        )

    def predicted_distribution(self, task: Task) -> Distribution | None:
        if task == "regression":
            return None
        return "multinomial" if task == "multiclass" else "bernoulli"

    def bind(self, target: Target, rows: Aggregator) -> None:
        if target.task == "multiclass":
            self.formula = Formula.SOFTMAX

    def solve_intercept(self, target: Target, rows: Aggregator) -> Floats:
        if target.task != "multiclass" or target.offset is None:
            return super().solve_intercept(target, rows)
        # Iterative scaling: move each class's score until its predicted share is its observed one.
        observed, intercept = self.best_constant(target, rows), np.zeros(self.n_outputs)
        for _ in range(100):
            step = observed - np.log(rows.mean(LINKS["softmax"].predict(target.offset.T + intercept).T))
            intercept += step - step.mean()
            if np.ptp(step) < 1e-10:
                break
        return intercept


@dataclass
class Exponential(ClassLoss, name="exponential"):
    """AdaBoost's loss, for two classes. The raw score is half the log-odds."""

    metric = "exponential"
    tasks = ("binary", "multilabel")
    link = "half_logit"

    def value(self, y: Floats, raw: Floats) -> Floats:
        return np.exp(np.minimum((1 - 2 * y) * raw, 60))

    def derivatives(self, y: Floats, raw: Floats) -> tuple[Array, Array]:
        value = self.value(y, raw)
        return (1 - 2 * y) * value, (1 - 2 * y) ** 2 * value
