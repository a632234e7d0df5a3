from typing import Any

from boost._core.shards.shard import Shard
from boost._core.trees.feature_sampler import FeatureSampler
from boost._core.trees.split import SplitFinder
from boost._typing import Array, Floats

class Grower:
    def __init__(self, shard: Shard, finder: SplitFinder, sampler: FeatureSampler, settings: Any) -> None: ...
    def grow(self, spread: Floats, directions: Array, key: int) -> Array: ...

def derive_key(key: int, index: int) -> int: ...
