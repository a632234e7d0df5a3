"""Decide each feature's bins."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from boost._core.binning import Binner, Census, count_runs, place_edges, read_columns
from boost._core.columns import Columns
from boost._typing import Array, Floats, Indices

# A feature with at most this many distinct values (or max_bin) has them all counted. Others are sampled.
COUNTED_VALUES = 511
SAMPLED_ROWS_PER_BIN = 128
SAMPLED_FEATURES_AT_ONCE = 16
BYTE_CODES = 256


@dataclass(frozen=True)
class Binned:
    """Rows as bin codes, one feature to a row of `codes`. A feature's code `n_bins` means missing."""

    codes: Array
    n_bins: Array
    n_codes: Array


class Bins:
    """The edges between each feature's bins, which are also the thresholds that trees can use."""

    def __init__(self, edges: Sequence[Floats]) -> None:
        self.edges = edges
        self.n_bins = np.array([len(feature) + 1 for feature in edges], np.intc)

    @classmethod
    def fit(cls, columns: Columns, max_bin: int, threads: int) -> "Bins":
        census = Census(columns, max(COUNTED_VALUES, max_bin), threads)
        edges = {}
        for feature in range(columns.n_columns):
            if distinct := census.distinct(feature):
                edges[feature] = _edges(*distinct, max_bin)
        continuous = np.array([feature for feature in range(columns.n_columns) if feature not in edges])
        if len(continuous):
            picked = sample_rows(columns.n_rows, SAMPLED_ROWS_PER_BIN * max(max_bin, BYTE_CODES))
            edges |= _sampled_edges(columns.take(picked), continuous, max_bin, threads)
        return cls([edges[feature] for feature in range(columns.n_columns)])

    def assign(self, columns: Columns, threads: int) -> Binned:
        # A feature of exactly 256 bins fits in bytes unless it has missing values, so that is worth a try.
        for dtype in (np.uint8, np.uint16)[int(self.n_bins.max() > BYTE_CODES) :]:
            codes, has_missing = self._binner.assign(columns, dtype, threads)
            n_codes = self.n_bins + has_missing
            if n_codes.max() <= np.iinfo(dtype).max + 1:
                break
        return Binned(codes, self.n_bins, n_codes)

    def thresholds(self, features: Array, cuts: Array) -> Floats:
        """What `bin <= cut` means for raw values. A cut after the last bin parts present from missing."""
        table = np.concatenate([part for edges in self.edges for part in (edges, [np.inf])])
        return table[(np.cumsum(self.n_bins) - self.n_bins)[features] + cuts]

    @cached_property
    def _binner(self) -> Binner:
        return Binner(self.edges)


def sample_rows(n_rows: int, size: int) -> Indices:
    """One row at random from each of `size` equal stretches, so that no period in the data misleads it."""
    if n_rows <= size:
        return np.arange(n_rows)
    bounds = np.arange(size + 1) * n_rows // size
    return (bounds[:-1] + np.random.default_rng(0).random(size) * np.diff(bounds)).astype(np.intp)


def _sampled_edges(sample: Columns, features: Indices, max_bin: int, threads: int) -> dict[int, Floats]:
    def edges_of(some: Indices) -> list[Floats]:
        values = read_columns(sample, some)
        values.sort(axis=1)
        return [_edges(*count_runs(ordered), max_bin) for ordered in values]

    batches = np.array_split(features, -(-len(features) // SAMPLED_FEATURES_AT_ONCE))
    with ThreadPoolExecutor(threads) as pool:
        found = [edges for batch in pool.map(edges_of, batches) for edges in batch]
    return dict(zip(features.tolist(), found, strict=True))


def _edges(values: Floats, counts: Array, max_bin: int) -> Floats:
    # Where values must share bins anyway, leaving a code for missing ones keeps max_bin=256 within a byte.
    if max_bin == BYTE_CODES and len(values) > max_bin:
        max_bin -= 1
    return place_edges(values, counts, max_bin)
