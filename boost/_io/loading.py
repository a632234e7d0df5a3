"""Open a model file, whichever library wrote it."""

import os
import re
from collections.abc import Callable
from functools import partial

from boost._io import format
from boost._model.parts import ModelParts
from boost._utils.files import read_file
from boost._utils.typing import FilePath

SNIFFED_BYTES = 160
BYTE_ORDER_MARK = b"\xef\xbb\xbf"
# Either a signature, or 136 bytes of parameters and then the objective's name after its length.
OLD_XGBOOST = re.compile(rb"binf|.{137}\0{7}(reg|binary|multi|count|rank|survival):", re.DOTALL)


def read_model(path: FilePath, all_rounds: bool = False) -> ModelParts:
    """The other libraries' readers are imported on first use, so that a service starts quickly."""
    read: Callable[[bytes], ModelParts]
    start = read_file(path, SNIFFED_BYTES)
    if OLD_XGBOOST.match(start):
        raise ValueError(
            "this is XGBoost's old binary format, which boost does not read; open it with an XGBoost before 3.1, "
            "and save it as JSON with save_model('model.json')"
        )
    if re.match(rb"\s*\{", start.removeprefix(BYTE_ORDER_MARK)):
        from boost._io import from_xgboost

        library, read = "XGBoost", partial(from_xgboost.read, all_rounds=all_rounds)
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
