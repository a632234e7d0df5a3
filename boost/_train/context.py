"""Everything that the steps of one fit share. It is made once, and the fit changes nothing in it."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from boost._core.losses.gradients import Derivatives
from boost._data.arguments import Arguments, lookup
from boost._data.tables.base import Table
from boost._data.target import Target
from boost._data.target_reading import EstimatorType
from boost._distributed.aggregator import RowAggregator
from boost._distributed.communicator import Communicator
from boost._distributed.discovery import local_table
from boost._model.outputs import LINKS
from boost._model.parts import ModelParts
from boost._train.audit.grouping import Grouping, choose_grouping
from boost._train.audit.sample import RowSample
from boost._train.constraints import Constraints
from boost._train.eval_sets import have_same_rows, read_eval_sets
from boost._train.folds import CrossValidation, DefaultShare, Fold, make_folds, users_folds
from boost._train.inputs import Dataset, TrainingData, preloaded_table, read_training, with_remembered
from boost._train.params import Params, seed_of
from boost._train.settings import Settings
from boost._utils.threads import usable_threads
from boost._utils.typing import Array, Floats, Indices
from boost.errors import naming_columns
from boost.losses._objective import Objective
from boost.losses._registry import as_objective
from boost.losses._spread import HasSpread

# A round of this many cells takes a thread some tens of milliseconds, with a row's own upkeep counted as cells too.
SMALL_CELLS, ROW_CELLS = 25_000_000, 50


@dataclass(frozen=True)
class FitContext:
    """The targets' offsets include the scores of `start`, the model to go on from.

    `intercept` is None if each set of rows is to find its own, and `n_rows` counts the training rows of all workers.
    `stopping_set` names the last of the evaluation sets that is not the training set itself. The training target
    has the groups of `grouping`.
    """

    params: Params
    data: TrainingData
    sample: RowSample
    grouping: Grouping
    eval_sets: dict[str, Dataset]
    stopping_set: str | None
    cv: CrossValidation | Literal["auto"] | None
    loss: Objective
    constraints: Constraints
    start: ModelParts | None
    intercept: Floats | None
    n_rows: int
    seed: int
    threads: int
    communicator: Communicator

    @property
    def target(self) -> Target:
        return self.data.dataset.target

    @property
    def target_to_split(self) -> Target:
        """The target as folds go by it. The user's time comes before groups that the fit found by itself."""
        is_overruled = self.grouping.is_found and self.target.time is not None
        return replace(self.target, group=None) if is_overruled else self.target

    @property
    def first_round(self) -> int:
        return 0 if self.start is None else self.start.forest.n_rounds

    def aggregator(self, target: Target) -> RowAggregator:
        return RowAggregator(target, self.communicator)

    def derivatives_at(
        self, scores: Floats, target: Target, rows: RowAggregator, threads: int, weight: Array | None = None
    ) -> Derivatives:
        """The loss's derivatives outside the boosting loop, times any float32 `weight`."""
        derivatives = Derivatives(self.loss.n_outputs, len(target), weight, threads)
        self.loss.differentiator(target, rows, threads)(scores, derivatives)
        derivatives.finish()
        return derivatives

    def folds(self, cv: CrossValidation) -> list[Fold]:
        return make_folds(cv, self.target_to_split, self.seed, self.communicator)

    def with_user_params(self, settings: Settings) -> Settings:
        """Put in what the user set, and turn the regularisers into the units of the engine's weights.

        Regularisers that we choose count in mean weights, and those that the user sets are absolute.
        """
        scale = self.data.weight_scale
        return settings.in_weight_unit(scale.mean / scale.divisor).with_user_params(self.params, scale.divisor)

    def share_threads(self, n_tasks: int) -> tuple[int, int]:
        """How many boosters, or other such tasks, to run side by side, and the threads that each then has.

        Threads that share a small tree spend much of their time handing over its rows and waiting for each other.
        """
        is_small = len(self.target) * (self.data.schema.n_columns + ROW_CELLS) * self.loss.n_outputs <= SMALL_CELLS
        may_overlap = self.loss.thread_safe and self.communicator.size == 1
        at_once = min(n_tasks, self.threads) if is_small and may_overlap else 1
        return at_once, self.threads // at_once


