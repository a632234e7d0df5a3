"""What a parameter's value may be, as a test and as the words for an error."""

import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from boost._train.callbacks import Checkpoint


class Rule(NamedTuple):
    allows: Callable[[Any], bool]
    wording: str


def whole(lowest: int, highest: int) -> Rule:
    return Rule(lambda v: _is(v, Integral) and lowest <= v <= highest, f"a whole number from {lowest} to {highest:,}")


def one_of(*choices: str) -> Rule:
    return Rule(lambda v: isinstance(v, str) and v in choices, " or ".join(map(repr, choices)))


def _is(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def _is_sequence(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes)


def _is_cv(value: Any) -> bool:
    if isinstance(value, str):
        return value == "auto"
    if _is(value, Real):
        return bool(value >= 2 if _is(value, Integral) else 0 < value < 1)
    return hasattr(value, "split") or hasattr(value, "__iter__")


def _is_class_weight(value: Any) -> bool:
    return all(map(AMOUNT.allows, value.values())) if isinstance(value, Mapping) else one_of("balanced").allows(value)


def _is_seed(value: Any) -> bool:
    return (_is(value, Integral) and value >= 0) or isinstance(value, np.random.RandomState | np.random.Generator)


def _are_callbacks(value: Any) -> bool:
    callbacks = value if isinstance(value, list | tuple) else [value]
    return all(callable(callback) or isinstance(callback, Checkpoint) for callback in callbacks)


AMOUNT = Rule(lambda v: _is(v, Real) and 0 <= v < math.inf, "a finite number that is not negative")
POSITIVE = Rule(lambda v: _is(v, Real) and 0 < v < math.inf, "a positive number")
SHARE = Rule(lambda v: _is(v, Real) and 0 < v <= 1, "a share above 0 and at most 1")
FLAG = Rule(lambda v: isinstance(v, bool | np.bool_), "True or False")
FINITE = Rule(lambda v: all(_is(x, Real) and math.isfinite(x) for x in np.ravel(v)), "a finite number")
DIRECTIONS = Rule(_is_sequence, "a dict from column to -1, 0 or 1, or a list of those")
COLUMNS = Rule(_is_sequence, "a list of column names or positions")
COLUMN_GROUPS = Rule(lambda v: _is_sequence(v) and all(map(_is_sequence, v)), "a list of lists of columns")
CLASS_WEIGHT = Rule(_is_class_weight, "'balanced' or a dict from class to a weight that is not negative")
CV = Rule(_is_cv, "'auto', 2 or more folds, a share between 0 and 1, a splitter or a list of index pairs")
JOBS = Rule(lambda v: _is(v, Integral) and v != 0, "a whole number other than 0")
SEED = Rule(_is_seed, "a whole number that is not negative, or a NumPy random generator")
VERBOSE = Rule(lambda v: isinstance(v, Integral) or one_of("auto").allows(v), "'auto', True or False")
CALLBACKS = Rule(_are_callbacks, "a list of functions or Checkpoints")
