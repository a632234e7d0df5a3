"""Decide how many threads to use."""

import functools
import math
import os

from boost._core import parallel
from boost._utils.typing import FilePath

CGROUP = "/sys/fs/cgroup"


def usable_threads(n_jobs: int | None) -> int:
    """The threads for `n_jobs`: itself if positive, else what the process may use, with -2 one fewer, and so on.

    OpenMP's own limit carries OMP_NUM_THREADS, which joblib's workers are given, and threadpoolctl's setting.
    """
    if not parallel.HAS_OPENMP:
        return 1
    if n_jobs is not None and n_jobs > 0:
        return min(n_jobs, parallel.THREAD_LIMIT)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    usable = min(cores, cpu_quota(CGROUP), parallel.openmp_threads(), parallel.THREAD_LIMIT)
    return max(1, usable + 1 + (n_jobs or -1))


@functools.cache
def cpu_quota(cgroup: FilePath) -> int:
    """The whole cores' worth of time that a container grants, under version 2 or 1 of control groups."""
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        try:
            quota, period = (int(word) for name in names for word in _read_words(os.path.join(cgroup, name)))
        except (OSError, ValueError):  # no such version, or a quota of "max"
            continue
        if quota > 0:
            return max(1, math.floor(quota / period))
    return parallel.THREAD_LIMIT


def _read_words(path: str) -> list[str]:
    """Without pathlib, whose import would add a twentieth to a service's start."""
    with open(path) as file:
        return file.read().split()
