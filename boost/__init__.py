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

from boost._config import show_config
from boost._explain import Explanation
from boost._loading import load
from boost.model import Model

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
    if name not in __all__:
        raise AttributeError(f"module 'boost' has no attribute {name!r}")
    if name[0].isupper():
        return getattr(
            importlib.import_module("boost._train.callbacks" if name == "Checkpoint" else "boost.estimators"), name
        )
    return importlib.import_module(f"boost.{name}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
