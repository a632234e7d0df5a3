from boost._core.histograms.codes import Codes
from boost._core.tree import Tree
from boost._utils.typing import Array

class Partition:
    node_of_row: Array
    def __init__(self, codes: Codes, n_bins: Array, threads: int) -> None: ...
    def route(self, tree: Tree, adds_cover: bool) -> None: ...
