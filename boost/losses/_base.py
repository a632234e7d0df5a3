"""What a loss is: to a user who writes one, and to the boosting loop."""

import copy
from typing import Any, ClassVar, Self

import numpy as np

from boost._core.losses.gradients import Derivatives, Formula
from boost._data.target import Target
from boost._links import LINKS, squeeze
from boost._typing import Array, Floats
from boost.losses._numerical import find_roots, numerical_gradient, numerical_hessian

NO_SETTING = np.zeros(1)
PIECE_SIZE = 16_000


class Loss:
    """Subclass this and define `value`. Define `gradient` and `hessian` too, or they are taken numerically.

    `raw` is the score before the link, of shape (rows,) or (rows, outputs). Leave sample weights out: boost
    applies them. Set `link` to "log" or "logit" if predictions are exp(raw) or its sigmoid. By default they
    are `raw` itself in a regressor, and its sigmoid or softmax in a classifier, whose `y` is class numbers.
    """

    link: str | None = None

    def value(self, y: Floats, raw: Floats) -> Floats:
        """Each row's loss."""
        raise NotImplementedError(f"{type(self).__name__} must define value(y, raw)")

    def gradient(self, y: Floats, raw: Floats) -> Floats:
        """The derivative of each row's loss by its raw score."""
        return numerical_gradient(self.value, y, raw)

    def hessian(self, y: Floats, raw: Floats) -> Floats:
        """The second derivative, or with several outputs the diagonal of the second derivatives."""
        if type(self).gradient is Loss.gradient:
            return numerical_hessian(self.value, y, raw)
        return numerical_gradient(self.gradient, y, raw)


class Objective(Loss):
    """A loss as the boosting loop uses it. Here scores have shape (outputs, rows).

    A subclass gives its derivatives in NumPy, as `derivatives`, or names a compiled `formula`.
    """

    name: ClassVar[str]
    tasks: ClassVar[tuple[str, ...]] = ("regression",)
    metric: ClassVar[str]  # the name under which `score` is reported
    greater_is_better: ClassVar[bool] = False
    link: str = "identity"
    formula: Formula | None = None
    max_delta_step = 0.0
    exact_hessian: ClassVar[bool] = True  # or a positive stand-in that makes better steps
    solves_leaves = False
    balances: ClassVar[bool] = False  # predictions are means on a log link
    calibrates: ClassVar[bool] = False
    # Rows that the trees have not seen show the true spread; training rows understate it.
    calibrates_on_held_out: ClassVar[bool] = True
    thread_safe: ClassVar[bool] = True
    rises_with_y: ClassVar[bool] = True  # a higher score stands for a higher target
    noisy_leaves = False  # a leaf of a few rows is mostly noise, as for quantiles, counts and amounts
    n_outputs = 1
    method = "newton"

    def gradient(self, y: Floats, raw: Floats) -> Floats:
        return self.derivatives(y, raw)[0]

    def hessian(self, y: Floats, raw: Floats) -> Floats:
        return self.derivatives(y, raw)[1]

    def derivatives(self, y: Floats, raw: Floats) -> tuple[Array, Array]:
        assert self.formula is not None
        out = Derivatives(len(by_output(raw)), len(raw), None, 1)
        out.use(self.formula, by_output(y), by_output(raw), self.settings())
        out.finish()
        return squeeze(out.gradient.T).astype(float), squeeze(out.hessian.T).astype(float)

    def settings(self) -> Floats:
        """The compiled formula's setting, for all outputs or for each."""
        return NO_SETTING

    def bound(self, target: Target, method: str = "newton") -> Self:
        """A copy for this training target, with the settings that depend on it decided."""
        self.check_target(target)
        bound = copy.copy(self)
        bound.n_outputs, bound.link = self.shape(target)
        bound.method = method
        bound.bind(target)
        return bound

    def shape(self, target: Target) -> tuple[int, str]:
        """The number of raw scores per row, and their link."""
        return 1 if target.task == "survival" else len(target.y), self.link

    def check_target(self, target: Target) -> None:
        """Raise ValueError if a row is outside the loss's domain."""

    def bind(self, target: Target) -> None:
        """Decide, in place, the settings that depend on the training target."""

    def intercept(self, target: Target) -> Floats:
        """The constant scores that minimise the loss, on top of any offset."""
        if target.offset is None:
            return self.best_constant(target)
        return self.solve_intercept(target)

    def best_constant(self, target: Target) -> Floats:
        return LINKS[self.link].raw(target.mean(target.y))

    def solve_intercept(self, target: Target) -> Floats:
        base = np.zeros((self.n_outputs, len(target))) if target.offset is None else target.offset
        y = squeeze(target.y.T)
        return find_roots(
            lambda shift: target.mean(np.atleast_2d(self.gradient(y, squeeze(base.T + shift)).T)), self.n_outputs
        )

    def differentiate(self, target: Target, scores: Floats, out: Derivatives) -> None:
        if self.formula is not None:
            out.use(self.formula, target.y, scores, self.settings())
        else:
            gradient, hessian = self.derivatives(squeeze(target.y.T), squeeze(scores.T))
            out.gradient[:] = gradient.T
            np.maximum(hessian.T, 1e-30, out=out.hessian, casting="same_kind")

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
        """If `solves_leaves`: the step of one output that minimises the loss in each leaf."""
        raise NotImplementedError

    def score(self, target: Target, scores: Floats) -> float:
        """The loss over a set of rows, in the units of `metric`."""
        # Piece by piece, NumPy's temporaries stay in cache and cost no page faults.
        values, step = np.empty(len(target)), max(256, PIECE_SIZE // len(scores))
        for start in range(0, len(target), step):
            rows = slice(start, start + step)
            piece = self.value(squeeze(target.y[:, rows].T), squeeze(scores[:, rows].T))
            values[rows] = piece if piece.ndim == 1 else piece.mean(axis=1)
        return float(target.quick_mean(values))

    def regret(self, score: float, best: float, target: Target, best_scores: Floats) -> float:
        """How much worse a score is than the best, as a share that no unit of y can change."""
        if self.metric.endswith("_nll"):
            return score - best
        return (best - score) / max(1 - best, 1e-300) if self.greater_is_better else score / max(best, 1e-300) - 1

    def described(self) -> dict[str, Any]:
        """The settings that say what a model's outputs mean, as JSON values."""
        return {}

    def held_out_bias(self, target: Target, scores: Floats) -> Floats:
        """How much too low each output is on rows that its trees have not seen, where that is systematic."""
        return np.zeros(self.n_outputs)

    def calibrate(self, target: Target, scores: Floats) -> dict[str, Any]:
        """If `calibrates`: what a predicted distribution needs besides the scores."""
        raise NotImplementedError


def by_output(values: Any) -> Floats:
    return np.ascontiguousarray(np.atleast_2d(np.asarray(values, np.float64).T))


def require_setting(valid: bool, loss: Loss, setting: str, rule: str) -> None:
    if not valid:
        raise ValueError(f"{type(loss).__name__}'s {setting} must be {rule}, not {getattr(loss, setting)!r}")
