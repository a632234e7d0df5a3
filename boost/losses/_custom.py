"""Adapt the user's own loss to the boosting loop."""

from dataclasses import replace
from typing import Any, get_args

import numpy as np

from boost._core.losses.gradients import Derivatives
from boost._data.arguments import require
from boost._data.target import Target, Task
from boost._model.outputs import LINKS, LinkName, Outputs, squeeze
from boost._utils.typing import Array, Floats
from boost.losses._base import Loss, LossFunction
from boost.losses._classes import LogLoss
from boost.losses._numerical import find_roots, numerical_gradient
from boost.losses._objective import Aggregator, Differentiate, Objective, PartialSums, SolveLeaves

DEFAULT_LINKS: dict[Task, LinkName] = {
    "binary": "logit",
    "multilabel": "logit",
    "multiclass": "softmax",
    "survival": "log",
}
# A row counts with at least this share of the mean curvature, if the loss bends the wrong way or is flat somewhere.
CONCAVE_FLOOR, FLAT_FLOOR = 0.1, 1e-6
PATH_POINTS = 8


class ValueOnly(Loss):
    """For a subclass of a built-in loss that has its own `value`, to which its parent's derivatives do not belong."""

    def __init__(self, loss: Loss) -> None:
        self.loss, self.link = loss, loss.link

    def value(self, y: Floats, raw: Floats) -> Floats:
        return self.loss.value(y, raw)


