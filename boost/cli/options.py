"""The options that stand for the library's per-row arguments and parameters."""

from boost._data.arguments import PER_ROW_ARGUMENTS
from boost._train.params import DESCRIPTIONS

PER_ROW = {name: meaning for name, meaning in PER_ROW_ARGUMENTS.items() if name != "y"}
PARAMETERS = {name: meaning for name, meaning in DESCRIPTIONS.items() if name not in ("loss", "callbacks")}
