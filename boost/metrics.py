"""Validation metrics: by name, or from a function. All are weighted, and each knows its direction."""

import inspect
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from boost._core.losses.concordance import concordant_weight
from boost._data.target import Target
from boost._links import LINKS, squeeze
from boost._response import CLASSIFICATION
from boost._typing import Array, Floats
from boost.losses import Gamma, LogLoss, Poisson, Quantile, Tweedie
from boost.losses._base import Objective
from boost.losses._ranking import WHOLE_QUERY, mean_over_queries

__all__ = ["NAMES"]


class Metric(NamedTuple):
    """`measure` takes raw scores of shape (outputs, rows)."""

    name: str
    greater_is_better: bool
    measure: Callable[[Target, Floats], float]


def as_metrics(wanted: Any, loss: Objective, target: Target) -> list[Metric]:
    """What the `eval_metric` parameter asks for; by default, the loss."""
    entries = wanted if isinstance(wanted, list | tuple) else [] if wanted is None else [wanted]
    metrics: list[Metric] = []
    for entry in entries or [loss.metric]:
        metric = (
            _on_all_rows(_from_function(entry, loss, target.whole()))
            if callable(entry)
            else _by_name(entry, loss, target)
        )
        taken = any(metric.name == other.name for other in metrics)
        metrics.append(metric._replace(name=f"{metric.name}_{len(metrics)}") if taken else metric)
    return metrics


def _on_all_rows(metric: Metric) -> Metric:
    """For a metric that is no sum over rows: among peers, the rows' scores have to travel."""
    return metric._replace(measure=lambda target, scores: metric.measure(target.whole(), target.peers.join(scores)))


def _by_name(name: Any, loss: Objective, target: Target) -> Metric:
    if name in (loss.metric, "loss"):
        return Metric(name, loss.greater_is_better, loss.score)
    if target.task == "ranking" and (match := re.fullmatch(r"(ndcg|map)(?:@([1-9]\d{0,8}))?", str(name))):
        by_ndcg, top = match[1] == "ndcg", int(match[2] or WHOLE_QUERY)
        return Metric(name, True, lambda target, scores: mean_over_queries(target, scores, by_ndcg, top))
    suitable = [known for known, (_, _, tasks) in _METRICS.items() if target.task in tasks]
    if name not in suitable:
        suitable += ["ndcg@k", "map@k"] * (target.task == "ranking")
        raise ValueError(
            f"eval_metric for a {target.task} target must be one of "
            f"{', '.join(dict.fromkeys([loss.metric, *suitable]))} or a function, not {name!r}"
        )
    measure, greater_is_better, _ = _METRICS[name]
    metric = Metric(name, greater_is_better, lambda target, scores: float(measure(target, scores, loss)))
    return _on_all_rows(metric) if name in _OF_ORDER else metric


def _from_function(function: Callable[..., float], loss: Objective, target: Target) -> Metric:
    """Its direction is its `greater_is_better`, or else whether it rates the truth above a jumble of it."""
    name = getattr(function, "__name__", type(function).__name__)
    weighted = "sample_weight" in inspect.signature(function).parameters

    def call(target: Target, predictions: Floats) -> float:
        weights = {"sample_weight": target.weight} if weighted and target.weight is not None else {}
        return float(function(squeeze(target.y.T).copy(), squeeze(predictions.T).copy(), **weights))

    greater_is_better = getattr(function, "greater_is_better", None)
    if greater_is_better is None:
        truth = _truth(target)[:1] if target.task == "survival" else _truth(target)
        truth = np.broadcast_to(truth, _predictions(np.zeros((loss.n_outputs, len(target))), loss).shape)
        truth = 0.98 * truth + 0.02 * truth.mean()  # no probability is 0 or 1, and no count is 0
        truth = truth if loss.rises_with_y else truth.max() + 1 - truth
        jumble = truth[:, np.random.default_rng(0).permutation(len(target))]
        with np.errstate(all="ignore"):
            greater_is_better = call(target, truth) > call(target, jumble)
    return Metric(name, bool(greater_is_better), lambda target, scores: call(target, _predictions(scores, loss)))


def _predictions(scores: Floats, loss: Objective) -> Floats:
    return LINKS[loss.link].predict(scores.T).T


def _truth(target: Target) -> Floats:
    """y in the shape of the predictions."""
    if target.task != "multiclass":
        return target.y
    return target.memo("one-hot", lambda: (target.y == np.arange(target.n_classes)[:, None]) * 1.0)


def _rmse(target: Target, scores: Floats, loss: Objective) -> float:
    return np.sqrt(target.quick_mean((_truth(target) - _predictions(scores, loss)) ** 2).mean())


def _mae(target: Target, scores: Floats, loss: Objective) -> float:
    return target.quick_mean(np.abs(_truth(target) - _predictions(scores, loss))).mean()


