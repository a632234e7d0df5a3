"""Flat arrays that hold consecutive stretches."""

from collections.abc import Mapping

import numpy as np

from boost._utils.typing import Array, Indices


def freeze_arrays(instance: object, dtypes: Mapping[str, type]) -> None:
    """Make these fields of a frozen dataclass read-only arrays that the kernels can take."""
    for name, dtype in dtypes.items():
        array: Array = np.asarray(getattr(instance, name), dtype, order="C")
        array = array.view() if array.flags.aligned else array.copy()
        array.flags.writeable = False
        object.__setattr__(instance, name, array)


def starts_of(sizes: Array) -> Array:
    """Where each of several consecutive stretches starts, and where the last one ends."""
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=starts[1:])
    return starts


def stretches(starts: Array, which: Indices) -> Indices:
    """The positions from `starts[i]` to `starts[i + 1]`, for each i of `which` in turn."""
    sizes = starts[which + 1] - starts[which]
    new_starts = starts_of(sizes)
    return np.repeat(starts[which] - new_starts[:-1], sizes) + np.arange(new_starts[-1])
