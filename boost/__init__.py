"""Gradient-boosted trees that are fast, accurate untuned, and take tables as they are."""

import importlib
from typing import TYPE_CHECKING, Any

try:
    import boost._core.kernels  # noqa: F401
except ModuleNotFoundError as error:
    raise ImportError(
        f"{__path__[0]} holds boost's source without its compiled engine. Install it with `pip install .`, "
        "then start Python from another folder or as `python -P`, so that the source does not hide it."
    ) from error

from boost._model.explanation import Explanation
from boost._utils.config import show_config
from boost.errors import DataError, DataWarning
from boost.model import Model, load

if TYPE_CHECKING:
    from boost import losses, metrics, plot
    from boost._train.callbacks import Checkpoint
    from boost.estimators import BoostClassifier, BoostRanker, BoostRegressor, BoostSurvival

__all__ = [
    "BoostClassifier",
    "BoostRanker",
    "BoostRegressor",
    "BoostSurvival",
    "Checkpoint",
    "DataError",
    "DataWarning",
    "Explanation",
    "Model",
    "load",
    "losses",
    "metrics",
    "plot",
    "show_config",
]


def __getattr__(name: str) -> Any:
    # Whatever needs scikit-learn or SciPy is imported on first use, so that a service starts quickly.
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("boost-gbdt")
    if name == "Checkpoint":
        return importlib.import_module("boost._train.callbacks").Checkpoint
    if name in ("BoostClassifier", "BoostRanker", "BoostRegressor", "BoostSurvival"):
        return getattr(importlib.import_module("boost.estimators"), name)
    if name in ("losses", "metrics", "plot"):
        return importlib.import_module(f"boost.{name}")
    raise AttributeError(f"module 'boost' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
