"""The automatic mode: a short pilot finds the depth and the rate, then differently grown forests are averaged.

Forests that err in different ways average to a better one than any of them. They all train on all rows.
Beside them, the same recipes train on folds, and their held-out loss says when to stop.
"""

import math
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from boost._train.crew import Crew
from boost._train.ensemble import Ensemble, Member, Plan
from boost._train.job import Job
from boost._train.params import Settings
from boost._train.problem import Problem
from boost._train.validation import Fold, count_units
from boost._typing import Floats
from boost.metrics import as_metrics


class Recipe(NamedTuple):
    """A way to grow trees. Its `pace` multiplies the rate, so that all recipes are done in about the same round."""

    extra_depth: int
    pace: float
    settings: dict[str, Any]


class Trial(NamedTuple):
    """A pilot forest at its best round: its held-out score and raw scores, and its rounds times its rate."""

    score: float
    scores: Floats
    distance: float


RECIPES = (
    Recipe(0, 1.0, {"colsample_bynode": 0.3}),
    Recipe(2, 1.2, {"random_cuts": 1, "colsample_bynode": 0.4, "reg_lambda": 3.0}),
    Recipe(-1, 1.0, {"colsample_bynode": 0.8}),
    Recipe(0, 1.5, {"symmetric": True, "random_cuts": 7}),
    Recipe(0, 1.5, {"symmetric": True, "random_cuts": 3, "colsample_bynode": 0.4}),
)
# Up to so many rows: so many recipes, and so many folds or None for one held-out part. More rows leave less
# variance to average away.
EFFORT_BY_ROWS = {20_000: (5, 3), 200_000: (3, 2), 1_000_000: (2, None), math.inf: (1, None)}
HELD_OUT_SHARE, HELD_OUT_ROWS = 0.2, 100_000
FOLD_PACE = 0.85
# With fewer rows or groups than this, validation is noise.
MIN_UNITS, UNVALIDATED_ROUNDS = 10, 50

PILOT_RECIPE = Recipe(0, 1.0, {"colsample_bynode": 0.5, "random_cuts": 4})
PILOT_DEPTHS, PILOT_RATE, PILOT_ROUNDS, PILOT_PATIENCE, PILOT_ROWS = (3, 6, 10), 0.3, 100, 8, 100_000
PILOT_TIME = 0.08  # of time_limit, for each trial
MIN_DEPTH = 5
# Data that is overfitted this soon is mostly noise, and its leaves need this many times the evidence.
NOISY_DISTANCE, NOISY_CAUTION = 6, 10
NOISY_LEAF_WEIGHT = 20.0
# A leaf is never asked for more evidence than this share of the rows could give, or small tables would not split.
MAX_EVIDENCE = 0.02
WANTED_ROUNDS, MIN_RATE, MAX_RATE = 240, 0.06, 0.25
# Rounds times rate: how far to go at most, and how far to go on without improvement.
MAX_DISTANCE, IDLE_DISTANCE = 100, 1.2
# A tree with vector leaves has splits for only one direction among the outputs, and needs longer steps:
# by this much times the square root of their number.
VECTOR_PACE = 0.7
# A symmetric tree holds a whole level's histograms at once.
MAX_SYMMETRIC_DEPTH, MAX_SYMMETRIC_COLUMNS = 9, 1000


def plan(job: Job) -> Plan:
    params, problem = job.params, job.problem
    n_rows = problem.dataset.target.n_rows
    base = _base_settings(problem)
    if not job.eval_sets and params.cv in (None, "auto") and count_units(problem.dataset) < MIN_UNITS:
        return Plan([Member(job.obeying(base))], UNVALIDATED_ROUNDS, None)

    base, depth, rate = _pilot(job, base)
    n_recipes, n_folds = next(effort for most_rows, effort in EFFORT_BY_ROWS.items() if n_rows <= most_rows)
    recipes = [job.obeying(_follow(recipe, base, depth, rate, job)) for recipe in RECIPES[:n_recipes]]
    members = [Member(settings) for settings in recipes]
    for index, fold in enumerate([] if job.eval_sets else job.folds(_cv(job, n_folds))):
        settings = recipes[index % n_recipes]
        if params.learning_rate is None:
            # More rows bear more boosting, and an average more than its members, so the folds go more slowly.
            settings = replace(settings, learning_rate=settings.learning_rate * FOLD_PACE)
        members.append(Member(settings, fold))
    rate = params.learning_rate or rate
    patience = params.early_stopping_rounds or min(500, max(20, round(IDLE_DISTANCE / rate)))
    return Plan(members, min(20_000, max(600, round(MAX_DISTANCE / rate))), patience)


def _base_settings(problem: Problem) -> Settings:
    loss, task = problem.loss, problem.dataset.target.task
    settings = Settings(max_delta_step=loss.max_delta_step, max_depth=3)
    many_outputs = task == "multiclass" or (task == "multilabel" and loss.n_outputs > 8)
    if many_outputs and not problem.constraints.directions.any():
        return replace(settings, vector_leaves=True, min_child_weight=0.1, reg_lambda=2.0, max_delta_step=2.0)
    if loss.noisy_leaves:
        return replace(settings, min_child_weight=_affordable(NOISY_LEAF_WEIGHT, problem))
    return settings


