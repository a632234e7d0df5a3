from typing import Any

from boost._typing import Array

class FeatureSampler:
    def __init__(self, usable: Array, source: Array, groups: Array | None, settings: Any) -> None: ...
