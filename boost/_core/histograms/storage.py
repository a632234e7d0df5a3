"""Rows as bin codes, and the layouts that histograms are summed from. All are immutable, so learners share them.

A feature's code `n_bins` means missing, and `n_codes` counts that code if it occurs.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from boost._core.histograms.bundling import bundle_features
from boost._core.histograms.codes import BlockCodes, DenseCodes, SparseCodes
from boost._core.histograms.cpu import CpuBuilder
from boost._core.histograms.dense import DenseBuilder
from boost._core.histograms.layout import make_blocks
from boost._core.histograms.partition import Partition
from boost._core.histograms.sparse import RowEntries, SparseBuilder
from boost._utils.typing import Array


@dataclass(frozen=True, eq=False)
class DenseBins:
    """`codes` has shape (features, rows)."""

    n_bins: Array
    n_codes: Array
    codes: Array

    def partition(self, threads: int) -> Partition:
        return Partition(DenseCodes(self.codes), self.n_bins, threads)

    def stored_codes(self, feature: int) -> Array:
        return self.codes[feature]

    def for_training(self, threads: int) -> "DenseLayout":
        bundles = bundle_features(self.codes, self.n_codes)
        blocks, min_shared_rows = make_blocks(bundles, self.n_bins, self.codes.shape[1], threads)
        return DenseLayout(self.n_bins, self.n_codes, self.codes, tuple(blocks), min_shared_rows)


@dataclass(frozen=True, eq=False)
class DenseLayout:
    """The codes by feature in `columns`, to partition rows, and by row in `blocks`, to sum histograms."""

    n_bins: Array
    n_codes: Array
    columns: Array | tuple[Array, ...]
    blocks: tuple[Any, ...]
    min_shared_rows: int

    def compact(self) -> "DenseLayout":
        """Keep most features only in the blocks. That halves the memory, and rows are slower to partition."""
        views = {feature: view for block in self.blocks for feature, view in block.columns().items()}
        columns = tuple(views[f] if f in views else codes.copy() for f, codes in enumerate(self.columns))
        return replace(self, columns=columns)

    def partition(self, threads: int) -> Partition:
        codes = BlockCodes(self.columns) if isinstance(self.columns, tuple) else DenseCodes(self.columns)
        return Partition(codes, self.n_bins, threads)

    def builder(self, partition: Partition, settings: Any, threads: int) -> CpuBuilder:
        return DenseBuilder(partition, self, settings, threads)


@dataclass(frozen=True, eq=False)
class SparseBins:
    """`codes` has the entries, in CSC order. A row without one is in its feature's zero bin."""

    n_bins: Array
    n_codes: Array
    codes: Array
    n_rows: int
    starts: Array
    rows: Array
    zero_bins: Array

    def partition(self, threads: int) -> Partition:
        return Partition(SparseCodes(self, threads), self.n_bins, threads)

    def stored_codes(self, feature: int) -> Array:
        return self.codes[self.starts[feature] : self.starts[feature + 1]]

    def for_training(self, threads: int) -> "SparseLayout":
        return SparseLayout(self.n_bins, self.n_codes, self, RowEntries(self, threads))


@dataclass(frozen=True, eq=False)
class SparseLayout:
    """The entries by feature, to partition rows, and by row, to sum histograms."""

    n_bins: Array
    n_codes: Array
    by_feature: SparseBins
    by_row: RowEntries

    def partition(self, threads: int) -> Partition:
        return self.by_feature.partition(threads)

    def builder(self, partition: Partition, settings: Any, threads: int) -> CpuBuilder:
        return SparseBuilder(partition, self.by_row, settings, threads)


Bins = DenseBins | SparseBins
Layout = DenseLayout | SparseLayout


def count_missing(bins: Bins) -> Array:
    counts = np.zeros(len(bins.n_bins), np.int64)
    for feature in np.flatnonzero(bins.n_codes > bins.n_bins).tolist():
        counts[feature] = np.count_nonzero(bins.stored_codes(feature) == int(bins.n_bins[feature]))
    return counts
