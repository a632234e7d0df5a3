from enum import IntEnum

from boost._utils.typing import Array, Floats

class Location(IntEnum):
    QUANTILE = 0
    HUBER = 1

class LeafSolver:
    def __init__(self, n_rows: int) -> None: ...
    def solve(
        self,
        location: Location,
        setting: float,
        residual: Floats,
        weight: Floats | None,
        node_of_row: Array,
        n_nodes: int,
        threads: int,
    ) -> Floats: ...
