"""What a loss and a metric know of the rows."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from boost._data.arguments import require
from boost._response import Task
from boost._typing import Array, Floats, Indices

T = TypeVar("T")
PER_ROW = ("y", "weight", "offset", "exposure", "group", "row_numbers")


@dataclass(frozen=True, eq=False)
class Target:
    """Per-row arrays, with rows on the last axis.

    `y` has shape (columns, rows). It holds class numbers for classes, and the two ends of an interval for
    survival. Weights are positive, and include any exposure, of which y is then the rate.
    A ranker's rows are in order of `group`. `row_numbers` and `name` say
    where the rows came from, for errors.
    """

    task: Task
    y: Floats
    row_numbers: Indices | None = None
    weight: Floats | None = None
    offset: Floats | None = None
    exposure: Floats | None = None
    group: Indices | None = None
    n_classes: int = 0
    name: str = "y"
    _memo: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return self.y.shape[1]

    @property
    def rows(self) -> Indices:
        return np.arange(len(self)) if self.row_numbers is None else self.row_numbers

    @property
    def weights(self) -> Floats:
        return np.ones(len(self)) if self.weight is None else self.weight

    @property
    def exposures(self) -> Floats | float:
        return 1.0 if self.exposure is None else self.exposure

    def take(self, rows: Indices) -> "Target":
        arrays = {name: getattr(self, name) for name in PER_ROW} | {"row_numbers": self.rows}
        return replace(self, **{name: None if a is None else a.take(rows, -1) for name, a in arrays.items()})

    def mean(self, values: Array) -> Any:
        """The weighted mean over rows. It avoids BLAS, whose idle threads would fight the engine's."""
        if self.weight is None:
            return values.sum(axis=-1) / len(self)
        return np.einsum("...i,i->...", values, self.weight) / self.memo("total", self.weight.sum)

    def require(self, valid: Array, rule: str) -> None:
        require(valid, self.name, rule, self.y, self.row_numbers)

    def memo(self, key: Any, compute: Callable[[], T]) -> T:
        """Keep what is needed every round and depends on the target alone."""
        if key not in self._memo:
            self._memo[key] = compute()
        return self._memo[key]
