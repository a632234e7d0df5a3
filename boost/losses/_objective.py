"""What a loss is to the boosting loop."""

import copy
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Any, ClassVar, Protocol, Self, TypeAlias

import numpy as np

from boost._core.losses.gradients import Derivatives, Formula
from boost._core.losses.leaf_solvers import Location
from boost._data.target import Target, Task
from boost._model.outputs import LINKS, LinkName, Outputs, squeeze
from boost._model.response import Distribution, LossSpec
from boost._utils.typing import Array, Floats
from boost.errors import DataError
from boost.losses._base import Loss
from boost.losses._numerical import find_roots

NO_SETTING = np.zeros(1)
# Taken so many values at a time, NumPy's temporaries stay in cache and cost no page faults.
PIECE_SIZE, MIN_PIECE_ROWS = 16_000, 256

# Fills in the derivatives at the given scores.
Differentiate: TypeAlias = Callable[[Floats, Derivatives], None]
# From the scores to sums over the target's rows, of which the last is their weight.
PartialSums: TypeAlias = Callable[[Floats], Floats]
# Of (scores, output, weight, each row's leaf, number of nodes): the step that minimises the loss in each leaf.
SolveLeaves: TypeAlias = Callable[[Floats, int, Floats | None, Array, int], Floats]


class Aggregator(Protocol):
    """Totals over a set of rows. A loss gives it a term for each row of its target, on the last axis."""

    n_rows: int

    def sum(self, terms: Floats) -> Any: ...

    def sum_by(self, terms: Floats, index: Array, size: int) -> Floats: ...

    def mean(self, terms: Array) -> Any:
        """Weighted as the rows are. Where y has gaps, each of its columns gets the mean over its known rows."""

    def max(self, terms: Floats) -> float: ...

    def min(self, terms: Floats) -> float: ...

    def locator(self, location: Location, threads: int) -> Callable[[float, Floats, Floats | None, Array, int], Floats]:
        """A function of (level or delta, values, weight, index, size) that gives the location of each index."""


