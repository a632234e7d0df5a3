"""Decide when boosting has gone on long enough."""

import math
import time

import numpy as np

from boost._utils.typing import Array, Floats


class EarlyStopping:
    """Remembers the best round, and says when `patience` rounds have passed without a better one."""

    def __init__(self, patience: int | None, greater_is_better: bool) -> None:
        self.patience, self.sign = patience, -1 if greater_is_better else 1
        self.best_round, self.best_value = 0, math.nan

    def improves(self, round_: int, value: float) -> bool:
        """Without patience, the latest round always counts as the best."""
        if self.patience is None or math.isnan(self.best_value) or self.sign * (value - self.best_value) < 0:
            self.best_round, self.best_value = round_, value
        return self.best_round == round_

    def is_over(self, round_: int) -> bool:
        return self.patience is not None and round_ - self.best_round >= self.patience


class OutputStopping(EarlyStopping):
    """Each output has its own best round, by its own loss, so that no target's unit decides for another.

    `best_round` is the latest of those.
    """

    def __init__(self, patience: int, n_outputs: int) -> None:
        super().__init__(patience, greater_is_better=False)
        self.best_rounds, self.best_losses = np.zeros(n_outputs, int), np.full(n_outputs, np.inf)

    def improved_outputs(self, round_: int, losses: Floats) -> Array:
        is_better = (losses < self.best_losses) | (self.best_rounds == 0)
        self.best_rounds[is_better], self.best_losses[is_better] = round_, losses[is_better]
        self.best_round = int(self.best_rounds.max())
        self.best_rounds[losses == 0] = self.best_round  # an output that no held-out row has goes with the others
        return is_better


class Deadline:
    """Says when another round, and assembling the model after it, might not fit in `seconds`."""

    ASSEMBLY_SHARE = 0.1

    def __init__(self, seconds: float | None) -> None:
        self.started = time.monotonic()
        self.checked: float | None = None
        self.seconds = math.inf if seconds is None else seconds

    def share(self, share: float) -> "Deadline":
        """The deadline for a part of the work that starts now."""
        return Deadline(share * self.seconds)

    def is_near(self) -> bool:
        previous, self.checked = self.checked, time.monotonic()
        next_round = 0 if previous is None else self.checked - previous
        return self.checked + 2 * next_round - self.started > (1 - self.ASSEMBLY_SHARE) * self.seconds
