from boost._core.bins.columns import Columns
from boost._core.serving.walk import Walker
from boost._utils.typing import Array, Floats

class Shapley:
    def __init__(
        self,
        walker: Walker,
        cover: Floats,
        columns: Columns,
        players: Array,
        n_players: int,
        background: Floats | None,
        interactions: bool,
        threads: int,
    ) -> None: ...
    def values(self) -> Floats: ...

def reach_shares(first_child: Array, cover: Floats) -> Floats: ...
