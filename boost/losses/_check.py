"""Check a loss's derivatives against numerical ones."""

from typing import Any

import numpy as np

from boost._links import squeeze
from boost.losses._base import Loss, Objective
from boost.losses._custom import Custom


def check(loss: Any, y: Any = None, raw: Any = None, tolerance: float = 1e-3) -> None:
    """Compare a loss's derivatives with numerical ones, and raise ValueError where they differ.

    `loss` is a Loss or a function. Give `y` and `raw` if the defaults do not suit it: targets between 0 and 1
    and scores around 0. A function has no value to differentiate, so only its Hessian is checked.
    """
    random = np.random.default_rng(0)
    if y is None:
        y = random.uniform(0.05, 0.95, 64 if raw is None else len(raw))
        if "survival" in getattr(loss, "tasks", ()):
            y = np.column_stack([y, np.where(np.arange(len(y)) % 2, y, np.inf)])
    y = np.asarray(y, np.float64)
    if raw is None:
        widths = {"normal": 2, "quantile": np.size(getattr(loss, "levels", 1))}
        raw = squeeze(random.normal(0, 0.7, (len(y), widths.get(getattr(loss, "name", ""), 1))))
    raw = np.asarray(raw, np.float64)
    subject = loss if isinstance(loss, Objective) else Custom(loss)
    if subject.tasks == ("ranking",):
        raise ValueError("a ranking loss has derivatives per pair of rows, and no value per row to check them by")

    # Moving one row at a time also checks losses whose rows depend on each other.
    step = 1e-3 * (1 + np.abs(raw))
    gradient, hessian = subject.derivatives(y, raw)
    for place in np.ndindex(raw[:64].shape):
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