class Objective(Loss):
    """A loss as the boosting loop uses it. Here scores have shape (outputs, rows).

    A built-in loss declares its name, as in `class Huber(Objective, name="huber")`. It gives its derivatives in
    NumPy, as `derivatives`, or names a compiled `formula`. The loop has no case for any loss, and goes by the
    attributes below.
    """

    name: ClassVar[str]
    declarer: ClassVar["type[Objective] | None"] = None  # the class that declared the name
    tasks: ClassVar[tuple[Task, ...]] = ("regression",)
    metric: ClassVar[str]  # the name under which `metric_value` is reported
    greater_is_better: ClassVar[bool] = False
    link: LinkName = "identity"
    formula: Formula | None = None
    max_delta_step = 0.0
    exact_hessian: ClassVar[bool] = True  # or a positive stand-in that makes better steps
    solves_leaves = False
    noisy_leaves = False  # a leaf of a few rows is mostly noise, as for quantiles, counts and amounts
    balances: ClassVar[bool] = False  # predictions are means on a log link
    has_baseline_hazard: ClassVar[bool] = False
    thread_safe: ClassVar[bool] = True
    needs_all_rows: ClassVar[bool] = False  # a row's derivatives depend on every other row
    # These are set by `bound`.
    outputs = Outputs.alike("identity", 1)
    method = "newton"

    def __init_subclass__(cls, name: str | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        if name is not None:
            cls.name, cls.declarer = name, cls

    def is_built_in(self) -> bool:
        """A user's subclass still is, unless it changes what the loss computes."""
        if self.declarer is None or (type(self) is not self.declarer and self.link != self.declarer.link):
            return False
        return not self.overridden_methods()

    def overridden_methods(self) -> set[str]:
        """Those that define the loss, and that a user's subclass has its own form of."""
        methods = ("value", "gradient", "hessian", "derivatives")
        return {name for name in methods if getattr(type(self), name) is not getattr(self.declarer, name, None)}

    @property
    def n_outputs(self) -> int:
        return len(self.outputs.roles)

    def gradient(self, y: Floats, raw: Floats) -> Floats:
        return self.derivatives(y, raw)[0]

    def hessian(self, y: Floats, raw: Floats) -> Floats:
        return self.derivatives(y, raw)[1]

    def derivatives(self, y: Floats, raw: Floats) -> tuple[Array, Array]:
        assert self.formula is not None
        return formula_derivatives(self.formula, self.settings(), y, raw)

    def settings(self) -> Floats:
        """The compiled formula's setting, for all outputs or for each."""
        return NO_SETTING

    # Before training

    def check_target(self, target: Target) -> None:
        """Raise DataError if a row is outside the loss's domain."""

    def outputs_for(self, target: Target) -> Outputs:
        return Outputs.alike(self.link, 1 if target.task == "survival" else len(target.y))

    def bound(self, target: Target, rows: Aggregator, method: str = "newton") -> Self:
        """A copy for this training target, with the settings that depend on it decided."""
        self.check_target(target)
        if target.known is not None and not (n_known := rows.sum(target.known * 1.0)).all():
            raise DataError(f"is missing (NaN) in every row of its column {n_known.argmin()}", argument="y")
        bound = copy.copy(self)
        bound.outputs, bound.method = self.outputs_for(target), method
        bound.link = bound.outputs.link
        bound.bind(target, rows)
        return bound

    def bind(self, target: Target, rows: Aggregator) -> None:
        """Decide, in place, the settings that depend on the training target."""

    def variants(self, previous: LossSpec | None) -> list["Objective"]:
        """Unbound forms of this loss for validation to choose among. `previous` is that of a model to go on from."""
        return []

    def can_learn_from(self, target: Target, rows: Aggregator) -> bool:
        """Whether a sample of the training rows will do to try a variant on."""
        return True

    def tried(self, target: Target, rows: Aggregator, scores: Floats) -> tuple[float, "Objective"]:
        """From a trial of this variant: its held-out negative log-likelihood, and the loss to train with."""
        raise NotImplementedError

    def intercept(self, target: Target, rows: Aggregator) -> Floats:
        """The constant scores that minimise the loss, on top of any offset."""
        return self.best_constant(target, rows) if target.offset is None else self.solve_intercept(target, rows)

    def best_constant(self, target: Target, rows: Aggregator) -> Floats:
        return LINKS[self.link].raw(rows.mean(target.y))

    def solve_intercept(self, target: Target, rows: Aggregator) -> Floats:
        base = np.zeros((self.n_outputs, len(target))) if target.offset is None else target.offset
        y = squeeze(target.y.T)
        return find_roots(
            lambda shift: rows.mean(np.atleast_2d(self.gradient(y, squeeze(base.T + shift)).T)), self.n_outputs
        )

    # What a round calls. Each is made once for a set of rows, and keeps whatever depends on those rows alone.

    def differentiator(self, target: Target, rows: Aggregator, threads: int) -> Differentiate:
        """A cell of y that is not known gets derivatives of 0, which leaves its row out of that output's trees."""
        differentiate, known = self.cell_differentiator(target, rows, threads), target.known
        if known is None:
            return differentiate
        whole = Derivatives(self.n_outputs, len(target), None, threads)

        def differentiate_known(scores: Floats, out: Derivatives) -> None:
            differentiate(scores, whole)
            whole.finish()
            out.gradient[:], out.hessian[:] = np.where(known, whole.gradient, 0), np.where(known, whole.hessian, 0)

        return differentiate_known

    def cell_differentiator(self, target: Target, rows: Aggregator, threads: int) -> Differentiate:
        """The derivatives as if all of y were known."""
        formula, settings = self.formula, self.settings()
        if formula is not None:
            return lambda scores, out: out.use(formula, target.y, scores, settings)

        def differentiate(scores: Floats, out: Derivatives) -> None:
            gradient, hessian = self.derivatives(squeeze(target.y.T), squeeze(scores.T))
            out.gradient[:] = gradient.T
            np.maximum(hessian.T, 1e-30, out=out.hessian, casting="same_kind")

        return differentiate

    def leaf_solver(self, target: Target, rows: Aggregator, threads: int) -> SolveLeaves:
        """For a loss that `solves_leaves`."""
        raise NotImplementedError

    def metric_sums(self, target: Target, rows: Aggregator) -> PartialSums:
        if target.known is not None:
            return lambda scores: target.weighted_sums(self.value(target.y.T, scores.T).T)

        def sums(scores: Floats) -> Floats:
            values, step = np.empty(len(target)), max(MIN_PIECE_ROWS, PIECE_SIZE // len(scores))
            for start in range(0, len(target), step):
                piece = slice(start, start + step)
                value = self.value(squeeze(target.y[:, piece].T), squeeze(scores[:, piece].T))
                values[piece] = value if value.ndim == 1 else value.mean(axis=1)
            return target.weighted_sums(values)

        return sums

    def metric_value(self, means: Floats) -> float:
        """The metric, from the totals of `metric_sums` divided by the total weight."""
        return float(means.mean())

    # After training

    def regret(self, value: float, best: float, target: Target, rows: Aggregator, best_scores: Floats) -> float:
        """How much worse a value of the metric is than the best, as a share that no unit of y can change."""
        return value / max(best, 1e-300) - 1

    def held_out_bias(self, target: Target, rows: Aggregator, scores: Floats) -> Floats:
        """How much too low each output is on rows that its trees have not seen, where that is systematic."""
        return np.zeros(self.n_outputs)

    def baseline_hazard(self, target: Target, scores: Floats) -> dict[str, Any]:
        """For a loss that has one, from the training rows' scores."""
        raise NotImplementedError

    def predicted_distribution(self, task: Task) -> Distribution | None:
        return None

    def spec(self, task: Task) -> LossSpec:
        """What a model saves of this loss, once it is bound."""
        declarer = self.declarer
        names: list[str] = [field.name for field in fields(declarer) if field.init] if is_dataclass(declarer) else []
        settings = {name: np.asarray(getattr(self, name)).tolist() for name in names}
        return LossSpec(self.name, self.outputs, settings, self.predicted_distribution(task))


class LogLikelihood(Objective):
    """A loss whose metric is a mean log-likelihood, so that only differences in it mean anything."""

    def regret(self, value: float, best: float, target: Target, rows: Aggregator, best_scores: Floats) -> float:
        return value - best


def formula_derivatives(formula: Formula, settings: Floats, y: Floats, raw: Floats) -> tuple[Array, Array]:
    out = Derivatives(len(by_output(raw)), len(raw), None, 1)
    out.use(formula, by_output(y), by_output(raw), settings)
    out.finish()
    return squeeze(out.gradient.T).astype(float), squeeze(out.hessian.T).astype(float)


def by_output(values: Any) -> Floats:
    return np.ascontiguousarray(np.atleast_2d(np.asarray(values, np.float64).T))


def require_setting(valid: bool, loss: Loss, setting: str, rule: str) -> None:
    if not valid:
        raise ValueError(f"{type(loss).__name__}'s {setting} must be {rule}, not {getattr(loss, setting)!r}")
