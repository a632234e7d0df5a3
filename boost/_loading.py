"""Open a model file."""

import os

from boost import _format
from boost.model import Model


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that `save` wrote."""
    return Model.from_bytes(_format.read_file(path))
