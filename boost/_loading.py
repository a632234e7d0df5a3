"""Open a model file, whichever library wrote it."""

import importlib
import os
import re

from boost import _format
from boost._files import read_file
from boost.model import Model

# How the other libraries' files start, after any byte order mark.
FOREIGN = {"XGBoost": rb"\s*\{", "LightGBM": rb"tree\r?\n"}
SNIFFED_BYTES = 64


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that boost saved, XGBoost saved as JSON or UBJSON, or LightGBM saved as text.

    Raises:
        ValueError: The file is truncated, corrupt, too new, or holds what boost cannot predict with exactly.
    """
    start = read_file(path, SNIFFED_BYTES)
    for library, pattern in FOREIGN.items():
        if re.match(pattern, start.removeprefix(b"\xef\xbb\xbf")):
            reader = importlib.import_module(f"boost.interop.from_{library.lower()}")
            with _format.malformed(f"{library} model"):
                model = Model(**reader.read(read_file(path))).pruned()
                _format.check_parts(model.schema, model.features, model.forest, model.intercept, model.response)
            return model
    _format.check_preamble(start, os.path.getsize(path))
    return Model.from_bytes(read_file(path))
