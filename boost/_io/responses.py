"""The Response for a loss that a file gives only by name, as other libraries' files and our version 1 do."""

from typing import Any

from boost._data.target import Task
from boost._model.outputs import Outputs
from boost._model.response import AFT_DISTRIBUTIONS, Distribution, LossSpec, Response
from boost._utils.typing import Array


def named_response(
    task: Task, loss: str, outputs: Outputs, classes: Array | None = None, known: dict[str, Any] | None = None
) -> Response:
    """`known` has whatever the file records of the loss's settings and of its distribution."""
    fitted = dict(known or {})
    settings: dict[str, Any] = {name: fitted.pop(name) for name in ("levels", "distribution") if name in fitted}
    if loss == "cox":
        outputs = Outputs.alike(outputs.link, len(outputs.roles), "risk")
    return Response(
        task, LossSpec(loss, outputs, settings, _distribution(task, loss, settings | fitted)), classes, fitted
    )


def _distribution(task: Task, loss: str, known: dict[str, Any]) -> Distribution | None:
    match loss, known:
        case "poisson", _:
            return "poisson"
        case "normal", _:
            return "normal"
        case "gamma", {"dispersion": _}:
            return "gamma"
        case "negative_binomial", {"dispersion": _}:
            return "negative_binomial"
        case "log_loss", _ if task != "regression":
            return "multinomial" if task == "multiclass" else "bernoulli"
        case "aft", {"distribution": error, "scale": _}:
            return AFT_DISTRIBUTIONS[error]
        case "cox", {"hazard": _}:
            return "proportional_hazards"
    return None
