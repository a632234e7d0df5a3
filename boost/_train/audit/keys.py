"""Hash rows, so that equal rows can be found wherever they lie and however they are stored."""

from collections.abc import Sequence

import numpy as np

from boost._data.matrix import DenseMatrix, SparseMatrix
from boost._utils.typing import Array, Indices

# Groups that are made from keys are numbered below this, and below so many times the rows.
MAX_GROUPS, GROUPS_PER_ROW = 2**20, 16
BLOCK_CELLS = 2**16  # which stay in cache


def value_keys(values: Array, columns: Array | int = -1) -> Array:
    """A key for each value in its column. That of 0 is 0, so a sparse row's keys add up to its dense form's."""
    numbers = np.add(values, 0.0, dtype=np.float64)  # which also turns -0.0 into 0.0
    numbers[np.isnan(numbers)] = np.nan
    factors = _mixed(np.atleast_1d(columns + 2).astype(np.uint64)) | np.uint64(1)
    return _mixed(_mixed(numbers.view(np.uint64)) * factors)


def row_keys(matrix: DenseMatrix | SparseMatrix, columns: Sequence[int]) -> Array:
    """The sum, modulo 2**64, of each row's keys in these columns. A sparse matrix takes all of its own."""
    if isinstance(matrix, SparseMatrix):
        entries = matrix.entries.tocsr()
        totals = np.append(np.uint64(0), np.cumsum(value_keys(entries.data, entries.indices)))
        return np.diff(totals[entries.indptr])
    keys, positions = np.zeros(matrix.n_rows, np.uint64), np.array(columns)
    if matrix.arrays[0].ndim == 1:
        for column in columns:
            keys += value_keys(matrix.column(column), column)
        return keys
    step = 1 + BLOCK_CELLS // len(columns)
    for start in range(0, matrix.n_rows, step):
        block = matrix.arrays[0][start : start + step, positions]
        keys[start : start + step] = value_keys(block, positions).sum(axis=1)
    return keys


def groups_of(keys: Array, n_rows: int) -> Indices:
    """Numbers that workers agree on without an exchange. Some keys share one, which only keeps more rows together."""
    return (keys % np.uint64(min(MAX_GROUPS, GROUPS_PER_ROW * n_rows))).astype(np.intp)


def _mixed(bits: Array) -> Array:
    bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return bits ^ (bits >> np.uint64(29))
