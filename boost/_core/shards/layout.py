"""Deal a dense table's bundles out to panels, and decide how threads share them."""

import math
from typing import Any

import numpy as np

from boost._core.kernels import VECTOR_BYTES
from boost._core.shards.full_panel import FullPanel
from boost._core.shards.listed_panel import ENTRY_CYCLES, ROW_CYCLES, ListedPanel, cells_of

# A full panel's cells should about fit in L1, and a listed one's in L2. Cores with AVX-512 have the larger caches.
FULL_WIDTH, LISTED_CELLS = 32 if VECTOR_BYTES == 64 else 16, 56_000
MIN_WIDTH = 4
FULL_CYCLES = 1  # for each bundle of a full panel, per row
MIN_SHARED_ROWS = 256
# Dividing by rows pays if the nodes of a typical tree's last level are still large enough to share.
SHARED_NODES = 64
MIN_LISTED_ROWS, MAX_LISTED_CODES, MAX_UNUSUAL_SHARE, SAMPLED_ROWS = 2000, 1024, 0.2, 500


def make_panels(bundles: list[Any], n_bins: Any, n_rows: int, threads: int) -> tuple[list[Any], int]:
    """The panels, and the fewest rows for which a node's rows are divided among the threads."""
    # Threads must exchange either rows or histograms, so they divide up whichever is the larger.
    shared_rows = max(MIN_SHARED_ROWS, sum(bundle.n_codes for bundle in bundles) // 4)
    by_columns = n_rows < SHARED_NODES * shared_rows and len(bundles) >= threads * MIN_WIDTH
    multiple = threads if by_columns else 1

    usual_codes = _worth_listing(bundles, n_rows, multiple)
    others = [bundle for bundle in bundles if bundle not in usual_codes]
    full = [FullPanel(hand, n_bins, threads) for hand in _dealt(others, len(others) / FULL_WIDTH, multiple)]
    listed = [
        ListedPanel(hand, [usual_codes[bundle] for bundle in hand], n_bins, threads)
        for hand in _listed_hands(list(usual_codes), multiple)
    ]
    return _mingled(full, listed), n_rows + 1 if by_columns else shared_rows


def _worth_listing(bundles: list[Any], n_rows: int, multiple: int) -> dict[Any, int]:
    """The bundles to list, each with its usual code."""
    if n_rows < MIN_LISTED_ROWS or len(bundles) * FULL_CYCLES <= ROW_CYCLES:
        return {}
    rows = np.sort(np.random.default_rng(0).integers(n_rows, size=SAMPLED_ROWS))
    usual_codes, entries_per_row = {}, 0.0
    for bundle in bundles:
        counts = np.bincount(bundle.column.take(rows))
        unusual_share = 1 - counts.max() / SAMPLED_ROWS
        if unusual_share <= MAX_UNUSUAL_SHARE and bundle.n_codes <= MAX_LISTED_CODES:
            usual_codes[bundle], entries_per_row = int(counts.argmax()), entries_per_row + unusual_share
    cycles = len(_listed_hands(list(usual_codes), multiple)) * ROW_CYCLES + entries_per_row * ENTRY_CYCLES
    return usual_codes if cycles <= len(usual_codes) * FULL_CYCLES else {}


def _listed_hands(bundles: list[Any], multiple: int) -> list[list[Any]]:
    return _dealt(bundles, sum(map(cells_of, bundles)) / LISTED_CELLS, multiple)


def _dealt(bundles: list[Any], least: float, multiple: int) -> list[list[Any]]:
    """In at least `least` hands. Bundles come in order of size, so dealing them out evens the panels' work."""
    n_hands = min(len(bundles), math.ceil(least / multiple) * multiple)
    return [bundles[first::n_hands] for first in range(n_hands)]


def _mingled(*kinds: list[Any]) -> list[Any]:
    """A thread takes consecutive panels, and should get its part of each kind."""
    placed = [(index / len(panels), panel) for panels in kinds for index, panel in enumerate(panels)]
    return [panel for _, panel in sorted(placed, key=lambda pair: pair[0])]
