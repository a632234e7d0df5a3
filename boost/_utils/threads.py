"""Decide how many threads to use."""

import functools
import itertools
import os

from boost._core import parallel
from boost._utils.typing import FilePath

CGROUP, MEMBERSHIP = "/sys/fs/cgroup", "/proc/self/cgroup"


def usable_threads(n_jobs: int | None) -> int:
    """The threads for `n_jobs`: itself if positive, else what the process may use, with -2 one fewer, and so on.

    OpenMP's own limit carries OMP_NUM_THREADS, which joblib's workers are given, and threadpoolctl's setting.
    """
    if not parallel.HAS_OPENMP:
        return 1
    if n_jobs is not None and n_jobs > 0:
        return min(n_jobs, parallel.THREAD_LIMIT)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    usable = min(cores, cpu_quota(CGROUP, MEMBERSHIP), parallel.openmp_threads(), parallel.THREAD_LIMIT)
    return max(1, usable + 1 + (n_jobs or -1))


@functools.cache
def cpu_quota(cgroup: FilePath, membership: FilePath) -> int:
    """The whole cores' worth of time that the process's control group and all those above it grant."""
    groups = {""}
    for line in _read(membership).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            groups.update(itertools.accumulate(f"{part}/" for part in path.split("/")))
    cores = parallel.THREAD_LIMIT
    for group in groups:
        version_2 = _read(f"{cgroup}/{group}cpu.max")
        version_1 = " ".join(_read(f"{cgroup}/cpu/{group}cpu.cfs_{name}_us") for name in ("quota", "period"))
        quota, period = (version_2 or version_1).split() or ("max", "")
        if quota.isdigit():  # no limit is "max" or -1
            cores = min(cores, max(1, int(quota) // int(period)))
    return cores


def _read(path: FilePath) -> str:
    """Empty if there is no such file. The import of pathlib would add a twentieth to a service's start."""
    try:
        with open(path) as file:
            return file.read()
    except OSError:
        return ""
