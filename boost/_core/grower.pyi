from typing import Any

from boost._core.feature_sampler import FeatureSampler
from boost._core.shard import Shard
from boost._core.split import SplitFinder
from boost._typing import Array, Floats

class Grower:
    def __init__(self, shard: Shard, finder: SplitFinder, sampler: FeatureSampler, settings: Any) -> None: ...
    def grow(self, spread: Floats, directions: Array, key: int) -> Array: ...

def derive_key(key: int, index: int) -> int: ...
