"""Validation metrics: by name, or from a function. All are weighted, and each knows its direction."""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from boost._core.losses.concordance import concordant_weight
from boost._data.target import CLASSIFICATION, Target, Task
from boost._model.outputs import LINKS, Outputs, squeeze
from boost._utils.typing import Floats
from boost.errors import DataError
from boost.losses._classes import LogLoss
from boost.losses._counts import Gamma, Poisson, Tweedie
from boost.losses._objective import Aggregator, Objective, PartialSums
from boost.losses._ranking import WHOLE_QUERY, query_sums
from boost.losses._real import Quantile

__all__ = ["NAMES"]

MetricName = Literal[
    "rmse",
    "mae",
    "mape",
    "pinball",
    "poisson_deviance",
    "gamma_deviance",
    "tweedie_deviance",
    "log_loss",
    "error",
    "auc",
    "average_precision",
    "concordance",
]
NAMES = (*get_args(MetricName), "ndcg@k", "map@k")
# Other strings are the loss's own metric, and those with a cut-off such as "ndcg@10".
MetricLike: TypeAlias = MetricName | str | Callable[..., float]
LEAST_PREDICTION = 1e-15  # for a logarithm


def _mean(means: Floats) -> float:
    return float(means.mean())


@dataclass(frozen=True)
class Metric:
    """A function of weighted means over rows.

    `partial_sums` prepares, for some rows, a function from their raw scores of shape (outputs, rows) to sums over
    them, of which the last is their weight. `value` takes the other totals divided by that one. A metric that
    `needs_all_rows`, as those of order do, must be given them at once, and its sums are its value and 1.
    """

    name: str
    greater_is_better: bool
    partial_sums: Callable[[Target, Aggregator], PartialSums]
    value: Callable[[Floats], float] = _mean
    needs_all_rows: bool = False


def as_metrics(wanted: MetricLike | Sequence[MetricLike] | None, loss: Objective, target: Target) -> list[Metric]:
    """What the `eval_metric` parameter asks for; by default, the loss. A function is tried on the target."""
    metrics: list[Metric] = []
    for entry in listed(wanted) or [loss.metric]:
        if callable(entry):
            metric = _from_function(entry, loss.outputs, target)
        elif entry in (loss.metric, "loss"):
            metric = Metric(entry, loss.greater_is_better, loss.metric_sums, loss.metric_value)
        elif (found := named_metric(entry, target.task, loss.outputs)) is not None:
            metric = found
        else:
            suitable = [name for name, known in _METRICS.items() if target.task in known.tasks]
            suitable += ["ndcg@k", "map@k"] if target.task == "ranking" else []
            raise ValueError(
                f"eval_metric for a {target.task} target must be one of "
                f"{', '.join(dict.fromkeys([loss.metric, *suitable]))} or a function, not {entry!r}"
            )
        is_taken = any(metric.name == other.name for other in metrics)
        metrics.append(replace(metric, name=f"{metric.name}_{len(metrics)}") if is_taken else metric)
    return metrics


def listed(wanted: MetricLike | Sequence[MetricLike] | None) -> list[MetricLike]:
    if wanted is None:
        return []
    return list(wanted) if isinstance(wanted, Sequence) and not isinstance(wanted, str) else [wanted]


def named_metric(name: str, task: Task, outputs: Outputs) -> Metric | None:
    """None unless there is such a metric for the task."""
    if task == "ranking" and (match := re.fullmatch(r"(ndcg|map)(?:@([1-9]\d{0,8}))?", str(name))):
        return Metric(name, True, partial(query_sums, by_ndcg=match[1] == "ndcg", top=int(match[2] or WHOLE_QUERY)))
    known = _METRICS.get(str(name))
    if known is None or task not in known.tasks:
        return None
    return Metric(name, known.greater_is_better, partial(known.sums, outputs), known.value, known.needs_all_rows)


