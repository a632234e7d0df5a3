from typing import Any

from boost._core.losses.gradients import Derivatives
from boost._core.shards.shard import Shard

class LocalShard(Shard):
    def share(self, peers: Any) -> None: ...
    def load(self, derivatives: Derivatives, output: int) -> None: ...
