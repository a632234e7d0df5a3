"""Bring the contents of a version 1 model file up to date."""

from typing import Any

import numpy as np

from boost._data.profile import PROFILE_ARRAYS
from boost._io.responses import named_response
from boost._model.linear import LINEAR_ARRAYS
from boost._model.outputs import Outputs
from boost._utils.typing import Array

# The arrays in the order in which they are stored, with their types and their present names.
ARRAYS = {
    "source": ("<i4", "features.sources"),
    "operation": ("u1", "features.operation"),
    "table_size": ("<i4", "features.n_codes"),
    "tables": ("<f8", "features.tables"),
    "feature": ("<i4", "forest.feature"),
    "threshold": ("<f8", "forest.threshold"),
    "left": ("<i4", "forest.left"),
    "missing_left": ("u1", "forest.missing_left"),
    "gain": ("<f8", "forest.gain"),
    "cover": ("<f8", "forest.cover"),
    "n_words": ("<i4", "forest.n_words"),
    "tree_size": ("<i4", "forest.tree_size"),
    "tree_output": ("<i4", "forest.tree_output"),
    "tree_round": ("<i4", "forest.tree_round"),
    "values": ("<f8", "forest.values"),
    "words": ("<u4", "forest.words"),
}
# Version 1 read only plain numbers and ISO 8601 from text, and matched levels exactly.
TYPE_SETTINGS = {"format": None, "markers": (), "may_be_codes": False, "ordered": False, "exact": True}


def array_layout(description: dict[str, Any]) -> dict[str, tuple[np.dtype[Any], int]]:
    return {name: (np.dtype(dtype), description["lengths"][old]) for old, (dtype, name) in ARRAYS.items()}


def migrate(description: dict[str, Any], arrays: dict[str, Array]) -> tuple[dict[str, Any], dict[str, Array]]:
    """The description and the arrays as version 2 has them."""
    n_outputs = len(description["intercept"])
    if description["link"] == "first":
        outputs = Outputs("identity", ("prediction", "log_scale"))
    elif description["link"] == "sorted":
        outputs = Outputs.alike("identity", n_outputs, "quantile")
    else:
        outputs = Outputs.alike(description["link"], n_outputs)
    response = named_response(description["task"], description["loss"], outputs, known=description["fitted"])
    changes = {
        "loss": response.loss.as_json(),
        "fitted": response.fitted,
        "argument_types": {},
        "empty": [],
        "optional": [],
        "matrix_has_codes": False,
        "types": [{"type": column["kind"]} | TYPE_SETTINGS | column for column in description["kinds"]],
    }
    added = {f"linear.{name}": np.empty(0) for name in LINEAR_ARRAYS}
    added |= {f"schema.profile.{name}": np.empty(0) for name in PROFILE_ARRAYS}
    added |= {"features.n_sources": np.ones(len(arrays["features.sources"])), "complete_columns": np.empty(0)}
    return description | changes, arrays | added
