"""Turn fit's arguments into checked arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from boost._data import responses
from boost._data.arguments import as_amounts, as_labels, as_numbers, as_times, column_of, columns_of, require
from boost._data.schema import Schema, find_column
from boost._data.table import Table, as_table, is_sparse
from boost._data.target import Target
from boost._peers import ALONE, Peers
from boost._typing import Array, Floats, Indices

ARGUMENTS = ("y", "sample_weight", "groups", "time", "exposure", "offset", "event")


@dataclass(frozen=True)
class Dataset:
    """Rows of positive weight. `arrays` is what `Schema.read` gives, and `n_given` counts the rows of X."""

    arrays: list[Any]
    target: Target
    time: Floats | None
    n_given: int


@dataclass
class Reader:
    """Reads the training set, learning from it the schema and the classes, and then evaluation sets alike.

    `named` has the per-row arguments that were given as column names. `weight_unit` is the mean positive
    training weight, which all weights are divided by, to within a power of two.
    """

    estimator_kind: str
    categorical_features: Any = None
    class_weight: Any = None
    peers: Peers = ALONE
    schema: Schema | None = None
    classes: Array | None = None
    named: dict[str, Any] = field(default_factory=dict)
    given: frozenset[str] = frozenset()
    weight_unit: float = 1.0
    weight_divisor: float = 1.0
    _class_weights: Floats | None = None
    _target_names: list[str] | None = None

    def read_training(self, X: Any, arguments: Mapping[str, Any]) -> Dataset:
        table = as_table(X)
        self.given = frozenset(name for name, value in arguments.items() if value is not None)
        self.named = {name: value for name, value in arguments.items() if _names_columns(name, value, table)}
        target, time = self._read_target(table, arguments)
        features = self._without_arguments(table)
        if features.n_columns == 0:
            raise ValueError(f"X has 0 feature(s) (shape=({table.n_rows}, 0)) while a minimum of 1 is required.")
        if target.row_numbers is not None:
            features = features.take(target.row_numbers)
        if self.schema is None:
            self.schema, arrays = Schema.learn(features, self._categorical(features), self.peers)
        else:
            self.schema = self.schema.extended(features, self.peers)
            arrays = self.schema.read(features)
        if target.weight is not None:
            self.weight_unit = float(self.peers.exact_sum(target.weight) / target.n_rows)
            # Dividing by a power of two is exact, so integer weights still meet min_child_weight exactly.
            nearest_power = 2.0 ** round(float(np.log2(self.weight_unit)))
            self.weight_divisor = self.weight_unit if _is_uniform(target) else nearest_power
        if self.peers.size > 1:
            units: Any = target.group if self.estimator_kind == "ranker" else arguments["partition"][target.rows]
            target = replace(target, ids=_positions_among_all(units, self.peers))
        return Dataset(arrays, self._rescaled(target), time, table.n_rows)

    def read_evaluation(self, entry: Any, label: str) -> Dataset:
        """`entry` is (X, y), a dict of X and per-row arguments, or a table with the named columns."""
        assert self.schema is not None
        if isinstance(entry, tuple | list) and len(entry) == 2:
            entry = {"X": entry[0], "y": entry[1]}
        elif not isinstance(entry, Mapping) or "X" not in entry:
            if "y" not in self.named:
                raise ValueError(f"{label} must be (X, y) or a dict with 'X' and 'y', as y is not a column's name")
            entry = {"X": entry}
        if unknown := set(entry) - {"X", *ARGUMENTS}:
            raise ValueError(f"{label} has {unknown.pop()!r}, which is no per-row argument of fit")
        try:
            table = as_table(entry["X"])
            inherited = {k: name for k, name in self.named.items() if k == "y" or name in (table.names or ())}
            arguments = inherited | {name: value for name, value in entry.items() if value is not None}
            for name in ("exposure", "offset", "event"):
                if (name in self.given) != (name in arguments):
                    raise ValueError(f"{name} must be given for both it and the training set, or neither")
            target, time = self._read_target(table, arguments)
            target = replace(target, name=f"y of {label}")
            kept = table if target.row_numbers is None else table.take(target.row_numbers)
            return Dataset(self.schema.read(kept), self._rescaled(target), time, table.n_rows)
        except (TypeError, ValueError) as error:
            raise type(error)(f"{label}: {error}") from None

    def read_target(self, X: Any, arguments: Mapping[str, Any]) -> Target:
        return self._read_target(as_table(X), arguments)[0]

    def remembered_arguments(self) -> dict[str, str | None]:
        """What a model keeps of the per-row arguments; see `Model.arguments`."""
        columns = {name: column for name, column in self.named.items() if isinstance(column, str)}
        return columns | ({"offset": columns.get("offset")} if "offset" in self.given else {})

    def _read_target(self, table: Table, arguments: Mapping[str, Any]) -> tuple[Target, Floats | None]:
        n = table.n_rows
        if arguments.get("y") is None:
            raise ValueError("fit requires y to be passed, but the target y is None")
        if self.peers.sum(n) == 0:
            raise ValueError(f"X has 0 sample(s) (shape=(0, {table.n_columns})) while a minimum of 1 is required.")
        given = {name: lookup(name, value, table) for name, value in arguments.items() if name in ARGUMENTS}
        self._check_order_of_targets(given["y"])
        amounts = {
            name: as_amounts(given[name], name, n)
            for name in ("sample_weight", "exposure")
            if given.get(name) is not None
        }
        weight = np.prod(list(amounts.values()), axis=0) if amounts else None
        rows = np.arange(n) if weight is None else np.flatnonzero(weight)
        if self.peers.sum(len(rows)) == 0:
            raise ValueError(f"every row has zero weight: {' times '.join(amounts)} must be positive somewhere")

        group = None
        if given.get("groups") is not None:
            group = as_labels(column_of(given["groups"], "groups", n), "groups", rows, self.peers)[1]
        if self.estimator_kind == "ranker":
            if group is None:
                raise ValueError("a ranker needs groups: the id of each row's query")
            order = np.argsort(group, kind="stable")
            rows, group = rows[order], group[order]

        task, y, self.classes = responses.read(self.estimator_kind, given, n, rows, self.classes, self.peers)
        exposure = offset = time = None
        if "exposure" in amounts:
            exposure = responses.checked_exposure(self.estimator_kind, given, amounts, n)[rows]
            y /= exposure
        if given.get("offset") is not None:
            offset = as_numbers(columns_of(given["offset"], "offset", n), "offset").take(rows, 1)
            require(np.isfinite(offset), "offset", "finite", offset, rows)
        if given.get("time") is not None:
            time = as_times(given["time"], "time", n)[rows]
            require(np.isfinite(time), "time", "present", time, rows)
        target = Target(
            task,
            y,
            row_numbers=None if len(rows) == n and (np.diff(rows) > 0).all() else rows,
            weight=None if weight is None else weight[rows],
            offset=offset,
            exposure=exposure,
            group=group,
            peers=self.peers,
            n_classes=0 if self.classes is None else len(self.classes),
        )
        return self._class_weighted(target, time)

    def _check_order_of_targets(self, y: Any) -> None:
        names = list(as_table(y).names or ()) if hasattr(y, "columns") else []
        first = self._target_names = names if self._target_names is None else self._target_names
        if names != first and set(names) == set(first):
            raise ValueError(f"y has the columns {names}, but had them in the order {first} in training")

    def _class_weighted(self, target: Target, time: Floats | None) -> tuple[Target, Floats | None]:
        if self.class_weight is None:
            return target, time
        if self._class_weights is None:
            self._class_weights = responses.class_weights(self.class_weight, self.classes, target)
        weight = target.weights * self._class_weights[target.y[0].astype(np.intp)]
        target, kept = replace(target, weight=weight), np.flatnonzero(weight)
        if self.peers.sum(len(kept)) == 0:
            raise ValueError("class_weight gives every row zero weight")
        return (target, time) if len(kept) == len(weight) else (target.take(kept), None if time is None else time[kept])

    def _rescaled(self, target: Target) -> Target:
        if target.weight is None:
            return target
        return replace(target, weight=None if _is_uniform(target) else target.weight / self.weight_divisor)

    def _without_arguments(self, table: Table) -> Table:
        taken = {column for name, value in self.named.items() if name != "time" for column in np.ravel(value)}
        if not taken or table.names is None:
            return table
        return table.select([position for position, name in enumerate(table.names) if name not in taken])

    def _categorical(self, table: Table) -> set[int]:
        keys = [] if self.categorical_features is None else self.categorical_features
        return {find_column(key, table.names, table.n_columns, "categorical_features") for key in keys}


def _is_uniform(target: Target) -> bool:
    highest, lowest = target.peers.max(np.array([target.weights.max(initial=0), -target.weights.min(initial=np.inf)]))
    return bool(highest == -lowest)


def _positions_among_all(units: Indices, peers: Peers) -> Array:
    """Each row's position if all rows were in order of unit. A unit's rows are consecutive, and with one peer."""
    sizes = np.bincount(units, minlength=peers.max(units.max(initial=0)) + 1)
    elsewhere = peers.sum(sizes) - sizes
    return (np.arange(len(units)) + elsewhere.cumsum()[units]).astype(np.uint32)


def lookup(name: str, value: Any, table: Table) -> Any:
    """A per-row argument's values, from the table if it names a column there."""
    if not _names_columns(name, value, table):
        return value
    if isinstance(value, str):
        return table.values(table.position(value, name))
    return np.column_stack([table.values(table.position(column, name)) for column in value])


def _names_columns(name: str, value: Any, table: Table) -> bool:
    several = name == "y" and isinstance(value, list) and 0 < len(value) <= table.n_columns and table.names
    return isinstance(value, str) or bool(several and all(column in (table.names or ()) for column in value))


def stored_like(training: Dataset, other: Dataset) -> Dataset:
    """Both sparse or both dense, as they are to share bins."""
    if is_sparse(training.arrays[0]) == is_sparse(other.arrays[0]):
        return other
    if is_sparse(other.arrays[0]):
        return replace(other, arrays=[other.arrays[0].toarray()])
    return replace(other, arrays=[type(training.arrays[0])(np.column_stack(other.arrays).astype(np.float64))])