def _from_function(function: Callable[..., float], outputs: Outputs, training: Target) -> Metric:
    """Its direction is its `greater_is_better`, or else whether it rates the truth above a jumble of it."""
    weighted = "sample_weight" in inspect.signature(function).parameters

    def call(target: Target, predictions: Floats) -> float:
        if target.known is not None:
            columns = [(*target.column(index), values) for index, values in enumerate(predictions)]
            return float(np.mean([call(column, values[None, rows]) for column, rows, values in columns if len(rows)]))
        weights = {"sample_weight": target.weight} if weighted and target.weight is not None else {}
        return float(function(squeeze(target.y.T).copy(), squeeze(predictions.T).copy(), **weights))

    def sums(target: Target, _: Aggregator) -> PartialSums:
        return lambda scores: np.array([call(target, _predictions(scores, outputs)), 1])

    greater_is_better = getattr(function, "greater_is_better", None)
    if greater_is_better is None:
        truth = _truth(training)[:1] if training.task == "survival" else _truth(training)
        truth = np.broadcast_to(truth, (outputs.is_location.sum(), len(training)))
        truth = 0.98 * truth + 0.02 * truth.mean()  # no probability is 0 or 1, and no count is 0
        if "risk" in outputs.roles:
            truth = truth.max() + 1 - truth
        jumble = truth[:, np.random.default_rng(0).permutation(len(training))]
        with np.errstate(all="ignore"):
            greater_is_better = call(training, truth) > call(training, jumble)
    name = getattr(function, "__name__", type(function).__name__)
    return Metric(name, bool(greater_is_better), sums, needs_all_rows=True)


def _predictions(scores: Floats, outputs: Outputs) -> Floats:
    return outputs.predict(scores.T).T


def _truth(target: Target) -> Floats:
    """y in the shape of the predictions."""
    return (target.y == np.arange(target.n_classes)[:, None]) * 1.0 if target.task == "multiclass" else target.y


def _squared_errors(outputs: Outputs, target: Target, _: Aggregator) -> PartialSums:
    truth = _truth(target)
    return lambda scores: target.weighted_sums((truth - _predictions(scores, outputs)) ** 2)


def _absolute_errors(outputs: Outputs, target: Target, _: Aggregator) -> PartialSums:
    truth = _truth(target)
    return lambda scores: target.weighted_sums(np.abs(truth - _predictions(scores, outputs)))


def _relative_errors(outputs: Outputs, target: Target, _: Aggregator) -> PartialSums:
    target.require(target.y != 0, "other than 0 for the mape metric")
    return lambda scores: target.weighted_sums(np.abs(1 - _predictions(scores, outputs) / target.y))


def _log_losses(outputs: Outputs, target: Target, rows: Aggregator) -> PartialSums:
    sums = LogLoss().metric_sums(target, rows)
    if outputs.link in ("logit", "softmax"):
        return sums
    bounds = LEAST_PREDICTION, 1 - LEAST_PREDICTION
    return lambda scores: sums(LINKS["logit"].raw(np.clip(_predictions(scores, outputs), *bounds)))


def _mistakes(outputs: Outputs, target: Target, _: Aggregator) -> PartialSums:
    if target.task == "multiclass":
        return lambda scores: target.weighted_sums(scores.argmax(axis=0) != target.y)
    return lambda scores: target.weighted_sums((scores > 0) != target.y)


def _deviances(loss: Objective, outputs: Outputs, target: Target, rows: Aggregator) -> PartialSums:
    loss.check_target(target)
    sums = loss.metric_sums(target, rows)
    if outputs.link == "log":
        return sums
    return lambda scores: sums(np.log(np.maximum(_predictions(scores, outputs), LEAST_PREDICTION)))


def _pinball_losses(outputs: Outputs, target: Target, rows: Aggregator) -> PartialSums:
    sums = Quantile(0.5).metric_sums(target, rows)
    return lambda scores: sums(_predictions(scores, outputs))


