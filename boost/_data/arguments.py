"""Find y and the other per-row arguments, and read them with errors that name the argument and the row."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from boost._data.columns.values import Column, Factorized, factorize_numbers, from_array, is_missing
from boost._data.tables.arrays import array_of
from boost._data.tables.base import Table
from boost._data.tables.containers import is_sparse
from boost._utils.typing import Array, Indices
from boost.errors import DataError

PER_ROW_ARGUMENTS = {
    "y": "the target",
    "sample_weight": "each row's weight",
    "groups": "a ranker's queries, or rows that validation must keep together",
    "time": "when each row happened; validation then uses the latest",
    "exposure": "what the target is a total over",
    "offset": "added to the raw score",
    "event": "for survival: 1 if the event happened, 0 if censored",
}
# One set of rows as the user gave it: "X", and those per-row arguments that are not None.
Arguments = Mapping[str, Any]


def read_eval_set(eval_set: Any) -> list[Arguments]:
    """Each entry is (X, y), a dict of X and per-row arguments, or a table with the named columns."""
    if eval_set is not None and not isinstance(eval_set, list):
        raise TypeError("eval_set must be a list, such as [(X, y)]")
    sets: list[Arguments] = []
    for index, entry in enumerate(eval_set or []):
        if isinstance(entry, tuple | list) and len(entry) == 2:
            entry = {"X": entry[0], "y": entry[1]}
        elif not isinstance(entry, Mapping) or "X" not in entry:
            entry = {"X": entry}
        if unknown := set(entry) - {"X", *PER_ROW_ARGUMENTS}:
            raise ValueError(f"{eval_set_label(index)} has {unknown.pop()!r}, which is no per-row argument of fit")
        sets.append({name: value for name, value in entry.items() if name == "X" or value is not None})
    return sets


def eval_set_label(index: int) -> str:
    """What errors call an entry."""
    return f"eval_set[{index}]"


def named_columns(arguments: Arguments, table: Table) -> dict[str, list[str]]:
    """The per-row arguments that name columns, with those names. Only y can name several."""
    named = {name: [value] for name, value in arguments.items() if name != "X" and isinstance(value, str)}
    y = arguments.get("y")
    if isinstance(y, list) and table.names and 0 < len(y) <= table.n_columns and all(n in table.names for n in y):
        named["y"] = y
    return named


def lookup(name: str, value: Any, table: Table) -> Any:
    """A per-row argument's values, from the table if it names columns there."""
    names = named_columns({name: value}, table).get(name)
    if names is None:
        if value is not None:
            table.check_order(name, value)
        return value
    columns = [table.values(table.position(column, name)) for column in names]
    return columns[0] if isinstance(value, str) else np.column_stack(columns)


def columns_of(values: Any, name: str, n_rows: int) -> list[Column]:
    """An argument's columns; most have one."""
    if hasattr(values, "columns") or type(values).__name__ in ("Series", "ChunkedArray"):
        from boost._data.tables import frames

        if frames.is_series(values):
            columns, length = [frames.from_series(values)], len(values)
        else:
            table = frames.FrameTable(values)
            columns, length = [table.column(position) for position in range(table.n_columns)], table.n_rows
    else:
        array = _as_array(values, name)
        columns, length = [from_array(column) for column in np.atleast_2d(array.T)], len(array)
    if length != n_rows:
        raise DataError(f"has {length} rows, but X has {n_rows}: inconsistent numbers of samples", argument=name)
    return columns


def _as_array(values: Any, name: str) -> Array:
    if is_sparse(values):
        values = values.toarray()
    array = values if np.ma.isMA(values) else array_of(values)
    if array.ndim not in (1, 2) or 0 in array.shape[1:]:
        raise DataError(
            f"must have a value or a row of values per row of X, but has shape {array.shape}", argument=name
        )
    if array.dtype.kind == "c":
        raise DataError("must hold real numbers. Complex data not supported", argument=name)
    return array


def column_of(values: Any, name: str, n_rows: int) -> Column:
    columns = columns_of(values, name, n_rows)
    if len(columns) != 1:
        raise DataError(f"must have one value per row, but has {len(columns)}", argument=name)
    return columns[0]


def as_labels(column: Column, name: str, rows: Indices) -> tuple[Array, Indices]:
    """The distinct values in the given rows, in order, and each row's position among them."""
    if not isinstance(column, np.ndarray | Factorized):
        column = column.seconds
    if isinstance(column, np.ndarray):
        dtype, numbers = column.dtype, column[rows]
        require(np.isfinite(numbers), name, "neither missing (NaN) nor infinite", numbers, rows)
        if dtype.kind in "bf" and len(rows) and np.all((numbers == 0) | (numbers == 1)):
            numbers = numbers.astype(np.int8)  # which is counted, not sorted
        codes, values = factorize_numbers(numbers)[:2]
    else:
        dtype, codes, values = None, column.codes[rows], column.values
        is_known = np.array([not is_missing(value) for value in values] + [False])
        require(is_known[codes], name, "present, not missing (NaN)", None, rows)
    present = np.flatnonzero(np.bincount(codes, minlength=len(values))).tolist()
    try:
        present.sort(key=values.__getitem__)
    except TypeError:
        raise DataError("mixes kinds of value, such as text and numbers; convert it to one", argument=name) from None
    position = np.zeros(len(values), np.intp)
    position[present] = np.arange(len(present))
    labels = [values[code] for code in present]
    is_text = bool(labels) and isinstance(labels[0], str)
    return np.array(labels, object if is_text else dtype), position[codes]


def require(
    valid: Array, name: str, rule: str, values: Array | None, rows: Indices | None = None, dataset: str | None = None
) -> None:
    """Raise unless all is valid. The last axis runs over rows, whose numbers in X are `rows`."""
    if valid.all():
        return
    bad = np.atleast_2d(~valid)
    place = int(bad.any(axis=0).argmax())
    found = "not" if values is None else np.atleast_2d(values)[bad[:, place].argmax(), place]
    row = place if rows is None else int(rows[place])
    problem = f"must be {rule}, but is {'NaN' if is_missing(found) else found}"
    raise DataError(problem, argument=name, row=row, dataset=dataset)
