"""Divide a dense table's feature bundles among row-major blocks, and decide how threads share them."""

import math
from typing import Any

import numpy as np

from boost._core.histograms.dense_block import DenseBlock
from boost._core.histograms.sparse_block import ENTRY_CYCLES, ROW_CYCLES, SparseBlock, cells_of
from boost._core.kernels import VECTOR_BYTES

# A dense block's cells should about fit in L1, and a sparse one's in L2. Cores with AVX-512 have the larger caches.
DENSE_WIDTH, SPARSE_CELLS = 32 if VECTOR_BYTES == 64 else 16, 56_000
MIN_WIDTH = 4
DENSE_CYCLES = 1  # for each bundle of a dense block, per row
MIN_SHARED_ROWS = 256
# Dividing by rows pays if the nodes of a typical tree's last level are still large enough to share.
SHARED_NODES = 64
MIN_SPARSE_ROWS, MAX_SPARSE_CODES, MAX_UNUSUAL_SHARE, SAMPLED_ROWS = 2000, 1024, 0.2, 500


def make_blocks(bundles: list[Any], n_bins: Any, n_rows: int, threads: int) -> tuple[list[Any], int]:
    """The blocks, and the fewest rows for which a node's rows are divided among the threads."""
    # Threads must exchange either rows or histograms, so they divide up whichever is the larger.
    shared_rows = max(MIN_SHARED_ROWS, sum(bundle.n_codes for bundle in bundles) // 4)
    by_columns = n_rows < SHARED_NODES * shared_rows and len(bundles) >= threads * MIN_WIDTH
    multiple = threads if by_columns else 1

    usual_codes = _mostly_constant(bundles, n_rows, multiple)
    others = [bundle for bundle in bundles if bundle not in usual_codes]
    dense = [DenseBlock(group, n_bins, threads) for group in _round_robin(others, len(others) / DENSE_WIDTH, multiple)]
    sparse = [
        SparseBlock(group, [usual_codes[bundle] for bundle in group], n_bins, threads)
        for group in _sparse_groups(list(usual_codes), multiple)
    ]
    return _interleaved(dense, sparse), n_rows + 1 if by_columns else shared_rows


def _mostly_constant(bundles: list[Any], n_rows: int, multiple: int) -> dict[Any, int]:
    """The bundles that are quicker to sum from sparse blocks, each with its usual code."""
    if n_rows < MIN_SPARSE_ROWS or len(bundles) * DENSE_CYCLES <= ROW_CYCLES:
        return {}
    rows = np.sort(np.random.default_rng(0).integers(n_rows, size=SAMPLED_ROWS))
    usual_codes, entries_per_row = {}, 0.0
    for bundle in bundles:
        counts = np.bincount(bundle.column.take(rows))
        unusual_share = 1 - counts.max() / SAMPLED_ROWS
        if unusual_share <= MAX_UNUSUAL_SHARE and bundle.n_codes <= MAX_SPARSE_CODES:
            usual_codes[bundle], entries_per_row = int(counts.argmax()), entries_per_row + unusual_share
    cycles = len(_sparse_groups(list(usual_codes), multiple)) * ROW_CYCLES + entries_per_row * ENTRY_CYCLES
    return usual_codes if cycles <= len(usual_codes) * DENSE_CYCLES else {}


def _sparse_groups(bundles: list[Any], multiple: int) -> list[list[Any]]:
    return _round_robin(bundles, sum(map(cells_of, bundles)) / SPARSE_CELLS, multiple)


def _round_robin(bundles: list[Any], least: float, multiple: int) -> list[list[Any]]:
    """In at least `least` groups. Bundles come in order of size, so taking turns evens the blocks' work."""
    n_groups = min(len(bundles), math.ceil(least / multiple) * multiple)
    return [bundles[first::n_groups] for first in range(n_groups)]


def _interleaved(*kinds: list[Any]) -> list[Any]:
    """A thread takes consecutive blocks, and should get its part of each kind."""
    placed = [(index / len(blocks), block) for blocks in kinds for index, block in enumerate(blocks)]
    return [block for _, block in sorted(placed, key=lambda pair: pair[0])]
