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

    def dealt(some: list[Any], least: float) -> list[list[Any]]:
        """Bundles come in order of size, so dealing them out evens the panels' work."""
        n_panels = min(len(some), math.ceil(least / multiple) * multiple)
        return [some[first::n_panels] for first in range(n_panels)]

    shares = _unusual_shares(bundles, n_rows) if len(bundles) > ROW_CYCLES and n_rows >= MIN_LISTED_ROWS else {}
    listed = dealt(list(shares), sum(map(cells_of, shares)) / LISTED_CELLS)
    if len(listed) * ROW_CYCLES + sum(shares.values()) * ENTRY_CYCLES > len(shares):
        shares, listed = {}, []
    others = [bundle for bundle in bundles if bundle not in shares]
    kinds = (FullPanel, dealt(others, len(others) / FULL_WIDTH)), (ListedPanel, listed)
    # A thread takes consecutive panels, and should get its part of each kind.
    placed = [(i / len(hands), kind(hand, n_bins, threads)) for kind, hands in kinds for i, hand in enumerate(hands)]
    return [panel for _, panel in sorted(placed, key=lambda pair: pair[0])], n_rows + 1 if by_columns else shared_rows


def _unusual_shares(bundles: list[Any], n_rows: int) -> dict[Any, float]:
    """The bundles that could be listed, each with its share of rows that do not have its usual code."""
    rows = np.sort(np.random.default_rng(0).integers(n_rows, size=SAMPLED_ROWS))
    shares = {bundle: bundle.find_usual_code(rows) for bundle in bundles if bundle.n_codes <= MAX_LISTED_CODES}
    return {bundle: share for bundle, share in shares.items() if share <= MAX_UNUSUAL_SHARE}
