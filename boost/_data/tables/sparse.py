"""SciPy's sparse matrices, in which an absent entry is zero."""

from functools import cached_property
from typing import Any

from boost._data.columns.values import Column, readable
from boost._data.matrix import SparseMatrix
from boost._data.tables.base import Table
from boost._utils.typing import Indices
from boost.errors import DataError


class SparseTable(Table):
    def __init__(self, matrix: Any) -> None:
        if matrix.ndim != 2:
            raise DataError(f"X must have 2 dimensions, but has shape {matrix.shape}. Reshape your data")
        if matrix.dtype.kind not in "biuf":
            raise DataError(f"Complex data not supported: X must hold real numbers, not {matrix.dtype}")
        self.matrix = matrix
        self.n_rows, self.n_columns = matrix.shape

    def as_matrix(self) -> SparseMatrix:
        return SparseMatrix(self._canonical())

    def _canonical(self) -> Any:
        """CSR or CSC, with valid indices in order and no duplicates. The caller's matrix is left as it was."""
        matrix = self.matrix if self.matrix.format in ("csr", "csc") else self.matrix.tocsr()
        matrix = type(matrix)((matrix.data, matrix.indices, matrix.indptr), matrix.shape)
        try:
            matrix.check_format()
        except ValueError as error:
            raise DataError(f"X is not a valid sparse matrix: {error}") from None
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        return matrix

    def column(self, position: int) -> Column:
        return readable(self._by_column[:, [position]].toarray().ravel())

    def take(self, rows: Indices) -> Table:
        return SparseTable(self._canonical().tocsr()[rows])

    @cached_property
    def _by_column(self) -> Any:
        return self._canonical().tocsc()
