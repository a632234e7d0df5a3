"""The cluster engine for Dask collections."""
