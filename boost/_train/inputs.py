"""Turn fit's arguments into checked arrays."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from boost._data.argument_reader import ArgumentReader, ArgumentTypes
from boost._data.arguments import Arguments, named_columns
from boost._data.matrix import Matrix, SparseMatrix
from boost._data.schema import Schema
from boost._data.tables.base import Table
from boost._data.tables.containers import as_table
from boost._data.target import Target
from boost._data.target_reading import EstimatorType, read_target
from boost._data.target_schema import TargetSchema, WeightScale, check_classes, class_weights
from boost._distributed.aggregator import RowAggregator
from boost._distributed.communicator import LOCAL, Communicator
from boost._distributed.discovery import local_table
from boost._model.parts import ModelParts
from boost._train.params import Params
from boost._train.schemas import all_rows, extend_schema, learn_schema
from boost._utils.typing import Array, Indices
from boost.errors import DataError, naming_columns

# What pandas and Dask call an unnamed index in a Parquet file or an Arrow table.
STORED_INDEX = re.compile(r"__(index_level_\d+|null_dask_index)__$")


@dataclass(frozen=True)
class Dataset:
    """The rows of positive weight, out of the `n_given` in X. `named` has the arguments that were column names."""

    matrix: Matrix
    target: Target
    n_given: int
    named: dict[str, Any]


@dataclass(frozen=True)
class TrainingData:
    """The training set, and what was learnt in reading it. `given` names the arguments that it came with."""

    dataset: Dataset
    estimator_type: EstimatorType
    schema: Schema
    target_schema: TargetSchema
    weight_scale: WeightScale
    given: frozenset[str]

    @property
    def remembered_arguments(self) -> dict[str, str | None]:
        """What a model keeps of the per-row arguments; see `ModelParts`."""
        columns: dict[str, str | None] = {
            name: value for name, value in sorted(self.dataset.named.items()) if isinstance(value, str)
        }
        if "offset" in self.given:
            columns.setdefault("offset", None)
        return columns


def with_remembered(arguments: Arguments, table: Table, start: ModelParts) -> Arguments:
    """The trees of a model to go on from mean little without the offset and the exposure that it was fitted with."""
    found = {}
    for name in {"exposure", "offset"} & start.arguments.keys() - arguments.keys():
        column = start.arguments[name]
        found[name] = None if column is None else start.schema.header_of(column, table)
        if found[name] is None:
            raise ValueError(f"init_model was fitted with an {name}, so going on from it needs {name}= too")
    return {**arguments, **found}


def preloaded_table(table: Table, arguments: Arguments, params: Params, start: ModelParts | None) -> Table:
    """If the table is streamed, one pass reads all that is needed of it besides its plain numbers."""
    if not table.is_streamed:
        return table
    features = _without_arguments(table, arguments)
    if start is not None:
        return start.schema.preloaded(table, argument_columns(arguments, table))
    names = features.names or ()
    categorical = [names[position] for position in _categorical(params, features)]
    return table.preloaded(categorical, argument_columns(arguments, table), unknown=names)


def read_training(
    estimator_type: EstimatorType,
    table: Table,
    arguments: Arguments,
    params: Params,
    start: ModelParts | None,
    communicator: Communicator,
    partition_of_row: Indices | None,
) -> TrainingData:
    """On a cluster, `partition_of_row` says where this worker's rows stand among the others'."""
    known = {} if start is None else start.schema.argument_types
    reader = ArgumentReader(known, partial(all_rows, communicator=communicator))
    target, found = read_shared_target(estimator_type, table, arguments, reader, communicator)
    classes = found
    if found is not None and target.task != "multilabel":
        classes = None if start is None else start.response.classes
        if classes is None:
            classes = _all_labels(found, communicator)
            check_classes(classes, communicator.sum(len(target)))
    target_schema = TargetSchema(classes, column_names=names_of_y(arguments))
    target = target_schema.encode(target, found)
    if (class_weight := getattr(params, "class_weight", None)) is not None:
        if classes is None or target.task == "multilabel":
            raise ValueError("class_weight is for a classifier with one column of labels")
        totals = RowAggregator(target, communicator).sum_by(target.weights, target.class_numbers, len(classes))
        target_schema = replace(target_schema, class_weights=class_weights(class_weight, classes, totals))
        target = class_weighted(target, target_schema, communicator)

    features = _without_arguments(table, arguments)
    if features.n_columns == 0:
        raise DataError(f"X has 0 feature(s) (shape=({table.n_rows}, 0)) while a minimum of 1 is required.")
    with kept_rows(features, target) as kept:
        if start is None:
            schema, matrix = learn_schema(kept, _categorical(params, kept), communicator)
        else:
            schema = extend_schema(start.schema, kept, _categorical(params, kept), communicator)
            matrix = trainable(schema.read(kept))
    schema = replace(schema, argument_types=reader.types)
    if gaps := table.first_gaps():
        optional = {column for column in range(schema.n_columns) if schema.name(column) in gaps}
        schema = replace(schema, optional=schema.optional | optional)

    scale = WeightScale()
    if target.weight is not None:
        rows = RowAggregator(target, communicator)
        is_uniform = rows.min(target.weight) == rows.max(target.weight)
        scale = WeightScale.of(float(rows.sum(target.weight) / rows.n_rows), is_uniform)
    if partition_of_row is not None and communicator.size > 1:
        units = (
            target.group if estimator_type == "ranker" and target.group is not None else partition_of_row[target.rows]
        )
        target = replace(target, ids=_positions_among_all(units, communicator))
    return TrainingData(
        dataset=Dataset(
            matrix, rescaled(target, scale, communicator), table.n_rows, arguments_by_name(arguments, table)
        ),
        estimator_type=estimator_type,
        schema=schema,
        target_schema=target_schema,
        weight_scale=scale,
        given=frozenset(arguments),
    )


def read_scored_target(
    estimator_type: EstimatorType, classes: Array | None, arguments: Arguments, types: ArgumentTypes | None = None
) -> Target:
    """The target of some rows on which a fitted model is to be scored."""
    reader = ArgumentReader(types or {})
    with naming_columns(arguments):
        target, found = read_shared_target(estimator_type, local_table(arguments["X"]), arguments, reader, LOCAL)
        return TargetSchema(classes).encode(target, found)


def read_shared_target(
    estimator_type: EstimatorType,
    table: Table,
    arguments: Arguments,
    reader: ArgumentReader,
    communicator: Communicator,
) -> tuple[Target, Array | None]:
    """The target, with its groups numbered alike on all workers, and the classes found among its rows."""
    if "y" not in arguments:
        raise ValueError("fit requires y to be passed, but the target y is None")
    if communicator.sum(table.n_rows) == 0:
        raise DataError(f"X has 0 sample(s) (shape=(0, {table.n_columns})) while a minimum of 1 is required.")
    target, labels = read_target(estimator_type, table, arguments, reader)
    if communicator.sum(len(target)) == 0:
        factors = " times ".join(name for name in ("sample_weight", "exposure") if name in arguments)
        raise DataError(f"every row has zero weight: {factors} must be positive somewhere")
    if labels.groups is not None and communicator.size > 1:
        numbers = np.searchsorted(_all_labels(labels.groups, communicator), labels.groups)
        target = replace(target, group=numbers[target.group])
    return target, labels.classes


def _all_labels(labels: Array, communicator: Communicator) -> Array:
    if communicator.size == 1:
        return labels
    return np.unique(np.concatenate([some for some in communicator.allgather(labels) if len(some)]))


def class_weighted(target: Target, target_schema: TargetSchema, communicator: Communicator) -> Target:
    target = target_schema.weigh(target)
    if communicator.sum(len(target)) == 0:
        raise ValueError("class_weight gives every row zero weight")
    return target


def rescaled(target: Target, scale: WeightScale, communicator: Communicator) -> Target:
    """Equal weights become none at all, which is quicker to train on."""
    if target.weight is None:
        return target
    lowest, highest = target.weight.min(initial=np.inf), target.weight.max(initial=0)
    is_uniform = communicator.min(lowest) == communicator.max(highest)
    return replace(target, weight=None if is_uniform else target.weight / scale.divisor)


def trainable(matrix: Matrix) -> Matrix:
    """Sparse bins take an absent entry for 0, and a model from XGBoost takes it for missing."""
    return matrix.to_dense() if isinstance(matrix, SparseMatrix) and matrix.absent != 0 else matrix


def names_of_y(arguments: Arguments) -> tuple[str, ...]:
    y = arguments.get("y")
    return as_table(y).names or () if hasattr(y, "columns") else ()


def arguments_by_name(arguments: Arguments, table: Table) -> dict[str, Any]:
    return {name: arguments[name] for name in named_columns(arguments, table)}


def argument_columns(arguments: Arguments, table: Table) -> Sequence[str]:
    return [column for columns in named_columns(arguments, table).values() for column in columns]


def _without_arguments(table: Table, arguments: Arguments) -> Table:
    """The features: all columns but a stored index and those that per-row arguments other than the time name."""
    if table.names is None:
        return table
    taken = {*argument_columns({name: value for name, value in arguments.items() if name != "time"}, table)}
    taken |= table.stored_index() - {*argument_columns(arguments, table)}
    kept = [position for position, name in enumerate(table.names) if name not in taken and not STORED_INDEX.match(name)]
    return table if len(kept) == table.n_columns else table.select(kept)


def _categorical(params: Params, features: Table) -> set[int]:
    keys = [] if params.categorical_features is None else params.categorical_features
    columns = Schema(features.n_columns, features.names)
    return {columns.find(key, "categorical_features") for key in keys}


@contextmanager
def kept_rows(table: Table, target: Target) -> Iterator[Table]:
    """The table's rows that the target has kept. Errors still count the rows of the whole table."""
    try:
        yield table if target.row_numbers is None else table.take(target.row_numbers)
    except DataError as error:
        raise error.replace(row=None if error.row is None else int(target.rows[error.row])) from None


def _positions_among_all(units: Indices, communicator: Communicator) -> Array:
    """Each row's position if all rows were in order of unit. A unit's rows are consecutive, and on one worker."""
    sizes = np.bincount(units, minlength=communicator.max(units.max(initial=0)) + 1)
    elsewhere = communicator.sum(sizes) - sizes
    return (np.arange(len(units)) + elsewhere.cumsum()[units]).astype(np.uint32)
