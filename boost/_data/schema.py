"""What a model remembers of its training table, so as to read the next one."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from boost._data.inference import infer_kind
from boost._data.kinds import EXACT_INTEGERS, MIN_LEVEL_ROWS, NUMBER, Category, Code, Kind
from boost._data.raw import Coded, Raw, factorize, factorize_numbers
from boost._data.table import Table, is_sparse
from boost._peers import Peers
from boost._typing import Array


@dataclass(frozen=True, eq=False)
class Schema:
    """The input columns: how many, their names if any, and the kind of each that is not plain numbers.

    `absent_is_missing` is for models from XGBoost, which reads a sparse matrix that way.
    """

    n_columns: int
    names: tuple[str, ...] | None
    kinds: dict[int, Kind] = field(default_factory=dict)
    absent_is_missing: bool = False

    @classmethod
    def learn(cls, table: Table, categorical: Collection[int], peers: Peers) -> tuple["Schema", list[Any]]:
        """The table's schema, and the table as `read` would give it."""
        schema = cls(table.n_columns, table.names)
        matrix = table.numbers()
        if not peers.max(matrix is None) and not categorical and not peers.max(_has_huge_integers(matrix)):
            return schema, [matrix]
        if is_sparse(matrix):
            raise ValueError("categorical_features cannot be columns of a sparse X; pass a table instead")
        arrays: list[Any] = []
        for position in range(table.n_columns):
            arrays.append(None)
            if table.holds_plain_numbers(position) and position not in categorical:
                continue
            with schema.naming(position):
                raw = table.column(position)
                if (
                    kind := infer_kind(_pooled(raw, position in categorical, peers), position in categorical)
                ) != NUMBER:
                    schema.kinds[position] = kind
                if not (table.is_streamed and kind == NUMBER):
                    arrays[-1] = kind.read(raw)
        return schema, table.deferred(arrays, range(table.n_columns))

    def extended(self, table: Table, peers: Peers) -> "Schema":
        """This schema, with the table's new levels added after the known ones."""
        kinds = dict(self.kinds)
        positions = self.locate(table)
        for column, kind in self.kinds.items():
            if isinstance(kind, Category):
                with self.naming(column):
                    found = infer_kind(_pooled(table.column(positions[column]), True, peers), categorical=True)
                assert isinstance(found, Category)
                kinds[column] = kind.extended(found)
        return replace(self, kinds=kinds)

    def kind(self, column: int) -> Kind:
        return self.kinds.get(column, NUMBER)

    def name(self, column: int) -> str:
        return f"x{column}" if self.names is None else self.names[column]

    def read(self, table: Table, quickly: bool = False) -> list[Any]:
        """The input columns as numbers and category codes: arrays that stand side by side, in order.

        Unless `quickly`, a schema with any kinds gives an array for each column.
        """
        positions = self.locate(table)
        if not self.kinds and isinstance(positions, range) and (matrix := table.numbers()) is not None:
            return [matrix]
        if quickly and self._readers and (rows := table.few_rows()):
            with suppress(TypeError, ValueError):  # reading by column says what is wrong
                pairs = list(zip(self._readers.values(), positions, strict=True))
                return [np.array([[read(row[position]) for read, position in pairs] for row in rows], np.float64)]
        arrays = []
        for column, position in enumerate(positions):
            with self.naming(column):
                is_deferred = table.is_streamed and self.kind(column) == NUMBER
                arrays.append(None if is_deferred else self.kind(column).read(table.column(position)))
        return table.deferred(arrays, positions)

    def read_record(self, record: dict[str, Any]) -> Array | None:
        """One record as a matrix of one row, or None if that takes more than reading each value."""
        try:
            return np.array([[read(record[name]) for name, read in self._readers.items()]], np.float64)
        except (KeyError, TypeError, ValueError):
            return None

    @cached_property
    def _readers(self) -> dict[str, Callable[[Any], float]]:
        """By name; none where a value alone does not show that it can be read."""
        if self.names is None or Code() in self.kinds.values():
            return {}
        return {name: self.kind(column).read_value for column, name in enumerate(self.names)}

    def locate(self, table: Table) -> Sequence[int]:
        """Each input column's position in the table: by name if both have names."""
        if self.names is None or table.names is None or self.names == table.names:
            if table.n_columns != self.n_columns:
                raise ValueError(
                    f"X has {table.n_columns} features, but boost is expecting {self.n_columns} features as input"
                )
            return range(self.n_columns)
        # LightGBM's files have underscores for the spaces in names.
        position_of = {name.replace(" ", "_"): position for position, name in enumerate(table.names)}
        position_of |= {name: position for position, name in enumerate(table.names)}
        if absent := [name for name in self.names if name not in position_of]:
            more = f" and {len(absent) - 10} more" if len(absent) > 10 else ""
            raise ValueError(f"X lacks columns that the model needs: {', '.join(map(repr, absent[:10]))}{more}")
        return [position_of[name] for name in self.names]

    @contextmanager
    def naming(self, column: int) -> Iterator[None]:
        """Complete the errors of a Kind with the column's name."""
        try:
            yield
        except (TypeError, ValueError) as error:
            label = column if self.names is None else repr(self.names[column])
            raise (TypeError if isinstance(error, TypeError) else ValueError)(f"column {label} {error}") from None


def find_column(key: Any, names: tuple[str, ...] | None, n_columns: int, parameter: str) -> int:
    """The position of a column that a parameter gives by name or by position."""
    if isinstance(key, str) and names is not None and key in names:
        return names.index(key)
    if not isinstance(key, str) and names is not None and str(key) in names and names.index(str(key)) != key:
        raise ValueError(f"{parameter} has {key}, which could be a position or a name; give names as text: '{key}'")
    if isinstance(key, int | np.integer) and not isinstance(key, bool) and 0 <= key < n_columns:
        return int(key)
    raise ValueError(f"{parameter} has {key!r}, which is neither the name nor the position of a column of X")


def _pooled(raw: Raw, categorical: bool, peers: Peers) -> Raw:
    """A short column of the same kind as the peers' columns together, with the same levels and range."""
    if peers.size == 1:
        return raw
    if isinstance(raw, np.ndarray) and categorical:
        raw = factorize_numbers(raw)
    if isinstance(raw, Coded):
        counts = np.bincount(raw.codes + 1, minlength=len(raw.values) + 1)[1:]
        raw = raw._replace(codes=np.repeat(np.arange(len(counts)), np.minimum(counts, MIN_LEVEL_ROWS)))
    elif isinstance(raw, np.ndarray):
        raw = np.array([raw.min(), raw.max()]) if len(raw) else raw
    else:
        raw = raw._replace(seconds=raw.seconds[:0])
    parts: list[Any] = peers.gather(raw)
    if coded := [part for part in parts if isinstance(part, Coded)]:
        return factorize([part.values[code] for part in coded for code in part.codes])._replace(
            declared=coded[0].declared
        )
    return next((part for part in parts if not isinstance(part, np.ndarray)), None) or np.concatenate(parts)


def _has_huge_integers(matrix: Any) -> bool:
    if not isinstance(matrix, np.ndarray) or matrix.dtype.kind not in "iu" or matrix.itemsize < 8:
        return False
    return max(-int(matrix.min(initial=0)), int(matrix.max(initial=0))) > EXACT_INTEGERS
