"""Measure a metric on a set of rows. This is the one place where metrics' partial sums are reduced."""

from dataclasses import replace
from typing import Any

from boost._data.target import PER_ROW_FIELDS, Target
from boost._distributed.aggregator import RowAggregator
from boost._distributed.communicator import LOCAL, Communicator
from boost._utils.typing import Floats
from boost.metrics import Metric


class Evaluator:
    """One metric on one set of rows, for scores that change from round to round."""

    def __init__(self, metric: Metric, target: Target, communicator: Communicator = LOCAL) -> None:
        self.metric = metric
        # A metric that is no sum over rows has the rows brought together in place of their sums.
        self._gathers = communicator if metric.needs_all_rows else LOCAL
        self._reduces = LOCAL if metric.needs_all_rows else communicator
        target = gathered(target, self._gathers)
        self._partial_sums = metric.partial_sums(target, RowAggregator(target, self._reduces))

    def __call__(self, scores: Floats) -> float:
        """The metric of raw scores of shape (outputs, rows)."""
        totals = self._reduces.sum(self._partial_sums(self._gathers.concatenate(scores)))
        return self.metric.value(totals[:-1] / (totals[-1] or 1))


def gathered(target: Target, communicator: Communicator) -> Target:
    """All workers' rows in one place."""
    if communicator.size == 1:
        return target
    arrays = {name: getattr(target, name) for name in PER_ROW_FIELDS if name != "row_numbers"}
    joined: dict[str, Any] = {name: communicator.concatenate(a) for name, a in arrays.items() if a is not None}
    return replace(target, row_numbers=None, **joined)
