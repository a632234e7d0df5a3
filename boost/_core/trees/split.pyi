from typing import Any

from boost._core.histograms.builder import HistogramBuilder
from boost._core.trees.level_rules import LevelRules
from boost._utils.typing import Array

class SplitFinder:
    def __init__(
        self,
        builder: HistogramBuilder,
        n_bins: Array,
        ids: Array,
        level_rules: LevelRules,
        directions: Array,
        settings: Any,
        threads: int,
    ) -> None: ...
