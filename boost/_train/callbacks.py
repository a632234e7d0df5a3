"""What a fit calls each round. Pickled estimators name this module for their Checkpoint, so it cannot move."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from boost._utils.files import check_writable
from boost._utils.typing import FilePath
from boost.model import Model

# By validation set, and then by metric.
MetricValues: TypeAlias = dict[str, dict[str, float]]
# Gets the number of rounds done and their metrics, and stops the fit by returning True.
Callback: TypeAlias = Callable[[int, MetricValues], bool | None]


@dataclass
class Checkpoint:
    """A callback that saves the model so far to `path`, every so many rounds.

    The file holds the model that the fit would give if it ended there. To go on from it, give the file as
    `init_model`, with the rounds that are left as `n_estimators`.
    """

    path: FilePath
    every: int = 10

    def __post_init__(self) -> None:
        if not isinstance(self.every, int) or self.every < 1:
            raise ValueError(f"Checkpoint's every must be a positive whole number, not {self.every!r}")
        check_writable(self.path)

    def save(self, model: Model) -> None:
        model.save(self.path)


Callbacks: TypeAlias = Callback | Checkpoint | Sequence[Callback | Checkpoint] | None


def listed_callbacks(callbacks: Callbacks) -> list[Callback | Checkpoint]:
    if callbacks is None:
        return []
    return list(callbacks) if isinstance(callbacks, Sequence) else [callbacks]


def bound_callbacks(callbacks: Callbacks, model_so_far: Callable[[], Model]) -> list[Callback]:
    def saving(checkpoint: Checkpoint) -> Callback:
        def save_if_due(round_: int, _: MetricValues) -> None:
            if round_ % checkpoint.every == 0:
                checkpoint.save(model_so_far())

        return save_if_due

    return [saving(each) if isinstance(each, Checkpoint) else each for each in listed_callbacks(callbacks)]
