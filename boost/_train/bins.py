"""Decide each feature's bins, and put rows in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from boost._arrays import starts_of
from boost._core.bins.binning import Binner, Census, count_runs, place_edges, read_columns
from boost._core.bins.columns import Columns
from boost._core.shards.codes import DenseCodes
from boost._core.shards.dense import DenseShard
from boost._core.shards.local import LocalShard
from boost._core.shards.partition import Partition
from boost._peers import ALONE, Peers
from boost._train.crew import Crew
from boost._train.params import Settings
from boost._typing import Array, Floats, Indices

# A feature with at most this many distinct values (or max_bin) has them all counted. Others are sampled.
COUNTED_VALUES = 511
SAMPLED_ROWS_PER_BIN = 128
SAMPLED_FEATURES_AT_ONCE = 8
THREADED_CELLS = 100_000
BYTE_CODES = 256
Distinct = tuple[Floats, Array]  # values, and how often each occurs


@dataclass(frozen=True)
class Binned:
    """Rows as bin codes, one feature to a row of `codes`.

    A feature's code `n_bins` means missing, and `n_codes` counts it if it occurs.
    """

    n_rows: int
    codes: Array
    n_bins: Array
    n_codes: Array

    def partition(self, threads: int) -> Partition:
        return Partition(DenseCodes(self.codes), self.n_bins, threads)

    def shard(self, partition: Partition, settings: Settings, threads: int) -> LocalShard:
        return DenseShard(partition, self, settings, threads)


class Bins:
    """The upper edges of all features' bins, which are also the thresholds that trees can use.

    A feature's last edge is infinite: a cut there parts its present values from its missing ones.
    """

    _binned = Binned

    def __init__(self, inner_edges: Floats, n_inner: Array) -> None:
        self.edges = np.insert(inner_edges, np.cumsum(n_inner), np.inf)
        self.n_bins = (n_inner + 1).astype(np.intc)
        self.starts = starts_of(self.n_bins)

    @classmethod
    def fit(cls, columns: Any, max_bin: int, threads: int, peers: Peers = ALONE, ids: Array | None = None) -> "Bins":
        """Among peers, `ids` says where the rows stand among everyone's, so that the same ones are sampled."""
        limit = max(COUNTED_VALUES, max_bin)
        census = Census(columns.n_rows, columns.n_columns, limit, threads)
        picked = sample_rows(columns.n_rows if ids is None else int(peers.max(ids.max(initial=0))) + 1, max_bin)
        sample = cls._survey(columns, census, picked if ids is None else np.flatnonzero(np.isin(ids, picked)))
        counted = [census.distinct(feature) for feature in range(columns.n_columns)]
        counted = peers.reduce(counted, lambda ours, theirs: list(map(partial(_merged, limit), ours, theirs)))
        edges = {feature: place_edges(*distinct, max_bin) for feature, distinct in enumerate(counted) if distinct}
        continuous = np.array([feature for feature in range(columns.n_columns) if feature not in edges])
        if len(continuous):
            edges |= _sampled_edges(sample, continuous, max_bin, threads, peers)
        ordered = [edges[feature] for feature in range(columns.n_columns)]
        return cls(np.concatenate(ordered), np.array([len(some) for some in ordered]))

    def assign(self, columns: Any, threads: int, peers: Peers = ALONE) -> Binned:
        # A feature of exactly 256 bins fits in bytes unless it has missing values, so that is worth a try.
        for dtype in (np.uint8, np.uint16)[int(self.n_bins.max() > BYTE_CODES) :]:
            codes, has_missing = self._codes(columns, dtype, threads)
            n_codes = self.n_bins + peers.max(has_missing)
            if n_codes.max() <= np.iinfo(dtype).max + 1:
                break
        return self._binned(columns.n_rows, codes, self.n_bins, n_codes)

    @staticmethod
    def _survey(columns: Any, census: Census, picked: Indices) -> Columns:
        """Count all rows in the census, and return those picked."""
        census.add(columns)
        return columns.take(picked)

    def _codes(self, columns: Any, dtype: type, threads: int) -> tuple[Array, Array]:
        return self._binner.assign(columns, dtype, threads)

    def thresholds(self, features: Array, cuts: Array) -> Floats:
        return self.edges[self.starts[:-1][features] + cuts]

    @cached_property
    def _binner(self) -> Binner:
        return Binner([self.edges[start : end - 1] for start, end in zip(self.starts, self.starts[1:], strict=False)])


def sample_rows(n_rows: int, max_bin: int) -> Indices:
    """One row at random from each of many equal stretches, so that no period in the data misleads it."""
    size = SAMPLED_ROWS_PER_BIN * max(max_bin, BYTE_CODES)
    if n_rows <= size:
        return np.arange(n_rows)
    bounds = np.arange(size + 1) * n_rows // size
    return (bounds[:-1] + np.random.default_rng(0).random(size) * np.diff(bounds)).astype(np.intp)


def _merged(limit: int, ours: Distinct | None, theirs: Distinct | None) -> Distinct | None:
    if ours is None or theirs is None:
        return None
    values, place = np.unique(np.concatenate([ours[0], theirs[0]]), return_inverse=True)
    counts = np.bincount(place, np.concatenate([ours[1], theirs[1]])).astype(np.int64)
    return (values, counts) if len(values) <= limit else None


def _sampled_edges(sample: Columns, features: Indices, max_bin: int, threads: int, peers: Peers) -> dict[int, Floats]:
    def edges_of(some: Indices) -> Sequence[Floats]:
        values = peers.join(read_columns(sample, some))
        values.sort(axis=1)
        return [place_edges(*count_runs(ordered), max_bin) for ordered in values]

    batches = np.array_split(features, -(-len(features) // SAMPLED_FEATURES_AT_ONCE))
    is_threaded = peers.size == 1 and sample.n_rows * len(features) >= THREADED_CELLS
    with Crew(min(threads, len(batches)) if is_threaded else 1) as crew:
        found = crew.map(edges_of, batches)
    return dict(zip(features.tolist(), (edges for batch in found for edges in batch), strict=True))
