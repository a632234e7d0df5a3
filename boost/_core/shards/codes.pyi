from typing import Any

from boost._typing import Array

class Codes: ...

class DenseCodes(Codes):
    def __init__(self, codes: Array) -> None: ...

class SparseCodes(Codes):
    def __init__(self, binned: Any, threads: int) -> None: ...
