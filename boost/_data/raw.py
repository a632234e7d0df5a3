"""A column as some container gave it, before the model decides what it means."""

import datetime as dt
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from boost._core.bins.columns import KINDS
from boost._typing import Array, Floats


class Coded(NamedTuple):
    """Python values: row i holds `values[codes[i]]`, or nothing if its code is -1."""

    codes: Array
    values: list[Any]
    declared: bool = False  # as categories, by the container's own type


class Instants(NamedTuple):
    """Seconds since 1970: in UTC if there is a zone, else on an unnamed local clock."""

    seconds: Floats
    zone: str | None


class Durations(NamedTuple):
    seconds: Floats


Raw: TypeAlias = Array | Coded | Instants | Durations


def from_array(array: Array, zone: str | None = None) -> Raw:
    match array.dtype.kind:
        case "b" | "i" | "u" | "f":
            return readable(array)
        case "M":
            return Instants(seconds_of(array), zone)
        case "m":
            return Durations(seconds_of(array))
    return factorize(array.tolist())


def as_objects(raw: Raw) -> Array:
    """For display: Python values."""
    if isinstance(raw, Coded):
        return np.array([*raw.values, None], object)[raw.codes]
    if isinstance(raw, np.ndarray):
        return raw.astype(object)
    seconds = raw.seconds
    ticks = np.where(np.isnan(seconds), np.iinfo(np.int64).min, np.round(np.nan_to_num(seconds) * 1e6).astype(np.int64))
    return ticks.view("M8[us]" if isinstance(raw, Instants) else "m8[us]").astype(object)


def readable(numbers: Array) -> Array:
    """Numbers as the engine can read them, without a copy if it already can."""
    if np.ma.isMaskedArray(numbers):
        return np.ma.filled(numbers.astype(np.float64), np.nan)
    if numbers.dtype in KINDS and numbers.flags.aligned:
        return numbers
    native = numbers.dtype.newbyteorder("=")
    return numbers.astype(native if native in KINDS else np.float64)


def factorize(values: list[Any]) -> Coded:
    index: dict[Any, int] = {}
    try:
        codes = [index.setdefault(value, len(index)) for value in values]
    except TypeError:  # lists and the like, which are refused once the column has a name
        return Coded(np.arange(len(values)), values)
    return Coded(np.array(codes, np.intp), list(index))


def factorize_numbers(numbers: Array) -> Coded:
    if numbers.dtype.kind in "iu" and len(numbers):
        lowest, highest = int(numbers.min()), int(numbers.max())
        if highest - lowest < min(len(numbers) // 8, np.iinfo(numbers.dtype).max):
            return Coded(numbers - numbers.dtype.type(lowest), list(range(lowest, highest + 1)), True)
    values, codes = np.unique(numbers, return_inverse=True)
    return Coded(codes, values.tolist(), True)


def seconds_of(times: Array) -> Floats:
    """Whole seconds and the rest are converted apart, so that every unit gives the same floats."""
    whole = times.astype(f"{times.dtype.kind}8[s]")
    return whole.astype(np.int64) + (times - whole) / np.timedelta64(1, "s")


def zone_name(zone: dt.tzinfo | str | None) -> str | None:
    """A key of the time zone database where the zone has one, else its offset as in UTC+01:00."""
    if zone is None or isinstance(zone, str):
        return zone
    key = getattr(zone, "key", None) or getattr(zone, "zone", None)
    return key or str(dt.timezone(dt.datetime(2001, 1, 1, tzinfo=zone).utcoffset() or dt.timedelta()))


def is_missing(value: Any) -> bool:
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA
        return True
    except ValueError:  # an array
        return False
