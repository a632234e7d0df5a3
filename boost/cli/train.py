"""`boost train`. It calls what the estimators call, to spare the import of scikit-learn."""

import argparse
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from boost._data.columns.inference import infer_type
from boost._data.columns.types import Category
from boost._data.tables.base import Table
from boost._data.tables.frames import from_series
from boost._data.target_reading import EstimatorType
from boost._train.fit import fit
from boost._train.params import DEFAULT_LOSSES, ClassifierParams, Params
from boost._utils.files import check_writable
from boost.cli.checks import check_labels, check_text
from boost.cli.options import PARAMETERS, PER_ROW
from boost.cli.reading import DataFile
from boost.cli.scoring import shown
from boost.errors import DataError
from boost.losses import Quantile
from boost.losses._registry import BY_NAME
from boost.model import Model

LISTED_CLASSES = 8
HELD_OUT_SHARE, NO_CV = 0.2, "none"


def run(options: argparse.Namespace) -> None:
    check_writable(options.output)
    arguments = {name: getattr(options, name) for name in PER_ROW if getattr(options, name)}
    source = DataFile(options, [options.target, *arguments.values(), *options.drop])
    with source.for_training(options.drop) as (table, types):
        target = table.values(table.position(options.target, "--target"))
        if pa.types.is_string(target.type) or pa.types.is_large_string(target.type):
            check_labels(target, options.target)
        if not source.parquet:
            _check_text_columns(options, table, types)
        estimator_type, reason = _choose(options, target)
        if options.event and estimator_type != "survival":
            raise ValueError("--event is for the survival losses, aft and cox")
        try:
            result = fit(
                estimator_type, _params(options, estimator_type), {"X": table, "y": options.target} | arguments
            )
        except DataError as error:
            if error.argument != "y":
                raise
            raise error.replace(argument=f"the target {options.target!r}") from None
    result.model.save(options.output)

    model = result.model
    print(f"{options.target}: {_task(model)}, {reason}")
    print(
        f"{len(target):,} rows, {model.schema.n_columns} columns, {model.response.loss.name}, {model.n_rounds} rounds"
    )
    if result.cv_score is not None and result.constant_score is not None:
        metric = list(result.curves["cv"])[-1]
        print(f"validated {metric}: {shown(result.cv_score)}, against {shown(result.constant_score)} for a constant")
    elif options.cv != NO_CV:
        print("too few rows to validate")
    print(f"saved {options.output}")


def _check_text_columns(options: argparse.Namespace, table: Table, types: pa.Schema) -> None:
    meant_as_text = [*_listed(options.categorical_features), options.groups]
    meant_as_text += [options.target] if options.task == "classify" else []
    for position, name in enumerate(table.names or ()):
        if name not in meant_as_text and pa.types.is_string(types.field(name).type):
            remedy = "--task classify" if name == options.target else "it in --categorical-features or --drop"
            check_text(table.values(position), name, f"give {remedy}")


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _params(options: argparse.Namespace, estimator_type: EstimatorType) -> Params:
    given = {name: getattr(options, name) for name in PARAMETERS if getattr(options, name) is not None}
    given["categorical_features"] = _listed(options.categorical_features)
    if options.cv == NO_CV and options.n_estimators:
        del given["cv"]
    elif options.n_estimators:
        given.setdefault("cv", HELD_OUT_SHARE)
    if "class_weight" in given and estimator_type != "classifier":
        raise ValueError("--class-weight is for a target of classes")
    loss = Quantile(options.quantiles) if options.quantiles else options.loss or DEFAULT_LOSSES[estimator_type]
    return ClassifierParams(loss=loss, **given) if estimator_type == "classifier" else Params(loss=loss, **given)


def _task(model: Model) -> str:
    if model.classes is None:
        return model.response.task
    labels = ", ".join(map(str, model.classes[:LISTED_CLASSES]))
    more = ", ..." if len(model.classes) > LISTED_CLASSES else ""
    return f"classification into {len(model.classes)} classes ({labels}{more})"


def _choose(options: argparse.Namespace, target: pa.ChunkedArray) -> tuple[EstimatorType, str]:
    """The type of estimator, and why."""
    tasks = BY_NAME[options.loss].tasks if options.loss in BY_NAME else ()
    if options.task:
        return "classifier" if options.task == "classify" else "regressor", "as asked"
    if "survival" in tasks or (options.event and not tasks):
        return "survival", "going by the loss"
    if "ranking" in tasks:
        return "ranker", "going by the loss"
    if tasks == ("regression",) or options.quantiles or options.exposure:
        return "regressor", "going by the options"
    if isinstance(infer_type(from_series(target), False), Category):
        return "classifier", "because it holds text"
    if pc.count_distinct(target).as_py() == 2:
        return "classifier", "because it has two values (--task regress overrides)"
    if "binary" in tasks and pa.types.is_integer(target.type):
        return "classifier", "going by the loss"
    return "regressor", "because it holds numbers (--task classify overrides)"
