from boost._typing import Array
from boost._typing import Floats
from boost._typing import Indices

def concordant_weight(rank: Indices, weight: Floats, is_death: Array) -> tuple[float, float]: ...
