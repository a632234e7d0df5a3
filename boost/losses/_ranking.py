"""Losses for the order of rows within queries."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from boost._core.losses.ranking import Queries
from boost._data.target import Target
from boost._utils.typing import Floats, Indices
from boost.errors import DataError
from boost.losses._objective import (
    Aggregator,
    Differentiate,
    Objective,
    PartialSums,
    require_setting,
)

MAX_GRADE = 31
WHOLE_QUERY = 2**31 - 1


class PairLoss(Objective):
    """The logistic loss of each pair of rows with different labels, if one is among a query's `top`."""

    tasks = ("ranking",)
    metric = "ndcg"
    greater_is_better = True
    weighs_by_ndcg: ClassVar[bool] = False
    top: int

    def __post_init__(self) -> None:
        require_setting(isinstance(self.top, int) and 0 < self.top <= WHOLE_QUERY, self, "top", "a positive integer")

    def check_target(self, target: Target) -> None:
        if len(target.y) != 1:
            raise DataError("must be a single column for a ranker", argument="y")

    def intercept(self, target: Target, rows: Aggregator) -> Floats:
        return np.zeros(1)

    def cell_differentiator(self, target: Target, rows: Aggregator, threads: int) -> Differentiate:
        queries = Queries(query_starts(target), self.gain(target, rows), self.top, threads)
        return lambda scores, out: queries.lambdas(scores[0], self.weighs_by_ndcg, out.gradient[0], out.hessian[0])

    def gain(self, target: Target, rows: Aggregator) -> Floats:
        raise NotImplementedError

    def metric_sums(self, target: Target, rows: Aggregator) -> PartialSums:
        return query_sums(target, rows, by_ndcg=True, top=WHOLE_QUERY)

    def regret(self, value: float, best: float, target: Target, rows: Aggregator, best_scores: Floats) -> float:
        return (best - value) / max(1 - best, 1e-300)


@dataclass
class NDCG(PairLoss, name="ndcg"):
    """LambdaMART: each pair counts for the change in NDCG that swapping it would make. Gains are 2**y - 1."""

    top: int = 32
    weighs_by_ndcg = True

    def check_target(self, target: Target) -> None:
        super().check_target(target)
        rule = f"a grade from 0 to {MAX_GRADE} for the ndcg loss; pairwise takes any numbers"
        target.require((target.y >= 0) & (target.y <= MAX_GRADE), rule)

    def gain(self, target: Target, rows: Aggregator) -> Floats:
        return relevance_gain(target, rows)


@dataclass
class Pairwise(PairLoss, name="pairwise"):
    """RankNet: all pairs count alike, so only the order of the labels matters."""

    top: int = 256

    def gain(self, target: Target, rows: Aggregator) -> Floats:
        """Ranks, since the kernel compares gains as float32, which could merge the labels themselves."""
        return np.unique(target.y[0], return_inverse=True)[1].astype(np.float64) + 1


def query_starts(target: Target) -> Indices:
    assert target.group is not None
    return np.flatnonzero(np.diff(target.group, prepend=-1, append=-2))[: len(target) + 1]


def relevance_gain(target: Target, rows: Aggregator) -> Floats:
    """2**y - 1 for grades. Other labels count in proportion, from the lowest up."""
    y = target.y[0]
    lowest, highest = min(0.0, rows.min(y)), rows.max(y)
    return np.exp2(y) - 1 if lowest == 0 and highest <= MAX_GRADE else y - lowest


def query_sums(target: Target, rows: Aggregator, by_ndcg: bool, top: int) -> PartialSums:
    """Of NDCG or average precision. A query weighs as its mean row; one with nothing relevant is left out."""
    starts = query_starts(target)
    queries = Queries(starts, relevance_gain(target, rows) if by_ndcg else (target.y[0] > 0) * 1.0, top, 1)
    weight = np.add.reduceat(target.weights, starts[:-1]) / np.diff(starts)

    def sums(scores: Floats) -> Floats:
        values = queries.measure(np.ascontiguousarray(scores[0]), by_ndcg)
        judged = ~np.isnan(values)
        return np.array([(values * weight)[judged].sum(), weight[judged].sum()])

    return sums
