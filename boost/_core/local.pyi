from boost._core.shard import Shard
from boost._typing import Array

class LocalShard(Shard):
    def load(self, gradient: Array, hessian: Array, sampled: bool) -> None: ...
