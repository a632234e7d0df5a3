from collections.abc import Callable
from typing import Any
from boost._typing import Array
from boost._typing import Floats

from boost._core.walk import Walker

class Predictor:
    walker: Walker
    def __init__(self, forest: Any, features: Any, intercept: Floats, schema: Any, usable_threads: Callable[[int | None], int]) -> None: ...
    def scores(self, arrays: list[Any], n_jobs: int | None, end_tree: int, first_tree: int = 0, scores: Floats | None = None) -> Floats: ...
    def leaves(self, arrays: list[Any], n_jobs: int | None) -> Array: ...
