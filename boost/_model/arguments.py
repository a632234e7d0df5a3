"""The exposure and the offset of the rows to predict. By default each is the column that it named in training."""

from typing import Any

import numpy as np

from boost._data.argument_reader import ArgumentReader
from boost._data.arguments import columns_of, lookup, require
from boost._data.tables.base import Table
from boost._model.parts import ModelParts
from boost._utils.typing import Floats
from boost.errors import naming_columns


def columns_named(model: ModelParts, table: Table, exposure: Any, offset: Any) -> list[str]:
    given = _given(model, table, "exposure", exposure), _given(model, table, "offset", offset)
    return [value for value in given if isinstance(value, str)]


def read_exposure(model: ModelParts, table: Table, exposure: Any) -> Floats | None:
    exposure = _given(model, table, "exposure", exposure)
    if exposure is None:
        return None
    if model.response.task != "regression":
        raise ValueError(f"exposure is for regression; this model is for {model.response.task}")
    reader = ArgumentReader(model.schema.argument_types)
    with naming_columns({"exposure": exposure}):
        return reader.amounts(_per_row("exposure", exposure, table), "exposure", table.n_rows)


def read_offset(model: ModelParts, table: Table, offset: Any) -> Floats | None:
    """Of shape (rows, outputs)."""
    offset = _given(model, table, "offset", offset)
    if offset is None:
        if "offset" in model.arguments:
            raise ValueError("this model was fitted with an offset, so it needs offset= to predict")
        return None
    reader = ArgumentReader(model.schema.argument_types)
    with naming_columns({"offset": offset}):
        shift = reader.numbers(columns_of(_per_row("offset", offset, table), "offset", table.n_rows), "offset")
        require(np.isfinite(shift), "offset", "finite", shift)
    return model.response.loss.outputs.offset_of_each(shift).T


def _given(model: ModelParts, table: Table, name: str, value: Any) -> Any:
    column = model.arguments.get(name)
    if value is not None or column is None:
        return value
    return model.schema.header_of(column, table) or column


def _per_row(name: str, value: Any, table: Table) -> Any:
    return np.full(table.n_rows, value) if isinstance(value, int | float | np.number) else lookup(name, value, table)
