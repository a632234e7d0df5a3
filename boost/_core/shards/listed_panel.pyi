from typing import Any

ROW_CYCLES: int
ENTRY_CYCLES: int

class ListedPanel:
    def __init__(self, bundles: list[Any], n_bins: Any, threads: int) -> None: ...

def cells_of(bundle: Any) -> int: ...
