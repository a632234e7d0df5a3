"""One fit from start to end: read the data, plan the boosters, train them, and finish the model."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from boost._data.arguments import Arguments
from boost._data.target_reading import EstimatorType
from boost._distributed.communicator import LOCAL, Communicator
from boost._model.outputs import squeeze
from boost._model.parts import ModelParts
from boost._train.audit.leaks import answer_warnings, event_warnings, leading_columns
from boost._train.automatic.planning import plan_automatically
from boost._train.binned import HELD_OUT, bin_datasets
from boost._train.callbacks import bound_callbacks
from boost._train.context import FitContext, make_context
from boost._train.evaluation import gathered
from boost._train.finishing import Finisher
from boost._train.folds import HELD_OUT_SHARE
from boost._train.params import Params, validate
from boost._train.progress import Progress
from boost._train.settings import Settings
from boost._train.stopping import Deadline
from boost._train.trainer import BoosterSpec, Trainer, TrainingPlan
from boost._train.variants import with_best_variant
from boost._utils.typing import Floats, Indices
from boost.errors import naming_columns, warn
from boost.metrics import as_metrics, listed
from boost.model import Model

# What cv="auto" means in the fixed mode, unless there is a `time`.
DEFAULT_FOLDS = 5


@dataclass(frozen=True)
class FitResult:
    model: Model
    params: dict[str, Any]
    curves: dict[str, dict[str, list[float]]]
    best_round: int
    cv_score: float | None
    constant_score: float | None
    oof_prediction: Floats | None
    warnings: Sequence[str] = ()  # a worker's, for the user's process to give


def fit(
    estimator_type: EstimatorType,
    params: Params,
    arguments: Arguments,
    eval_sets: Sequence[Arguments] = (),
    start: ModelParts | None = None,
    communicator: Communicator = LOCAL,
    partition_of_row: Indices | None = None,
) -> FitResult:
    """`start` is a model to go on from. The last two arguments are for a worker of a cluster."""
    validate(params)
    deadline = Deadline(params.time_limit)
    with naming_columns(arguments):
        context = make_context(estimator_type, params, arguments, eval_sets, start, communicator, partition_of_row)
        has_functions = any(map(callable, listed(params.eval_metric)))  # which are tried out on all the rows
        target = gathered(context.target, communicator) if has_functions else context.target
        metrics = as_metrics(params.eval_metric, context.loss, target)

        with Progress(params.verbose, params.n_estimators) as progress:
            plan = (
                plan_automatically(context, deadline, progress) if params.n_estimators is None else _fixed_plan(context)
            )
            if (settled := with_best_variant(context, plan)) is not None:
                context, plan = settled
                metrics = as_metrics(params.eval_metric, context.loss, target)
            trainer = Trainer(context, plan, metrics)
            finisher = Finisher(context, trainer)
            callbacks = bound_callbacks(
                params.callbacks, context.n_rows, params.n_estimators, lambda: finisher.finish(is_checkpoint=True).model
            )
            trainer.train([finisher.calibrator.keep_up, progress, *callbacks], deadline)
        model, held_out_scores = finisher.finish()

    for message in [*context.grouping.warnings, *plan.warnings, *_leak_warnings(context, model)]:
        warn(message)
    out_of_fold = None
    if held_out_scores is not None and communicator is LOCAL:
        out_of_fold = _out_of_fold(context, trainer, model, held_out_scores)
    return FitResult(
        model=model,
        params=_used_params(context, trainer, model),
        curves=trainer.curves,
        best_round=trainer.stopping.best_round,
        cv_score=trainer.stopping.best_value if trainer.stopping_set else None,
        constant_score=trainer.constant_value,
        oof_prediction=out_of_fold,
    )


def _leak_warnings(context: FitContext, model: Model) -> list[str]:
    finders = [event_warnings] if context.target.task == "survival" else []
    if context.params.n_estimators is None:
        finders.append(answer_warnings)
    return [message for find in finders for message in find(context.data, context.sample, leading_columns(model))]


def _fixed_plan(context: FitContext) -> TrainingPlan:
    """One booster on all rows. Any folds are boosted beside it, to score and to stop it."""
    params, cv = context.params, context.cv
    assert params.n_estimators is not None
    if cv == "auto":
        cv = DEFAULT_FOLDS if context.target.time is None else HELD_OUT_SHARE
    elif cv is None and params.early_stopping_rounds:
        cv = HELD_OUT_SHARE
    folds = [] if context.stopping_set or cv is None else context.folds(cv)
    settings = context.with_user_params(Settings(max_delta_step=context.loss.max_delta_step))
    datasets = bin_datasets(context, [None, *folds], n_boosters=1 + len(folds))
    boosters = [BoosterSpec(dataset, settings) for dataset in datasets]
    return TrainingPlan(boosters, params.n_estimators, params.early_stopping_rounds)


def _used_params(context: FitContext, trainer: Trainer, model: Model) -> dict[str, Any]:
    """A setting in which the model's boosters differ is listed for each of them."""
    params, divisor = context.params, context.data.weight_scale.divisor
    used = {field.name: getattr(params, field.name) for field in fields(params)}
    used |= {"n_estimators": model.n_rounds, "n_jobs": context.threads, "random_state": context.seed}
    settings = [vars(booster.settings.in_weight_unit(divisor).with_user_params(params)) for booster in trainer.in_model]
    for name in settings[0]:
        values = [of_booster[name] for of_booster in settings]
        used[name] = values[0] if len(set(values)) == 1 else values
    return used


def _out_of_fold(context: FitContext, trainer: Trainer, model: Model, scores: Floats) -> Floats:
    """As `predict` or `predict_proba` would give them, averaged where a row was held out more than once."""
    target, response, n_rows = trainer.targets[HELD_OUT], model.response, context.data.dataset.n_given
    predictions = response.mean(scores.T) if response.classes is None else response.probabilities(scores.T)
    if "exposure" in context.data.dataset.named:
        predictions = predictions * np.reshape(target.exposures, (-1, 1))
    totals = np.array([np.bincount(target.rows, column, n_rows) for column in predictions.T])
    counts = np.bincount(target.rows, minlength=n_rows)
    return squeeze((totals / np.where(counts > 0, counts, np.nan)).T)
