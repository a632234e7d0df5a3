"""The boosting loop: boosters advance together, a round at a time, while their validation scores are watched."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from boost._model.forest import Forest
from boost._train.binned import HELD_OUT, BinnedDataset
from boost._train.booster import Booster
from boost._train.callbacks import Callback, MetricValues
from boost._train.context import FitContext
from boost._train.evaluation import Evaluator
from boost._train.settings import Settings
from boost._train.stopping import Deadline, EarlyStopping, OutputStopping
from boost._utils.thread_pool import ThreadPool
from boost._utils.typing import Floats
from boost.errors import naming_columns
from boost.metrics import Metric


class BoosterSpec(NamedTuple):
    """A booster on all rows is part of the model. One on a fold only validates it."""

    dataset: BinnedDataset
    settings: Settings


@dataclass(frozen=True)
class TrainingPlan:
    boosters: list[BoosterSpec]
    max_rounds: int
    patience: int | None
    warnings: tuple[str, ...] = ()


class Trainer:
    """The model is the mean of the boosters on all rows. Each round it is scored on the evaluation sets, and the
    boosters on folds on their held-out rows, all pooled as the set "cv".

    The last metric on the `stopping_set` stops it. `best_scores` has that set's scores in the best round, and
    `constant_value` that metric before the first round. Several targets that have trees of their own stop each by its
    own loss, unless the user chose the metric.
    """

    def __init__(
        self, context: FitContext, plan: TrainingPlan, metrics: Sequence[Metric], threads: int | None = None
    ) -> None:
        """Given `threads`, the boosters take turns with so many. By default they share all the fit's."""
        self.plan, self.loss, self.communicator = plan, context.loss, context.communicator
        self.at_once, threads = context.share_threads(len(plan.boosters)) if threads is None else (1, threads)
        boosters = [
            Booster(context, dataset, settings, context.seed + (index << 32), threads)
            for index, (dataset, settings) in enumerate(plan.boosters)
        ]
        self.boosters = boosters
        self.in_model = [booster for booster in boosters if booster.dataset.fold is None]
        self.on_folds = [booster for booster in boosters if booster.dataset.fold is not None]

        self.targets = {name: other.target for name, other in context.eval_sets.items() if self.in_model}
        if held_out := [dataset.fold.held_out for dataset, _ in plan.boosters if dataset.fold is not None]:
            self.targets[HELD_OUT] = context.target.take(np.concatenate(held_out))
        self.evaluators = {}
        for name, target in self.targets.items():
            named = context.eval_sets.get(name, context.data.dataset).named
            with naming_columns(named, target.dataset):
                self.evaluators[name] = [Evaluator(metric, target, self.communicator) for metric in metrics]
        self.stopping_set = HELD_OUT if held_out else context.stopping_set
        self.curves: dict[str, dict[str, list[float]]] = {name: {m.name: [] for m in metrics} for name in self.targets}
        self.stopping = EarlyStopping(plan.patience, metrics[-1].greater_is_better)
        if plan.patience and self.stopping_set and _has_separate_targets(context, plan):
            self.stopping = OutputStopping(plan.patience, context.loss.n_outputs)
        self.best_scores: Floats | None = None
        self._spare: Floats | None = None  # memory for the stopping set's scores, when it does not hold the best
        self.constant_value = None
        if self.stopping_set is not None:
            self.constant_value = self.evaluators[self.stopping_set][-1](self._scores(self.stopping_set))

    def train(self, callbacks: Sequence[Callback], deadline: Deadline) -> None:
        with ThreadPool(self.at_once) as pool:
            for round_ in range(1, self.plan.max_rounds + 1):
                pool.map(Booster.add_round, self.boosters)
                values = self._validate(round_)
                asked_to_stop = [callback(round_, values) for callback in callbacks]
                if self.stopping.is_over(round_) or self.communicator.any(any(asked_to_stop) or deadline.is_near()):
                    break

    def forest(self) -> Forest:
        """The mean of the boosters on all rows, up to the best round."""
        stopping, boosters = self.stopping, self.in_model
        forest = Forest.join([booster.forest(stopping.best_round, 1 / len(boosters)) for booster in boosters])
        if not isinstance(stopping, OutputStopping):
            return forest
        ends = boosters[0].context.first_round + stopping.best_rounds
        return forest.take(np.flatnonzero(forest.tree_round < ends[forest.tree_output]))

    def _validate(self, round_: int) -> MetricValues:
        values: MetricValues = {}
        deciding_scores, deciding_value = None, 0.0
        for name, evaluators in self.evaluators.items():
            scores, values[name] = self._scores(name), {}
            for evaluate in evaluators:
                value = values[name][evaluate.metric.name] = evaluate(scores)
                self.curves[name][evaluate.metric.name].append(value)
            if name == self.stopping_set:
                deciding_scores, deciding_value = scores, value
        if isinstance(self.stopping, OutputStopping) and deciding_scores is not None:
            self._keep_best_outputs(self.stopping, round_, deciding_scores)
        elif self.stopping.improves(round_, deciding_value):
            self.best_scores, self._spare = deciding_scores, self.best_scores
        else:
            self._spare = deciding_scores
        return values

    def _keep_best_outputs(self, stopping: OutputStopping, round_: int, scores: Floats) -> None:
        assert self.stopping_set is not None
        target = self.targets[self.stopping_set]
        totals = self.communicator.sum(target.weighted_sums(self.loss.value(target.y.T, scores.T).T))
        is_better = stopping.improved_outputs(round_, totals[:-1] / totals[-1])
        if is_better.any():
            earlier = scores if self.best_scores is None else self.best_scores
            self.best_scores = np.where(is_better[:, None], scores, earlier)
            stopping.best_value = self.evaluators[self.stopping_set][-1](self.best_scores)

    def _scores(self, name: str) -> Floats:
        out = self._spare if name == self.stopping_set else None
        if name == HELD_OUT:
            return np.concatenate([booster.learner.validation_scores(name) for booster in self.on_folds], 1, out=out)
        first, *others = (booster.learner.validation_scores(name) for booster in self.in_model)
        return np.divide(sum(others, first), len(self.in_model), out=out)


def _has_separate_targets(context: FitContext, plan: TrainingPlan) -> bool:
    target, loss = context.target, context.loss
    return (
        target.task == "regression"
        and len(target.y) == loss.n_outputs > 1
        and loss.is_built_in()
        and context.params.eval_metric is None
        and not any(settings.vector_leaves for _, settings in plan.boosters)
    )
