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

# A checkpoint rewrites all the rounds so far, so checkpoints at equal gaps would take time as the square of the rounds.
# Past so many rounds, one is skipped if it would take longer than training again the rounds that it protects.
ALWAYS_SAVED_ROUNDS = 300
# Training a round takes about as long as saving a round for each so many rows, and at least as saving so many rounds.
ROWS_PER_SAVED_ROUND, MIN_SAVED_PER_ROUND = 500, 20


@dataclass
class Checkpoint:
    """A callback that saves the model so far to `path`, every so many rounds.

    The file holds the model that the fit would give if it ended there. To go on from it, give the file as
    `init_model`, with the rounds that are left as `n_estimators`.

    Past 300 rounds, a save that would take longer than the rounds since the last one is skipped. The file is then
    behind by less than `every` and a twentieth of the rounds, and the last save of `n_estimators` is always made.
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


def bound_callbacks(
    callbacks: Callbacks, n_rows: int, n_rounds: int | None, model_so_far: Callable[[], Model]
) -> list[Callback]:
    """For a fit of so many rows, and so many rounds if that is known."""
    saved_per_round = max(MIN_SAVED_PER_ROUND, n_rows // ROWS_PER_SAVED_ROUND)

    def saving(checkpoint: Checkpoint) -> Callback:
        last_saved = 0

        def save_if_due(round_: int, _: MetricValues) -> None:
            nonlocal last_saved
            is_last = n_rounds is not None and round_ + checkpoint.every > n_rounds
            is_worth_it = round_ <= max(ALWAYS_SAVED_ROUNDS, (round_ - last_saved) * saved_per_round)
            if round_ % checkpoint.every == 0 and (is_last or is_worth_it):
                checkpoint.save(model_so_far())
                last_saved = round_

        return save_if_due

    return [saving(each) if isinstance(each, Checkpoint) else each for each in listed_callbacks(callbacks)]
