"""Each feature's bins, and the codes that rows get in them."""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from boost._core.bins.binning import assign_bins
from boost._core.bins.columns import Columns
from boost._core.bins.edge_index import EdgeIndex
from boost._core.bins.sparse_binning import sparse_codes
from boost._core.histograms.storage import Bins, DenseBins, SparseBins
from boost._data.matrix import Rows
from boost._distributed.communicator import LOCAL, Communicator
from boost._utils.arrays import starts_of
from boost._utils.typing import Array, Floats

BYTE_CODES = 256
# With an entry in at least one cell of so many, a byte per cell is little memory and the quicker to train on.
CELLS_PER_ENTRY = 24


class BinMapper:
    """The upper edges of all features' bins, which are also the thresholds that trees can use.

    A feature's last edge is infinite: a cut there parts its present values from its missing ones.
    """

    def __init__(self, inner_edges: Floats, n_inner: Array) -> None:
        self.edges = np.insert(inner_edges, np.cumsum(n_inner), np.inf)
        self.n_bins = (n_inner + 1).astype(np.intc)
        self.starts = starts_of(self.n_bins)

    def thresholds(self, features: Array, cuts: Array) -> Floats:
        return self.edges[self.starts[:-1][features] + cuts]

    def value_of_code(self, feature: int) -> Floats:
        """For each code, a value that every split sends where it sends that code."""
        return np.append(self.edges[self.starts[feature] : self.starts[feature + 1]], np.nan)

    def bin_sparse(self, matrix: Any) -> Bins:
        """Bin a canonical CSC matrix, in time and memory that follow its entries."""
        (n_rows, n_columns), starts = matrix.shape, matrix.indptr.astype(np.int64)
        values = np.ascontiguousarray(matrix.data, np.float64)
        codes, zero_bins = sparse_codes(starts, values, self.starts, self.edges)
        n_codes = self.n_bins.copy()
        n_codes[np.searchsorted(starts, np.flatnonzero(np.isnan(values)), side="right") - 1] += 1
        if n_rows * n_columns > CELLS_PER_ENTRY * len(codes):
            rows = np.ascontiguousarray(matrix.indices, np.int32)
            return SparseBins(self.n_bins, n_codes, codes, n_rows=n_rows, starts=starts, rows=rows, zero_bins=zero_bins)
        dense = np.empty((n_columns, n_rows), _code_type(n_codes))
        for column, zero_bin, (start, end) in zip(dense, zero_bins, pairwise(starts), strict=True):
            column[:] = zero_bin
            column[matrix.indices[start:end]] = codes[start:end]
        return DenseBins(self.n_bins, n_codes, dense)

    @cached_property
    def edge_index(self) -> EdgeIndex:
        return EdgeIndex([self.edges[start : end - 1] for start, end in pairwise(self.starts)])


class CodeWriter:
    """Bins some dense rows, a batch at a time."""

    def __init__(self, mapper: BinMapper, n_rows: int, threads: int) -> None:
        self.mapper, self.threads = mapper, threads
        # A feature of exactly 256 bins fits in bytes unless it has missing values, so that is worth a try.
        self.codes: Array = np.empty((len(mapper.n_bins), n_rows), _code_type(mapper.n_bins))
        self.has_missing = np.zeros(len(mapper.n_bins), bool)

    def write(self, columns: Columns, places: Rows) -> None:
        self._write(columns, places)
        if self._widen():
            self._write(columns, places)

    def finish(self, communicator: Communicator = LOCAL) -> DenseBins:
        self.has_missing = communicator.max(self.has_missing)
        self._widen()
        return DenseBins(self.mapper.n_bins, self.mapper.n_bins + self.has_missing, self.codes)

    def _write(self, columns: Columns, places: Rows) -> None:
        is_view = isinstance(places, slice)
        out = self.codes[:, places] if is_view else np.empty((len(self.codes), columns.n_rows), self.codes.dtype)
        self.has_missing |= assign_bins(self.mapper.edge_index, columns, out, self.threads)
        if not is_view:
            self.codes[:, places] = out

    def _widen(self) -> bool:
        """Make room for the codes of missing values, and say whether that took wider integers."""
        narrow = self.codes
        self.codes = narrow.astype(_code_type(self.mapper.n_bins + self.has_missing), copy=False)
        return self.codes is not narrow


def _code_type(n_codes: Array) -> type:
    return np.uint8 if n_codes.max() <= BYTE_CODES else np.uint16
