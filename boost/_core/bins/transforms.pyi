from enum import IntEnum
from typing import Any

class Operation(IntEnum):
    COPY = 0
    LOOKUP = 1
    HOUR = 2
    WEEKDAY = 3
    DAY_OF_MONTH = 4
    DAY_OF_YEAR = 5
    ZERO_AS_MISSING = 6
    MATCH = 7

class Transforms:
    def __init__(self, features: Any) -> None: ...
