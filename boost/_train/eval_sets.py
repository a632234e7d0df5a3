"""Read the evaluation sets as the training set was read."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from boost._data.argument_reader import ArgumentReader
from boost._data.arguments import Arguments, eval_set_label
from boost._data.matrix import Matrix, SparseMatrix
from boost._data.schema import Schema
from boost._data.target import Target
from boost._data.target_schema import TargetSchema
from boost._distributed.communicator import Communicator
from boost._distributed.discovery import local_table
from boost._model.parts import ModelParts
from boost._train.inputs import (
    Dataset,
    TrainingData,
    argument_columns,
    arguments_by_name,
    class_weighted,
    kept_rows,
    names_of_y,
    read_shared_target,
    rescaled,
    trainable,
)
from boost._train.schemas import find_empty, with_empty
from boost._utils.typing import Array, Floats, Indices
from boost.errors import DataError, naming_columns, warn

MIN_KNOWN_SHARE = 0.75
COMPARED_CELLS = 100_000


def read_eval_sets(
    training: TrainingData, entries: Sequence[Arguments], start: ModelParts | None, communicator: Communicator
) -> list[Dataset]:
    if not entries:
        return []
    is_empty = find_empty(training.dataset.matrix, training.schema.n_columns, communicator)
    schema = with_empty(training.schema, is_empty, start)
    return [_read(training, schema, entry, eval_set_label(index), communicator) for index, entry in enumerate(entries)]


def have_same_rows(first: Dataset, second: Dataset, n_columns: int) -> bool:
    """Whether both come from one table, and one has kept all the other's rows. A sample of X stands for the whole."""
    if first.n_given != second.n_given:
        return False
    _, ours, theirs = np.intersect1d(first.target.rows, second.target.rows, assume_unique=True, return_indices=True)
    is_within = len(ours) == min(len(first.target), len(second.target))
    if not (is_within and np.array_equal(first.target.y[:, ours], second.target.y[:, theirs])):
        return False
    step = 1 + len(ours) * n_columns // COMPARED_CELLS
    samples = _values(first.matrix, ours[::step], n_columns), _values(second.matrix, theirs[::step], n_columns)
    return np.array_equal(*samples, equal_nan=True)


def _values(matrix: Matrix, rows: Indices, n_columns: int) -> Floats:
    if isinstance(matrix, SparseMatrix):
        return matrix.entries[rows].toarray()
    order, values = np.argsort(rows), np.empty((len(rows), n_columns))
    for batch in matrix.batches():
        own, places = batch.find(rows[order])
        values[order[places]] = batch.matrix.to_array(own)
    return values


def _read(
    training: TrainingData, schema: Schema, arguments: Arguments, label: str, communicator: Communicator
) -> Dataset:
    """An evaluation set inherits the training set's named columns, if it has them."""
    named = training.dataset.named
    if "y" not in arguments and "y" not in named:
        raise ValueError(f"{label} must be (X, y) or a dict with 'X' and 'y', as y is not a column's name")
    with _naming_dataset(label):
        table = schema.with_optional_keys(local_table(arguments["X"]))
        headers = {name: schema.header_of(of, table) for name, of in named.items() if isinstance(of, str)}
        inherited = {"y": named.get("y")} | {name: header for name, header in headers.items() if header is not None}
        arguments = inherited | dict(arguments)
        for name in ("exposure", "offset", "event"):
            if (name in training.given) != (name in arguments):
                raise ValueError(f"{name} must be given for both it and the training set, or neither")
        table = schema.preloaded(table, argument_columns(arguments, table))
        with naming_columns(arguments):
            training.target_schema.check_column_names(names_of_y(arguments))
            reader = ArgumentReader(schema.argument_types)
            target, found = read_shared_target(training.estimator_type, table, arguments, reader, communicator)
            target = _of_known_classes(training.target_schema, target, found, label, communicator)
            target = class_weighted(training.target_schema.encode(target, found), training.target_schema, communicator)
        with kept_rows(table, target) as kept:
            matrix = trainable(schema.read(kept))
    target = replace(rescaled(target, training.weight_scale, communicator), dataset=label)
    return Dataset(matrix, target, table.n_rows, arguments_by_name(arguments, table))


def _of_known_classes(
    target_schema: TargetSchema, target: Target, found: Array | None, label: str, communicator: Communicator
) -> Target:
    """A rare class may fall into an evaluation set alone. If many rows are of new classes, the labels are at fault."""
    known, new_classes = target_schema.without_new_classes(target, found)
    n_known, n_rows = communicator.sum(np.array([len(known), len(target)]))
    if n_known < MIN_KNOWN_SHARE * n_rows:
        return target
    if new_classes:
        warn(
            f"{label}: y has {str(new_classes)[1:-1]:.80}, which the training rows lack, so the {n_rows - n_known:,} "
            "rows of such classes are not scored. Stratify the split to have every class in training"
        )
    return known


@contextmanager
def _naming_dataset(label: str) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise error.replace(dataset=label) from None
    except ValueError as error:
        raise ValueError(f"{label}: {error}") from None
    except TypeError as error:
        raise TypeError(f"{label}: {error}") from None
