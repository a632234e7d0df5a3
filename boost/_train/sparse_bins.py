"""Bins for a sparse matrix: the same as for its dense form, in time and memory that follow the non-zeros."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from boost._arrays import starts_of, stretches
from boost._core.bins.sparse_binning import sparse_codes, sparse_edges
from boost._core.shards.codes import SparseCodes
from boost._core.shards.local import LocalShard
from boost._core.shards.partition import Partition
from boost._core.shards.sparse import SparseShard
from boost._peers import ALONE, Peers
from boost._train.bins import BYTE_CODES, COUNTED_VALUES, Binned, Bins, sample_rows
from boost._train.params import Settings
from boost._typing import Array, Floats

# With an entry in at least one cell of so many, a byte per cell is little memory and the quicker to train on.
CELLS_PER_ENTRY = 24


@dataclass(frozen=True)
class SparseBinned(Binned):
    """`codes` has the entries, in CSC order. A row without one is in its feature's zero bin."""

    starts: Array
    rows: Array
    zero_bins: Array

    def partition(self, threads: int) -> Partition:
        return Partition(SparseCodes(self, threads), self.n_bins, threads)

    def shard(self, partition: Partition, settings: Settings, threads: int) -> LocalShard:
        return SparseShard(partition, self, settings, threads)


class SparseBins(Bins):
    """Takes a canonical CSC matrix in place of Columns."""

    @classmethod
    def fit(cls, columns: Any, max_bin: int, threads: int, peers: Peers = ALONE, ids: Array | None = None) -> Bins:
        edges, n_edges, n_distinct = _edges(columns, max_bin)
        continuous = np.flatnonzero(n_distinct > max(COUNTED_VALUES, max_bin))
        if len(continuous):
            sample = columns[:, continuous].tocsr()[sample_rows(columns.shape[0], max_bin)].tocsc()
            more_edges, more_n_edges, _ = _edges(sample, max_bin)
            chosen = np.arange(len(n_edges))
            chosen[continuous] = len(n_edges) + np.arange(len(continuous))
            edges, n_edges = np.r_[edges, more_edges], np.r_[n_edges, more_n_edges]
            edges, n_edges = edges[stretches(starts_of(n_edges), chosen)], n_edges[chosen]
        return cls(edges, n_edges)

    def assign(self, columns: Any, threads: int, peers: Peers = ALONE) -> Binned:
        (n_rows, n_columns), starts = columns.shape, columns.indptr.astype(np.int64)
        values = np.ascontiguousarray(columns.data, np.float64)
        codes, zero_bins = sparse_codes(starts, values, self.starts, self.edges)
        n_codes = self.n_bins.copy()
        n_codes[np.searchsorted(starts, np.flatnonzero(np.isnan(values)), side="right") - 1] += 1
        if n_rows * n_columns > CELLS_PER_ENTRY * len(codes):
            rows = np.ascontiguousarray(columns.indices, np.int32)
            return SparseBinned(n_rows, codes, self.n_bins, n_codes, starts, rows, zero_bins)
        dense = np.empty((n_columns, n_rows), np.uint8 if n_codes.max() <= BYTE_CODES else np.uint16)
        for column, zero_bin, start, end in zip(dense, zero_bins, starts, starts[1:], strict=False):
            column[:] = zero_bin
            column[columns.indices[start:end]] = codes[start:end]
        return Binned(n_rows, dense, self.n_bins, n_codes)


def _edges(matrix: Any, max_bin: int) -> tuple[Floats, Array, Array]:
    if not matrix.data.all():
        matrix = matrix.copy()
        matrix.eliminate_zeros()
    return sparse_edges(matrix.indptr.astype(np.int64), matrix.data.astype(np.float64), matrix.shape[0], max_bin)
