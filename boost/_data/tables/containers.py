"""Recognise the container that X is. A library is imported only once one of its objects turns up."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from boost._data.tables.arrays import ArrayTable, ListTable, RecordTable, array_of
from boost._data.tables.base import Table, check_size
from boost.errors import DataError


def as_table(X: Any) -> Table:
    table = _wrap(X)
    if not table.is_streamed:  # whose rows are counted, and checked, by its first pass
        check_size(table.n_rows, table.n_columns)
    return table


def is_sparse(X: Any) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X)


def _is_streamed(container: type) -> bool:
    """Frames and series export Arrow streams too, but they have a length."""
    is_stream = hasattr(container, "__arrow_c_stream__") and not hasattr(container, "__len__")
    is_relation = hasattr(container, "sql_query")  # DuckDB's, whose `len` runs the query
    return is_stream or is_relation or hasattr(container, "collect_batches") or hasattr(container, "scanner")


def _wrap(X: Any) -> Table:
    if isinstance(X, Table):
        return X
    if isinstance(X, np.ndarray):
        if X.dtype.names:
            return ListTable({name: X[name] for name in X.dtype.names})
        return ArrayTable(X if np.ma.isMaskedArray(X) else np.asarray(X))
    if is_sparse(X):
        from boost._data.tables.sparse import SparseTable

        return SparseTable(X)
    if isinstance(X, Mapping):
        is_columns = all(isinstance(value, list | tuple) or np.ndim(value) == 1 for value in X.values())
        return ListTable(X) if is_columns else RecordTable([X])
    if isinstance(X, list | tuple) and X and isinstance(X[0], Mapping):
        return RecordTable(X)
    if _is_streamed(type(X)):
        from boost._data.tables.streams import StreamedTable

        return StreamedTable.of(X)
    if hasattr(X, "columns") or hasattr(X, "schema"):
        from boost._data.tables.frames import FrameTable

        return FrameTable(X)
    if X is None or isinstance(X, str):
        raise TypeError(f"X must be an array or a table, not {X!r:.60}")
    try:
        return ArrayTable(array_of(X))
    except DataError:
        raise
    except ValueError as error:
        raise DataError(f"the rows of X differ in length: {error}") from None
