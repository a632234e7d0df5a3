"""SciPy's sparse matrices, in which an absent entry is zero."""

from typing import Any

import numpy as np

from boost._data.raw import Raw, readable
from boost._data.table import Table
from boost._typing import Indices


class SparseTable(Table):
    def __init__(self, matrix: Any) -> None:
        if matrix.ndim != 2:
            raise ValueError(f"X must have 2 dimensions, but has shape {matrix.shape}. Reshape your data")
        if matrix.dtype.kind not in "biuf":
            raise ValueError(f"Complex data not supported: X must hold real numbers, not {matrix.dtype}")
        self.matrix = matrix
        self.n_rows, self.n_columns = matrix.shape

    def numbers(self) -> Any:
        return readable(self.matrix.toarray())

    def column(self, position: int) -> Raw:
        return readable(self.matrix.tocsc()[:, [position]].toarray().ravel())

    def take(self, rows: Indices) -> Table:
        return SparseTable(self.matrix.tocsr()[rows])
