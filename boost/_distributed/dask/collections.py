"""From Dask collections to delayed partitions, and back."""

from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from typing import Any

import dask
import dask.array
import numpy as np
import pandas as pd

from boost._data.arguments import Arguments
from boost._distributed.engine import LocalRows
from boost._utils.typing import Array
from boost.errors import DataError


def partitions(collections: Mapping[str, Any]) -> dict[str, list[Any]]:
    """For "X" and each collection beside it, a delayed object for each stretch of rows."""
    # Optimised one by one, frames from one source would each read, fuse and shuffle its partitions in their own way.
    optimize = sum(not hasattr(collection, "chunks") for collection in collections.values()) < 2
    pieces = {}
    for name, collection in collections.items():
        if name != "X" and hasattr(collection, "chunks") and "diskshuffle" in str(list(collection.__dask_graph__())):
            problem = "is an array from a shuffled frame, whose rows would not be those of X; give its column's name"
            raise DataError(problem, argument=name)
        if hasattr(collection, "chunks") and collection.ndim == 2:
            collection = collection.rechunk({1: -1})
        delayed = collection.to_delayed(optimize_graph=optimize)
        pieces[name] = list(delayed.ravel() if isinstance(delayed, np.ndarray) else delayed)
    for name, parts in pieces.items():
        if len(parts) != len(pieces["X"]):
            raise DataError(f"has {len(parts)} partitions, but X has {len(pieces['X'])}", argument=name)
    return pieces


def delayed_rows(dataset: Arguments) -> list[Any]:
    """A delayed LocalRows for each partition."""
    if not dask.is_dask_collection(dataset["X"]):
        raise TypeError("with a Dask collection as X, each entry of eval_set must hold Dask collections too")
    names = {name: value for name, value in dataset.items() if not dask.is_dask_collection(value)}
    for name, value in names.items():
        if not (isinstance(value, str) or (isinstance(value, list) and isinstance(value[0], str))):
            raise TypeError(f"with a Dask collection as X, {name} must be one too, or a column's name")
    pieces = partitions({name: value for name, value in dataset.items() if name not in names})
    return [
        dask.delayed(_checked)(number, names, **dict(zip(pieces, parts, strict=True)))
        for number, parts in enumerate(zip(*pieces.values(), strict=True))
    ]


def shuffled_by_key(parts: list[Any], key: Callable[[Arguments], Array], n_parts: int) -> list[Any]:
    """New partitions, each with all the rows of some keys, in their order."""
    split = [dask.delayed(_split_by_key, nout=n_parts)(part, key, n_parts) for part in parts]
    return [dask.delayed(_renumbered)([pieces[number] for pieces in split], number) for number in range(n_parts)]


def joined(parts: list[LocalRows]) -> LocalRows:
    def join(pieces: list[Any]) -> Any:
        if not _has_rows(pieces[0]):
            return pieces[0]
        pieces = [piece for piece in pieces if len(piece)] or pieces[:1]
        if len(pieces) == 1:
            return pieces[0]
        return np.concatenate(pieces) if isinstance(pieces[0], np.ndarray) else pd.concat(pieces)

    arguments = {name: join([part.arguments[name] for part in parts]) for name in parts[0].arguments}
    numbers = [number for part in parts for number in part.partitions]
    return LocalRows(arguments, numbers, [size for part in parts for size in part.sizes])


def without_rows(part: LocalRows) -> LocalRows:
    return LocalRows(_taken(part.arguments, slice(0)), [], [])


def map_partitions(
    function: Callable[..., Any], shared: Any, X: Any, per_row: Mapping[str, Any], options: Mapping[str, Any]
) -> Any:
    """The function gives an array, or a dataclass some of whose fields are arrays."""
    beside = {name: value for name, value in per_row.items() if dask.is_dask_collection(value)}
    constants = {name: value for name, value in per_row.items() if name not in beside}
    for name, value in constants.items():
        if not (value is None or np.isscalar(value)):
            raise ValueError(f"{name} must be a column's name, or a Dask collection with the partitions of X")
    constants |= options
    pieces = partitions({"X": X} | beside)
    parts = pieces.pop("X")
    without_any_rows = {name: np.empty((0, *value.shape[1:])) for name, value in beside.items()}
    # With no rows, a call still checks the columns, and shows the type and the shape of the result.
    no_rows = X._meta if hasattr(X, "columns") else np.empty((0, X.shape[1]), X.dtype)
    example = function(shared, no_rows, **constants, **without_any_rows)
    once = dask.delayed(shared, traverse=False)
    results = [
        dask.delayed(_on_partition)(
            function, number, once, part, **constants, **{name: pieces[name][number] for name in beside}
        )
        for number, part in enumerate(parts)
    ]
    lengths = X.chunks[0] if hasattr(X, "chunks") else [np.nan] * len(parts)

    def stacked(pieces: list[Any], like: Array) -> Any:
        pairs = zip(pieces, lengths, strict=True)
        arrays = [dask.array.from_delayed(piece, (length, *like.shape[1:]), like.dtype) for piece, length in pairs]
        return dask.array.concatenate(arrays, allow_unknown_chunksizes=True)

    if isinstance(example, np.ndarray):
        return stacked(results, example)
    names = [field.name for field in fields(example) if isinstance(getattr(example, field.name), np.ndarray)]
    lazy = {name: stacked([getattr(result, name) for result in results], getattr(example, name)) for name in names}
    return replace(example, **lazy)


def _on_partition(function: Callable[..., Any], number: int, /, *arguments: Any, **options: Any) -> Any:
    try:
        return function(*arguments, **options)
    except DataError as error:
        raise error.replace(partition=number) from None


def _checked(number: int, names: dict[str, Any], **pieces: Any) -> LocalRows:
    X = pieces["X"]
    if not isinstance(X, np.ndarray | pd.DataFrame):
        raise TypeError(f"the partitions of X must be pandas frames or NumPy arrays, not {type(X).__name__}")
    for name, piece in pieces.items():
        if len(piece) != len(X):
            raise DataError(f"has {len(piece)} rows in partition {number}, but X has {len(X)}", argument=name)
    return LocalRows(names | pieces, [number], [len(X)])


def _split_by_key(part: LocalRows, key: Callable[[Arguments], Array], n_parts: int) -> list[LocalRows]:
    destination = pd.util.hash_array(key(part.arguments)) % n_parts
    return [LocalRows(_taken(part.arguments, destination == number), [], []) for number in range(n_parts)]


def _renumbered(parts: list[LocalRows], number: int) -> LocalRows:
    arguments = joined(parts).arguments
    return LocalRows(arguments, [number], [len(arguments["X"])])


def _taken(arguments: Arguments, rows: slice | Array) -> Arguments:
    return {name: value[rows] if _has_rows(value) else value for name, value in arguments.items()}


def _has_rows(value: Any) -> bool:
    return hasattr(value, "shape")
