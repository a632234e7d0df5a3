"""Choose the automatic mode's rows, boosters and limits."""

import math
from dataclasses import replace

from boost._train.automatic import pilot
from boost._train.automatic.recipes import RECIPES, base_settings, follow
from boost._train.binned import bin_datasets
from boost._train.context import FitContext
from boost._train.folds import HELD_OUT_SHARE, CrossValidation, Fold, count_units
from boost._train.progress import Progress
from boost._train.stopping import Deadline
from boost._train.trainer import BoosterSpec, TrainingPlan

# Up to so many rows: so many recipes, and so many folds or None for one held-out part. More rows leave less
# variance to average away.
EFFORT_BY_ROWS = {20_000: (5, 3), 200_000: (3, 2), 1_000_000: (2, None), math.inf: (1, None)}
MAX_HELD_OUT_ROWS = 100_000
# With fewer rows or groups than this, validation is noise, and the fit takes so many rounds without it.
MIN_UNITS, UNVALIDATED_ROUNDS = 10, 50
RATE_WITHOUT_PILOT = 0.1
# More rows bear more boosting, and an average more than its parts, so the folds go more slowly.
FOLD_PACE = 0.85
# In rounds times rate, how far to go at most and how far to go on without improvement; each with bounds in rounds.
MAX_DISTANCE, ROUND_BOUNDS = 100, (600, 20_000)
IDLE_DISTANCE, PATIENCE_BOUNDS = 1.2, (20, 500)


def plan_automatically(context: FitContext, deadline: Deadline, progress: Progress) -> TrainingPlan:
    params, base = context.params, base_settings(context)
    users_cv = None if context.cv == "auto" else context.cv
    is_tiny = count_units(context.target, context.communicator) < MIN_UNITS
    if is_tiny and not context.stopping_set and users_cv is None:
        [all_rows] = bin_datasets(context, [None], n_boosters=1)
        return TrainingPlan([BoosterSpec(all_rows, context.with_user_params(base))], UNVALIDATED_ROUNDS, None)

    n_recipes, n_folds = next(effort for most_rows, effort in EFFORT_BY_ROWS.items() if context.n_rows <= most_rows)
    cv = _default_cv(context, n_folds) if users_cv is None else users_cv
    folds = [] if context.stopping_set else context.folds(cv)
    row_sets: list[Fold | None] = [None, *folds]
    has_pilot = not is_tiny and not ((params.max_depth or params.max_leaves) and params.learning_rate)
    if has_pilot:
        # The pilot comes last, and is often the last fold itself.
        pilot_cv = HELD_OUT_SHARE if users_cv is None else users_cv
        is_shared = bool(folds) and (users_cv is not None or cv == pilot_cv)
        pilot_fold = pilot.thinned(folds[-1] if is_shared else context.folds(pilot_cv)[-1], context)
        if pilot_fold is not row_sets[-1]:
            row_sets.append(pilot_fold)
    datasets = bin_datasets(context, row_sets, n_boosters=n_recipes + len(folds))

    depth, rate = pilot.MIDDLE_DEPTH, RATE_WITHOUT_PILOT
    if has_pilot:
        base, depth, rate = pilot.run(context, datasets[-1], base, deadline, progress)
    recipes = [context.with_user_params(follow(recipe, base, depth, rate, context)) for recipe in RECIPES[:n_recipes]]
    boosters = [BoosterSpec(datasets[0], settings) for settings in recipes]
    for index in range(len(folds)):
        settings = recipes[index % n_recipes]
        if params.learning_rate is None:
            settings = replace(settings, learning_rate=settings.learning_rate * FOLD_PACE)
        boosters.append(BoosterSpec(datasets[1 + index], settings))
    rate = params.learning_rate or rate
    patience = params.early_stopping_rounds or _rounds(IDLE_DISTANCE, rate, PATIENCE_BOUNDS)
    return TrainingPlan(boosters, _rounds(MAX_DISTANCE, rate, ROUND_BOUNDS), patience)


def _default_cv(context: FitContext, n_folds: int | None) -> CrossValidation:
    if context.target.time is None and n_folds:
        return n_folds
    return min(HELD_OUT_SHARE, MAX_HELD_OUT_ROWS / context.n_rows)


def _rounds(distance: float, rate: float, bounds: tuple[int, int]) -> int:
    return min(max(round(distance / rate), bounds[0]), bounds[1])
