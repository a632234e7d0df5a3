"""Find the cluster engine, if any, that a table belongs to."""

from typing import Any

from boost._data.tables.base import Table
from boost._data.tables.containers import as_table
from boost._distributed import dask
from boost._distributed.engine import Engine


def engine_of(X: object) -> Engine | None:
    if not dask.is_collection(X):
        return None
    from boost._distributed.dask.engine import DaskEngine

    return DaskEngine()


def local_table(X: Any) -> Table:
    """For a call that runs in this process only."""
    if engine_of(X) is not None:
        raise TypeError("this call takes no distributed table; compute it, or a sample of it, first")
    return as_table(X)
