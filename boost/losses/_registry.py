"""From the `loss` parameter, or from a saved specification, to an Objective."""

import copy
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any, Literal

from boost._data.target import Task
from boost._model.response import LossSpec
from boost.losses._base import Loss
from boost.losses._classes import Exponential, LogLoss
from boost.losses._counts import Gamma, NegativeBinomial, Poisson, Tweedie
from boost.losses._custom import Custom, ValueOnly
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
    if isinstance(loss, Objective) and loss.is_built_in():
        return loss
    if isinstance(loss, Objective) and loss.overridden_methods() == {"value"}:
        return Custom(ValueOnly(loss))
    return Custom(loss) if isinstance(loss, Loss) or callable(loss) else None


def as_objective(loss: object, task: Task) -> Objective:
    """What the `loss` parameter asks for, if it suits the task."""
    objective = find_objective(loss)
    if objective is None or task not in objective.tasks:
        names = ", ".join(name for name, known in BY_NAME.items() if task in known.tasks)
        raise ValueError(f"loss for a {task} target must be one of {names}, a Loss or a function, not {loss!r}")
    return objective


def with_settings(loss: Any, settings: Mapping[str, Any]) -> Any:
    """A copy of the loss with other settings. Estimators that were cloned from one another may share the original."""
    loss = BY_NAME[loss]() if isinstance(loss, str) and loss in BY_NAME else loss
    known = (
        [field.name for field in fields(loss) if field.init] if is_dataclass(loss) else getattr(loss, "__dict__", ())
    )
    if unknown := [name for name in settings if name not in known]:
        raise ValueError(f"loss__{unknown[0]} is no setting of {loss!r}")
    changed = copy.deepcopy(loss)
    vars(changed).update(settings)
    if hasattr(changed, "__post_init__"):  # which checks the settings
        changed.__post_init__()
    return changed


def saved_objective(spec: LossSpec) -> Objective | None:
    """The loss that a model was fitted with, unless it was the user's own or another library's."""
    return BY_NAME[spec.name](**spec.settings) if spec.name in BY_NAME else None
