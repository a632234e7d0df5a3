"""The range and the share of missing values that each column had in training."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from boost._data.matrix import Matrix, Rows, SparseMatrix, StreamedMatrix
from boost._utils.arrays import freeze_arrays
from boost._utils.thread_pool import ThreadPool
from boost._utils.typing import Array, Floats

PROFILE_ARRAYS = {"low": np.float64, "high": np.float64, "missing": np.float64}
# The profile of a wider table could outweigh its trees, and nobody would read it.
MAX_PROFILED_COLUMNS = 10_000
# A block stays in the cache between its two reductions, and NumPy is quick only on long rows.
BLOCK_CELLS, LONG_ROW = 2**17, 1024


@dataclass(frozen=True, eq=False)
class Profile:
    """An entry for each column, in the engine's numbers, or none at all if the model does not know."""

    low: Floats
    high: Floats
    missing: Floats

    def __post_init__(self) -> None:
        freeze_arrays(self, PROFILE_ARRAYS)

    def check(self, n_columns: int) -> None:
        if not len(self.low) == len(self.high) == len(self.missing) in (0, n_columns):
            raise ValueError("invalid profile")


NO_PROFILE = Profile(np.empty(0), np.empty(0), np.empty(0))


class RangeRecorder:
    """Makes passes over streamed columns, and notes their ranges during the first, so that they cost none."""

    def __init__(self, read: Callable[[], Iterator[tuple[list[Array], Rows]]], n_columns: int) -> None:
        self.read, self.ranges, self.is_complete = read, np.full((2, n_columns), np.nan), False

    def __call__(self) -> Iterator[tuple[list[Array], Rows]]:
        for arrays, rows in self.read():
            if not self.is_complete:
                self.ranges = _widest([self.ranges, np.column_stack(list(map(_range_of, arrays)))])
            yield arrays, rows
        self.is_complete = True


def ranges_of(matrix: Matrix, threads: int) -> Floats:
    """Each column's least and greatest value, of shape (2, columns); NaN if it has none."""
    if isinstance(matrix, SparseMatrix):
        return _sparse_ranges(matrix.entries.tocsc())
    if isinstance(matrix, StreamedMatrix):
        assert isinstance(matrix.read, RangeRecorder)
        streamed = iter(matrix.read.ranges.T)
        return np.column_stack([next(streamed) if held is None else _range_of(held) for held in matrix.held])
    first = matrix.arrays[0]
    n_blocks = 1 + sum(array.size for array in matrix.arrays) // BLOCK_CELLS
    with ThreadPool(min(threads, n_blocks)) as pool:
        if first.ndim == 2 and not first.flags.f_contiguous:
            return _widest(pool.map(_block_ranges, np.array_split(first, n_blocks)))
        return np.column_stack(pool.map(_range_of, matrix.columns()))


def _range_of(values: Array) -> Floats:
    """Along the first axis."""
    if not len(values):
        return np.full((2, *values.shape[1:]), np.nan)
    return np.array([np.fmin.reduce(values), np.fmax.reduce(values)], np.float64)


def _block_ranges(block: Array) -> Floats:
    n_rows, n_columns = block.shape
    side_by_side = max(1, LONG_ROW // n_columns)
    n_even = n_rows - n_rows % side_by_side
    ends = _range_of(block[:n_even].reshape(-1, side_by_side * n_columns)).reshape(-1, n_columns)
    return _range_of(np.concatenate([ends, block[n_even:]]))


def _sparse_ranges(by_column: Any) -> Floats:
    n_entries = np.diff(by_column.indptr)
    ranges = np.tile(np.where(n_entries < by_column.shape[0], 0, np.nan), (2, 1))
    filled = np.flatnonzero(n_entries)
    for end, extreme in zip(ranges, (np.fmin, np.fmax), strict=True):
        end[filled] = extreme(end[filled], extreme.reduceat(by_column.data, by_column.indptr[filled]))
    return ranges


def _widest(ranges: list[Floats]) -> Floats:
    return _range_of(np.concatenate(ranges))
