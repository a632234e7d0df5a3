"""Score predictions beside those of the best constant."""

from typing import Any

from boost._data.dataset import Reader
from boost._data.target import Target
from boost._typing import Floats
from boost.losses import BY_NAME, Quantile, as_objective
from boost.losses._base import Objective
from boost.metrics import as_metrics
from boost.model import Model

KINDS = {"regression": "regressor", "ranking": "ranker", "survival": "survival"}


def read_target(model: Model, table: Any, arguments: dict[str, Any]) -> tuple[Target, Objective]:
    """The rows' target, and the loss that the model was fitted with, or one that has its link."""
    task, fitted = model.response.task, model.response.fitted
    target = Reader(KINDS.get(task, "classifier"), classes=model.classes).read_target(table, arguments)
    if model.response.loss == "quantile":
        return target, Quantile(fitted.get("levels", 0.5)).bound(target)
    by_link = {"identity": "pairwise" if task == "ranking" else "squared_error", "log": "poisson"}
    name = model.response.loss if model.response.loss in BY_NAME else by_link.get(model.response.link, "log_loss")
    return target, as_objective(name, task).bound(target)


def compare(wanted: Any, loss: Objective, target: Target, scores: Floats) -> list[tuple[str, float, float, bool]]:
    """Each metric's name, its value, its value for a constant, and whether greater is better."""
    constant = loss.intercept(target)[:, None] + target.offsets
    return [
        (metric.name, metric.measure(target, scores), metric.measure(target, constant), metric.greater_is_better)
        for metric in as_metrics(wanted, loss, target)
    ]


def shown(value: float) -> str:
    return f"{value:,.0f}" if 10_000 <= abs(value) < 1e12 else f"{value:.4g}"
