"""What a loss and a metric know of the rows."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from boost._data.arguments import require
from boost._peers import ALONE, Peers
from boost._response import Task
from boost._typing import Array, Floats, Indices

T = TypeVar("T")
PER_ROW = ("y", "weight", "offset", "exposure", "group", "ids", "row_numbers")


@dataclass(frozen=True, eq=False)
class Target:
    """Per-row arrays, with rows on the last axis.

    `y` has shape (columns, rows). It holds class numbers for classes, and the two ends of an interval for
    survival. Weights are positive, and include any exposure, of which y is then the rate.
    A ranker's rows are in order of `group`. `row_numbers` and `name` say
    where the rows came from, for errors. Among `peers`, `ids` is the position that each row would have if one
    process held them all.
    """

    task: Task
    y: Floats
    row_numbers: Indices | None = None
    weight: Floats | None = None
    offset: Floats | None = None
    exposure: Floats | None = None
    group: Indices | None = None
    ids: Array | None = None
    peers: Peers = ALONE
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
    def offsets(self) -> Floats:
        return np.zeros((1, len(self))) if self.offset is None else self.offset

    @property
    def exposures(self) -> Floats | float:
        return 1.0 if self.exposure is None else self.exposure

    @property
    def n_rows(self) -> int:
        """With the peers' rows."""
        return self.memo("rows", lambda: self.peers.sum(len(self)))

    def take(self, rows: Indices) -> "Target":
        arrays = {name: getattr(self, name) for name in PER_ROW} | {"row_numbers": self.rows}
        taken: dict[str, Any] = {name: None if a is None else a.take(rows, -1) for name, a in arrays.items()}
        return replace(self, **taken)

    def whole(self) -> "Target":
        """Everyone's rows in one place, for the few things that are no sums."""

        def join() -> "Target":
            weights = {"weight": self.weights} if self.peers.max(self.weight is not None) else {}
            arrays = {name: getattr(self, name) for name in PER_ROW if getattr(self, name) is not None} | weights
            joined: dict[str, Any] = {name: self.peers.join(a) for name, a in arrays.items() if name != "row_numbers"}
            return replace(self, peers=ALONE, row_numbers=None, **joined)

        return self if self.peers.size == 1 else self.memo("whole", join)

    def join(self, values: Array) -> Array:
        """Everyone's values for training rows, in the order that one process would have them in."""
        if self.ids is None:
            return values
        ids = self.ids
        return self.peers.join(values)[self.memo("order", lambda: np.argsort(self.peers.join(ids)))]

    def mean(self, values: Array) -> Any:
        """The weighted mean over rows, with the same bits however they are divided among peers."""
        total = self.memo(
            "exact total", lambda: self.n_rows if self.weight is None else self.peers.exact_sum(self.weight)
        )
        return self.peers.exact_sum(values if self.weight is None else values * self.weight) / total

    def quick_mean(self, values: Array) -> Any:
        """The weighted mean, for metrics. It avoids BLAS, whose idle threads would fight the engine's."""
        total = self.memo("total", lambda: self.n_rows if self.weight is None else self.peers.sum(self.weight.sum()))
        return (
            self.peers.sum(
                values.sum(axis=-1) if self.weight is None else np.einsum("...i,i->...", values, self.weight)
            )
            / total
        )

    def class_totals(self) -> Floats:
        classes = self.y[0].astype(np.intp)
        return self.peers.exact_sum(self.weights, lambda weights: np.bincount(classes, weights, self.n_classes))

    def require(self, valid: Array, rule: str) -> None:
        require(valid, self.name, rule, self.y, self.row_numbers)

    def memo(self, key: Any, compute: Callable[[], T]) -> T:
        """Keep what is needed every round and depends on the target alone."""
        if key not in self._memo:
            self._memo[key] = compute()
        return self._memo[key]
