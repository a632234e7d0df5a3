"""Read instants off the wall clock of a time zone."""

import datetime as dt
import functools
import re

import numpy as np

from boost._utils.typing import Floats

DAY = 86_400
EPOCH = dt.datetime(1970, 1, 1)
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d\S*)?")
# The usual forms among those, which `fromisoformat` and a DateFormat read alike.
PLAIN_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d(:?\d\d)?)?)?", re.ASCII)
# datetime has no years past 9999, and no zone kept summer time before 1900.
EARLIEST, LATEST = -2.3e9, 2.5e11


@functools.cache
def find_zone(name: str) -> dt.tzinfo:
    if name == "UTC":
        return dt.UTC
    if offset := re.search(r"[+-]\d\d:\d\d$", name):
        return dt.datetime.fromisoformat(f"2001-01-01T00:00{offset[0]}").tzinfo or dt.UTC
    from zoneinfo import ZoneInfo

    return ZoneInfo(name)


def utc_offset(seconds: float, zone: str) -> float:
    moment = dt.datetime.fromtimestamp(min(max(seconds, EARLIEST), LATEST), find_zone(zone))
    return (moment.utcoffset() or dt.timedelta()).total_seconds()


def local_seconds(seconds: Floats, zone: str) -> Floats:
    """Shift UTC to the zone's clock. The database is asked once a day, and row by row on days of change."""
    if zone == "UTC":
        return seconds
    known = np.nan_to_num(seconds)
    days, day_of_row = np.unique(known // DAY, return_inverse=True)
    at_start, at_end = (np.array([utc_offset(day * DAY, zone) for day in some]) for some in (days, days + 1))
    offsets = at_start[day_of_row]
    changing = np.flatnonzero((at_start != at_end)[day_of_row])
    offsets[changing] = [utc_offset(moment, zone) for moment in known[changing]]
    return seconds + offsets


def delta_seconds(delta: dt.timedelta) -> float:
    """The same float that `seconds_of` gives."""
    return (delta.days * DAY + delta.seconds) + (delta.microseconds * 1000 + getattr(delta, "nanoseconds", 0)) / 1e9
