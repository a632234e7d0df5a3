"""What planning a fit has to go on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from boost._data.dataset import Dataset, Reader, lookup
from boost._data.table import as_table
from boost._train.params import Params, Settings
from boost._train.problem import Problem
from boost._train.progress import Progress
from boost._train.stopping import Deadline
from boost._train.validation import Fold, make_folds


@dataclass
class Job:
    """`X` and `arguments` are as the user gave them, for a splitter of theirs."""

    params: Params
    problem: Problem
    reader: Reader
    eval_sets: Mapping[str, Dataset]
    seed: int
    deadline: Deadline
    progress: Progress
    X: Any
    arguments: Mapping[str, Any]
    _users_folds: list[Fold] = field(default_factory=list)

    def obeying(self, settings: Settings) -> Settings:
        """With the user's parameters put in, and in the units of the engine's weights.

        Regularisers that we choose count in mean weights, and those that the user sets are absolute.
        """
        divisor = self.reader.weight_divisor
        return settings.in_weight_unit(self.reader.weight_unit / divisor).obeying(self.params, divisor)

    def folds(self, cv: Any) -> list[Fold]:
        if isinstance(cv, Real):
            return make_folds(np.asarray(cv).item(), self.problem.dataset, self.seed)
        if not self._users_folds:  # a generator of index pairs can be read only once
            given = [lookup(name, self.arguments.get(name), as_table(self.X)) for name in ("y", "groups")]
            pairs = cv.split(self.X, *given) if hasattr(cv, "split") else cv
            self._users_folds = make_folds(list(pairs), self.problem.dataset, self.seed)
        return self._users_folds
