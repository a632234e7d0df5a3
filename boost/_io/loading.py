"""Open a model file, whichever library wrote it."""

import os
import re

from boost._io import format
from boost._model.parts import ModelParts
from boost._utils.files import read_file
from boost._utils.typing import FilePath

SNIFFED_BYTES = 64
BYTE_ORDER_MARK = b"\xef\xbb\xbf"


def read_model(path: FilePath) -> ModelParts:
    """The other libraries' readers are imported on first use, so that a service starts quickly."""
    start = read_file(path, SNIFFED_BYTES)
    if re.match(rb"\s*\{", start.removeprefix(BYTE_ORDER_MARK)):
        from boost._io import from_xgboost

        library, read = "XGBoost", from_xgboost.read
    elif re.match(rb"tree\r?\n", start.removeprefix(BYTE_ORDER_MARK)):
        from boost._io import from_lightgbm

        library, read = "LightGBM", from_lightgbm.read
    else:
        format.check_preamble(start, os.path.getsize(path))
        return format.decode(read_file(path))
    with format.malformed(f"{library} model"):
        model = read(read_file(path)).pruned()
        model.check()
    return model
