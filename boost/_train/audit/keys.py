"""Hash rows, so that equal rows can be found wherever they lie and however they are stored."""

from collections.abc import Sequence

import numpy as np

from boost._core.bins.hashing import add_keys
from boost._data.matrix import DenseMatrix, SparseMatrix
from boost._utils.typing import Array, Indices

# Groups that are made from keys are numbered below this, and below so many times the rows.
MAX_GROUPS, GROUPS_PER_ROW = 2**20, 16
BLOCK_CELLS, MIN_BLOCK_ROWS = 2**17, 2000  # a block of a matrix should stay in cache


def value_keys(values: Array, columns: Array | int = -1) -> Array:
    """A key for each value in its column. That of 0 is 0, so a sparse row's keys add up to its dense form's."""
    keys = np.zeros(len(values), np.uint64)
    _add_keys(values, columns, keys)
    return keys


def row_keys(matrix: DenseMatrix | SparseMatrix, columns: Sequence[int]) -> Array:
    """The sum, modulo 2**64, of each row's keys in these columns. A sparse matrix takes all of its own."""
    if isinstance(matrix, SparseMatrix):
        entries = matrix.entries.tocsr()
        totals = np.append(np.uint64(0), np.cumsum(value_keys(entries.data, entries.indices)))
        return np.diff(totals[entries.indptr])
    keys = np.zeros(matrix.n_rows, np.uint64)
    step = MIN_BLOCK_ROWS + BLOCK_CELLS // len(columns) if matrix.arrays[0].ndim == 2 else 1 + matrix.n_rows
    for start in range(0, matrix.n_rows, step):
        for column in columns:
            _add_keys(matrix.column(column)[start : start + step], column, keys[start : start + step])
    return keys


def groups_of(keys: Array, n_rows: int) -> Indices:
    """Numbers that workers agree on without an exchange. Some keys share one, which only keeps more rows together."""
    return (keys % np.uint64(min(MAX_GROUPS, GROUPS_PER_ROW * n_rows))).astype(np.intp)


def _add_keys(values: Array, columns: Array | int, keys: Array) -> None:
    readable = values if values.dtype in (np.float32, np.float64, np.int32, np.int64) else values.astype(np.float64)
    add_keys(readable, np.array(columns, np.int64, ndmin=1), keys)
