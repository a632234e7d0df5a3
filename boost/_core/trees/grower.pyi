from typing import Any

from boost._core.histograms.builder import HistogramBuilder
from boost._core.tree import Tree
from boost._core.trees.feature_sampler import FeatureSampler
from boost._core.trees.split import SplitFinder

class Grower:
    def __init__(
        self, builder: HistogramBuilder, finder: SplitFinder, sampler: FeatureSampler, settings: Any, bounds_steps: bool
    ) -> None: ...
    def grow(self, key: int, n_outputs: int, constrained: bool) -> Tree: ...

def derive_key(key: int, index: int) -> int: ...
