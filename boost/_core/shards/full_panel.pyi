from typing import Any

class FullPanel:
    def __init__(self, bundles: list[Any], n_bins: Any, threads: int) -> None: ...
