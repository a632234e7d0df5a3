from typing import Any
from boost._core.shard import Shard
from boost._core.local import LocalRows

class SparseShard(Shard):
    def __init__(self, rows: LocalRows, binned: Any, threads: int) -> None: ...
