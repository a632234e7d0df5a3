"""Monotone and interaction constraints, from the user's columns to the engine's features."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from boost._data.columns.types import Category
from boost._data.schema import Schema
from boost._features.feature_map import FeatureMap
from boost._train.params import Params
from boost._utils.typing import Array


class FeatureConstraints(NamedTuple):
    """Each feature's direction, whether a tree may use it at all, and the groups by source set."""

    directions: Array
    is_usable: Array
    groups: Array | None


@dataclass(frozen=True)
class Constraints:
    """Per input column: its direction, and whether it is in each group of columns that may share a path."""

    directions: Array
    groups: Array | None

    @classmethod
    def read(cls, params: Params, schema: Schema) -> "Constraints":
        return cls(_directions(params.monotone_constraints, schema), _groups(params.interaction_constraints, schema))

    def of_features(self, features: FeatureMap) -> FeatureConstraints:
        """A feature of several columns is left out if it could break a constraint on any of them."""
        sets, is_single = features.source_set, features.n_sources == 1
        groups = None if self.groups is None else features.by_set(self.groups).astype(np.uint8)
        is_free = features.by_set(self.directions == 0)
        if groups is not None:
            is_free &= groups.any(axis=0)
        first_sources = features.sources[features.source_start[:-1]]
        return FeatureConstraints(self.directions[first_sources], is_single | is_free[sets], groups)


def _directions(wanted: Mapping[Any, int] | Collection[int] | None, schema: Schema) -> Array:
    directions = np.zeros(schema.n_columns, np.int8)
    if wanted is None:
        return directions
    if not hasattr(wanted, "items"):  # which a pandas Series has too, for its index
        if len(wanted) != schema.n_columns:
            raise ValueError(f"monotone_constraints has {len(wanted)} entries, but X has {schema.n_columns} columns")
        wanted = dict(zip(schema.names or range(schema.n_columns), wanted, strict=True))
    for key, direction in wanted.items():
        column = schema.find(key, "monotone_constraints")
        if direction not in (-1, 0, 1):
            raise ValueError(f"monotone_constraints must be -1, 0 or 1, but is {direction!r} for column {key!r}")
        if direction and isinstance(column_type := schema.type_of(column), Category) and not column_type.ordered:
            raise ValueError(
                f"monotone_constraints has column {key!r}, whose categories have no order; give it as an ordered "
                "categorical, or as numbers"
            )
        directions[column] = direction
    return directions


def _groups(wanted: Sequence[Sequence[object]] | None, schema: Schema) -> Array | None:
    if wanted is None or len(wanted) == 0:
        return None
    groups = np.zeros((len(wanted), schema.n_columns), np.uint8)
    for flags, group in zip(groups, wanted, strict=True):
        flags[[schema.find(key, "interaction_constraints") for key in group]] = 1
    return groups
