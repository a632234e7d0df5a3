"""A model's input columns as a table: how each is read, and what it held in training."""

import datetime as dt
import math
from typing import Any

import numpy as np

from boost._data.columns.base import ColumnType
from boost._data.columns.types import Category, Code, Datetime, Duration, Number
from boost._model.forest import LEAF
from boost._model.parts import ModelParts
from boost._utils.typing import Array


def table(model: ModelParts) -> dict[str, Array]:
    schema, profile = model.schema, model.schema.profile
    types = list(map(schema.type_of, range(schema.n_columns)))
    is_known = len(profile.low) > 0
    low, high, missing = (profile.low, profile.high, profile.missing) if is_known else np.full((3, len(types)), np.nan)
    features = np.union1d(model.forest.feature[model.forest.feature != LEAF], model.linear.feature)
    columns: dict[str, list[Any]] = {
        "column": model.feature_names,
        "type": ["empty" if column in schema.empty else _name(of) for column, of in enumerate(types)],
        "format": [of.format and str(of.format) for of in types],
        "levels": [of.levels if isinstance(of, Category) else None for of in types],
        "range": list(map(_range, types, low.tolist(), high.tolist())),
    }
    return {name: np.fromiter(values, object, len(types)) for name, values in columns.items()} | {
        "missing": missing.copy(),
        "used": np.isin(np.arange(len(types)), model.features.take(features).sources),
    }


def _name(column_type: ColumnType) -> str:
    if isinstance(column_type, Number) and not isinstance(column_type, Code):
        return "number or code" if column_type.may_be_codes else "number"
    return "ordered category" if isinstance(column_type, Category) and column_type.ordered else column_type.name


def _range(column_type: ColumnType, low: float, high: float) -> tuple[Any, Any] | None:
    return None if math.isnan(low) else (_shown(column_type, low), _shown(column_type, high))


def _shown(column_type: ColumnType, number: float) -> Any:
    if isinstance(column_type, Datetime):
        return np.datetime64(math.floor(number), "s").item()
    if isinstance(column_type, Duration):
        return dt.timedelta(seconds=number)
    return column_type.origin + int(number) if isinstance(column_type, Number) and column_type.origin else number
