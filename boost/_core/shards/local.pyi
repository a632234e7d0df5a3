from typing import Any

from boost._core.shards.shard import Shard
from boost._typing import Array

class LocalShard(Shard):
    def share(self, peers: Any) -> None: ...
    def load(self, gradient: Array, hessian: Array, sampled: bool) -> None: ...
