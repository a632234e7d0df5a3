"""Decide where the edges of the bins go. Dense, sparse, streamed and distributed rows all get the same ones."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from boost._core.bins.binning import ValueCounter, count_runs, place_edges, read_columns
from boost._core.bins.columns import Columns
from boost._core.bins.sparse_binning import sparse_edges
from boost._distributed.communicator import Communicator
from boost._features.bin_mapper import BYTE_CODES, BinMapper
from boost._utils.arrays import starts_of, stretches
from boost._utils.thread_pool import ThreadPool
from boost._utils.typing import Array, Floats, Indices

# A feature with at most this many distinct values (or max_bin) has them all counted. Others are sampled.
COUNTED_VALUES = 511
SAMPLED_ROWS_PER_BIN = 128
SAMPLED_FEATURES_AT_ONCE = 8
THREADED_CELLS = 100_000
Counted = tuple[Floats, Array]  # distinct values, and how often each occurs


class EdgeFinder:
    """Sees some dense rows a batch at a time: all of them to `count`, and those `picked` to `keep` as a sample.

    On a cluster, `ids` says where the rows stand among all workers', so that the same ones are picked.
    """

    def __init__(
        self, n_rows: int, n_features: int, ids: Array | None, max_bin: int, threads: int, communicator: Communicator
    ) -> None:
        self.n_features, self.max_bin, self.threads, self.communicator = n_features, max_bin, threads, communicator
        self.limit = max(COUNTED_VALUES, max_bin)
        self.counter = ValueCounter(n_rows, n_features, self.limit, threads)
        self.sample: list[Columns] = []
        if ids is None:
            self.picked = sample_rows(n_rows, max_bin)
        else:
            n_ids = int(communicator.max(ids.max(initial=0))) + 1
            self.picked = np.flatnonzero(np.isin(ids, sample_rows(n_ids, max_bin)))

    def count(self, columns: Columns) -> None:
        self.counter.add(columns)

    def keep(self, picked: Columns) -> None:
        self.sample.append(picked)

    def finish(self) -> BinMapper:
        features = range(self.n_features)
        counted = self.communicator.allreduce(
            [self.counter.distinct(feature) for feature in features],
            lambda ours, theirs: list(map(partial(_merged, self.limit), ours, theirs)),
        )
        edges = {feature: place_edges(*values, self.max_bin) for feature, values in enumerate(counted) if values}
        if continuous := [feature for feature in features if feature not in edges]:
            edges |= self._sampled_edges(np.array(continuous))
        ordered = [edges[feature] for feature in features]
        return BinMapper(np.concatenate(ordered), np.array([len(some) for some in ordered]))

    def _sampled_edges(self, features: Indices) -> dict[int, Floats]:
        def edges_of(some: Indices) -> Sequence[Floats]:
            parts = [read_columns(columns, some) for columns in self.sample]
            values = self.communicator.concatenate(parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1))
            values.sort(axis=1)
            return [place_edges(*count_runs(ordered), self.max_bin) for ordered in values]

        batches = np.array_split(features, -(-len(features) // SAMPLED_FEATURES_AT_ONCE))
        is_threaded = self.communicator.size == 1 and len(self.picked) * len(features) >= THREADED_CELLS
        with ThreadPool(min(self.threads, len(batches)) if is_threaded else 1) as pool:
            found = pool.map(edges_of, batches)
        return dict(zip(features.tolist(), (edges for batch in found for edges in batch), strict=True))


def find_sparse_edges(matrix: Any, max_bin: int) -> BinMapper:
    """What an EdgeFinder gives for the dense form of a canonical CSC matrix."""
    edges, n_edges, n_distinct = _sparse_edges(matrix, max_bin)
    continuous = np.flatnonzero(n_distinct > max(COUNTED_VALUES, max_bin))
    if len(continuous):
        sample = matrix[:, continuous].tocsr()[sample_rows(matrix.shape[0], max_bin)].tocsc()
        more_edges, more_n_edges, _ = _sparse_edges(sample, max_bin)
        chosen = np.arange(len(n_edges))
        chosen[continuous] = len(n_edges) + np.arange(len(continuous))
        edges, n_edges = np.r_[edges, more_edges], np.r_[n_edges, more_n_edges]
        edges, n_edges = edges[stretches(starts_of(n_edges), chosen)], n_edges[chosen]
    return BinMapper(edges, n_edges)


def sample_rows(n_rows: int, max_bin: int) -> Indices:
    """One row at random from each of many equal stretches, so that no period in the data misleads it."""
    size = SAMPLED_ROWS_PER_BIN * max(max_bin, BYTE_CODES)
    if n_rows <= size:
        return np.arange(n_rows)
    bounds = np.arange(size + 1) * n_rows // size
    return (bounds[:-1] + np.random.default_rng(0).random(size) * np.diff(bounds)).astype(np.intp)


def _merged(limit: int, ours: Counted | None, theirs: Counted | None) -> Counted | None:
    if ours is None or theirs is None:
        return None
    values, place = np.unique(np.concatenate([ours[0], theirs[0]]), return_inverse=True)
    counts = np.bincount(place, np.concatenate([ours[1], theirs[1]])).astype(np.int64)
    return (values, counts) if len(values) <= limit else None


def _sparse_edges(matrix: Any, max_bin: int) -> tuple[Floats, Array, Array]:
    if not matrix.data.all():
        matrix = matrix.copy()
        matrix.eliminate_zeros()
    return sparse_edges(matrix.indptr.astype(np.int64), matrix.data.astype(np.float64), matrix.shape[0], max_bin)
