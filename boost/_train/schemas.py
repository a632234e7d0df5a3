"""Learn the schema from the training table, wherever its rows are."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from boost._data.columns.base import ColumnType
from boost._data.columns.inference import examine, merge_summaries, summarize
from boost._data.columns.types import MISSING, NUMBER, Category, has_huge_integers
from boost._data.columns.values import Column
from boost._data.matrix import DenseMatrix, Matrix, SparseMatrix, StreamedMatrix
from boost._data.profile import MAX_PROFILED_COLUMNS, NO_PROFILE, Profile, ranges_of
from boost._data.schema import Schema
from boost._data.tables.base import Table
from boost._distributed.communicator import Communicator
from boost._model.parts import ModelParts
from boost._utils.typing import Array
from boost.errors import DataError, warn


def learn_schema(table: Table, categorical: Collection[int], communicator: Communicator) -> tuple[Schema, Matrix]:
    """The table's schema, and the table as that schema reads it."""
    schema, matrix = Schema(table.n_columns, table.names), table.as_matrix()
    if categorical and isinstance(matrix, SparseMatrix):
        raise ValueError("categorical_features cannot be columns of a sparse X; pass a table instead")
    has_types = bool(categorical) or (isinstance(matrix, DenseMatrix) and has_huge_integers(matrix.arrays[0]))
    if not communicator.any(matrix is None or has_types) and matrix is not None:
        return schema, matrix

    types: dict[int, ColumnType] = {}
    arrays: list[Array | None] = [None] * table.n_columns
    for position in range(table.n_columns):
        if table.streams_numbers(position):
            continue
        with schema.naming(position):
            column = table.column(position)
            column_type = _infer_type(column, schema.name(position), position in categorical, communicator)
            if column_type != NUMBER:
                types[position] = column_type
            if column_type != NUMBER or not table.is_streamed:
                arrays[position] = _as_learnt(column_type).read(column)
    return replace(schema, types=types), table.matrix_of(arrays, range(table.n_columns))


def _as_learnt(column_type: ColumnType) -> ColumnType:
    """Each of the training rows' spellings of a level is a level itself, so a rare one need not be looked for."""
    return replace(column_type, exact=True) if isinstance(column_type, Category) else column_type


def extend_schema(schema: Schema, table: Table, categorical: Collection[int], communicator: Communicator) -> Schema:
    """The schema of a model to go on from, with the table's new levels added after the known ones."""
    types, positions = dict(schema.types), schema.locate(table)
    for column, position in enumerate(positions):
        if column in schema.empty:  # and so of no concern to the trees so far
            with schema.naming(column):
                types[column] = _infer_type(
                    table.column(position), schema.name(column), position in categorical, communicator
                )
        elif position in categorical and not isinstance(schema.type_of(column), Category):
            raise ValueError(
                f"categorical_features has {schema.name(column)!r}, which init_model reads as "
                f"{schema.type_of(column).holds}; leave it out, or fit a new model"
            )
    for column, known in schema.types.items():
        if isinstance(known, Category):
            with schema.naming(column):
                found = _infer_type(table.column(positions[column]), schema.name(column), True, communicator)
            assert isinstance(found, Category)
            types[column] = known.extended(found)
    return replace(schema, types={c: of for c, of in types.items() if of != NUMBER}, empty=frozenset())


def with_empty(schema: Schema, is_empty: Array, start: ModelParts | None) -> Schema:
    """Mark the columns that neither these rows nor those of `start` had a value in. Categories take any level as is."""
    columns = {c for c in np.flatnonzero(is_empty).tolist() if not isinstance(schema.type_of(c), Category)}
    return replace(schema, empty=frozenset(columns if start is None else columns & start.schema.empty))


def with_profile(schema: Schema, matrix: Matrix, n_gaps: Array, threads: int, communicator: Communicator) -> Schema:
    """Note what the columns hold, once the matrix has been binned. Ranges include those of a model to go on from."""
    if schema.n_columns > MAX_PROFILED_COLUMNS:
        return replace(schema, profile=NO_PROFILE)
    (low, high), n_missing = ranges_of(matrix, threads), n_gaps.copy()
    categories = [column for column, of in schema.types.items() if isinstance(of, Category)]
    if categories and not isinstance(matrix, SparseMatrix):
        own = np.array([np.count_nonzero(matrix.column(column) == MISSING) for column in categories])
        low[categories], high[categories], n_missing[categories] = np.nan, np.nan, communicator.sum(own)
    if len(schema.profile.low):
        low, high = np.fmin(low, schema.profile.low), np.fmax(high, schema.profile.high)
    # Which zero and which NaN a reduction gives depends on the order of the rows.
    low, high = (np.where(np.isnan(end), np.nan, end + 0.0) for end in (communicator.min(low), communicator.max(high)))
    return replace(schema, profile=Profile(low, high, n_missing / communicator.sum(matrix.n_rows)))


def find_empty(matrix: Matrix, n_columns: int, communicator: Communicator) -> Array:
    """Which of the columns that are in memory have no value, for use before the bins can tell."""
    is_empty = np.zeros(n_columns, bool)
    if not isinstance(matrix, SparseMatrix):
        columns = matrix.held if isinstance(matrix, StreamedMatrix) else matrix.columns()
        is_empty[:] = [v is not None and np.isnan(v[:1]).all() and np.isnan(v).all() for v in columns]
    return communicator.allreduce(is_empty, np.logical_and)


def all_rows(column: Column, communicator: Communicator, categorical: bool = False) -> Column:
    """The column, or on a cluster a summary of all workers' rows of it."""
    if communicator.size == 1:
        return column
    return merge_summaries(communicator.allgather(summarize(column, categorical)))


def _infer_type(column: Column, name: str, categorical: bool, communicator: Communicator) -> ColumnType:
    whole = all_rows(column, communicator, categorical)
    try:
        column_type, doubt = examine(whole, categorical)
    except DataError as error:
        raise (error if whole is column else error.replace(row=None)) from None  # a summary's rows are not the table's
    if doubt:
        warn(f"column {name!r} {doubt}")
    return column_type
