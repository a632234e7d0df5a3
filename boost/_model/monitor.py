"""Notice when a column that was nearly complete in training arrives mostly missing or unseen."""

import numpy as np

from boost._data.columns.types import FIRST_LEVEL, Category
from boost._data.matrix import DenseMatrix
from boost._data.schema import Schema
from boost._utils.typing import Array
from boost.errors import warn

# A column is complete if less than this share of its training rows was missing or of a level too rare to store.
MAX_TRAINING_SHARE = 0.05
# A batch of at least so many rows is suspect if more than this share of a complete column is missing or unseen.
MIN_ROWS, SUSPECT_SHARE = 200, 0.5
# Only columns with a gap among so many evenly spaced rows are counted in full, which keeps clean batches quick.
PROBED_ROWS = 16


class ColumnMonitor:
    """Warns once for each of a model's complete columns."""

    def __init__(self, schema: Schema, complete_columns: Array) -> None:
        self.schema = schema
        self.is_watched = np.zeros(schema.n_columns, bool)
        self.is_watched[complete_columns] = True
        # A value is known unless it is NaN or below its column's entry here.
        self.lowest_known = np.full(schema.n_columns, -np.inf)
        self.lowest_known[[column for column, of in schema.types.items() if isinstance(of, Category)]] = FIRST_LEVEL

    def check(self, matrix: DenseMatrix) -> None:
        if matrix.n_rows < MIN_ROWS:
            return
        step = matrix.n_rows // PROBED_ROWS | 1  # odd, since rows often alternate
        is_known = matrix.to_array(slice(None, None, step)) >= self.lowest_known
        if np.count_nonzero(is_known) == is_known.size:
            return
        for column in np.flatnonzero(self.is_watched & ~is_known.all(axis=0)).tolist():
            share = 1 - np.count_nonzero(matrix.column(column) >= self.lowest_known[column]) / matrix.n_rows
            if share > SUSPECT_SHARE:
                self.is_watched[column] = False
                self._warn(column, share)

    def _warn(self, column: int, share: float) -> None:
        fault = "missing or has levels that training never saw" if self.lowest_known[column] > 0 else "missing"
        warn(
            f"column {self.schema.name(column)!r} is {fault} in {share:.0%} of these rows, against less than "
            f"{MAX_TRAINING_SHARE:.0%} in training, so it cannot inform their predictions. Check where the column "
            "comes from, or train again on rows like these"
        )
