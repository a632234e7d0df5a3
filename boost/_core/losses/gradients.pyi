from enum import IntEnum

from boost._utils.typing import Array, Floats

class Formula(IntEnum):
    SQUARED_ERROR = 0
    LOGISTIC = 1
    TWEEDIE = 2
    PINBALL = 3
    SOFTMAX = 4

class Derivatives:
    gradient: Array
    hessian: Array
    magnitudes: Floats
    is_finite: bool
    threads: int
    def __init__(
        self, n_outputs: int, n_rows: int, weight: Array | None, threads: int, ids: Array | None = None
    ) -> None: ...
    def use(
        self, formula: Formula, y: Floats, raw: Floats, settings: Floats, origins: Floats | None = None
    ) -> None: ...
    def finish(self, rate: float = 1, key: int = 0) -> None: ...
    def sum_squares(self, output: int) -> float: ...
    def measure(self) -> None: ...

def merge_magnitudes(first: Floats, second: Floats) -> Floats: ...
