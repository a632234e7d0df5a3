"""`boost train`. It calls what the estimators call, to spare the import of scikit-learn."""

import argparse
from collections import defaultdict
from typing import Any

import numpy as np
import pyarrow as pa

from boost._data.columns.inference import infer_type
from boost._data.columns.types import NUMBER, Category
from boost._data.schema import Schema
from boost._data.tables.frames import from_series
from boost._data.target_reading import EstimatorType
from boost._train.fit import fit
from boost._train.folds import HELD_OUT_SHARE
from boost._train.params import DEFAULT_LOSSES, ClassifierParams, Params
from boost._utils.files import check_writable
from boost.cli import cells
from boost.cli.known import numeric_arguments
from boost.cli.options import PARAMETERS, PER_ROW
from boost.cli.reading import DataFile
from boost.cli.scoring import shown
from boost.cli.training_table import read_table
from boost.errors import DataError
from boost.losses import Quantile
from boost.losses._registry import BY_NAME
from boost.model import Model

LISTED_CLASSES = 8
NO_CV = "none"


def run(options: argparse.Namespace) -> None:
    check_writable(options.output)
    arguments = {name: getattr(options, name) for name in ("target", *PER_ROW) if getattr(options, name)}
    with DataFile(options, [*arguments.values(), *options.drop]) as source:
        arguments = dict(zip(arguments, source.require(list(arguments.values())), strict=True))
        name = arguments.pop("target")
        named = arguments | {"y": name}
        dropped = set(source.listed(options.drop))
        kept = [column for column in source.names if column not in dropped]
        data = read_table(source, kept, named, _labels(options, kept, named))
        target = data.table.values(data.table.position(name, "--target"))
        estimator_type, reason = _choose(options, target)
        if options.event and estimator_type != "survival":
            raise ValueError("--event is for the survival losses, aft and cox")
        try:
            result = fit(
                estimator_type, _params(options, estimator_type, target), {"X": data.table, "y": name} | arguments
            )
        except DataError as error:
            if error.argument != "y":
                raise
            raise error.replace(argument=f"the target {options.target!r}") from None
    model = data.with_formats(result.model)
    model.save(options.output)

    for aside in data.left_out:
        print(f"{aside}, so it is left out")
    print(f"{name}: {_task(model)}, {reason}", *_how_columns_were_read(model), sep="\n")
    print(
        f"{len(target):,} rows, {model.schema.n_columns} columns, {model.response.loss.name}, {model.n_rounds} rounds"
    )
    if result.cv_score is not None and result.constant_score is not None:
        metric = list(result.curves["cv"])[-1]
        print(f"validated {metric}: {shown(result.cv_score)}, against {shown(result.constant_score)} for a constant")
    elif options.cv != NO_CV:
        print("too few rows to validate")
    print(f"saved {options.output}")


def _labels(options: argparse.Namespace, columns: list[str], arguments: dict[str, str]) -> set[str]:
    """The columns that the options declare to hold categories, groups or classes."""
    taken = {column for argument, column in arguments.items() if argument != "time"}
    features = Schema(len(names := tuple(name for name in columns if name not in taken)), names)
    declared = {names[features.find(key, "categorical_features")] for key in _listed(options.categorical_features)}
    return declared | {arguments.get("groups", ""), arguments["y"] if options.task == "classify" else ""}


def _how_columns_were_read(model: Model) -> list[str]:
    """A line for each way, with the columns that were read in it."""
    columns, names_of = model.columns(), defaultdict(list)
    for name, kind, text_format, levels in zip(*map(columns.get, ("column", "type", "format", "levels")), strict=True):
        way = f"{kind} written as {text_format}" if text_format else kind
        names_of[way].append(name if levels is None else f"{name} ({len(levels):,} levels)")
    for argument, name in numeric_arguments(model).items():
        text_format = model.schema.argument_types.get(argument, [NUMBER])[0].format
        way = f"number written as {text_format}" if text_format else "number"
        names_of[way].append(f"{name} (the {'target' if argument == 'y' else argument})")
    return [f"  {way}: {', '.join(names)}" for way, names in names_of.items()]


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _params(options: argparse.Namespace, estimator_type: EstimatorType, target: pa.ChunkedArray) -> Params:
    given = {name: getattr(options, name) for name in PARAMETERS if getattr(options, name) is not None}
    given["categorical_features"] = _listed(options.categorical_features)
    if options.cv == NO_CV and options.n_estimators:
        del given["cv"]
    elif options.n_estimators:
        given.setdefault("cv", HELD_OUT_SHARE)
    if "class_weight" in given and estimator_type != "classifier":
        raise ValueError("--class-weight is for a target of classes")
    default = "poisson" if options.exposure and _are_counts(target) else DEFAULT_LOSSES[estimator_type]
    loss = Quantile(options.quantiles) if options.quantiles else options.loss or default
    return ClassifierParams(loss=loss, **given) if estimator_type == "classifier" else Params(loss=loss, **given)


def _are_counts(target: pa.ChunkedArray) -> bool:
    numbers = from_series(target)
    return isinstance(numbers, np.ndarray) and not np.any((numbers < 0) | (numbers % 1 > 0))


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
    if cells.count_distinct(target, 2) == 2:
        return "classifier", "because it has two values (--task regress overrides)"
    if "binary" in tasks and pa.types.is_integer(target.type):
        return "classifier", "going by the loss"
    return "regressor", "because it holds numbers (--task classify overrides)"
