from typing import Any

from boost._core.shards.shard import Shard
from boost._typing import Array

class SplitFinder:
    def __init__(self, shard: Shard, n_bins: Array, directions: Array, settings: Any, threads: int) -> None: ...
