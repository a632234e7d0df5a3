from collections.abc import Callable
from typing import Any

from boost._core.serving.walk import Walker
from boost._typing import Array, Floats

class Predictor:
    walker: Walker
    def __init__(
        self, forest: Any, features: Any, intercept: Floats, schema: Any, usable_threads: Callable[[int | None], int]
    ) -> None: ...
    def scores(
        self, arrays: list[Any], n_jobs: int | None, end_tree: int, first_tree: int = 0, scores: Floats | None = None
    ) -> Floats: ...
    def plain_scores(self, X: Any, n_jobs: int | None) -> Floats | None: ...
    def leaves(self, arrays: list[Any], n_jobs: int | None) -> Array: ...
