"""Losses for the order of rows within queries."""

from dataclasses import dataclass

import numpy as np

from boost._core.losses.gradients import Derivatives
from boost._core.losses.ranking import Queries
from boost._data.target import Target
from boost._typing import Floats, Indices
from boost.losses._base import Objective, require_setting

MAX_GRADE = 31
WHOLE_QUERY = 2**31 - 1


class PairLoss(Objective):
    """The logistic loss of each pair of rows with different labels, if one is among a query's `top`."""

    tasks = ("ranking",)
    metric = "ndcg"
    greater_is_better = True
    top: int

    def __post_init__(self) -> None:
        require_setting(isinstance(self.top, int) and 0 < self.top <= WHOLE_QUERY, self, "top", "a positive integer")

    def check_target(self, target: Target) -> None:
        if len(target.y) != 1:
            raise ValueError("a ranker needs y to be a single column")

    def intercept(self, target: Target) -> Floats:
        return np.zeros(1)

    def differentiate(self, target: Target, scores: Floats, out: Derivatives) -> None:
        queries = target.memo(id(self), lambda: Queries(query_starts(target), self.gain(target), self.top, out.threads))
        queries.lambdas(scores[0], isinstance(self, NDCG), out.gradient[0], out.hessian[0])

    def gain(self, target: Target) -> Floats:
        raise NotImplementedError

    def score(self, target: Target, scores: Floats) -> float:
        return mean_over_queries(target, scores, by_ndcg=True, top=WHOLE_QUERY)


@dataclass
class NDCG(PairLoss):
    """LambdaMART: each pair counts for the change in NDCG that swapping it would make. Gains are 2**y - 1."""

    top: int = 32
    name = "ndcg"

    def check_target(self, target: Target) -> None:
        super().check_target(target)
        rule = f"a grade from 0 to {MAX_GRADE} for the ndcg loss; pairwise takes any numbers"
        target.require((target.y >= 0) & (target.y <= MAX_GRADE), rule)

    def gain(self, target: Target) -> Floats:
        return relevance_gain(target)


@dataclass
class Pairwise(PairLoss):
    """RankNet: all pairs count alike, so only the order of the labels matters."""

    top: int = 256
    name = "pairwise"

    def gain(self, target: Target) -> Floats:
        return np.searchsorted(np.unique(target.peers.join(np.unique(target.y))), target.y[0]) + 1.0


def query_starts(target: Target) -> Indices:
    assert target.group is not None
    return np.flatnonzero(np.diff(target.group, prepend=-1, append=-2))[: len(target) + 1]


def relevance_gain(target: Target) -> Floats:
    """2**y - 1 for grades. Other labels count in proportion, from the lowest up."""
    y = target.y[0]
    highest, depth = target.peers.max(np.array([y.max(initial=0), -y.min(initial=0)]))
    return np.exp2(y) - 1 if depth == 0 and highest <= MAX_GRADE else y + depth


def mean_over_queries(target: Target, scores: Floats, by_ndcg: bool, top: int) -> float:
    """NDCG or average precision. A query weighs as its mean row; one with nothing relevant is left out."""

    def prepare() -> tuple[Queries, Floats]:
        starts = query_starts(target)
        gain = relevance_gain(target) if by_ndcg else (target.y[0] > 0) * 1.0
        return Queries(starts, gain, top, 1), np.add.reduceat(target.weights, starts[:-1]) / np.diff(starts)

    queries, weight = target.memo((by_ndcg, top), prepare)
    values = queries.measure(np.ascontiguousarray(scores[0]), by_ndcg)
    judged = ~np.isnan(values)
    total, total_weight = target.peers.sum(np.array([(values * weight)[judged].sum(), weight[judged].sum()]))
    return float(total / (total_weight or 1))
