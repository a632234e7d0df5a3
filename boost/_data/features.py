"""What the trees split on, and how it is computed from the input columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from boost._arrays import frozen, starts_of, stretches
from boost._core.bins.columns import Columns
from boost._core.bins.transforms import Operation, Transforms
from boost._data.table import BatchedArrays
from boost._typing import Array, Floats, Indices

FEATURE_ARRAYS = {"source": np.int32, "operation": np.uint8, "table_size": np.int32, "tables": np.float64}


class StreamedColumns(NamedTuple):
    stream: BatchedArrays
    transforms: Transforms
    rows: Indices | None
    n_rows: int
    n_columns: int


@dataclass(frozen=True, eq=False)
class Features:
    """Feature f is `operation[f]` applied to input column `source[f]`.

    A LOOKUP takes the column's category codes through a table: the next `table_size[f]` entries of `tables`.
    """

    source: Array
    operation: Array
    table_size: Array
    tables: Floats

    def __post_init__(self) -> None:
        for name, dtype in FEATURE_ARRAYS.items():
            object.__setattr__(self, name, frozen(getattr(self, name), dtype))

    @classmethod
    def plain(cls, sources: Sequence[int] | Array, operation: int | Sequence[int] = Operation.COPY) -> "Features":
        return cls(np.asarray(sources), np.full(len(sources), operation), np.zeros(len(sources)), np.empty(0))

    @classmethod
    def lookups(cls, source: int, tables: Floats) -> "Features":
        """A feature for each row of `tables`."""
        n, size = tables.shape
        return cls(np.full(n, source), np.full(n, Operation.LOOKUP), np.full(n, size), tables.ravel())

    @classmethod
    def join(cls, parts: Sequence["Features"]) -> "Features":
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in FEATURE_ARRAYS))

    def __len__(self) -> int:
        return len(self.source)

    @cached_property
    def table_start(self) -> Array:
        return starts_of(self.table_size)

    @cached_property
    def compiled(self) -> Transforms:
        return Transforms(self)

    def of(self, arrays: list[Any], rows: Indices | None = None) -> Any:
        """These features of some rows: Columns, StreamedColumns, or for sparse input, whose features are its
        columns, a CSC matrix."""
        if isinstance(arrays, BatchedArrays):
            return StreamedColumns(arrays, self.compiled, rows, arrays.n_rows if rows is None else len(rows), len(self))
        if isinstance(arrays[0], np.ndarray):
            return Columns(arrays, self.compiled, rows)
        return (arrays[0] if rows is None else arrays[0].tocsr()[rows]).tocsc()

    def table(self, feature: int) -> Floats:
        return self.tables[self.table_start[feature] : self.table_start[feature + 1]]

    def take(self, which: Indices) -> "Features":
        tables = self.tables[stretches(self.table_start, which)]
        return Features(self.source[which], self.operation[which], self.table_size[which], tables)

    def distinct(self, used: Indices) -> tuple["Features", Indices]:
        """The used features without repeats and in order of source, and the new number of every used feature."""
        lookup_number = np.where(self.operation[used] == Operation.LOOKUP, used, 0)
        keys = np.column_stack([self.source[used], self.operation[used], lookup_number])
        _, first, inverse = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        new_number = np.zeros(len(self), np.intp)
        new_number[used] = inverse.ravel()
        return self.take(used[first]), new_number

    def check(self, n_columns: int) -> None:
        """Raise ValueError unless the kernels can trust every index."""
        valid = (
            self.source.ndim == 1
            and self.source.shape == self.operation.shape == self.table_size.shape
            and np.all((self.source >= 0) & (self.source < n_columns) & (self.operation <= max(Operation)))
            and np.all(np.diff(self.source) >= 0)
            and np.all(np.where(self.operation == Operation.LOOKUP, self.table_size >= 2, self.table_size == 0))
            and self.tables.shape == (self.table_start[-1],)
        )
        if not valid:
            raise ValueError("the features are invalid: an index is out of range")
