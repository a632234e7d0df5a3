"""The processes that share one fit. Each runs the same code on its own rows, and they meet wherever rows are summed."""

import operator
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from boost._typing import Array, Floats

T = TypeVar("T")


class Peers:
    """A process on its own. A subclass has company, and then all must make the same calls in the same order."""

    rank, size = 0, 1

    def reduce(self, value: T, combine: Callable[[T, T], T]) -> T:
        """Everyone's values combined, with the same result for all."""
        return value

    def sum(self, value: T) -> T:
        return self.reduce(value, operator.add)

    def max(self, value: Any) -> Any:
        """NaN stands for no value."""
        return self.reduce(value, np.fmax)

    def gather(self, value: T) -> list[T]:
        """Everyone's values, in order of rank."""
        return [value for _, value in sorted(self.reduce({self.rank: value}, operator.or_).items())]

    def join(self, values: Array) -> Array:
        """Everyone's rows, which lie along the last axis."""
        return values if self.size == 1 else np.concatenate(self.gather(values), axis=-1)

    def summable(self, values: Floats) -> Floats:
        """Round values, with rows on the last axis, just enough that any sum of everyone's is exact."""
        shares = self.gather((np.abs(values).max(axis=-1, keepdims=True, initial=0), values.shape[-1]))
        bound = np.max([largest for largest, _ in shares], axis=0) * sum(n for _, n in shares)
        shift = np.ldexp(3.0, np.frexp(bound)[1])
        return (values + shift) - shift

    def exact_sum(self, values: Floats, add_up: Callable[[Floats], Any] = lambda part: part.sum(axis=-1)) -> Any:
        """A sum over everyone's rows whose bits do not depend on how the rows are divided or ordered."""
        with np.errstate(invalid="ignore"):
            coarse = self.summable(values)
            fine = self.summable(np.where(np.isfinite(values), values - coarse, 0))
        return np.add(*self.sum(np.array([add_up(coarse), add_up(fine)])))


ALONE = Peers()
