"""How much work a table is worth, going by its rows, its columns and its outputs."""

import math
from typing import NamedTuple

import numpy as np

from boost._train.audit.sample import FEW_ROWS
from boost._train.context import FitContext

# Up to so many rows: so many recipes, and so many folds or None for one held-out part. More rows leave less
# variance to average away.
EFFORT_BY_ROWS = {20_000: (5, 3), 200_000: (3, 2), 1_000_000: (2, None), math.inf: (1, None)}
# Beyond so many columns, or trees in a round, a table counts as that much taller; and never as shorter than so.
USUAL_COLUMNS, USUAL_TREES, LEAST_ROWS = 1000, 4, 1000
# A table is wide if it has more columns than rows, and more than this.
MIN_WIDE_COLUMNS = 200
# Roughly what a thread bins in a second, where finding a column's edges takes as long as so many of its rows.
CELLS_PER_SECOND, EDGE_ROWS = 1e8, 2500
BINNING_SHARE = 0.3  # of time_limit


class Effort(NamedTuple):
    n_recipes: int
    n_folds: int | None
    has_pilot: bool
    is_wide: bool


def choose_effort(context: FitContext, trees_per_round: int) -> Effort:
    n_rows, n_columns = context.n_rows, _filled_columns(context)
    is_wide = n_columns > max(n_rows, MIN_WIDE_COLUMNS)
    size = max(n_rows, LEAST_ROWS) * max(1, n_columns / USUAL_COLUMNS) * max(1, trees_per_round / USUAL_TREES)
    n_recipes, n_folds = next(effort for most_rows, effort in EFFORT_BY_ROWS.items() if size <= most_rows)

    n_row_sets = 2 + (n_folds or 0)  # with all rows and the pilot's
    seconds = n_row_sets * n_columns * (n_rows + EDGE_ROWS) / CELLS_PER_SECOND / context.threads
    if context.communicator.any(
        seconds / context.communicator.size > BINNING_SHARE * (context.params.time_limit or math.inf)
    ):
        return Effort(n_recipes=1, n_folds=None, has_pilot=False, is_wide=is_wide)
    return Effort(n_recipes, n_folds, has_pilot=True, is_wide=is_wide)


def _filled_columns(context: FitContext) -> float:
    """How many a row has a value other than 0 in. The rest cost little, whether or not the matrix is sparse."""
    sample, n_columns = context.sample, context.data.schema.n_columns
    if n_columns <= MIN_WIDE_COLUMNS:
        return n_columns
    return n_columns * float(np.mean(np.abs(sample.values(sample.columns, FEW_ROWS)) > 0))
