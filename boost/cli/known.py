"""What a fitted model knows that helps to read a file."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from boost._data.columns.types import FIRST_LEVEL, Category
from boost._data.schema import Schema
from boost._data.tables.containers import as_table
from boost._utils.typing import Array, Floats
from boost.cli import cells
from boost.errors import DataError
from boost.model import Model


def numeric_arguments(model: Model) -> dict[str, str]:
    """The per-row arguments that are numbers and no features, with the columns that they named in training."""
    numeric = ("sample_weight", "exposure", "offset", *(["y"] if model.classes is None else []))
    return {argument: name for argument, name in model.arguments.items() if name and argument in numeric}


def is_in_range(schema: Schema, column: int, numbers: Floats | float) -> Array:
    """False if the model knows no range."""
    low, high = (schema.profile.low[column], schema.profile.high[column]) if len(schema.profile.low) else (np.nan,) * 2
    return np.logical_and(low <= numbers, numbers <= high)


def may_be_data(schema: Schema | None, row: pa.Table) -> bool:
    """Whether the model can read the row, or knows one of its cells."""
    known = list(_known_cells(schema, row))
    return bool(known) and (any(known) or None not in known)


def is_typical(schema: Schema | None, row: pa.Table) -> bool:
    """Whether the model knows all the row's cells."""
    known = list(_known_cells(schema, row))
    return bool(known) and all(known)


def _known_cells(schema: Schema | None, row: pa.Table) -> Iterator[bool | None]:
    """For each input, whether it is a known level or within the range of training, or None if it cannot be read."""
    if schema is None or schema.names is None:
        return
    try:
        positions = schema.locate(as_table(row))
    except DataError:  # which is reported once the rows are read
        return
    for column, position in enumerate(positions):
        if column in schema.empty:
            continue
        column_type = schema.type_of(column)
        try:
            (value,) = cells.read_as(column_type, row.column(position))
        except DataError:
            yield None
        else:
            yield bool(
                value >= FIRST_LEVEL if isinstance(column_type, Category) else is_in_range(schema, column, value)
            )