def make_context(
    estimator_type: EstimatorType,
    params: Params,
    arguments: Arguments,
    eval_sets: Sequence[Arguments],
    start: ModelParts | None,
    communicator: Communicator,
    partition_of_row: Indices | None,
) -> FitContext:
    threads, table = usable_threads(params.n_jobs), local_table(arguments["X"])
    if start is not None:
        table, arguments = start.schema.with_optional_keys(table), with_remembered(arguments, table, start)
    table = preloaded_table(table, arguments, params, start)
    data = read_training(estimator_type, table, arguments, params, start, communicator, partition_of_row)
    others = read_eval_sets(data, eval_sets, start, communicator)
    is_unseen = [communicator.any(not have_same_rows(other, data.dataset, data.schema.n_columns)) for other in others]

    loss = as_objective(params.loss, data.dataset.target.task)
    if start is not None and start.response.loss.outputs != loss.outputs_for(data.dataset.target):
        name = start.response.loss.name
        raise ValueError(f"init_model was fitted with loss {name!r}, whose scores mean something else")
    training, *others = (_with_offsets(dataset, loss, start, threads) for dataset in (data.dataset, *others))
    rows = RowAggregator(training.target, communicator)
    loss = loss.bound(training.target, rows, params.method)
    by_name = {f"validation_{index}": dataset for index, dataset in enumerate(others)}
    stopping_set = [None, *itertools.compress(by_name, is_unseen)][-1]
    is_cv_used = params.n_estimators is None or stopping_set is None
    # Going on from a model has already taken the one pass over a streamed source that can be spared.
    sample = RowSample(data, rows.n_rows, may_stream=start is None, communicator=communicator)
    grouping = choose_grouping(
        sample,
        is_automatic=params.n_estimators is None,
        is_validated=params.n_estimators is None or (stopping_set is None and _holds_rows_out(params, loss)),
        has_users_cv=not isinstance(params.cv, str | DefaultShare | None),
        stopping_rows=None if stopping_set is None else by_name[stopping_set].matrix,
    )
    training = replace(training, target=replace(training.target, group=grouping.group))
    return FitContext(
        params=params,
        data=replace(data, dataset=training),
        sample=sample,
        grouping=grouping,
        eval_sets=by_name,
        stopping_set=stopping_set,
        cv=_read_cv(params, table, arguments, training) if is_cv_used else None,
        loss=loss,
        constraints=Constraints.read(params, data.schema),
        start=start,
        intercept=_base_score(params, loss) if start is None else np.zeros(loss.n_outputs),
        n_rows=rows.n_rows,
        seed=seed_of(params.random_state),
        threads=threads,
        communicator=communicator,
    )


def _holds_rows_out(params: Params, loss: Objective) -> bool:
    needs_side_fit = isinstance(loss, HasSpread) and loss.estimates_spread
    return params.cv is not None or params.early_stopping_rounds is not None or needs_side_fit


def _with_offsets(dataset: Dataset, loss: Objective, start: ModelParts | None, threads: int) -> Dataset:
    """The dataset with one offset per output, which includes the scores of the model to go on from."""
    target = dataset.target
    with naming_columns(dataset.named, target.dataset):
        loss.check_target(target)
    offset = None if start is None else np.ascontiguousarray(start.raw_scores(dataset.matrix, threads).T)
    if target.offset is not None:
        given = loss.outputs_for(target).offset_of_each(target.offset)
        offset = given if offset is None else offset + given
    return replace(dataset, target=replace(target, offset=offset))


def _read_cv(
    params: Params, table: Table, arguments: Arguments, training: Dataset
) -> CrossValidation | Literal["auto"] | None:
    cv = params.cv
    if cv is None or isinstance(cv, str):
        return cv
    if isinstance(cv, int | float | np.number):
        return int(cv) if isinstance(cv, int | np.integer) else float(cv)
    if hasattr(cv, "split"):
        cv = cv.split(arguments["X"], *(lookup(name, arguments.get(name), table) for name in ("y", "groups")))
    return users_folds(cv, training.target, training.n_given)


def _base_score(params: Params, loss: Objective) -> Floats | None:
    if params.base_score is None:
        return None
    if np.size(params.base_score) not in (1, loss.n_outputs) or not loss.outputs.is_location.all():
        raise ValueError(f"base_score must be one number or {loss.n_outputs}, and the normal loss takes none")
    with np.errstate(all="ignore"):
        intercept = LINKS[loss.link].raw(np.full(loss.n_outputs, params.base_score, np.float64))
    if not np.isfinite(intercept).all():
        raise ValueError(
            f"base_score is on the target's scale, where the {loss.name} loss cannot predict {params.base_score}"
        )
    return intercept
