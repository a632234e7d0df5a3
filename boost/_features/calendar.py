"""The hour, the weekday and the like, as features of a date column."""

import numpy as np

from boost._core.bins.transforms import Operation
from boost._data.columns.clock import DAY
from boost._distributed.communicator import Communicator
from boost._features.feature_map import FeatureMap
from boost._utils.typing import Floats

# A calendar part is made once the data has gone round it often enough to tell it from the trend.
DAYS_NEEDED = {Operation.HOUR: 2, Operation.WEEKDAY: 14, Operation.DAY_OF_MONTH: 90, Operation.DAY_OF_YEAR: 500}


def calendar_features(column: int, seconds: Floats, communicator: Communicator) -> FeatureMap:
    latest = communicator.max(np.fmax.reduce(seconds, initial=-np.inf))
    earliest = communicator.min(np.fmin.reduce(seconds, initial=np.inf))
    parts = [part for part, needed in DAYS_NEEDED.items() if (latest - earliest) / DAY >= needed]
    return FeatureMap.plain([column] * len(parts), parts)
