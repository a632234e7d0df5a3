"""What a fit calls each round."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from boost._files import check_writable
from boost._train.params import Params
from boost.model import Model

Metrics = dict[str, dict[str, float]]
Callback = Callable[[int, Metrics], Any]


@dataclass
class Checkpoint:
    """A callback that saves the model so far to `path`, every so many rounds.

    To go on from it, give the file as `init_model`, with the rounds that are left as `n_estimators`.
    """

    path: str | os.PathLike[str]
    every: int = 10

    def __post_init__(self) -> None:
        if not isinstance(self.every, int) or self.every < 1:
            raise ValueError(f"Checkpoint's every must be a positive whole number, not {self.every!r}")
        check_writable(self.path)

    def save(self, model: Model) -> None:
        model.save(self.path)


def callbacks_of(params: Params) -> list[Any]:
    """The parameter may be a list, a single callback or None."""
    if params.callbacks is None:
        return []
    return list(params.callbacks) if isinstance(params.callbacks, list | tuple) else [params.callbacks]


def bound_callbacks(params: Params, model_so_far: Callable[[], Model]) -> list[Callback]:
    def saving(checkpoint: Checkpoint) -> Callback:
        return lambda round_, _: checkpoint.save(model_so_far()) if round_ % checkpoint.every == 0 else None

    return [saving(callback) if isinstance(callback, Checkpoint) else callback for callback in callbacks_of(params)]
