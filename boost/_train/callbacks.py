"""What a fit calls each round."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from boost._files import check_writable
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


def callbacks_of(params: Any) -> list[Any]:
    return (
        list(params.callbacks)
        if isinstance(params.callbacks, list | tuple)
        else [params.callbacks] * bool(params.callbacks)
    )


def bound(callback: Callback | Checkpoint, model_so_far: Callable[[], Model]) -> Callback:
    if not isinstance(callback, Checkpoint):
        return callback
    return lambda round_, _: callback.save(model_so_far()) if round_ % callback.every == 0 else None
