"""Reduce the terms that a loss gives for its own rows to totals over all workers' rows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from boost._core.losses.leaf_solvers import LeafSolver, Location
from boost._data.target import Target
from boost._distributed.communicator import LOCAL, Communicator
from boost._utils.typing import Array, Floats


class RowAggregator:
    """The losses' `Aggregator` for a target's rows. No result depends on how they are divided among workers."""

    def __init__(self, target: Target, communicator: Communicator = LOCAL) -> None:
        self._ids, self._communicator = target.ids, communicator
        self.n_rows = communicator.sum(len(target))
        self._mean_weight = target.weight if target.known is None else target.known * target.weights
        total = self.n_rows if self._mean_weight is None else self.sum(self._mean_weight)
        self._total_weight = np.where(total > 0, total, 1)

    def sum(self, terms: Floats) -> Any:
        return exact_sum(terms, self._communicator)

    def sum_by(self, terms: Floats, index: Array, size: int) -> Floats:
        return exact_sum(terms, self._communicator, lambda part: np.bincount(index, part, size))

    def mean(self, terms: Array) -> Any:
        return self.sum(terms if self._mean_weight is None else terms * self._mean_weight) / self._total_weight

    def max(self, terms: Floats) -> float:
        return float(self._communicator.max(terms.max(initial=-np.inf)))

    def min(self, terms: Floats) -> float:
        return float(self._communicator.min(terms.min(initial=np.inf)))

    def locator(self, location: Location, threads: int) -> Callable[[float, Floats, Floats | None, Array, int], Floats]:
        # A quantile is no sum, so each row's value has to travel, into the order that one process would have.
        solver, concatenate = LeafSolver(self.n_rows), self._communicator.concatenate
        order = slice(None) if self._ids is None else np.argsort(concatenate(self._ids))

        def locate(setting: float, values: Floats, weight: Floats | None, index: Array, size: int) -> Floats:
            values, index = concatenate(values)[order], concatenate(index)[order]
            weight = None if weight is None else concatenate(weight)[order]
            return solver.solve(location, setting, values, weight, index, size, threads)

        return locate


def summable(terms: Floats, communicator: Communicator) -> Floats:
    """Round terms, with rows on the last axis, just enough that any sum of all workers' is exact."""
    shares = communicator.allgather((np.abs(terms).max(axis=-1, keepdims=True, initial=0), terms.shape[-1]))
    bound = np.max([largest for largest, _ in shares], axis=0) * sum(n for _, n in shares)
    # Adding a power of two above the bound pushes out the bits that a running sum could lose.
    shift = np.ldexp(3.0, np.frexp(bound)[1])
    return (terms + shift) - shift


def exact_sum(
    terms: Floats, communicator: Communicator, add_up: Callable[[Floats], Any] = lambda part: part.sum(axis=-1)
) -> Any:
    """A sum over all workers' rows whose bits do not depend on how the rows are divided or ordered."""
    with np.errstate(invalid="ignore"):
        coarse = summable(terms, communicator)
        fine = summable(np.where(np.isfinite(terms), terms - coarse, 0), communicator)
    return np.add(*communicator.sum(np.array([add_up(coarse), add_up(fine)])))
