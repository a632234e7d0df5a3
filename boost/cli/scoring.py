"""Score predictions beside those of the best constant."""

from typing import Any

from boost._data.target import Target
from boost._data.target_reading import EstimatorType
from boost._distributed.aggregator import RowAggregator
from boost._train.evaluation import Evaluator
from boost._train.inputs import read_scored_target
from boost._utils.typing import Floats
from boost.losses._objective import Objective
from boost.losses._registry import as_objective, saved_objective
from boost.metrics import as_metrics
from boost.model import Model

ESTIMATOR_TYPES: dict[str, EstimatorType] = {"regression": "regressor", "ranking": "ranker", "survival": "survival"}


def read_target(model: Model, arguments: dict[str, Any]) -> tuple[Target, Objective]:
    """The rows' target, and the loss that the model was fitted with, or one that has its link."""
    task, spec = model.response.task, model.response.loss
    target = read_scored_target(
        ESTIMATOR_TYPES.get(task, "classifier"), model.classes, arguments, model.schema.argument_types
    )
    by_link = {"identity": "pairwise" if task == "ranking" else "squared_error", "log": "poisson"}
    loss = as_objective(saved_objective(spec) or by_link.get(spec.outputs.link, "log_loss"), task)
    return target, loss.bound(target, RowAggregator(target))


def compare(wanted: Any, loss: Objective, target: Target, scores: Floats) -> list[tuple[str, float, float, bool]]:
    """Each metric's name, its value, its value for a constant, and whether greater is better."""
    constant = loss.intercept(target, RowAggregator(target))[:, None] + target.offsets
    evaluators = [Evaluator(metric, target) for metric in as_metrics(wanted, loss, target)]
    return [(each.metric.name, each(scores), each(constant), each.metric.greater_is_better) for each in evaluators]


def shown(value: float) -> str:
    return f"{value:,.0f}" if 10_000 <= abs(value) < 1e12 else f"{value:.4g}"
