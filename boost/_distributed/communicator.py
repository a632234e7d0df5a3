"""The collective operations of a fit. Every worker runs the same code on its own rows, and they meet here."""

import operator
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from boost._utils.typing import Array

T = TypeVar("T")


class Communicator:
    """A process on its own. A cluster engine overrides `rank`, `size` and `allreduce`.

    All workers must make the same calls in the same order.
    """

    rank, size = 0, 1

    def allreduce(self, value: T, combine: Callable[[T, T], T]) -> T:
        """All workers' values combined, with the same result for each."""
        return value

    def sum(self, value: T) -> T:
        return self.allreduce(value, operator.add)

    def max(self, value: Any) -> Any:
        """NaN stands for no value."""
        return self.allreduce(value, np.fmax)

    def min(self, value: Any) -> Any:
        return self.allreduce(value, np.fmin)

    def any(self, flag: bool) -> bool:
        return self.allreduce(flag, operator.or_)

    def allgather(self, value: T) -> list[T]:
        """All workers' values, in order of rank."""
        by_rank = self.allreduce({self.rank: value}, operator.or_)
        return [by_rank[rank] for rank in range(self.size)]

    def concatenate(self, values: Array) -> Array:
        """All workers' rows, which lie along the last axis."""
        return values if self.size == 1 else np.concatenate(self.allgather(values), axis=-1)


LOCAL = Communicator()
