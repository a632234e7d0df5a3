"""Report how this installation runs."""

import sys

import numpy as np

from boost._core import kernels, parallel
from boost._utils.threads import usable_threads


def show_config() -> None:
    """Print the version, the CPU level of the kernels in use, and the default number of threads."""
    from importlib.metadata import version
    from platform import platform

    print(
        f"boost {version('boost-gbdt')}",
        f"CPU level: {kernels.LEVEL} (this CPU runs {', '.join(kernels.LEVELS)})",
        f"OpenMP: {'yes' if parallel.HAS_OPENMP else 'no'}",
        f"threads: {usable_threads(None)}",
        f"Python {sys.version.split()[0]}, NumPy {np.__version__}, {platform()}",
        sep="\n",
    )
