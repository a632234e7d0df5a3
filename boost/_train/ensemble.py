"""The boosting loop: boosters advance together, a round at a time, while their scores are watched."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from boost._data.dataset import Dataset
from boost._train.booster import Booster
from boost._train.callbacks import Callback, Metrics
from boost._train.crew import Crew
from boost._train.params import Settings
from boost._train.problem import Problem
from boost._train.stopping import Deadline, EarlyStopping
from boost._train.validation import Fold
from boost._typing import Floats
from boost.metrics import Metric


@dataclass(frozen=True)
class Member:
    """A booster to be: on all rows, as part of the model, or on a fold, to validate it."""

    settings: Settings
    fold: Fold | None = None


@dataclass(frozen=True)
class Plan:
    members: list[Member]
    max_rounds: int
    patience: int | None


class Ensemble:
    """The model is the mean of the boosters on all rows. Each round it is scored on the evaluation sets, and the
    boosters that have folds on their held-out rows, all pooled as the set "cv". The last set's last metric stops it.
    """

    def __init__(
        self, problem: Problem, plan: Plan, eval_sets: Mapping[str, Dataset], metrics: Sequence[Metric], seed: int
    ) -> None:
        self.plan, self.metrics, self.peers = plan, metrics, problem.dataset.target.peers
        self.at_once, problem = problem.shared_among(len(plan.members))

        def booster(index: int) -> Booster:
            member = plan.members[index]
            return Booster(problem, member.settings, member.fold and member.fold.train, seed + (index << 32))

        with Crew(self.at_once) as crew:
            self.boosters = crew.map(booster, range(len(plan.members)))
        pairs = list(zip(self.boosters, plan.members, strict=True))
        self.in_model = [booster for booster, member in pairs if not member.fold]
        self.held_out = [
            booster.watch(problem.dataset, member.fold.held_out) for booster, member in pairs if member.fold
        ]
        self.eval_rows = {name: [b.watch(dataset) for b in self.in_model] for name, dataset in eval_sets.items()}
        self.targets = {name: dataset.target for name, dataset in eval_sets.items()}
        if self.held_out:
            rows = np.concatenate([member.fold.held_out for member in plan.members if member.fold])
            self.targets["cv"] = problem.dataset.target.take(rows)
        self.curves: dict[str, dict[str, list[float]]] = {name: {m.name: [] for m in metrics} for name in self.targets}
        self.stopping = EarlyStopping(plan.patience, metrics[-1].greater_is_better)
        self.best_scores: Floats | None = None
        self._spare: Floats | None = None  # memory for the last set's scores, when it does not hold the best
        self.starting_value = None
        for name in list(self.targets)[-1:]:
            self.starting_value = metrics[-1].measure(self.targets[name], self._scores(name))

    def boost(self, callbacks: Sequence[Callback], deadline: Deadline) -> None:
        with Crew(self.at_once) as crew:
            for round_ in range(1, self.plan.max_rounds + 1):
                crew.map(Booster.add_round, self.boosters)
                metrics = self._validate(round_)
                asked_to_stop = [callback(round_, metrics) for callback in callbacks]
                if self.stopping.is_over(round_) or self.peers.sum(any(asked_to_stop) or deadline.is_near()):
                    break

    def _validate(self, round_: int) -> Metrics:
        metrics: Metrics = {}
        scores, value = None, 0.0
        for name, target in self.targets.items():
            scores, metrics[name] = self._scores(name), {}
            for metric in self.metrics:
                value = metrics[name][metric.name] = metric.measure(target, scores)
                self.curves[name][metric.name].append(value)
        if self.stopping.improves(round_, value):
            self.best_scores, self._spare = scores, self.best_scores
        else:
            self._spare = scores
        return metrics

    def _scores(self, name: str) -> Floats:
        out = self._spare if name == next(reversed(self.targets)) else None
        if name == "cv":
            return np.concatenate([rows.scores for rows in self.held_out], axis=1, out=out)
        first, *others = (rows.scores for rows in self.eval_rows[name])
        return np.divide(sum(others, first), 1 + len(others), out=out)
