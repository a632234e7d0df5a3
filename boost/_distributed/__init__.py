"""Training and predicting on a cluster. Only `dask/` knows which engine runs it."""
