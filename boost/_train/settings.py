"""The settings that one booster grows its trees with."""

from dataclasses import dataclass, fields, replace
from typing import Any

from boost._train.params import Method, Params

# These are sums over rows, so their meaning depends on the unit of the weights.
REGULARISERS = ("min_child_weight", "min_split_gain", "reg_lambda", "reg_alpha")


@dataclass(frozen=True)
class Settings:
    """The defaults are the fixed mode's."""

    method: Method = "newton"
    learning_rate: float = 0.1
    max_depth: int | None = 6
    max_leaves: int | None = None
    min_child_weight: float = 1.0
    min_split_gain: float = 0.0
    min_samples_leaf: int = 1
    reg_lambda: float = 1.0
    reg_alpha: float = 0.0
    max_delta_step: float = 0.0
    subsample: float = 1.0
    colsample_bytree: float = 1.0
    colsample_bylevel: float = 1.0
    colsample_bynode: float = 1.0
    max_bin: int = 255
    vector_leaves: bool = False
    # The rest are the automatic mode's own.
    random_cuts: int = 0  # if not 0, each feature offers a node only so many cuts, drawn at random
    oblivious: bool = False  # a level's nodes share their cut; needs random_cuts

    @property
    def column_share(self) -> float:
        """Of the features, that a node searches."""
        return self.colsample_bytree * self.colsample_bylevel * self.colsample_bynode

    def in_weight_unit(self, unit: float) -> "Settings":
        return replace(self, **{name: getattr(self, name) * unit for name in REGULARISERS})

    def with_user_params(self, params: Params, weight_divisor: float = 1) -> "Settings":
        """These settings, but for what the user set."""
        chosen: dict[str, Any] = {field.name: getattr(params, field.name, None) for field in fields(self)}
        chosen = {name: value for name, value in chosen.items() if value is not None}
        chosen |= {name: chosen[name] / weight_divisor for name in REGULARISERS if name in chosen}
        if "max_leaves" in chosen:
            chosen.setdefault("max_depth", None)
        return replace(self, **chosen)
