"""A Dask cluster on this machine, with a thread per worker."""

from contextlib import contextmanager

import dask.array
from dask.distributed import Client, wait
from harness import make


@contextmanager
def cluster_holding(split, n_workers):
    """The client, and X and y as Dask arrays with a partition on each worker."""
    with Client(n_workers=n_workers, threads_per_worker=1, dashboard_address=None, silence_logs="ERROR") as client:

        def spread(array):
            parts = array.reshape(n_workers, -1, *array.shape[1:])
            held = [client.scatter([part], worker)[0] for part, worker in zip(parts, client.nthreads(), strict=True)]
            chunks = [dask.array.from_delayed(part, parts.shape[1:], array.dtype) for part in held]
            return dask.array.concatenate(chunks)

        X, y = spread(split.X).persist(), spread(split.y).persist()
        wait([X, y])
        yield client, X, y


def peer_on_dask(library):
    import lightgbm
    import xgboost.dask

    kind = {"xgboost": xgboost.dask.DaskXGBClassifier, "lightgbm": lightgbm.DaskLGBMClassifier}[library]
    return kind(**make(library, "binary", threads=1).get_params())
