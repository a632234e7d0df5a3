from typing import Any

from boost._utils.typing import Array

def bundle_features(bins: Array, n_codes: Array) -> list[Any]: ...
