"""What a model remembers of its training table, so as to read the next one."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from boost._data.argument_reader import ArgumentTypes
from boost._data.columns.base import ColumnType
from boost._data.columns.types import NUMBER, Code
from boost._data.matrix import DenseMatrix, Matrix, SparseMatrix, StreamedMatrix
from boost._data.profile import NO_PROFILE, Profile
from boost._data.spelling import by_spelling
from boost._data.tables.arrays import ArrayTable
from boost._data.tables.base import Table
from boost._utils.typing import Array
from boost.errors import DataError, DataTypeError

LISTED_COLUMNS = 10


@dataclass(frozen=True, eq=False)
class Schema:
    """The input columns: how many, their names if any, and the type of each that is not plain numbers.

    Attributes:
        absent_is_missing: For models from XGBoost, which reads a sparse matrix that way.
        empty: The columns that had no value in training. Their type was a guess, and whatever they hold later is
            read as missing.
        optional: The columns that some training record had no key for, and that later records may lack too.
        matrix_has_codes: For imported models with named categories, whose own library would read a matrix of
            numbers as their codes.
        profile: What the columns held in training.
        argument_types: How the text of y and of the other per-row arguments was written.
    """

    n_columns: int
    names: tuple[str, ...] | None
    types: dict[int, ColumnType] = field(default_factory=dict)
    absent_is_missing: bool = False
    empty: frozenset[int] = frozenset()
    optional: frozenset[int] = frozenset()
    matrix_has_codes: bool = False
    profile: Profile = NO_PROFILE
    argument_types: ArgumentTypes = field(default_factory=dict)

    @cached_property
    def is_plain(self) -> bool:
        """Whether a matrix of numbers is read as it is."""
        return all(column_type.is_plain for column_type in self.types.values())

    def type_of(self, column: int) -> ColumnType:
        return self.types.get(column, NUMBER)

    def name(self, column: int) -> str:
        return f"x{column}" if self.names is None else self.names[column]

    def find(self, key: Any, parameter: str) -> int:
        """The position of a column that a parameter gives by name or by position."""
        if isinstance(key, str) and key in self._positions:
            return self._positions[key]
        if not isinstance(key, str) and self._positions.get(str(key), key) != key:
            raise ValueError(f"{parameter} has {key}, which could be a position or a name; give names as text: '{key}'")
        if isinstance(key, int | np.integer) and not isinstance(key, bool) and 0 <= key < self.n_columns:
            return int(key)
        raise ValueError(f"{parameter} has {key!r}, which is neither the name nor the position of a column of X")

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names or ())}

    def header_of(self, name: str, table: Table) -> str | None:
        """What a table calls a column that training knew, an input or not, if it has that column."""
        if table.names is None or name in table.names:
            return None if table.names is None else name
        return _respelt(list({*(self.names or ()), name}), table.names).get(name)

    def with_optional_keys(self, table: Table) -> Table:
        if not self.optional:
            return table
        return table.with_optional([self.header_of(name, table) or name for name in map(self.name, self.optional)])

    def require_keys(self, table: Table) -> None:
        """For predicting, where a record that lacks a key must fare alike alone and among others."""
        if not (gaps := table.first_gaps()) or table.names is None:
            return
        for column, position in enumerate(self.locate(table)):
            if (name := table.names[position]) in gaps and column not in self.optional:
                problem = "is a key that every training record had; give None for a missing value"
                raise DataError(problem, column=name, row=gaps[name])

    def preloaded(self, table: Table, arguments: Collection[str]) -> Table:
        """The table, ready for `read` and for the columns that per-row arguments name."""
        if not table.is_streamed or table.names is None:
            return table
        positions = self.locate(table)
        return table.preloaded({table.names[positions[column]] for column in (*self.types, *self.empty)}, arguments)

    def read(self, table: Table) -> Matrix:
        """The input columns, in order, as numbers and category codes."""
        positions = self.locate(table)
        if self.types and (self.matrix_has_codes or self.absent_is_missing) and table.names is None:
            table = self._as_its_library_reads(table)
        is_as_given = self.is_plain and isinstance(positions, range)
        if is_as_given and (matrix := self._few_numbers(table) or table.as_matrix()) is not None:
            if self.absent_is_missing and isinstance(matrix, SparseMatrix):
                return SparseMatrix(matrix.entries, absent=np.nan)
            return matrix
        if (matrix := self._read_few_rows(table, positions)) is not None:
            return matrix
        arrays: list[Array | None] = []
        for column, position in enumerate(positions):
            if column in self.empty:
                arrays.append(np.full(table.n_rows, np.nan))
            elif table.is_streamed and column not in self.types:
                arrays.append(None)
            else:
                with self.naming(column):
                    arrays.append(self.type_of(column).read(table.column(position)))
        return table.matrix_of(arrays, positions)

    def _few_numbers(self, table: Table) -> DenseMatrix | None:
        return None if self._has_codes else table.few_numbers()

    @cached_property
    def _has_codes(self) -> bool:
        """Codes must not come as categories, which only a column's type shows."""
        return Code() in self.types.values()

    def _as_its_library_reads(self, table: Table) -> Table:
        matrix = table.as_matrix()
        if matrix is not None and self.matrix_has_codes:
            raise DataError(
                "X is a matrix of numbers, which this model's own library reads as category codes and boost as "
                "levels; pass a table with named columns that holds the levels"
            )
        if isinstance(matrix, SparseMatrix) and self.absent_is_missing:
            return ArrayTable(SparseMatrix(matrix.entries, absent=np.nan).to_dense().arrays[0])
        return table

    def read_in_memory(self, table: Table) -> DenseMatrix | SparseMatrix:
        matrix = self.read(table.in_memory())
        assert not isinstance(matrix, StreamedMatrix)
        return matrix

    def _read_few_rows(self, table: Table, positions: Sequence[int]) -> DenseMatrix | None:
        """A value at a time, if the table is so short that this is quicker."""
        if self._readers and (rows := table.few_rows()):
            readers = list(zip(self._readers.values(), positions, strict=True))
            with suppress(TypeError, ValueError):  # reading by column says what is wrong
                values = [[read(row[position]) for read, position in readers] for row in rows]
                return DenseMatrix([np.array(values, np.float64)])
        return None

    def read_record(self, record: dict[str, Any]) -> Array | None:
        """One record as an array of one row, or None if that takes more than reading each value."""
        try:
            return np.array([[read(record[name]) for name, read in self._readers.items()]], np.float64)
        except (KeyError, TypeError, ValueError):
            return None

    @cached_property
    def _readers(self) -> dict[str, Callable[[Any], float]]:
        """By name; none where a value alone does not show that it can be read."""
        if self.names is None or self._has_codes:
            return {}
        return {name: self.type_of(column).read_value for column, name in enumerate(self.names)}

    def locate(self, table: Table) -> Sequence[int]:
        """Each input column's position in the table: by name if both have names."""
        if self.names is None or table.names is None or self.names == table.names:
            if table.n_columns != self.n_columns:
                raise DataError(
                    f"X has {table.n_columns} features, but boost is expecting {self.n_columns} features as input"
                )
            return range(self.n_columns)
        position_of = {name: position for position, name in enumerate(table.names)}
        if not all(name in position_of for name in self.names):
            position_of |= {name: position_of[theirs] for name, theirs in _respelt(self.names, table.names).items()}
        if absent := [name for name in self.names if name not in position_of]:
            listed = ", ".join(map(repr, absent[:LISTED_COLUMNS]))
            more = f" and {len(absent) - LISTED_COLUMNS} more" if len(absent) > LISTED_COLUMNS else ""
            raise DataError(f"lacks columns that the model needs: {listed}{more}", argument="X", column=absent[0])
        return [position_of[name] for name in self.names]

    @contextmanager
    def naming(self, column: int) -> Iterator[None]:
        """Say which column an error in reading is about."""
        label = column if self.names is None else self.names[column]
        try:
            yield
        except DataError as error:
            raise error.replace(column=label) from None
        except (TypeError, ValueError) as error:  # from the container's own library
            raise DataTypeError(f"cannot be read: {error}", column=label) from None


def _respelt(wanted: Sequence[str], given: Sequence[str]) -> dict[str, str]:
    """For wanted names without an exact match, the one spare name that differs only in spelling."""
    exact = set(wanted) & set(given)
    spare = [name for name in given if name not in exact]
    lacking = [name for name in wanted if name not in exact]
    theirs = by_spelling(spare)
    pairs = ((names, theirs.get(form, [])) for form, names in by_spelling(lacking).items())
    found = {names[0]: matches[0] for names, matches in pairs if len(names) == len(matches) == 1}
    # LightGBM's files have underscores for the spaces in names.
    underscored = {name.replace(" ", "_"): name for name in spare}
    return found | {name: underscored[name] for name in lacking if name in underscored}
