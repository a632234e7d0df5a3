"""Flat arrays that hold consecutive stretches."""

import numpy as np

from boost._utils.typing import Array, Indices


def frozen(values: Array, dtype: type) -> Array:
    """A read-only array that the kernels can take."""
    array: Array = np.asarray(values, dtype, order="C")
    array = array.view() if array.flags.aligned else array.copy()
    array.flags.writeable = False
    return array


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
