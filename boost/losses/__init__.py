"""Losses: the built-in ones, the base class for your own, and a check of derivatives."""

from typing import Any

from boost.losses._base import Loss, Objective
from boost.losses._check import check
from boost.losses._classes import Exponential, LogLoss
from boost.losses._counts import Gamma, NegativeBinomial, Poisson, Tweedie
from boost.losses._custom import Custom
from boost.losses._ranking import NDCG, Pairwise
from boost.losses._real import AbsoluteError, Huber, Normal, Quantile, SquaredError
from boost.losses._survival import AFT, Cox

__all__ = [
    "AFT",
    "NDCG",
    "AbsoluteError",
    "Cox",
    "Exponential",
    "Gamma",
    "Huber",
    "LogLoss",
    "Loss",
    "NegativeBinomial",
    "Normal",
    "Pairwise",
    "Poisson",
    "Quantile",
    "SquaredError",
    "Tweedie",
    "check",
]

BY_NAME: dict[str, type[Objective]] = {
    loss.name: loss
    for loss in (
        *(SquaredError, AbsoluteError, Huber, Quantile, Normal),
        *(Poisson, NegativeBinomial, Gamma, Tweedie),
        *(LogLoss, Exponential, NDCG, Pairwise, AFT, Cox),
    )
}


def as_objective(loss: Any, task: str) -> Objective:
    """What the `loss` parameter asks for, if it suits the task."""
    if isinstance(loss, type) and issubclass(loss, Loss):
        raise TypeError(f"loss must be an object, not a class: write {loss.__name__}(...)")
    if isinstance(loss, str):
        objective = BY_NAME[loss]() if loss in BY_NAME else None
    elif type(loss) in BY_NAME.values():
        objective = loss
    else:
        objective = Custom(loss) if isinstance(loss, Loss) or callable(loss) else None
    if objective is None or task not in objective.tasks:
        names = ", ".join(name for name, known in BY_NAME.items() if task in known.tasks)
        raise ValueError(f"loss for a {task} target must be one of {names}, a Loss or a function, not {loss!r}")
    return objective
