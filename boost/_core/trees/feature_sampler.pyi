from typing import Any

from boost._utils.typing import Array

class FeatureSampler:
    def __init__(self, usable: Array, source_set: Array, groups: Array | None, settings: Any) -> None: ...