def _affordable(evidence: float, problem: Problem) -> float:
    return max(1.0, min(evidence, MAX_EVIDENCE * problem.dataset.target.n_rows))


def _follow(recipe: Recipe, base: Settings, depth: int, rate: float, job: Job) -> Settings:
    """A recipe's regularisers are relative to the base's."""
    changes = {
        name: value * getattr(base, name) if name in ("reg_lambda", "min_child_weight") else value
        for name, value in recipe.settings.items()
    }
    pace = recipe.pace * (
        VECTOR_PACE * math.sqrt(job.problem.loss.n_outputs)
        if job.obeying(base).vector_leaves and job.problem.loss.n_outputs > 1
        else 1
    )
    depth = job.params.max_depth or depth + recipe.extra_depth
    too_large = depth > MAX_SYMMETRIC_DEPTH or job.problem.schema.n_columns > MAX_SYMMETRIC_COLUMNS
    if changes.get("symmetric") and (too_large or job.params.max_leaves):
        changes, pace = changes | {"symmetric": False, "random_cuts": 2}, pace / recipe.pace
    return replace(base, max_depth=depth, learning_rate=min(0.6, rate * pace), **changes)


def _cv(job: Job, n_folds: int | None) -> Any:
    if job.params.cv not in (None, "auto"):
        return job.params.cv
    if job.problem.dataset.time is None and n_folds:
        return n_folds
    return min(HELD_OUT_SHARE, HELD_OUT_ROWS / job.problem.dataset.target.n_rows)


def _pilot(job: Job, base: Settings) -> tuple[Settings, int, float]:
    """Race short forests with long steps, and return the base settings, the depth and the rate to go on with."""
    params, problem = job.params, job.problem
    depth_is_set = params.max_depth or params.max_leaves
    if (depth_is_set and params.learning_rate) or count_units(problem.dataset) < MIN_UNITS:
        return base, PILOT_DEPTHS[1], 0.1
    fold, depths = _pilot_fold(job), PILOT_DEPTHS[1:2] if depth_is_set else PILOT_DEPTHS
    n_train, n_held_out = fold.sizes(problem.dataset.target.peers)
    at_once, shared = problem.shared_among(len(depths))
    with Crew(at_once) as crew:  # the deepest takes longest, and starts first
        trials = crew.map(partial(_trial, replace(job, problem=shared), crew, fold, base), depths[::-1])[::-1]

    # Depths count by how near they come to the best, with more benefit of the doubt on fewer rows.
    target, doubt = problem.dataset.target.take(fold.held_out), 0.02 + 0.7 / math.sqrt(n_held_out)
    best = (max if problem.loss.greater_is_better else min)(trials, key=lambda trial: trial.score)
    regrets = np.array([problem.loss.regret(trial.score, best.score, target, best.scores) for trial in trials])
    weights = np.exp(-np.nan_to_num(regrets) / doubt)
    more_rows = max(1, problem.dataset.target.n_rows * (1 - HELD_OUT_SHARE) / n_train)
    depth = max(MIN_DEPTH, round(np.average(depths, weights=weights) + math.log2(more_rows) / 2))
    distance = np.exp(np.average(np.log([trial.distance for trial in trials]), weights=weights)) * math.sqrt(more_rows)
    if distance < NOISY_DISTANCE:
        caution = _affordable(NOISY_CAUTION, problem)
        leaf_weight = base.min_child_weight * (1 if problem.loss.noisy_leaves else caution)
        base = replace(base, reg_lambda=caution * base.reg_lambda, min_child_weight=leaf_weight)
    return base, depth, round(float(np.clip(distance / WANTED_ROUNDS, MIN_RATE, MAX_RATE)), 2)


def _trial(job: Job, crew: Crew, fold: Fold, base: Settings, depth: int) -> Trial:
    settings = _follow(PILOT_RECIPE, base, depth, PILOT_RATE, job)
    member = Member(replace(job.obeying(settings), learning_rate=settings.learning_rate), fold)
    metrics = as_metrics(None, job.problem.loss, job.problem.dataset.target)
    trial = Ensemble(job.problem, Plan([member], PILOT_ROUNDS, PILOT_PATIENCE), {}, metrics, job.seed)
    trial.boost([job.progress, lambda *_: crew.has_failed()], job.deadline.share(PILOT_TIME))
    rounds = trial.stopping.best_round
    # A trial that was still gaining when it ended had some way yet to go.
    distance = PILOT_RATE * rounds * (1.5 if rounds > PILOT_ROUNDS - PILOT_PATIENCE else 1)
    assert trial.best_scores is not None
    return Trial(trial.stopping.best_value, trial.best_scores, distance)


def _pilot_fold(job: Job) -> Fold:
    fold = job.folds(HELD_OUT_SHARE if job.params.cv in (None, "auto") else job.params.cv)[-1]
    target = job.problem.dataset.target
    share = PILOT_ROWS / fold.sizes(target.peers)[0]
    if share >= 1:
        return fold
    units = np.arange(len(target)) if target.group is None else target.group
    is_drawn = (np.random.default_rng(job.seed).random(units.max(initial=0) + 1) < share)[units]
    smaller = Fold(*(rows[is_drawn[rows]] for rows in fold))
    return smaller if min(smaller.sizes(target.peers)) else fold
