"""The hour, the weekday and the like, as features of a date column."""

import itertools
from typing import NamedTuple

import numpy as np

from boost._core.bins.transforms import Operation
from boost._data.columns.clock import DAY
from boost._data.target import Target
from boost._distributed.aggregator import RowAggregator
from boost._distributed.communicator import Communicator
from boost._features.feature_map import FeatureMap
from boost._utils.typing import Floats


class Cycle(NamedTuple):
    """Its length, the span of data that tells it from a trend, and the phases at which it is compared."""

    days: float
    days_needed: int
    n_phases: int


CYCLES = {
    Operation.HOUR: Cycle(days=1, days_needed=2, n_phases=24),
    Operation.WEEKDAY: Cycle(days=7, days_needed=14, n_phases=7),
    Operation.DAY_OF_MONTH: Cycle(days=365.25 / 12, days_needed=90, n_phases=15),
    Operation.DAY_OF_YEAR: Cycle(days=365.25, days_needed=500, n_phases=52),
}
# In more cycles than this, a trend moves too little within one for a tree to credit the calendar with it.
MAX_MISLEADING_CYCLES = 24
# A trend counts from so many standard errors, and a season from this multiple of the trend's variance within a cycle.
MIN_TREND_ERRORS, MIN_SEASON_RATIO = 3, 1.0
MIN_COMPARED_PHASES = 4


def calendar_features(column: int, seconds: Floats, target: Target, communicator: Communicator) -> FeatureMap:
    latest = communicator.max(np.fmax.reduce(seconds, initial=-np.inf))
    span = (latest - communicator.min(np.fmin.reduce(seconds, initial=np.inf))) / DAY
    parts = [
        part
        for part, cycle in CYCLES.items()
        if span >= cycle.days_needed and not _would_take_trend(cycle, seconds, latest, span, target, communicator)
    ]
    return FeatureMap.plain([column] * len(parts), parts)


def _would_take_trend(
    cycle: Cycle, seconds: Floats, latest: float, span: float, target: Target, communicator: Communicator
) -> bool:
    """Whether every target has a trend, and none has a season of this length that outweighs it.

    A growing series rises with the day of the year too. Trees that split on that would have it fall each January.
    """
    n_cycles = int(span / cycle.days) + 2
    if n_cycles > MAX_MISLEADING_CYCLES or target.task == "multiclass":
        return False
    # Cycles are counted back from the latest date. Rows without one go to a cell past the end.
    n_cells = n_cycles * cycle.n_phases
    cells = np.nan_to_num((latest - seconds) * cycle.n_phases / (cycle.days * DAY), nan=n_cells).astype(np.intp)
    rows, variances = RowAggregator(target, communicator), []
    for index, y in enumerate(target.y[:1] if target.task == "survival" else target.y):
        weights = target.weights if target.known is None else target.weights * target.known[index]
        sums, totals = (rows.sum_by(terms, cells, n_cells + 1)[:-1] for terms in (weights * y, weights))
        variances.append(_trend_and_season((sums / np.where(totals > 0, totals, np.nan)).reshape(n_cycles, -1)))
    return all(season < MIN_SEASON_RATIO * trend for trend, season in variances)


def _trend_and_season(means: Floats) -> tuple[float, float]:
    """Their variances within a cycle, from the mean target by cycle and phase. A doubtful trend gives -inf.

    The trend is the change from one cycle to the next, and the season is what the two have in common without it.
    """
    trend = season = noise = 0.0
    phases = np.arange(means.shape[1]) / means.shape[1]
    for pair in itertools.pairwise(means):
        is_in_both = ~np.isnan(pair).any(axis=0)
        if (n := np.count_nonzero(is_in_both)) >= MIN_COMPARED_PHASES:
            first, second = np.array(pair)[:, is_in_both]
            change = (second - first).mean()
            rest = [values - change * phases[is_in_both] for values in (first, second)]
            trend += n * change**2 / 12  # the variance of a steady rise by 1
            noise += (second - first).var(ddof=1) / 12
            season += ((rest[0] - rest[0].mean()) * (rest[1] - rest[1].mean())).sum()
    return (trend if trend > MIN_TREND_ERRORS**2 * noise else -np.inf), season
