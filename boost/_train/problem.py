"""What all the boosters of one fit share."""

from dataclasses import dataclass, replace

from boost._data.dataset import Dataset
from boost._data.schema import Schema
from boost._train.constraints import Constraints
from boost._train.derive import FeatureMaker
from boost._typing import Floats
from boost.losses._base import Objective

# A round of this many cells takes a thread some tens of milliseconds, with a row's own upkeep counted as cells too.
SMALL_CELLS, ROW_CELLS = 25_000_000, 50


@dataclass(frozen=True)
class Problem:
    """`intercept` is None if each booster is to find its own."""

    dataset: Dataset
    schema: Schema
    loss: Objective
    constraints: Constraints
    feature_maker: FeatureMaker
    intercept: Floats | None
    first_round: int
    threads: int

    def shared_among(self, n_boosters: int) -> tuple[int, "Problem"]:
        """How many boosters to run side by side, and the problem with the threads that each then has.

        Threads that share a small tree spend much of their time handing over its rows and waiting for each other.
        """
        target = self.dataset.target
        is_small = len(target) * (self.schema.n_columns + ROW_CELLS) * self.loss.n_outputs <= SMALL_CELLS
        at_once = min(n_boosters, self.threads) if is_small and self.loss.thread_safe and target.peers.size == 1 else 1
        return at_once, replace(self, threads=self.threads // at_once)
