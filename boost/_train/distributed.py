"""Fit on a cluster: every worker that holds rows runs the same fit, and the callbacks stay in the user's process."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from boost._data.arguments import Arguments, eval_set_label, lookup
from boost._data.tables.containers import as_table
from boost._data.target_reading import NO_QUERIES, EstimatorType
from boost._distributed.engine import Engine, LocalRows, Worker
from boost._model.parts import ModelParts
from boost._train.callbacks import Callback, Checkpoint, MetricValues, listed_callbacks
from boost._train.fit import FitResult, fit
from boost._train.params import Params, seed_of, validate
from boost._train.progress import Progress
from boost._utils.typing import Array
from boost.errors import DataError, collecting_warnings, warn
from boost.losses._registry import find_objective
from boost.model import Model


def fit_on_cluster(
    engine: Engine,
    estimator_type: EstimatorType,
    params: Params,
    arguments: Arguments,
    eval_sets: Sequence[Arguments],
    start: ModelParts | None,
) -> FitResult:
    validate(params)
    if (loss := find_objective(params.loss)) is not None and loss.needs_all_rows:
        raise ValueError(f"the {loss.name} loss compares every row with all others, so it cannot train on a cluster")
    if not (params.cv is None or isinstance(params.cv, str | Real)):
        raise ValueError("cv on a cluster must be 'auto', a number of folds or a share")

    # An estimator also holds its previous model, which need not travel.
    remote = copy.copy(params)
    remote.__dict__ = {field.name: getattr(params, field.name) for field in fields(params)}
    remote.verbose, remote.random_state, remote.callbacks = False, seed_of(params.random_state), None
    callbacks = listed_callbacks(params.callbacks)
    periods = {place: callback.every for place, callback in enumerate(callbacks) if isinstance(callback, Checkpoint)}
    groups = arguments.get("groups")
    query_of_row = partial(_query_of_row, groups if isinstance(groups, str) else None)
    with Progress(params.verbose, params.n_estimators) as progress:
        is_watched = bool(callbacks) or progress.bar is not None
        result = engine.run(
            _WorkerFit(estimator_type, remote, start, periods),
            [arguments, *eval_sets],
            key=query_of_row if estimator_type == "ranker" else None,
            answer=partial(_answer, [*callbacks, progress]) if is_watched else None,
        )
    for message in result.warnings:
        warn(message)
    return replace(result, params=result.params | {"callbacks": params.callbacks, "verbose": params.verbose})


class _RoundDone(NamedTuple):
    round: int
    values: MetricValues


class _CheckpointDue(NamedTuple):
    place: int  # among the callbacks
    model: Model


def _answer(callbacks: list[Callback | Checkpoint], message: _RoundDone | _CheckpointDue) -> bool:
    """In the user's process: whether the fit is to stop."""
    if isinstance(message, _RoundDone):
        asked_to_stop = [callback(*message) for callback in callbacks if not isinstance(callback, Checkpoint)]
        return any(asked_to_stop)
    checkpoint = callbacks[message.place]
    assert isinstance(checkpoint, Checkpoint)
    checkpoint.save(message.model)
    return False


@dataclass(frozen=True)
class _WorkerFit:
    """`periods` has each Checkpoint's, by its place among the callbacks."""

    estimator_type: EstimatorType
    params: Params
    start: ModelParts | None
    periods: dict[int, int]

    def __call__(self, worker: Worker, datasets: list[LocalRows]) -> FitResult:
        # All workers take part in finishing a checkpoint, though only the first can send it.
        ask = worker.ask_client or (lambda _: False)
        checkpoints = [_RemoteCheckpoint(ask, place, every) for place, every in self.periods.items()]
        params = copy.copy(self.params)
        params.n_jobs = params.n_jobs or worker.threads
        params.callbacks = [*checkpoints, lambda round_, values: ask(_RoundDone(round_, values))]
        training, *others = datasets
        try:
            with collecting_warnings() as warnings:
                result = fit(
                    self.estimator_type,
                    params,
                    training.arguments,
                    [other.arguments for other in others],
                    self.start,
                    worker.communicator,
                    partition_of_row=np.repeat(np.array(training.partitions, np.intp), training.sizes),
                )
        except DataError as error:
            if error.row is None or self.estimator_type == "ranker":  # whose rows were dealt out anew
                raise error.replace(row=None) from None
            labels = [None, *map(eval_set_label, range(len(others)))]
            partition, row = datasets[labels.index(error.dataset)].locate(error.row)
            raise error.replace(partition=partition, row=row) from None
        return replace(result, params=result.params | {"callbacks": None}, warnings=warnings)


class _RemoteCheckpoint(Checkpoint):
    def __init__(self, ask: Callable[[Any], Any], place: int, every: int) -> None:
        self.ask, self.place, self.every = ask, place, every

    def save(self, model: Model) -> None:
        self.ask(_CheckpointDue(self.place, model))


def _query_of_row(column: str | None, arguments: Arguments) -> Array:
    """A query must be on one worker. An evaluation set inherits the training set's column."""
    groups = lookup("groups", arguments.get("groups", column), as_table(arguments["X"]))
    if groups is None:
        raise ValueError(NO_QUERIES)
    return np.asarray(groups)
