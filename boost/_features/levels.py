"""The columns whose values are levels: categories, and whole numbers that may be codes."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from boost._data.columns.types import FIRST_LEVEL, MIN_LEVEL_ROWS, Category, ColumnType, Number
from boost._data.matrix import DenseMatrix, StreamedMatrix
from boost._distributed.communicator import Communicator
from boost._features.feature_map import FeatureMap
from boost._utils.typing import Array, Floats

# A few cuts single out any one of so many numbers, and a few sets any one of so many levels.
FEW_LEVELS = 16


class LevelColumn(NamedTuple):
    """`code_column` is where the training matrix has the codes. A column of numbers has the `numbers` of its levels."""

    column: int
    code_column: int
    n_codes: int
    numbers: Floats | None = None

    def lookups(self, tables: Floats) -> FeatureMap:
        """A feature of the input column for each of `tables`, which go by code."""
        if self.numbers is None:
            return FeatureMap.lookups([self.column], tables)
        return FeatureMap.matches(self.column, self.numbers, tables)


def find_level_columns(
    matrix: DenseMatrix | StreamedMatrix, n_columns: int, types: Mapping[int, ColumnType], communicator: Communicator
) -> tuple[list[LevelColumn], list[Array]]:
    """Those among `types`, and the codes of the numbers, which are to follow the matrix's own columns."""
    found: list[LevelColumn] = []
    added: list[Array] = []
    for column, column_type in types.items():
        if isinstance(column_type, Category) or (isinstance(column_type, Number) and column_type.may_be_codes):
            levels, codes = level_column(column, column_type, matrix.column(column), communicator)
            if levels.numbers is None:
                found.append(levels)
            elif len(levels.numbers) > FEW_LEVELS:
                found.append(levels._replace(code_column=n_columns + len(added)))
                added.append(codes)
    return found, added


def level_column(
    column: int, column_type: ColumnType, values: Array, communicator: Communicator
) -> tuple[LevelColumn, Array]:
    """With each row's code. The levels of numbers are those that repeat among all workers' rows."""
    if isinstance(column_type, Category):
        return LevelColumn(column, column, FIRST_LEVEL + len(column_type.levels)), values.astype(np.int32, copy=False)
    own, own_counts = np.unique(values[~np.isnan(values)], return_counts=True)
    numbers, place = np.unique(communicator.concatenate(own), return_inverse=True)
    numbers = numbers[np.bincount(place, communicator.concatenate(own_counts)) >= MIN_LEVEL_ROWS].astype(np.float64)
    code_of = FeatureMap.matches(0, numbers, np.arange(FIRST_LEVEL + len(numbers), dtype=float)[None])
    [codes] = code_of.values(DenseMatrix([values]), np.array([0]))
    return LevelColumn(column, column, FIRST_LEVEL + len(numbers), numbers), codes.astype(np.int32)


def rank_feature(column: int, category: Category) -> FeatureMap:
    """An ordered category's place in its order."""
    return FeatureMap.lookups([column], np.r_[np.full(FIRST_LEVEL, np.nan), : len(category.levels)][None])
