"""The parameters: what the user set, what each may be, and the settings that trees are grown with."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from boost._limits import MAX_BIN, MAX_DEPTH, MAX_LEAVES, MAX_ROUNDS, MAX_ROWS

DEFAULT_LOSSES = {"regressor": "squared_error", "classifier": "log_loss", "ranker": "ndcg", "survival": "aft"}


@dataclass(eq=False, repr=False, kw_only=True)
class Params:
    """As the user gave them. None leaves the choice to the mode; docs/tuning.md explains each."""

    loss: Any = None
    method: str = "newton"
    n_estimators: int | None = None
    learning_rate: float | None = None
    max_depth: int | None = None
    max_leaves: int | None = None
    min_child_weight: float | None = None
    min_split_gain: float | None = None
    min_samples_leaf: int | None = None
    reg_lambda: float | None = None
    reg_alpha: float | None = None
    max_delta_step: float | None = None
    subsample: float | None = None
    colsample_bytree: float | None = None
    colsample_bylevel: float | None = None
    colsample_bynode: float | None = None
    max_bin: int | None = None
    vector_leaves: bool | None = None
    monotone_constraints: Any = None
    interaction_constraints: Any = None
    categorical_features: Any = None
    balance_totals: bool = True
    base_score: Any = None
    eval_metric: Any = None
    early_stopping_rounds: int | None = None
    cv: Any = None
    time_limit: float | None = None
    n_jobs: int | None = None
    random_state: Any = 0
    device: str = "cpu"
    verbose: Any = "auto"
    callbacks: Any = None


@dataclass(eq=False, repr=False, kw_only=True)
class ClassifierParams(Params):
    class_weight: Any = None


@dataclass(frozen=True)
class Settings:
    """How one sequence of trees is grown. The defaults are the fixed mode's."""

    method: str = "newton"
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
    symmetric: bool = False  # a level's nodes share their cut; needs random_cuts

    @property
    def column_share(self) -> float:
        """Of the features, that a node searches."""
        return self.colsample_bytree * self.colsample_bylevel * self.colsample_bynode

    def in_weight_unit(self, unit: float) -> "Settings":
        return replace(self, **{name: getattr(self, name) * unit for name in REGULARISERS})

    def obeying(self, params: Params, weight_divisor: float = 1) -> "Settings":
        """These settings, but for what the user set."""
        chosen: dict[str, Any] = {field.name: getattr(params, field.name, None) for field in fields(self)}
        chosen = {name: value for name, value in chosen.items() if value is not None}
        chosen |= {name: chosen[name] / weight_divisor for name in REGULARISERS if name in chosen}
        if "max_leaves" in chosen:
            chosen.setdefault("max_depth", None)
        return replace(self, **chosen)


# These are sums over rows, so their meaning depends on the unit of the weights.
REGULARISERS = ("min_child_weight", "min_split_gain", "reg_lambda", "reg_alpha")

Rule = tuple[Callable[[Any], bool], str]


def _is(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def _whole(lowest: int, highest: int) -> Rule:
    return lambda v: _is(v, Integral) and lowest <= v <= highest, f"a whole number from {lowest} to {highest:,}"


def _one_of(*choices: str) -> Rule:
    return lambda v: isinstance(v, str) and v in choices, " or ".join(map(repr, choices))


def _is_sequence(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes)


def _is_cv(value: Any) -> bool:
    if isinstance(value, str):
        return value == "auto"
    if _is(value, Real):
        return bool(value >= 2 if _is(value, Integral) else 0 < value < 1)
    return hasattr(value, "split") or hasattr(value, "__iter__")


def _is_class_weight(value: Any) -> bool:
    return all(map(_AMOUNT[0], value.values())) if isinstance(value, Mapping) else _one_of("balanced")[0](value)


_AMOUNT: Rule = lambda v: _is(v, Real) and 0 <= v < math.inf, "a finite number that is not negative"
_POSITIVE: Rule = lambda v: _is(v, Real) and 0 < v < math.inf, "a positive number"
_SHARE: Rule = lambda v: _is(v, Real) and 0 < v <= 1, "a share above 0 and at most 1"
_FLAG: Rule = lambda v: isinstance(v, bool | np.bool_), "True or False"

RULES: dict[str, Rule] = {
    "method": _one_of("newton", "gradient", "friedman"),
    "n_estimators": _whole(1, MAX_ROUNDS),
    "learning_rate": _POSITIVE,
    "max_depth": _whole(1, MAX_DEPTH),
    "max_leaves": _whole(2, MAX_LEAVES),
    "min_samples_leaf": _whole(1, MAX_ROWS),
    "max_bin": _whole(2, MAX_BIN),
    "early_stopping_rounds": _whole(1, MAX_ROUNDS),
    "time_limit": _POSITIVE,
    **dict.fromkeys([*REGULARISERS, "max_delta_step"], _AMOUNT),
    **dict.fromkeys(["subsample", "colsample_bytree", "colsample_bylevel", "colsample_bynode"], _SHARE),
    **dict.fromkeys(["vector_leaves", "balance_totals"], _FLAG),
    "monotone_constraints": (_is_sequence, "a dict from column to -1, 0 or 1, or a list of those"),
    "interaction_constraints": (lambda v: _is_sequence(v) and all(map(_is_sequence, v)), "a list of lists of columns"),
    "categorical_features": (_is_sequence, "a list of column names or positions"),
    "class_weight": (_is_class_weight, "'balanced' or a dict from class to a weight that is not negative"),
    "base_score": (lambda v: all(_is(x, Real) and math.isfinite(x) for x in np.ravel(v)), "a finite number"),
    "cv": (_is_cv, "'auto', 2 or more folds, a share between 0 and 1, a splitter or a list of index pairs"),
    "n_jobs": (lambda v: _is(v, Integral) and v != 0, "a whole number other than 0"),
    "random_state": (
        lambda v: (_is(v, Integral) and v >= 0) or isinstance(v, np.random.RandomState | np.random.Generator),
        "a whole number that is not negative, or a NumPy random generator",
    ),
    "device": _one_of("cpu"),
    "verbose": (lambda v: isinstance(v, Integral) or _one_of("auto")[0](v), "'auto', True or False"),
    "callbacks": (
        lambda v: all(callable(c) or hasattr(c, "every") for c in (v if _is_sequence(v) else [v])),
        "a list of functions or Checkpoints",
    ),
}


def validate(params: Params) -> None:
    for name, (is_valid, rule) in RULES.items():
        value = getattr(params, name, None)
        if value is not None and not is_valid(value):
            raise ValueError(f"{name} must be {rule}, not {value!r:.80}")


def seed_of(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return int(random_state)
    source = np.random.default_rng() if random_state is None else random_state
    return int.from_bytes(source.bytes(4), "little")
