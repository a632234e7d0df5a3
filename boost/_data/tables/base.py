"""What every container of rows and columns can do."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from boost._data.columns.values import Column
from boost._data.matrix import DenseMatrix, Matrix, SparseMatrix
from boost._utils.limits import MAX_COLUMNS, MAX_ROWS
from boost._utils.typing import Array, Floats, Indices
from boost.errors import DataError


class Table:
    """Rows and columns. `names` is None where columns are known by position alone."""

    names: tuple[str, ...] | None = None
    n_rows: int
    n_columns: int
    is_streamed = False

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, self.n_columns

    def stored_index(self) -> set[str]:
        """The columns that Arrow's metadata says were the index of a pandas frame."""
        return set()

    def column(self, position: int) -> Column:
        raise NotImplementedError

    def values(self, position: int) -> Any:
        """A column as the container holds it, for use as y or another per-row argument."""
        raise NotImplementedError

    def select(self, positions: Sequence[int]) -> "Table":
        raise NotImplementedError

    def take(self, rows: Indices) -> "Table":
        raise NotImplementedError

    def position(self, name: str, purpose: str) -> int:
        if self.names is None:
            raise DataError(f"names the column {name!r}, but the columns of X have no names", argument=purpose)
        if name not in self.names:
            raise DataError(f"names the column {name!r}, which X does not have", argument=purpose, column=name)
        return self.names.index(name)

    def as_matrix(self) -> DenseMatrix | SparseMatrix | None:
        """The whole table at once, if it is all numbers and can be had so at little cost."""
        return None

    def few_numbers(self) -> DenseMatrix | None:
        """The rows as floats, if they are numbers and so few that converting them is quicker than checking types."""
        return None

    def few_rows(self) -> list[list[Any]] | None:
        """The rows as Python values, if there are so few that this is quicker than reading the columns."""
        return None

    def check_order(self, what: str, values: Any = None) -> None:
        """Warn if `what` is matched with the rows by position, and that is very likely not meant."""

    # Only records can lack a column in some of their rows.

    def first_gaps(self) -> dict[str, int]:
        """For each column that some row lacks, the first such row."""
        return {}

    def with_optional(self, names: Collection[str]) -> "Table":
        """The table in which rows that lack one of these columns, even all rows, have a missing value there."""
        return self

    # The rest matter only for a streamed table.

    def preloaded(self, columns: Collection[str], arguments: Collection[str], unknown: Collection[str] = ()) -> "Table":
        """The same table, after one pass that keeps what will be asked for a column at a time.

        Args:
            columns: The names that `column` will be asked for.
            arguments: The names that `values` will be asked for.
            unknown: The names that `column` will be asked for, unless the table `streams_numbers` for them.
        """
        return self

    def map(
        self, function: Callable[["Table"], Floats], columns: Sequence[int], arguments: Collection[str]
    ) -> tuple[Floats, "Table"]:
        """The function's result for each row, from one last pass over the `columns`.

        The table that comes with them has the `values` of the columns that `arguments` names, and `n_rows`.
        """
        raise NotImplementedError

    def streams_numbers(self, position: int) -> bool:
        """Whether a column is known to be plain numbers, which are only ever read in batches."""
        return False

    def matrix_of(self, arrays: list[Array | None], positions: Sequence[int]) -> Matrix:
        """The matrix of the columns at these positions. `arrays` has None for each that is to be streamed."""
        return DenseMatrix([array for array in arrays if array is not None])

    def in_memory(self) -> "Table":
        return self


def check_size(n_rows: int, n_columns: int) -> None:
    if n_rows > MAX_ROWS or n_columns > MAX_COLUMNS:
        raise DataError(
            f"X has {n_rows:,} rows and {n_columns:,} columns; the limits are {MAX_ROWS:,} and {MAX_COLUMNS:,}"
        )
