"""What the trees split on, and how it is computed from the input columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from boost._core.bins.binning import read_columns
from boost._core.bins.columns import Columns
from boost._core.bins.transforms import Operation, Transforms
from boost._data.columns.types import FIRST_LEVEL, Category, ColumnType, level_of
from boost._data.matrix import DenseMatrix
from boost._utils.arrays import freeze_arrays, starts_of, stretches
from boost._utils.typing import Array, Floats, Indices

FEATURE_ARRAYS = {
    "operation": np.uint8,
    "n_sources": np.int32,
    "sources": np.int32,
    "n_codes": np.int32,
    "tables": np.float64,
}
MAX_TABLE_SIZE = 2**31 - 1


@dataclass(frozen=True, eq=False)
class FeatureMap:
    """Feature f is `operation[f]` applied to the next `n_sources[f]` input columns of `sources`.

    A LOOKUP takes its sources' category codes through the next table in `tables`. The table has an axis for each
    source, whose length is in `n_codes`. A MATCH is a LOOKUP in one column of numbers: its table is followed by the
    sorted numbers that its levels stand for, and `n_codes` counts both. Other operations have a single source, with an
    `n_codes` of 0.

    Whatever is reported about a feature goes to its *source set*, and is then shared equally among that set's
    columns. The set of one column has that column's number, and sets of several follow the highest source.
    """

    operation: Array
    n_sources: Array
    sources: Array
    n_codes: Array
    tables: Floats

    def __post_init__(self) -> None:
        freeze_arrays(self, FEATURE_ARRAYS)

    @classmethod
    def plain(cls, columns: Sequence[int] | Array, operation: int | Sequence[int] = Operation.COPY) -> "FeatureMap":
        """A feature for each of these columns."""
        n = len(columns)
        return cls(np.full(n, operation), np.ones(n), np.asarray(columns), np.zeros(n), np.empty(0))

    @classmethod
    def lookups(cls, columns: Sequence[int], tables: Floats) -> "FeatureMap":
        """A feature for each of `tables`, whose further axes go by the codes of these columns."""
        n = len(tables)
        return cls(
            operation=np.full(n, Operation.LOOKUP),
            n_sources=np.full(n, len(columns)),
            sources=np.tile(columns, n),
            n_codes=np.tile(tables.shape[1:], n),
            tables=tables.ravel(),
        )

    @classmethod
    def matches(cls, column: int, numbers: Floats, tables: Floats) -> "FeatureMap":
        """As `lookups`, for a column whose levels are these sorted numbers."""
        with_numbers = np.column_stack([tables, np.tile(numbers, (len(tables), 1))])
        return replace(cls.lookups([column], with_numbers), operation=np.full(len(tables), Operation.MATCH))

    @classmethod
    def join(cls, parts: Sequence["FeatureMap"]) -> "FeatureMap":
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in FEATURE_ARRAYS))

    def __len__(self) -> int:
        return len(self.operation)

    @cached_property
    def source_start(self) -> Array:
        return starts_of(self.n_sources)

    @cached_property
    def table_start(self) -> Array:
        return starts_of(np.multiply.reduceat(self.n_codes, self.source_start[:-1], dtype=np.int64))

    @cached_property
    def compiled(self) -> Transforms:
        return Transforms(self)

    def of(self, matrix: DenseMatrix, rows: Indices | None = None) -> Columns:
        """These features of some rows, computed as the engine reads them."""
        return Columns(matrix.arrays, self.compiled, rows)

    def values(self, matrix: DenseMatrix, features: Array) -> Floats:
        """Some features of all rows, of shape (features, rows)."""
        return read_columns(self.of(matrix), features.astype(np.intp))

    def columns(self, feature: int) -> list[int]:
        return list(self.sources[self.source_start[feature] : self.source_start[feature + 1]].tolist())

    def table(self, feature: int) -> Floats:
        return self.tables[self.table_start[feature] : self.table_start[feature + 1] - len(self.numbers(feature))]

    def numbers(self, feature: int) -> Floats:
        """What the levels of a MATCH stand for; nothing for another operation."""
        start, end = self.table_start[feature : feature + 2]
        n_numbers = (end - start - FIRST_LEVEL) // 2 if self.operation[feature] == Operation.MATCH else 0
        return self.tables[end - n_numbers : end]

    def category(self, feature: int, column_type: ColumnType) -> Category:
        """The levels that the table of a feature of one column goes by."""
        if isinstance(column_type, Category):
            return column_type
        return Category(tuple(map(level_of, self.numbers(feature).tolist())), numeric=True)

    @cached_property
    def joint_sets(self) -> dict[tuple[int, ...], int]:
        """The source sets of several columns, with their numbers."""
        distinct = {self._column_set(feature) for feature in np.flatnonzero(self.n_sources > 1).tolist()}
        return {columns: number for number, columns in enumerate(sorted(distinct), self._n_single_sets)}

    @cached_property
    def source_set(self) -> Array:
        """The number of each feature's source set."""
        numbers = self.sources[self.source_start[:-1]]
        for feature in np.flatnonzero(self.n_sources > 1).tolist():
            numbers[feature] = self.joint_sets[self._column_set(feature)]
        return numbers

    @cached_property
    def ids(self) -> Array:
        """A number for each feature. A copy has its column's, whichever other columns are left out."""
        return np.where(self.operation == Operation.COPY, self.source_set, ~np.arange(len(self))).astype(np.intc)

    def n_sets(self, n_columns: int) -> int:
        """The length of an axis over source sets."""
        return self._n_single_sets + len(self.joint_sets) if self.joint_sets else n_columns

    def by_column(self, amounts: Floats, n_columns: int, axis: int = 0) -> Floats:
        """Turn an axis over source sets into one over columns."""
        if not self.joint_sets:
            return amounts
        by_set = np.moveaxis(amounts, axis, 0)
        by_column = np.zeros((n_columns, *by_set.shape[1:]))
        by_column[: self._n_single_sets] = by_set[: self._n_single_sets]
        for columns, number in self.joint_sets.items():
            by_column[list(columns)] += by_set[number] / len(columns)
        return np.moveaxis(by_column, 0, axis)

    def by_set(self, flags: Array) -> Array:
        """Turn a last axis over columns into one over source sets, each flagged if all its columns are."""
        if not self.joint_sets:
            return flags
        joint = [flags[..., list(columns)].all(axis=-1, keepdims=True) for columns in self.joint_sets]
        return np.concatenate([flags[..., : self._n_single_sets], *joint], axis=-1)

    def take(self, features: Indices) -> "FeatureMap":
        positions = stretches(self.source_start, features)
        return FeatureMap(
            operation=self.operation[features],
            n_sources=self.n_sources[features],
            sources=self.sources[positions],
            n_codes=self.n_codes[positions],
            tables=self.tables[stretches(self.table_start, features)],
        )

    def distinct(self, used: Indices) -> tuple["FeatureMap", Indices]:
        """The used features without repeats and in order of first source, and the new number of each used one."""
        variants: dict[tuple[bytes, ...], int] = {}
        variant = np.zeros(len(self), np.intp)
        for feature in used[self._has_table[used]].tolist():
            positions = slice(*self.source_start[feature : feature + 2])
            content = self.sources[positions], self.n_codes[positions], self.table(feature), self.numbers(feature)
            variant[feature] = variants.setdefault(tuple(array.tobytes() for array in content), len(variants))
        keys = np.column_stack([self.sources[self.source_start[used]], self.operation[used], variant[used]])
        _, first, inverse = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        new_number = np.zeros(len(self), np.intp)
        new_number[used] = inverse.ravel()
        return self.take(used[first]), new_number

    def check(self, n_columns: int) -> None:
        """Raise ValueError unless the kernels can trust every index."""
        is_lookup = self.operation == Operation.LOOKUP
        valid = (
            self.operation.shape == self.n_sources.shape == (len(self),)
            and np.all(self.operation <= max(Operation))
            and np.all(np.where(is_lookup, self.n_sources >= 1, self.n_sources == 1))
            and self.sources.shape == self.n_codes.shape == (self.source_start[-1],)
            and np.all((self.sources >= 0) & (self.sources < n_columns))
            and np.all(np.diff(self.sources[self.source_start[:-1]]) >= 0)
            and np.all(np.where(self._has_table.repeat(self.n_sources), self.n_codes >= 2, self.n_codes == 0))
            and np.all(np.multiply.reduceat(self.n_codes, self.source_start[:-1], dtype=float) <= MAX_TABLE_SIZE)
            and self.tables.shape == (self.table_start[-1],)
        )
        if not valid:
            raise ValueError("the features are invalid: an index is out of range")

    @cached_property
    def _has_table(self) -> Array:
        return (self.operation == Operation.LOOKUP) | (self.operation == Operation.MATCH)

    @cached_property
    def _n_single_sets(self) -> int:
        return int(self.sources.max(initial=-1)) + 1

    def _column_set(self, feature: int) -> tuple[int, ...]:
        return tuple(sorted(set(self.columns(feature))))
