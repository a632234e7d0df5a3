"""pandas, Polars and Arrow tables."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from boost._data.columns.types import EXACT_INTEGERS
from boost._data.columns.values import Column, Factorized, factorize, from_array, readable, zone_name
from boost._data.matrix import DenseMatrix
from boost._data.tables.base import Table
from boost._utils.typing import Array, Indices
from boost.errors import DataError, warn

FEW_ROWS = 32


class FrameTable(Table):
    names: tuple[str, ...]

    def __init__(self, native: Any) -> None:
        is_batch = (arrow := nw.dependencies.get_pyarrow()) is not None and isinstance(native, arrow.RecordBatch)
        self.native = arrow.Table.from_batches([native]) if is_batch else native
        self.is_pandas = nw.dependencies.is_pandas_dataframe(native)
        labels = native.columns.tolist() if self.is_pandas else self.frame.columns
        self.names = tuple(map(str, labels))
        self.n_rows, self.n_columns = native.shape
        if len(set(self.names)) < self.n_columns:
            name = Counter(self.names).most_common(1)[0][0]
            raise DataError(f"has more than one column named {name!r}", argument="X", column=name)

    @cached_property
    def frame(self) -> Any:
        return nw.from_native(self.native, eager_only=True)

    def as_matrix(self) -> DenseMatrix | None:
        if not self.is_pandas:
            return None
        dtypes = set(self.native.dtypes.to_numpy())
        uniform = len(dtypes) == 1 and all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes)
        return DenseMatrix([readable(self.native.to_numpy())]) if uniform else None

    def few_numbers(self) -> DenseMatrix | None:
        if self.is_pandas and self.n_rows <= FEW_ROWS and (array := self.native.to_numpy()).dtype.kind == "f":
            return DenseMatrix([readable(array)])
        return None

    def few_rows(self) -> list[list[Any]] | None:
        return self.native.to_numpy(object).tolist() if self.is_pandas and self.n_rows <= FEW_ROWS else None

    def values(self, position: int) -> Any:
        if self.is_pandas:
            return self.native[self.native.columns[position]]
        return self.frame.get_column(self.names[position]).to_native()

    def column(self, position: int) -> Column:
        return from_series(self.values(position))

    def stored_index(self) -> set[str]:
        schema = self.native.schema if nw.dependencies.is_pyarrow_table(self.native) else None
        listed = (getattr(schema, "pandas_metadata", None) or {}).get("index_columns", [])
        return {name for name in listed if isinstance(name, str)}

    def check_order(self, what: str, values: Any = None) -> None:
        if not (self.is_pandas and hasattr(values, "iloc")):
            return
        ours, theirs = self.native.index, values.index
        if (len(ours), ours.nlevels) != (len(theirs), theirs.nlevels) or ours.equals(theirs):
            return
        if ours.isin(theirs).all() and theirs.isin(ours).all():
            warn(
                f"X and {what} have the same index in different orders, and their rows are matched by position. To "
                f"match them by index, give {what}.loc[X.index]; if by position is right, give {what}.to_numpy()"
            )

    def select(self, positions: Sequence[int]) -> Table:
        # Indexing would have Polars rename a column that has the empty name.
        by_position = self.is_pandas or not positions
        chosen = self.frame[:, list(positions)] if by_position else self.frame.select(nw.nth(*positions))
        return FrameTable(chosen.to_native())

    def take(self, rows: Indices) -> Table:
        return FrameTable(self.frame[rows].to_native())


def is_series(values: Any) -> bool:
    return nw.dependencies.is_into_series(values)


def from_series(native: Any) -> Column:
    if nw.dependencies.is_pandas_series(native):
        if isinstance(native.dtype, np.dtype) and native.dtype.kind != "O":
            return from_array(native.to_numpy())
        name = native.dtype.name
        if name in ("str", "string", "category"):  # narwhals would take longer to wrap a short one than we to read it
            return Factorized(*_factorize(native), name == "category", _order_of(native))
        if name.startswith("period"):
            return from_array(native.dt.to_timestamp().to_numpy())
        if name.startswith("Sparse"):
            return from_series(native.sparse.to_dense())
        if name.startswith("dictionary"):  # which pandas cannot factorize if its indices are unsigned
            return from_series(native.array.__arrow_array__())
    elif nw.dependencies.is_pyarrow_chunked_array(native):
        name = str(native.type)
        if name == "string":
            return Factorized(*_factorize(native))
        if name in ("double", "int64") and not native.null_count:
            return from_array(native.to_numpy())
        if name == "string_view":
            return from_series(native.cast("large_string"))
    series = nw.from_native(native, series_only=True)
    dtype = series.dtype
    if dtype in (nw.Int128, nw.UInt128):
        return factorize(series.to_list())
    if (dtype.is_integer() or dtype == nw.Boolean) and not series.null_count():
        return from_array(series.to_numpy())
    if dtype.is_integer() or dtype == nw.Boolean or (dtype.is_float() and series.null_count()):
        if dtype.is_integer() and max(abs(int(end)) for end in _ends(series)) > EXACT_INTEGERS:
            return factorize(series.to_list())
        return from_array(series.cast(nw.Float64).fill_null(np.nan).to_numpy())
    if dtype.is_float() or dtype in (nw.Datetime, nw.Duration, nw.Date):
        # pandas has the zone itself, whose name may be no key of the database.
        zone = getattr(getattr(native, "dtype", None), "tz", None) or getattr(dtype, "time_zone", None)
        return from_array(series.to_numpy(), zone_name(zone))
    if dtype in (nw.String, nw.Categorical, nw.Enum):
        return Factorized(*_factorize(native), dtype != nw.String, _order_of(native))
    return factorize(series.to_list())


def _ends(series: Any) -> tuple[Any, ...]:
    return (series.min(), series.max()) if series.null_count() < len(series) else (0,)


def _factorize(native: Any) -> tuple[Array, list[Any]]:
    """narwhals has no call for this, and each library's own is many times quicker than going through Python."""
    if nw.dependencies.is_pandas_series(native):
        if native.dtype.name == "category":
            codes, declared = _without_unused(native.array.codes.astype(np.int32), native.array.categories)
            return codes, declared.tolist()
        if getattr(native.dtype, "storage", None) == "pyarrow":  # pandas would ask Arrow too, and then widen the codes
            return _factorize(native.array.__arrow_array__())
        codes, values = native.array.factorize()
        return codes, values.tolist()
    if nw.dependencies.is_polars_series(native):
        polars = nw.dependencies.get_polars()
        text = native.cast(polars.String)
        levels = text.drop_nulls().unique()
        physical = text.cast(polars.Enum(levels)).to_physical().cast(polars.Int32)
        return physical.fill_null(-1).to_numpy(), levels.to_list()
    encoded = native.dictionary_encode().combine_chunks()
    indices = encoded.indices.cast("int32").fill_null(-1) if encoded.null_count else encoded.indices
    codes, declared = _without_unused(indices.to_numpy().astype(np.int32, copy=False), encoded.dictionary)
    return codes, declared.to_pylist()


def _order_of(native: Any) -> Callable[[], list[Any]] | None:
    """Only training calls it, since the declared levels may be many more than the rows to predict."""
    if nw.dependencies.is_pandas_series(native):
        return native.dtype.categories.tolist if getattr(native.dtype, "ordered", False) else None
    if nw.dependencies.is_polars_series(native):
        dtype: Any = native.dtype
        return dtype.categories.to_list if dtype == nw.dependencies.get_polars().Enum else None
    return native.combine_chunks().dictionary.to_pylist if getattr(native.type, "ordered", False) else None


def _without_unused(codes: Array, levels: Any) -> tuple[Array, Any]:
    """A short batch of a categorical may declare far more levels than it has rows."""
    if len(levels) <= len(codes):
        return codes, levels
    used = np.unique(codes[codes >= 0])
    return np.where(codes < 0, -1, np.searchsorted(used, codes)), levels.take(used)
