from typing import Any

from boost._core.bins.transforms import Transforms
from boost._utils.typing import Array, Indices

DTYPES: dict[Any, int]

class Columns:
    n_rows: int
    n_columns: int
    def __init__(self, arrays: list[Array], transforms: Transforms, rows: Indices | None = None) -> None: ...
