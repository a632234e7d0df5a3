"""Choose the automatic mode's rows, boosters and limits."""

import copy
from dataclasses import replace

import numpy as np

from boost._train.automatic import pilot, recipes
from boost._train.automatic.effort import Effort, choose_effort
from boost._train.automatic.recipes import follow, with_leaves_within
from boost._train.binned import bin_datasets
from boost._train.context import FitContext
from boost._train.folds import HELD_OUT_SHARE, CrossValidation, Fold, count_units
from boost._train.progress import Progress
from boost._train.settings import Settings
from boost._train.stopping import Deadline
from boost._train.trainer import BoosterSpec, TrainingPlan

MAX_HELD_OUT_ROWS = 100_000
# With fewer rows than this, validation is noise, and the fit takes so many rounds without it.
MIN_ROWS, UNVALIDATED_ROUNDS = 10, 50
# With fewer groups than this, a fifth of them says too little, and each is held out in one of so many folds.
FEW_GROUPS, FOLDS_OF_FEW_GROUPS = 10, 3
RATE_WITHOUT_PILOT = 0.1
# More rows bear more boosting, and an average more than its parts, so the folds go more slowly.
FOLD_PACE = 0.85
# In rounds times rate, how far to go at most and how far to go on without improvement; each with bounds in rounds.
MAX_DISTANCE, ROUND_BOUNDS = 100, (600, 20_000)
IDLE_DISTANCE, PATIENCE_BOUNDS = 1.2, (20, 500)
# So many rows dwarf this share of the rows if they are so many times as far from them as those are from each other.
MIN_DWARFING_ROWS, MIN_DWARFED_SHARE, DWARFING_RATIO, ROUNDING_ERROR = 5, 0.1, 1000, 1e-12


def plan_automatically(context: FitContext, deadline: Deadline, progress: Progress) -> TrainingPlan:
    target, communicator = context.target, context.communicator
    n_rows = count_units(replace(target, group=None, time=None), communicator)
    n_units = count_units(context.target_to_split, communicator)
    if context.stopping_set or context.cv not in (None, "auto") or (n_rows >= MIN_ROWS and n_units > 1):
        return _validated_plan(context, n_units, n_rows >= MIN_ROWS and n_units > 1, deadline, progress)
    if n_rows < MIN_ROWS or target.task == "ranking":
        return _unvalidated_plan(context, "too few rows" if n_rows < MIN_ROWS else "only one query")
    training = replace(context.data.dataset, target=replace(target, group=None, time=None))
    plan = _validated_plan(
        replace(context, data=replace(context.data, dataset=training)), n_rows, True, deadline, progress
    )
    argument = "groups" if target.time is None else "time"
    return replace(plan, warnings=(f"{argument} leaves nothing to hold out, so the fit was validated on random rows",))


def _unvalidated_plan(context: FitContext, reason: str) -> TrainingPlan:
    [all_rows] = bin_datasets(context, [None], n_boosters=1)
    settings = with_leaves_within(recipes.base_settings(context), recipes.most_leaf_weight(context, all_rows))
    warning = (
        f"X has {reason} to validate on, so the fit took {UNVALIDATED_ROUNDS} rounds and has no cv_score_. "
        "Set n_estimators, or give an eval_set"
    )
    boosters = [BoosterSpec(all_rows, context.with_user_params(settings))]
    return TrainingPlan(boosters, UNVALIDATED_ROUNDS, patience=None, warnings=(warning,))


