"""Bins for a streamed table: the same as in memory, from one pass to find them and one to fill them."""

from dataclasses import dataclass

import numpy as np

from boost._core.bins.binning import Census
from boost._core.bins.columns import Columns
from boost._core.shards.dense import DenseShard
from boost._core.shards.local import LocalShard
from boost._core.shards.partition import Partition
from boost._data.features import StreamedColumns
from boost._train.bins import Binned, Bins
from boost._train.params import Settings
from boost._typing import Array, Indices


@dataclass(frozen=True)
class StreamBinned(Binned):
    """Memory is the point of streaming, so the shard keeps most features once, not also by column."""

    def shard(self, partition: Partition, settings: Settings, threads: int) -> LocalShard:
        shard = DenseShard(partition, self, settings, threads)
        shard.partition_by_panels(self.codes)
        return shard


class StreamBins(Bins):
    """Takes StreamedColumns in place of Columns."""

    _binned = StreamBinned

    @staticmethod
    def _survey(columns: StreamedColumns, census: Census, picked: Indices) -> Columns:
        is_picked, sample = np.zeros(columns.n_rows, bool), []
        is_picked[picked] = True
        for arrays, places in columns.stream.pieces(columns.rows):
            census.add(Columns(arrays, columns.transforms))
            sample.append([array[is_picked[places]] for array in arrays])
        return Columns([np.concatenate(parts) for parts in zip(*sample, strict=True)], columns.transforms)

    def _codes(self, columns: StreamedColumns, dtype: type, threads: int) -> tuple[Array, Array]:
        codes: Array = np.empty((columns.n_columns, columns.n_rows), dtype)
        has_missing = np.zeros(columns.n_columns, bool)
        for arrays, places in columns.stream.pieces(columns.rows):
            codes[:, places], missing = super()._codes(Columns(arrays, columns.transforms), dtype, threads)
            has_missing |= missing
        return codes, has_missing
