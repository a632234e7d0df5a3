"""One fit from start to end: read the data, plan the boosters, run them, and assemble the model."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import numpy as np

from boost._data.dataset import Dataset, Reader, stored_like
from boost._links import LINKS, squeeze
from boost._peers import ALONE, Peers
from boost._threads import usable_threads
from boost._train import automatic
from boost._train.assemble import adjusted, assemble, continued
from boost._train.callbacks import bound_callbacks
from boost._train.constraints import Constraints
from boost._train.derive import FeatureMaker
from boost._train.ensemble import Ensemble, Member, Plan
from boost._train.job import Job
from boost._train.params import Params, Settings, seed_of, validate
from boost._train.problem import Problem
from boost._train.progress import Progress
from boost._train.stopping import Deadline
from boost._typing import Floats
from boost.losses import as_objective
from boost.losses._base import Objective
from boost.metrics import as_metrics
from boost.model import Model, offset_per_output

DEFAULT_FOLDS = 5
LATEST_SHARE = 0.2


@dataclass(frozen=True)
class Fit:
    model: Model
    params: dict[str, Any]
    curves: dict[str, dict[str, list[float]]]
    best_round: int
    cv_score: float | None
    constant_score: float | None
    oof_prediction: Floats | None


def fit(
    kind: str,
    params: Params,
    X: Any,
    arguments: Mapping[str, Any],
    eval_set: Any,
    start: Model | None,
    peers: Peers = ALONE,
) -> Fit:
    """`kind` is the estimator's, `arguments` are the per-row ones, and `start` is a model to go on from."""
    validate(params)
    deadline, seed, threads = Deadline(params.time_limit), seed_of(params.random_state), usable_threads(params.n_jobs)
    reader = Reader(kind, params.categorical_features, getattr(params, "class_weight", None), peers)
    if start is not None:
        reader.schema, reader.classes = start.schema, start.classes
    dataset = reader.read_training(X, arguments)
    eval_sets = {
        f"validation_{index}": reader.read_evaluation(entry, f"eval_set[{index}]")
        for index, entry in enumerate(_entries(eval_set))
    }
    assert reader.schema is not None
    eval_sets = {name: stored_like(dataset, other) for name, other in eval_sets.items()}

    loss = as_objective(params.loss, dataset.target.task)
    if start is not None and (start.forest.n_outputs, start.response.link) != loss.shape(dataset.target):
        raise ValueError(f"init_model was fitted with loss {start.response.loss!r}, whose scores mean something else")
    dataset = _started(dataset, loss, start, threads)
    eval_sets = {name: _started(other, loss, start, threads) for name, other in eval_sets.items()}
    loss = loss.bound(dataset.target, params.method)
    constraints = Constraints.read(params, reader.schema)
    problem = Problem(
        dataset,
        reader.schema,
        loss,
        constraints,
        FeatureMaker(dataset, reader.schema, loss, constraints, seed),
        intercept=_base_score(params.base_score, loss) if start is None else np.zeros(loss.n_outputs),
        first_round=0 if start is None else start.n_rounds,
        threads=threads,
    )

    metrics = as_metrics(params.eval_metric, loss, dataset.target)
    with Progress(params.verbose, params.n_estimators) as progress:
        job = Job(params, problem, reader, eval_sets, seed, deadline, progress, X, arguments)
        plan = automatic.plan(job) if params.n_estimators is None else _fixed_plan(job)
        ensemble = Ensemble(problem, plan, eval_sets, metrics, seed)
        callbacks = bound_callbacks(params, lambda: continued(start, assemble(problem, ensemble, reader)))
        ensemble.boost([progress, *callbacks], deadline)

    model, held_out_scores = adjusted(assemble(problem, ensemble, reader), problem, ensemble, params)
    model = continued(start, model)
    in_model = [booster.settings.in_weight_unit(reader.weight_divisor).obeying(params) for booster in ensemble.in_model]
    return Fit(
        model,
        _used_params(params, in_model, n_estimators=model.n_rounds, n_jobs=threads, random_state=seed),
        ensemble.curves,
        ensemble.stopping.best_round,
        ensemble.stopping.best_value if ensemble.targets else None,
        ensemble.starting_value,
        None
        if held_out_scores is None or peers is not ALONE
        else _out_of_fold(model, dataset, ensemble, held_out_scores, reader),
    )


def _fixed_plan(job: Job) -> Plan:
    """One booster on all rows. Any folds are boosted beside it, to score and to stop it."""
    params, problem = job.params, job.problem
    assert params.n_estimators is not None
    settings, cv = job.obeying(Settings(max_delta_step=problem.loss.max_delta_step)), params.cv
    if isinstance(cv, str) or (cv is None and params.early_stopping_rounds):
        cv = DEFAULT_FOLDS if problem.dataset.time is None and cv is not None else LATEST_SHARE
    folds = [] if job.eval_sets or cv is None else job.folds(cv)
    members = [Member(settings)] + [Member(settings, fold) for fold in folds]
    return Plan(members, params.n_estimators, params.early_stopping_rounds)


def _entries(eval_set: Any) -> list[Any]:
    if eval_set is None or isinstance(eval_set, list):
        return eval_set or []
    raise TypeError("eval_set must be a list, such as [(X, y)]")


def _started(dataset: Dataset, loss: Objective, start: Model | None, threads: int) -> Dataset:
    """The dataset with one offset per output, which includes the scores of the model to go on from."""
    target = dataset.target
    loss.check_target(target)
    offset = None if start is None else np.ascontiguousarray(start.scores(dataset.arrays, threads).T)
    if target.offset is not None:
        given = offset_per_output(target.offset, *loss.shape(target))
        offset = given if offset is None else offset + given
    return replace(dataset, target=replace(target, offset=offset))


def _base_score(base_score: Any, loss: Objective) -> Floats | None:
    if base_score is None:
        return None
    if np.size(base_score) not in (1, loss.n_outputs) or loss.link == "first":
        raise ValueError(f"base_score must be one number or {loss.n_outputs}, and the normal loss takes none")
    with np.errstate(all="ignore"):
        intercept = LINKS[loss.link].raw(np.full(loss.n_outputs, base_score, np.float64))
    if not np.isfinite(intercept).all():
        raise ValueError(f"base_score is on the target's scale, where the {loss.name} loss cannot predict {base_score}")
    return intercept


def _used_params(params: Params, settings: list[Settings], **decided: Any) -> dict[str, Any]:
    """A setting in which the model's members differ is listed for each of them."""
    used = {field.name: getattr(params, field.name) for field in fields(params)} | decided
    for name in asdict(settings[0]):
        values = [getattr(member, name) for member in settings]
        used[name] = values[0] if len(set(values)) == 1 else values
    return used


def _out_of_fold(model: Model, dataset: Dataset, ensemble: Ensemble, scores: Floats, reader: Reader) -> Floats:
    """As `predict` or `predict_proba` would give them, averaged where a row was held out more than once."""
    target, response = ensemble.targets["cv"], model.response
    if response.classes is not None:
        predictions = response.probabilities(scores.T)
    else:
        predictions = response.mean(scores.T) * np.reshape(
            target.exposures if "exposure" in reader.named else 1, (-1, 1)
        )
    totals = np.array([np.bincount(target.rows, column, dataset.n_given) for column in predictions.T])
    counts = np.bincount(target.rows, minlength=dataset.n_given)
    return squeeze((totals / np.where(counts > 0, counts, np.nan)).T)
