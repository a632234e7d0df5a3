from boost._typing import Array
from boost._typing import Floats
from boost._core.codes import Codes

class Partition:
    def __init__(self, codes: Codes, n_bins: Array, threads: int) -> None: ...
    def settle(self, nodes: Array, node_of_row: Array) -> Floats: ...
