"""Names for the types that recur in signatures."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]


class ArrayOrFrame(Protocol):
    """A NumPy or SciPy array, or a table or a column of pandas, Polars, Arrow or Dask."""

    @property
    def shape(self) -> tuple[int, ...]: ...


class LazyFrame(Protocol):
    """A Polars LazyFrame or a pyarrow Dataset."""

    @property
    def schema(self) -> object: ...


class ArrowStream(Protocol):
    def __arrow_c_stream__(self) -> object: ...


class SizedColumn(Protocol):
    """A list, an array, a series or a frame, with an entry for each row."""

    def __len__(self) -> int: ...


TableLike: TypeAlias = ArrayOrFrame | LazyFrame | ArrowStream | Mapping[str, object] | Sequence[object]
# Values, or the name of a column of X.
PerRow: TypeAlias = str | SizedColumn
FilePath: TypeAlias = str | os.PathLike[str]
