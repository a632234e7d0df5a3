"""Check a loss's derivatives against numerical ones."""

import numpy as np
from numpy.typing import ArrayLike

from boost._data.target import Target
from boost._model.outputs import squeeze
from boost._utils.typing import Floats
from boost.losses._base import Loss, LossFunction
from boost.losses._custom import Custom
from boost.losses._objective import Objective

N_ROWS = 64


def check(
    loss: Loss | LossFunction, y: ArrayLike | None = None, raw: ArrayLike | None = None, tolerance: float = 1e-3
) -> None:
    """Compare a loss's derivatives with numerical ones, and raise ValueError where they differ.

    `loss` is a Loss or a function. Give `y` and `raw` if the defaults do not suit it: targets between 0 and 1
    and scores around 0. A function has no value to differentiate, so only its Hessian is checked.
    """
    subject = loss if isinstance(loss, Objective) else Custom(loss)
    if subject.tasks == ("ranking",):
        raise ValueError("a ranking loss has derivatives per pair of rows, and no value per row to check them by")
    y, raw = _example(subject, y, raw)

    # Moving one row at a time also checks losses whose rows depend on each other.
    step = 1e-3 * (1 + np.abs(raw))
    gradient, hessian = subject.derivatives(y, raw)
    for place in np.ndindex(raw[:N_ROWS].shape):
        up, down = raw.copy(), raw.copy()
        up[place] += step[place]
        down[place] -= step[place]
        slopes = subject.gradient(y, up)[place], subject.gradient(y, down)[place]
        bends = (slopes[0] - gradient[place]) / step[place], (gradient[place] - slopes[1]) / step[place]
        if abs(bends[0] - bends[1]) > 0.1 * (1 + abs(bends[0] + bends[1])):
            continue  # a kink
        comparisons = []
        if isinstance(loss, Loss):
            rise = subject.value(y, up).sum() - subject.value(y, down).sum()
            comparisons.append(("gradient", gradient, rise / (2 * step[place])))
        if subject.exact_hessian and (isinstance(loss, Loss) or isinstance(loss(y, raw), tuple | list)):
            comparisons.append(("hessian", hessian, sum(bends) / 2))
        for name, given, expected in comparisons:
            if not abs(given[place] - expected) <= tolerance * (abs(expected) + np.abs(given).mean() + 1e-6):
                raise ValueError(
                    f"the loss's {name} is {given[place]:.6g} at y={y[place[0]]}, raw={raw[place[0]]} "
                    f"(row {place[0]}), but numerically it is {expected:.6g}"
                )


def _example(loss: Objective, y: ArrayLike | None, raw: ArrayLike | None) -> tuple[Floats, Floats]:
    """The given targets and scores, or random ones."""
    random = np.random.default_rng(0)
    if y is None:
        y = random.uniform(0.05, 0.95, N_ROWS if raw is None else len(np.asarray(raw)))
        if loss.tasks == ("survival",):
            y = np.column_stack([y, np.where(np.arange(len(y)) % 2, y, np.inf)])
    y = np.asarray(y, np.float64)
    if raw is None:
        n_outputs = len(loss.outputs_for(Target(loss.tasks[0], np.zeros((1, 0)))).roles)
        raw = squeeze(random.normal(0, 0.7, (len(y), n_outputs)))
    return y, np.asarray(raw, np.float64)
