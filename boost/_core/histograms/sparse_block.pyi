from typing import Any

ROW_CYCLES: int
ENTRY_CYCLES: int

class SparseBlock:
    def __init__(self, bundles: list[Any], usual_codes: list[int], n_bins: Any, threads: int) -> None: ...

def cells_of(bundle: Any) -> int: ...
