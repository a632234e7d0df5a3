from typing import Any

class DenseBlock:
    def __init__(self, bundles: list[Any], n_bins: Any, threads: int) -> None: ...
