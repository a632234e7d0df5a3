from typing import Any

from boost._utils.typing import Array

class Codes: ...

class DenseCodes(Codes):
    def __init__(self, codes: Array) -> None: ...

class BlockCodes(Codes):
    def __init__(self, arrays: tuple[Array, ...]) -> None: ...

class SparseCodes(Codes):
    def __init__(self, bins: Any, threads: int) -> None: ...
