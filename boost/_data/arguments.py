"""Read y and the other per-row arguments, with errors that name the argument and the row."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from boost._data.inference import infer_kind
from boost._data.kinds import NUMBER
from boost._data.raw import Coded, Raw, factorize_numbers, from_array, is_missing
from boost._data.table import is_sparse
from boost._peers import Peers
from boost._typing import Array, Floats, Indices


def columns_of(values: Any, name: str, n_rows: int) -> list[Raw]:
    """An argument's columns; most have one."""
    if hasattr(values, "columns") or type(values).__name__ in ("Series", "ChunkedArray"):
        from boost._data import frames

        if frames.is_series(values):
            columns, length = [frames.from_series(values)], len(values)
        else:
            table = frames.FrameTable(values)
            columns, length = [table.column(position) for position in range(table.n_columns)], table.n_rows
    else:
        array = values.toarray() if is_sparse(values) else values if np.ma.isMA(values) else np.asarray(values)
        if array.dtype.kind in "US" and isinstance(values, list | tuple):
            array = np.array(values, object)  # or a NaN among text would become "nan"
        if array.ndim not in (1, 2) or 0 in array.shape[1:]:
            raise ValueError(f"{name} must have a value or a row of values per row of X, but has shape {array.shape}")
        if array.dtype.kind == "c":
            raise ValueError(f"Complex data not supported: {name} must hold real numbers")
        columns, length = [from_array(column) for column in np.atleast_2d(array.T)], len(array)
    if length != n_rows:
        raise ValueError(f"{name} has {length} rows, but X has {n_rows}: inconsistent numbers of samples")
    return columns


def column_of(values: Any, name: str, n_rows: int) -> Raw:
    columns = columns_of(values, name, n_rows)
    if len(columns) != 1:
        raise ValueError(f"{name} must have one value per row, but has {len(columns)}")
    return columns[0]


def as_numbers(columns: Sequence[Raw], name: str) -> Floats:
    """A new array of shape (columns, rows)."""
    try:
        return np.array([NUMBER.read(column) for column in columns], np.float64)
    except (TypeError, ValueError) as error:
        found = str(error).replace(", but held numbers in training", "")
        raise ValueError(f"{name} must hold numbers, but {found}") from None


def as_amounts(values: Any, name: str, n_rows: int) -> Floats:
    """Finite numbers that are not negative, such as weights."""
    amounts = as_numbers([column_of(values, name, n_rows)], name)[0]
    require(np.isfinite(amounts) & (amounts >= 0), name, "finite and not negative", amounts)
    return amounts


def as_times(values: Any, name: str, n_rows: int) -> Floats:
    """Numbers or dates, as numbers in the same order."""
    column = column_of(values, name, n_rows)
    kind = infer_kind(column, categorical=False)
    if kind.name == "category":
        raise ValueError(f"{name} must hold numbers or dates, but holds text that is not ISO 8601")
    return np.asarray(kind.read(column), np.float64)


def as_labels(column: Raw, name: str, rows: Indices, peers: Peers) -> tuple[Array, Indices]:
    """The distinct values in the given rows and the peers', in order, and each row's position among them."""
    if not isinstance(column, np.ndarray | Coded):
        column = column.seconds
    if isinstance(column, np.ndarray):
        dtype, numbers = column.dtype, column[rows]
        require(np.isfinite(numbers), name, "neither missing (NaN) nor infinite", numbers, rows)
        if dtype.kind in "bf" and len(rows) and np.all((numbers == 0) | (numbers == 1)):
            numbers = numbers.astype(np.int8)  # which is counted, not sorted
        codes, values, _ = factorize_numbers(numbers)
    else:
        dtype, codes, values = None, column.codes[rows], column.values
        is_known = np.array([not is_missing(value) for value in values] + [False])
        require(is_known[codes], name, "present, not missing (NaN)", None, rows)
    present = np.flatnonzero(np.bincount(codes, minlength=len(values))).tolist()
    try:
        present.sort(key=values.__getitem__)
    except TypeError:
        raise ValueError(f"{name} mixes kinds of value, such as text and numbers; convert it to one") from None
    position = np.zeros(len(values), np.intp)
    position[present] = np.arange(len(present))
    labels = [values[code] for code in present]
    own = np.array(labels, dtype or (object if labels and isinstance(labels[0], str) else None))
    if peers.size == 1:
        return own, position[codes]
    everyones = np.unique(np.concatenate([some for some in peers.gather(own) if len(some)]))
    return everyones, np.searchsorted(everyones, own)[position[codes]]


def require(valid: Array, name: str, rule: str, values: Array | None, rows: Indices | None = None) -> None:
    """Raise unless all is valid. The last axis runs over rows, whose numbers in X are `rows`."""
    if valid.all():
        return
    bad = np.atleast_2d(~valid)
    place = int(bad.any(axis=0).argmax())
    found = "not" if values is None else np.atleast_2d(values)[bad[:, place].argmax(), place]
    raise ValueError(
        f"{name} must be {rule}, but is {'NaN' if is_missing(found) else found} "
        f"at row {place if rows is None else rows[place]}"
    )
