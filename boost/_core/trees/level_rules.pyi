from enum import IntEnum

from boost._utils.typing import Array

class FeatureType(IntEnum):
    ORDERED = 0
    UNORDERED = 1
    UNPROVEN = 2

class LevelRules:
    has_sets: bool
    sum_squares: float
    def __init__(self, types: Array, n_rows: float) -> None: ...
