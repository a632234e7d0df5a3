"""The automatic mode."""

from collections.abc import Callable
from typing import Any

from boost._train.booster import Problem
from boost._train.ensemble import Member, Plan
from boost._train.params import Params, Settings
from boost._train.validation import Fold, count_units


def plan(problem: Problem, params: Params, has_eval_set: bool, folds_for: Callable[[Any], list[Fold]]) -> Plan:
    settings = Settings(learning_rate=0.05, max_delta_step=problem.loss.max_delta_step)
    if not has_eval_set and count_units(problem.dataset) < 5:
        return Plan([Member(settings)], 50, None)
    folds = [] if has_eval_set else folds_for(0.2 if params.cv in (None, "auto") else params.cv)
    return Plan([Member(settings)] + [Member(settings, fold, False) for fold in folds], 5000, params.early_stopping_rounds or 50)