def _mape(target: Target, scores: Floats, loss: Objective) -> float:
    target.require(target.y != 0, "other than 0 for the mape metric")
    return target.quick_mean(np.abs(1 - _predictions(scores, loss) / target.y)).mean()


def _log_loss(target: Target, scores: Floats, loss: Objective) -> float:
    if loss.link not in ("logit", "softmax"):
        scores = LINKS["logit"].raw(np.clip(_predictions(scores, loss), 1e-15, 1 - 1e-15))
    return LogLoss().score(target, scores)


def _error(target: Target, scores: Floats, loss: Objective) -> float:
    return target.quick_mean((scores.argmax(axis=0) if target.task == "multiclass" else scores > 0) != target.y).mean()


def _deviance(family: Callable[[], Objective]) -> Callable[[Target, Floats, Objective], float]:
    def deviance(target: Target, scores: Floats, loss: Objective) -> float:
        target.memo(family, lambda: family().check_target(target))
        log_mean = scores if loss.link == "log" else np.log(np.maximum(_predictions(scores, loss), 1e-15))
        return family().score(target, log_mean)

    return deviance


def _pinball(target: Target, scores: Floats, loss: Objective) -> float:
    return Quantile(0.5).score(target, _predictions(scores, loss))


def _over_classes(area: Callable[[Floats, Floats], float]) -> Callable[[Target, Floats, Objective], float]:
    """Average an area under a curve over the classes, each against the rest, that the rows have both sides of."""

    def metric(target: Target, scores: Floats, loss: Objective) -> float:
        areas = []
        values = _predictions(scores, loss) if target.task == "multiclass" else scores
        for truth, value in zip(_truth(target), values, strict=True):
            order = np.argsort(value)[::-1]
            last_of_tie = np.flatnonzero(np.append(np.diff(value[order]) != 0, True))
            weight = 1.0 if target.weight is None else target.weight[order]
            is_hit = truth[order] > 0
            hits, misses = (np.cumsum(side * weight)[last_of_tie] for side in (is_hit, ~is_hit))
            if hits[-1] > 0 and misses[-1] > 0:
                areas.append(area(hits, misses))
        if not areas:
            raise ValueError(f"{target.name} has only one class, so eval_metric cannot rank its rows")
        return float(np.mean(areas))

    return metric


def _auc(hits: Floats, misses: Floats) -> float:
    heights = hits - np.diff(hits, prepend=0) / 2
    return (heights * np.diff(misses, prepend=0)).sum() / (hits[-1] * misses[-1])


def _average_precision(hits: Floats, misses: Floats) -> float:
    return (hits / (hits + misses) * np.diff(hits, prepend=0)).sum() / hits[-1]


def concordance(target: Target, lateness: Floats) -> float:
    """Harrell's C: of the pairs in which one event is known to come first, the share predicted in that order."""

    def timeline() -> tuple[Array, Array]:
        lower, upper = target.y
        died = np.flatnonzero(np.isfinite(upper))
        rows = np.concatenate([np.arange(len(target)), died])
        # A row censored at the time of a death outlives it; two deaths at one time have no order.
        place_in_tie = np.concatenate([np.where(lower == upper, 0, 2), np.ones(len(died))])
        order = np.lexsort([place_in_tie, np.concatenate([lower, upper[died]])])
        return rows[order], (order >= len(target)).view(np.uint8)

    rows, is_death = target.memo(concordance, timeline)
    rank = np.unique(lateness, return_inverse=True)[1]
    right, pairs = concordant_weight(rank[rows], target.weights[rows], is_death)
    return right / pairs if pairs else 0.5


def _concordance(target: Target, scores: Floats, loss: Objective) -> float:
    return concordance(target, scores[0] if loss.rises_with_y else -scores[0])


_NUMBERS = ("regression",)
_METRICS: dict[str, tuple[Callable[[Target, Floats, Objective], float], bool, tuple[str, ...]]] = {
    "rmse": (_rmse, False, _NUMBERS + CLASSIFICATION),
    "mae": (_mae, False, _NUMBERS + CLASSIFICATION),
    "mape": (_mape, False, _NUMBERS),
    "pinball": (_pinball, False, _NUMBERS),
    "poisson_deviance": (_deviance(Poisson), False, _NUMBERS),
    "gamma_deviance": (_deviance(Gamma), False, _NUMBERS),
    "tweedie_deviance": (_deviance(Tweedie), False, _NUMBERS),
    "log_loss": (_log_loss, False, _NUMBERS + CLASSIFICATION),
    "error": (_error, False, CLASSIFICATION),
    "auc": (_over_classes(_auc), True, (*CLASSIFICATION, "ranking")),
    "average_precision": (_over_classes(_average_precision), True, (*CLASSIFICATION, "ranking")),
    "concordance": (_concordance, True, ("survival",)),
}
_OF_ORDER = ("auc", "average_precision", "concordance")
NAMES = (*_METRICS, "ndcg@k", "map@k")
