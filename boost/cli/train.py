"""`boost train`."""

import argparse
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from boost._data.frames import from_series
from boost._data.inference import infer_kind
from boost._data.kinds import Category
from boost._data.table import Table
from boost._files import check_writable
from boost.cli import PARAMETERS, PER_ROW
from boost.cli.reading import DataFile
from boost.cli.scoring import shown
from boost.estimators import BoostClassifier, BoostRanker, BoostRegressor, BoostSurvival
from boost.losses import BY_NAME, Quantile

LISTED_CLASSES = 8


def run(options: argparse.Namespace) -> None:
    check_writable(options.output)
    arguments = {name: getattr(options, name) for name in PER_ROW if getattr(options, name)}
    source = DataFile(options, [options.target, *arguments.values(), *options.drop])
    with source.for_training([name for name in source.names if name not in options.drop]) as table:
        _train(options, table, arguments)


def _train(options: argparse.Namespace, table: Table, arguments: dict[str, str]) -> None:
    target = table.values(table.position(options.target, "--target"))
    _check_labels(target, options.target)
    estimator, reason = _choose(options, target)
    params = {name: getattr(options, name) for name in PARAMETERS if getattr(options, name) is not None}
    if "categorical_features" in params and not isinstance(params["categorical_features"], list):
        params["categorical_features"] = [params["categorical_features"]]
    if options.loss or options.quantiles:
        params["loss"] = Quantile(options.quantiles) if options.quantiles else options.loss
    if "n_estimators" in params:
        params.setdefault("cv", 0.2)
    if "event" in arguments and estimator is not BoostSurvival:
        raise ValueError("--event is for the survival losses, aft and cox")
    try:
        fitted = estimator().set_params(**params).fit(table, options.target, **arguments)
    except ValueError as error:
        message = str(error)
        raise ValueError(
            f"the target {options.target!r}{message[1:]}" if message.startswith("y ") else message
        ) from None
    fitted.save(options.output)

    model = fitted.model_
    task = {"ranking": "ranking", "survival": "survival"}.get(model.response.task, "regression")
    if model.classes is not None:
        labels = ", ".join(map(str, model.classes[:LISTED_CLASSES])) + ", ..." * (len(model.classes) > LISTED_CLASSES)
        task = f"classification into {len(model.classes)} classes ({labels})"
    print(f"{options.target}: {task}, {reason}")
    print(f"{table.n_rows:,} rows, {model.schema.n_columns} columns, {model.response.loss}, {model.n_rounds} rounds")
    if fitted.cv_score_ is None:
        print("too few rows to validate")
    else:
        metric = list(fitted.evals_result_["cv"])[-1]
        print(f"validated {metric}: {shown(fitted.cv_score_)}, against {shown(fitted.constant_score_)} for a constant")
    print(f"saved {options.output}")


def _choose(options: argparse.Namespace, target: pa.ChunkedArray) -> tuple[Any, str]:
    """The estimator, and why."""
    tasks = BY_NAME[options.loss].tasks if options.loss in BY_NAME else ()
    if options.task:
        return BoostClassifier if options.task == "classify" else BoostRegressor, "as asked"
    if "survival" in tasks or (options.event and not tasks):
        return BoostSurvival, "going by the loss"
    if "ranking" in tasks:
        return BoostRanker, "going by the loss"
    if tasks == ("regression",) or options.quantiles or options.exposure:
        return BoostRegressor, "going by the options"
    if isinstance(infer_kind(from_series(target), False), Category):
        return BoostClassifier, "because it holds text"
    if pc.count_distinct(target).as_py() == 2:
        return BoostClassifier, "because it has two values (--task regress overrides)"
    if "binary" in tasks and pa.types.is_integer(target.type):
        return BoostClassifier, "going by the loss"
    return BoostRegressor, "because it holds numbers (--task classify overrides)"


def _check_labels(target: pa.ChunkedArray, name: str) -> None:
    """Faults of the file that would otherwise become classes."""
    if not (pa.types.is_string(target.type) or pa.types.is_large_string(target.type)):
        return
    labels = pc.unique(target).drop_null().to_pylist()
    if name in map(str.strip, labels):
        raise ValueError("the header is repeated further down the file; remove that line, and any title above it")
    if padded := [label for label in labels if label != label.strip() and label.strip() in labels]:
        raise ValueError(
            f"the target {name!r} has both {padded[0]!r} and {padded[0].strip()!r}; remove the stray spaces"
        )
