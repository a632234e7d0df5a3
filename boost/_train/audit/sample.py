"""A random sample of the training rows, which is the same in memory, streamed and on every worker of a cluster."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from boost._data.matrix import DenseMatrix, SparseMatrix, StreamedMatrix
from boost._distributed.communicator import Communicator
from boost._train.audit.keys import row_keys
from boost._train.inputs import TrainingData
from boost._utils.typing import Array, Floats, Indices

# If every row has one partner, a sample of 24 square roots of the rows holds about 290 of the pairs.
MIN_ROWS, ROWS_PER_ROOT = 2000, 24
# A first look takes so many rows, of the columns that are no plain numbers and of so many that are.
FEW_ROWS, MAX_COLUMNS = 256, 1000


class RowSample:
    """The rows come in random order, and no column is read until it is asked for.

    A streamed source's plain numbers take one pass, or count as missing unless the sample `may_stream`.
    """

    def __init__(self, data: TrainingData, n_rows: int, may_stream: bool, communicator: Communicator) -> None:
        self.schema, self.matrix, self.target = data.schema, data.dataset.matrix, data.dataset.target
        self.n_rows, self.may_stream, self.communicator = n_rows, may_stream, communicator
        self.size = min(n_rows, max(MIN_ROWS, round(ROWS_PER_ROOT * math.sqrt(n_rows))))
        self.positions = np.random.default_rng(0).choice(n_rows, self.size, replace=False)  # among all workers' rows
        # No cached property may wait for other workers: in Python 3.11, those in one process would share its lock.
        self.y = np.nan_to_num(self.take(self.target.y), posinf=np.inf)

    @cached_property
    def columns(self) -> list[int]:
        """Those that a first look takes in."""
        return sorted({*self.schema.types, *range(min(self.schema.n_columns, MAX_COLUMNS))})

    @cached_property
    def labels(self) -> Indices:
        """The rank of each row's target among the distinct ones."""
        order, labels = np.lexsort(self.y[::-1]), np.zeros(self.size, np.intp)
        labels[order[1:]] = np.cumsum((self.y[:, order[1:]] != self.y[:, order[:-1]]).any(axis=0))
        return labels

    def take(self, per_row: Array) -> Array:
        """The sampled rows of an array that has this worker's rows on its last axis."""
        rows, places = self._own
        return self._gathered(per_row[..., rows], places)

    def is_held(self, column: int) -> bool:
        return not isinstance(self.matrix, StreamedMatrix) or self.matrix.held[column] is not None

    def values(self, columns: Sequence[int], most_rows: int | None = None) -> Floats:
        """Some columns of the sampled rows, or of the first so many, of shape (columns, rows)."""
        matrix, (rows, places) = self.matrix, self._own
        kept = np.flatnonzero(places < (most_rows or self.size))
        rows = rows[kept]
        if isinstance(matrix, SparseMatrix):
            entries = matrix.entries
            values = (entries[rows][:, columns] if entries.format == "csr" else entries[:, columns][rows]).toarray().T
        elif isinstance(matrix, DenseMatrix) and matrix.arrays[0].ndim == 2:
            values = matrix.arrays[0][rows[:, None], np.array(columns, np.intp)].T
        else:
            values = [matrix.column(c)[rows] if self.is_held(c) else self._streamed[0][c, kept] for c in columns]
        return self._gathered(np.asarray(values, np.float64).reshape(len(columns), len(rows)), places[kept])

    @property
    def streamed_keys(self) -> Array:
        """For a streamed source, the keys of all this worker's rows, which the sample's pass yields as well."""
        return self._streamed[1]

    @cached_property
    def _own(self) -> tuple[Indices, Indices]:
        """This worker's sampled rows, in rising order, and their places in the sample."""
        places = np.argsort(self.positions)
        if self.target.ids is None:
            return self.positions[places], places
        rows = np.flatnonzero(np.isin(self.target.ids, self.positions))
        return rows, places[np.searchsorted(self.positions[places], self.target.ids[rows])]

    def _gathered(self, values: Array, places: Indices) -> Array:
        return self.communicator.concatenate(values)[..., np.argsort(self.communicator.concatenate(places))]

    @cached_property
    def _streamed(self) -> tuple[Floats, Array]:
        assert isinstance(self.matrix, StreamedMatrix)
        rows, n_columns = self._own[0], self.schema.n_columns
        values, keys = np.full((n_columns, len(rows)), np.nan), np.zeros(self.matrix.n_rows, np.uint64)
        for batch in self.matrix.batches() if self.may_stream else ():
            own, places = batch.find(rows)
            values[:, places] = batch.matrix.to_array(own).T
            keys[batch.rows] = row_keys(batch.matrix, range(n_columns))
        return values, keys
