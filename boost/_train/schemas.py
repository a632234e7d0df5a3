"""Learn the schema from the training table, wherever its rows are."""

from collections.abc import Collection
from dataclasses import replace

from boost._data.columns.inference import infer_type, merge_summaries, summarize
from boost._data.columns.types import NUMBER, Category, ColumnType, has_huge_integers
from boost._data.columns.values import Column
from boost._data.matrix import DenseMatrix, Matrix, SparseMatrix
from boost._data.schema import Schema
from boost._data.tables.base import Table
from boost._distributed.communicator import Communicator
from boost._utils.typing import Array
from boost.errors import DataError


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
            column_type = _infer_type(column, position in categorical, communicator)
            if column_type != NUMBER:
                types[position] = column_type
            if column_type != NUMBER or not table.is_streamed:
                arrays[position] = column_type.read(column)
    return replace(schema, types=types), table.matrix_of(arrays, range(table.n_columns))


def extend_schema(schema: Schema, table: Table, communicator: Communicator) -> Schema:
    """The schema of a model to go on from, with the table's new levels added after the known ones."""
    types, positions = dict(schema.types), schema.locate(table)
    for column, known in schema.types.items():
        if isinstance(known, Category):
            with schema.naming(column):
                found = _infer_type(table.column(positions[column]), True, communicator)
            assert isinstance(found, Category)
            types[column] = known.extended(found)
    return replace(schema, types=types)


def _infer_type(column: Column, categorical: bool, communicator: Communicator) -> ColumnType:
    if communicator.size == 1:
        return infer_type(column, categorical)
    try:
        return infer_type(merge_summaries(communicator.allgather(summarize(column, categorical))), categorical)
    except DataError as error:
        raise error.replace(row=None) from None  # a summary's rows are not the table's
