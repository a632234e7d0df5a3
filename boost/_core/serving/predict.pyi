from collections.abc import Callable
from typing import Any

from boost._core.serving.walk import Walker
from boost._utils.typing import Array, Floats

class Predictor:
    walker: Walker
    def __init__(
        self, forest: Any, features: Any, intercept: Floats, n_columns: int, usable_threads: Callable[[int | None], int]
    ) -> None: ...
    def scores(
        self, matrix: Any, n_jobs: int | None, first_tree: int, end_tree: int, scores: Floats | None
    ) -> Floats: ...
    def plain_scores(self, X: Any, n_jobs: int | None) -> Floats | None: ...
    def leaves(self, matrix: Any, n_jobs: int | None) -> Array: ...
