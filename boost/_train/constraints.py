"""Monotone and interaction constraints, from the user's columns to the engine's features."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from boost._data.kinds import Category
from boost._data.schema import Schema, find_column
from boost._train.params import Params
from boost._typing import Array


@dataclass(frozen=True)
class Constraints:
    """Per input column: its direction, and whether it is in each group of columns that may share a path."""

    directions: Array
    groups: Array | None

    @classmethod
    def read(cls, params: Params, schema: Schema) -> "Constraints":
        return cls(_directions(params.monotone_constraints, schema), _groups(params.interaction_constraints, schema))


def _directions(wanted: Mapping[object, int] | list[int] | None, schema: Schema) -> Array:
    directions = np.zeros(schema.n_columns, np.int8)
    if wanted is None:
        return directions
    if not isinstance(wanted, Mapping):
        if len(wanted) != schema.n_columns:
            raise ValueError(f"monotone_constraints has {len(wanted)} entries, but X has {schema.n_columns} columns")
        wanted = dict(zip(schema.names or range(schema.n_columns), wanted, strict=True))
    for key, direction in wanted.items():
        column = find_column(key, schema.names, schema.n_columns, "monotone_constraints")
        if direction not in (-1, 0, 1):
            raise ValueError(f"monotone_constraints must be -1, 0 or 1, but is {direction!r} for column {key!r}")
        if direction and isinstance(schema.kind(column), Category):
            raise ValueError(f"monotone_constraints has column {key!r}, whose categories have no order")
        directions[column] = direction
    return directions


def _groups(wanted: list[list[object]] | None, schema: Schema) -> Array | None:
    if wanted is None or len(wanted) == 0:
        return None
    groups = np.zeros((len(wanted), schema.n_columns), np.uint8)
    for flags, group in zip(groups, wanted, strict=True):
        flags[[find_column(key, schema.names, schema.n_columns, "interaction_constraints") for key in group]] = 1
    return groups