class Custom(Objective, name="custom"):
    """A function `(y, raw) -> gradient` or `-> (gradient, hessian)`, or a subclass of Loss."""

    metric = "loss"
    tasks = get_args(Task)
    thread_safe = False

    def __init__(self, loss: Loss | LossFunction) -> None:
        self.loss = loss
        self.origin = np.zeros(1)

    def value(self, y: Floats, raw: Floats) -> Floats:
        """A function gives no value, so its gradient is integrated along the line from the intercept."""
        if isinstance(self.loss, Loss) and type(self.loss).value is not Loss.value:
            value = np.asarray(self.loss.value(*_read_only(y, raw)), np.float64)
            if value.shape not in (raw.shape, raw.shape[:1]):
                raise ValueError(f"the loss's value must have shape {raw.shape[:1]}, one per row, not {value.shape}")
            return value
        points, weights = np.polynomial.legendre.leggauss(PATH_POINTS)
        move = raw - self.origin
        slopes = (self.gradient(y, self.origin + (point + 1) / 2 * move) for point in points)
        return move * sum(weight / 2 * slope for weight, slope in zip(weights, slopes, strict=True))

    def gradient(self, y: Floats, raw: Floats) -> Floats:
        if not isinstance(self.loss, Loss):
            return self.derivatives(y, raw)[0]
        if type(self.loss).gradient is Loss.gradient and type(self.loss).value is not Loss.value:
            return numerical_gradient(self.value, y, raw)
        return _shaped(self.loss.gradient(*_read_only(y, raw)), raw, "gradient")

    def derivatives(self, y: Floats, raw: Floats) -> tuple[Array, Array]:
        if isinstance(self.loss, Loss):
            return self.gradient(y, raw), _shaped(self.loss.hessian(*_read_only(y, raw)), raw, "hessian")
        result = self.loss(*_read_only(y, raw))
        is_pair = isinstance(result, tuple | list) and len(result) == 2 and np.ndim(result[0]) > 0
        gradient, hessian = result if is_pair else (result, 1.0)
        return _shaped(gradient, raw, "gradient"), _shaped(hessian, raw, "hessian")

    def outputs_for(self, target: Target) -> Outputs:
        link = getattr(self.loss, "link", None) or DEFAULT_LINKS.get(target.task, "identity")
        if link not in LINKS:
            raise ValueError(f"the loss's link must be one of {', '.join(LINKS)}, not {link!r}")
        n_outputs = target.n_classes if target.task == "multiclass" else len(super().outputs_for(target).roles)
        return Outputs.alike(link, n_outputs)

    def bind(self, target: Target, rows: Aggregator) -> None:
        self.origin = self.intercept(target, rows)
        scores = self.origin[:, None] + target.offsets
        _, hessian = self._checked_derivatives(target, scores)
        # Mostly flat or concave, or with less curvature in all than one leaf needs: Newton steps mean nothing.
        self.solves_leaves = self.noisy_leaves = bool(
            rows.mean(hessian > 0).mean() < 0.5 or rows.sum(np.abs(hessian)).sum() < 1
        )

    def intercept(self, target: Target, rows: Aggregator) -> Floats:
        if target.task == "multiclass":
            return LogLoss().bound(target, rows).intercept(target, rows)
        return self.solve_intercept(target, rows)

    def cell_differentiator(self, target: Target, rows: Aggregator, threads: int) -> Differentiate:
        def differentiate(scores: Floats, out: Derivatives) -> None:
            gradient, hessian = self._checked_derivatives(target, scores)
            if self.solves_leaves:
                hessian = np.ones(1)
            elif (lowest := rows.min(hessian)) <= 0:
                floor = rows.mean(np.abs(hessian)).mean() * (CONCAVE_FLOOR if lowest < 0 else FLAT_FLOOR)
                hessian = np.maximum(np.abs(hessian), floor)
            out.gradient[:] = gradient
            np.maximum(hessian, 1e-30, out=out.hessian, casting="same_kind")

        return differentiate

    def leaf_solver(self, target: Target, rows: Aggregator, threads: int) -> SolveLeaves:
        y = squeeze(target.y.T)

        def line_search(scores: Floats, output: int, weight: Floats | None, leaves: Array, n_nodes: int) -> Floats:
            moved = scores.copy()

            def slope(steps: Floats) -> Floats:
                moved[output] = scores[output] + steps[leaves]
                gradient = np.atleast_2d(self.gradient(y, squeeze(moved.T)).T)[output]
                if target.known is not None:
                    gradient = gradient * target.known[output]
                return rows.sum_by(gradient if weight is None else gradient * weight, leaves, n_nodes)

            return find_roots(slope, n_nodes, tolerance=1e-2)

        return line_search

    def metric_sums(self, target: Target, rows: Aggregator) -> PartialSums:
        """All rows at once, since the user's rows may depend on each other."""

        def sums(scores: Floats) -> Floats:
            if target.known is None:
                return target.weighted_sums(self.value(squeeze(target.y.T), squeeze(scores.T)).T)
            # The loss may give one value for a whole row, so a cell that is not known counts as predicted exactly.
            value = self.value(np.where(target.known.T, target.y.T, self.outputs.predict(scores.T)), scores.T).T
            return (target if value.ndim == 2 else replace(target, known=None)).weighted_sums(value)

        return sums

    def regret(self, value: float, best: float, target: Target, rows: Aggregator, best_scores: Floats) -> float:
        """The loss may include any constant, so the dispersion of its gradients stands in for its size."""
        gradient, hessian = self._checked_derivatives(target, best_scores)
        if self.solves_leaves:
            return (value - best) / max(abs(best), 1e-300)
        return (value - best) / max(rows.mean(gradient**2).sum() / rows.mean(np.abs(hessian)).sum(), 1e-300)

    def _checked_derivatives(self, target: Target, scores: Floats) -> tuple[Array, Array]:
        gradient, hessian = (part.T for part in self.derivatives(squeeze(target.y.T), squeeze(scores.T)))
        for name, part in (("gradient", gradient), ("hessian", hessian)):
            require(np.isfinite(part), f"the loss's {name}", "finite", part, target.row_numbers)
        return gradient, hessian


def _read_only(*arrays: Array) -> list[Array]:
    views = [array.view() for array in arrays]
    for view in views:
        view.flags.writeable = False
    return views


def _shaped(result: Any, raw: Floats, name: str) -> Floats:
    array = np.asarray(result, np.float64)
    if array.shape != raw.shape and not (name == "hessian" and array.ndim == 0):
        raise ValueError(f"the loss's {name} must have the shape of raw, {raw.shape}, not {array.shape}")
    return np.broadcast_to(array, raw.shape)
