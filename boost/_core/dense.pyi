from typing import Any

from boost._core.local import LocalShard
from boost._core.partition import Partition

class DenseShard(LocalShard):
    def __init__(self, partition: Partition, binned: Any, counted: bool, threads: int) -> None: ...