def _areas(area: Callable[[Floats, Floats], float], outputs: Outputs, target: Target, _: Aggregator) -> PartialSums:
    """Average an area under a curve over the classes, each against the rest, that the rows have both sides of."""
    is_positive = _truth(target) > 0

    def sums(scores: Floats) -> Floats:
        areas = []
        values = _predictions(scores, outputs) if target.task == "multiclass" else scores
        for output, (positive, value) in enumerate(zip(is_positive, values, strict=True)):
            order = np.argsort(value)[::-1]
            if target.known is not None:
                order = order[target.known[output, order]]
            if len(order) == 0:
                continue
            last_of_tie = np.flatnonzero(np.append(np.diff(value[order]) != 0, True))
            weight, is_hit = 1.0 if target.weight is None else target.weight[order], positive[order]
            hits, misses = (np.cumsum(side * weight)[last_of_tie] for side in (is_hit, ~is_hit))
            if hits[-1] > 0 and misses[-1] > 0:
                areas.append(area(hits, misses))
        if not areas:
            problem = "has only one class, so eval_metric cannot rank its rows"
            raise DataError(problem, argument="y", dataset=target.dataset)
        return np.array([np.mean(areas), 1])

    return sums


def _auc(hits: Floats, misses: Floats) -> float:
    heights = hits - np.diff(hits, prepend=0) / 2
    return (heights * np.diff(misses, prepend=0)).sum() / (hits[-1] * misses[-1])


def _average_precision(hits: Floats, misses: Floats) -> float:
    return (hits / (hits + misses) * np.diff(hits, prepend=0)).sum() / hits[-1]


def _concordance(outputs: Outputs, target: Target, _: Aggregator) -> PartialSums:
    """Harrell's C: of the pairs in which one event is known to come first, the share predicted in that order."""
    lower, upper = target.y
    died = np.flatnonzero(np.isfinite(upper))
    # A row censored at the time of a death outlives it; two deaths at one time have no order.
    place_in_tie = np.concatenate([np.where(lower == upper, 0, 2), np.ones(len(died))])
    order = np.lexsort([place_in_tie, np.concatenate([lower, upper[died]])])
    rows, is_death = np.concatenate([np.arange(len(target)), died])[order], (order >= len(target)).view(np.uint8)

    def sums(scores: Floats) -> Floats:
        lateness = -scores[0] if "risk" in outputs.roles else scores[0]
        rank = np.unique(lateness, return_inverse=True)[1]
        right, pairs = concordant_weight(rank[rows], target.weights[rows], is_death)
        return np.array([right / pairs if pairs else 0.5, 1])

    return sums


class _Known(NamedTuple):
    sums: Callable[[Outputs, Target, Aggregator], PartialSums]
    tasks: tuple[str, ...]
    value: Callable[[Floats], float] = _mean
    greater_is_better: bool = False
    needs_all_rows: bool = False


def _deviance(loss: Objective) -> _Known:
    return _Known(partial(_deviances, loss), _NUMBERS, loss.metric_value)


def _of_order(sums: Callable[[Outputs, Target, Aggregator], PartialSums], tasks: tuple[str, ...]) -> _Known:
    return _Known(sums, tasks, greater_is_better=True, needs_all_rows=True)


_NUMBERS = ("regression",)
_METRICS = {
    "rmse": _Known(_squared_errors, _NUMBERS + CLASSIFICATION, lambda means: float(np.sqrt(means.mean()))),
    "mae": _Known(_absolute_errors, _NUMBERS + CLASSIFICATION),
    "mape": _Known(_relative_errors, _NUMBERS),
    "pinball": _Known(_pinball_losses, _NUMBERS),
    "poisson_deviance": _deviance(Poisson()),
    "gamma_deviance": _deviance(Gamma()),
    "tweedie_deviance": _deviance(Tweedie()),
    "log_loss": _Known(_log_losses, _NUMBERS + CLASSIFICATION),
    "error": _Known(_mistakes, CLASSIFICATION),
    "auc": _of_order(partial(_areas, _auc), (*CLASSIFICATION, "ranking")),
    "average_precision": _of_order(partial(_areas, _average_precision), (*CLASSIFICATION, "ranking")),
    "concordance": _of_order(_concordance, ("survival",)),
}