def _validated_plan(
    context: FitContext, n_units: int, can_split: bool, deadline: Deadline, progress: Progress
) -> TrainingPlan:
    params, base = context.params, recipes.base_settings(context)
    effort = choose_effort(context, 1 if context.with_user_params(base).vector_leaves else context.loss.n_outputs)
    table: tuple[recipes.Recipe, ...] = recipes.RECIPES
    depth, rate = pilot.MIDDLE_DEPTH, RATE_WITHOUT_PILOT
    if effort.is_wide:
        table, depth = recipes.WIDE_RECIPES, recipes.WIDE_DEPTH
        base = replace(base, min_child_weight=recipes.WIDE_LEAF_WEIGHT * base.min_child_weight)
        context = _with_default_bins(context, recipes.WIDE_BINS)
    if _has_dwarfed_targets(context):
        table = recipes.GREEDY_RECIPES
    is_set = (params.max_depth or params.max_leaves) and params.learning_rate
    has_pilot = effort.has_pilot and can_split and table is recipes.RECIPES and not is_set
    table = table[: effort.n_recipes]

    folds, pilot_fold = _choose_folds(context, effort, n_units, has_pilot)
    row_sets: list[Fold | None] = [None, *folds]
    if pilot_fold is not None and pilot_fold is not row_sets[-1]:
        row_sets.append(pilot_fold)
    datasets = bin_datasets(context, row_sets, n_boosters=len(table) + len(folds))

    most_weight = recipes.most_leaf_weight(context, datasets[0])
    if has_pilot:
        base, depth, rate = pilot.run(context, datasets[-1], with_leaves_within(base, most_weight), deadline, progress)
    base = with_leaves_within(base, most_weight)
    chosen = [context.with_user_params(follow(recipe, base, depth, rate, context)) for recipe in table]
    boosters = [BoosterSpec(datasets[0], settings) for settings in chosen]
    for index in range(len(folds)):
        boosters.append(BoosterSpec(datasets[1 + index], _for_fold(chosen[index % len(chosen)], context)))
    rate = params.learning_rate or rate
    patience = params.early_stopping_rounds or _rounds(IDLE_DISTANCE, rate, PATIENCE_BOUNDS)
    return TrainingPlan(boosters, _rounds(MAX_DISTANCE, rate, ROUND_BOUNDS), patience)


def _choose_folds(context: FitContext, effort: Effort, n_units: int, has_pilot: bool) -> tuple[list[Fold], Fold | None]:
    """The folds that stop the fit, and the pilot's, which is often the last of them."""
    cv: CrossValidation
    pilot_cv: CrossValidation = HELD_OUT_SHARE
    if context.cv is not None and context.cv != "auto":
        cv = pilot_cv = context.cv
    elif context.target.time is None and n_units < FEW_GROUPS:
        cv = pilot_cv = min(FOLDS_OF_FEW_GROUPS, n_units)
    elif context.target.time is None and effort.n_folds:
        cv = effort.n_folds
    else:
        cv = min(HELD_OUT_SHARE, MAX_HELD_OUT_ROWS / context.n_rows)
    folds = [] if context.stopping_set else context.folds(cv)
    if not has_pilot:
        return folds, None
    return folds, pilot.thinned(folds[-1] if folds and cv == pilot_cv else context.folds(pilot_cv)[-1], context)


def _for_fold(settings: Settings, context: FitContext) -> Settings:
    if context.params.learning_rate is not None:
        return settings
    return replace(settings, learning_rate=settings.learning_rate * FOLD_PACE)


def _with_default_bins(context: FitContext, max_bin: int) -> FitContext:
    params = copy.copy(context.params)
    params.max_bin = params.max_bin or max_bin
    return replace(context, params=params)


def _has_dwarfed_targets(context: FitContext) -> bool:
    """Whether a gap in a target is far wider than the range of the values on one side of it, as from 3 to 1e7.

    A log link makes such a gap small, and a loss that solves its leaves has bounded gradients.
    """
    if context.target.task != "regression" or context.loss.link != "identity" or context.loss.solves_leaves:
        return False
    for y in np.sort(context.sample.y, axis=1):
        for rising in (y, -y[::-1]):
            below = np.arange(int(MIN_DWARFED_SHARE * len(y)), len(y) - MIN_DWARFING_ROWS)
            spreads, gaps = rising[below] - rising[0], rising[below + 1] - rising[below]
            if np.any((gaps > DWARFING_RATIO * spreads) & (spreads > ROUNDING_ERROR * gaps)):
                return True
    return False


def _rounds(distance: float, rate: float, bounds: tuple[int, int]) -> int:
    return min(max(round(distance / rate), bounds[0]), bounds[1])
