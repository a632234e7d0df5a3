"""Predictions for Dask collections, as Dask arrays that have yet to be computed."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import dask
import dask.array
import numpy as np

from boost._data.table import is_dask


def partitions(collection: Any) -> list[Any]:
    """A delayed object for each stretch of rows."""
    if hasattr(collection, "chunks") and collection.ndim == 2:
        collection = collection.rechunk({1: -1})
    delayed = collection.to_delayed()
    return list(delayed.ravel() if isinstance(delayed, np.ndarray) else delayed)


def by_partition(method: Callable[..., Any], model: Any, X: Any, **options: Any) -> Any:
    """What `method(model, X, **options)` gives, with each of its arrays lazy."""
    parts, shared = partitions(X), dask.delayed(model, traverse=False)
    lazy = {name: partitions(value) for name, value in options.items() if is_dask(value)}
    for name, value in options.items():
        if name in ("exposure", "offset") and not (
            value is None or np.isscalar(value) or len(lazy.get(name, ())) == len(parts)
        ):
            raise ValueError(f"{name} must be a column's name, or a Dask collection with the partitions of X")
    # With no rows, a call still checks the columns, and shows the type and the shape of the result.
    no_rows = X._meta if hasattr(X, "columns") else np.empty((0, X.shape[1]), X.dtype)
    example = method(model, no_rows, **options | {name: np.empty((0, *options[name].shape[1:])) for name in lazy})
    results = [
        dask.delayed(method)(shared, part, **options | {name: pieces[index] for name, pieces in lazy.items()})
        for index, part in enumerate(parts)
    ]
    lengths = X.chunks[0] if hasattr(X, "chunks") else [np.nan] * len(parts)

    def stacked(pieces: list[Any], like: Any) -> Any:
        pairs = zip(pieces, lengths, strict=True)
        arrays = [dask.array.from_delayed(piece, (length, *like.shape[1:]), like.dtype) for piece, length in pairs]
        return dask.array.concatenate(arrays, allow_unknown_chunksizes=True)

    if isinstance(example, np.ndarray):
        return stacked(results, example)
    names = ("values", "base_values", "data")
    return replace(
        example, **{n: stacked([getattr(result, n) for result in results], getattr(example, n)) for n in names}
    )
