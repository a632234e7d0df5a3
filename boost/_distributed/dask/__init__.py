"""The cluster engine for Dask collections. Dask itself is imported only by the modules within."""


def is_collection(X: object) -> bool:
    return hasattr(type(X), "__dask_graph__")
