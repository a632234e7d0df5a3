"""From the `loss` parameter, or from a saved specification, to an Objective."""

from typing import Literal

from boost._data.target import Task
from boost._model.response import LossSpec
from boost.losses._base import Loss
from boost.losses._classes import Exponential, LogLoss
from boost.losses._counts import Gamma, NegativeBinomial, Poisson, Tweedie
from boost.losses._custom import Custom
from boost.losses._objective import Objective
from boost.losses._ranking import NDCG, Pairwise
from boost.losses._real import AbsoluteError, Huber, Normal, Quantile, SquaredError
from boost.losses._survival import AFT, Cox

RegressorLoss = Literal[
    "squared_error",
    "absolute_error",
    "huber",
    "quantile",
    "normal",
    "poisson",
    "negative_binomial",
    "gamma",
    "tweedie",
    "log_loss",
]
ClassifierLoss = Literal["log_loss", "exponential"]
RankerLoss = Literal["ndcg", "pairwise"]
SurvivalLoss = Literal["aft", "cox"]

BY_NAME: dict[str, type[Objective]] = {
    loss.name: loss
    for loss in (
        *(SquaredError, AbsoluteError, Huber, Quantile, Normal),
        *(Poisson, NegativeBinomial, Gamma, Tweedie),
        *(LogLoss, Exponential, NDCG, Pairwise, AFT, Cox),
    )
}


def find_objective(loss: object) -> Objective | None:
    if isinstance(loss, type) and issubclass(loss, Loss):
        raise TypeError(f"loss must be an object, not a class: write {loss.__name__}(...)")
    if isinstance(loss, str):
        return BY_NAME[loss]() if loss in BY_NAME else None
    if isinstance(loss, Objective) and loss.is_declared:
        return loss
    return Custom(loss) if isinstance(loss, Loss) or callable(loss) else None


def as_objective(loss: object, task: Task) -> Objective:
    """What the `loss` parameter asks for, if it suits the task."""
    objective = find_objective(loss)
    if objective is None or task not in objective.tasks:
        names = ", ".join(name for name, known in BY_NAME.items() if task in known.tasks)
        raise ValueError(f"loss for a {task} target must be one of {names}, a Loss or a function, not {loss!r}")
    return objective


def saved_objective(spec: LossSpec) -> Objective | None:
    """The loss that a model was fitted with, unless it was the user's own or another library's."""
    return BY_NAME[spec.name](**spec.settings) if spec.name in BY_NAME else None
