from typing import Any

from boost._core.shards.local import LocalShard
from boost._core.shards.partition import Partition

class SparseShard(LocalShard):
    def __init__(self, partition: Partition, binned: Any, settings: Any, threads: int) -> None: ...
