"""Race short forests with long steps, to find the depth, the rate and the regularisation to go on with.

A forest's *distance* is its rounds times its rate, which stays about the same when the rate changes.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from boost._data.target import Target
from boost._train.automatic.recipes import Recipe, affordable, follow
from boost._train.binned import HELD_OUT, BinnedDataset
from boost._train.context import FitContext
from boost._train.folds import HELD_OUT_SHARE, Fold
from boost._train.progress import Progress
from boost._train.settings import Settings
from boost._train.stopping import Deadline, OutputStopping
from boost._train.trainer import BoosterSpec, Trainer, TrainingPlan
from boost._utils.thread_pool import ThreadPool
from boost._utils.typing import Floats
from boost.metrics import as_metrics

# The pilot's trees are midway between those of the recipes.
RECIPE = Recipe(extra_depth=0, pace=1.0, settings={"colsample_bynode": 0.5, "random_cuts": 4})
DEPTHS, MIDDLE_DEPTH, MIN_DEPTH = (3, 6, 10), 6, 5
RATE, MAX_ROUNDS, PATIENCE, MAX_ROWS = 0.3, 100, 8, 100_000
TIME_SHARE = 0.08  # of time_limit, for each trial
# A trial that was still gaining when it ended would have gone this many times as far.
UNFINISHED_DISTANCE = 1.5
# A depth loses a factor e of its weight with each so much regret: a constant, and more on fewer held-out rows.
DOUBT, DOUBT_OF_ONE_ROW = 0.02, 0.7
# Data that is overfitted within this distance is mostly noise, and its leaves need this many times the evidence.
NOISY_DISTANCE, NOISY_CAUTION = 6, 10
# The rate is the one that covers the distance in so many rounds, within these bounds.
WANTED_ROUNDS, MIN_RATE, MAX_RATE = 240, 0.06, 0.25


class Findings(NamedTuple):
    base: Settings
    depth: int
    rate: float


class Trial(NamedTuple):
    """A pilot forest at its best round: its held-out loss and raw scores, and its distance."""

    loss: float
    loss_by_output: Floats | None  # where each target stops by itself
    scores: Floats
    distance: float


def thinned(fold: Fold, context: FitContext) -> Fold:
    """The fold itself or, if it is large, a random share of its rows or groups."""
    target = context.target
    share = MAX_ROWS / fold.sizes(context.communicator)[0]
    if share >= 1:
        return fold
    units = np.arange(len(target)) if target.group is None else target.group
    is_drawn = (np.random.default_rng(context.seed).random(units.max(initial=0) + 1) < share)[units]
    smaller = Fold(*(rows[is_drawn[rows]] for rows in fold))
    return smaller if min(smaller.sizes(context.communicator)) else fold


def run(
    context: FitContext, dataset: BinnedDataset, base: Settings, deadline: Deadline, progress: Progress
) -> Findings:
    loss, depth_is_set = context.loss, context.params.max_depth or context.params.max_leaves
    depths = (MIDDLE_DEPTH,) if depth_is_set else DEPTHS
    at_once, threads = context.share_threads(len(depths))
    pool = ThreadPool(at_once)

    def try_depth(depth: int) -> Trial:
        own = follow(RECIPE, base, depth, RATE, context)
        settings = replace(context.with_user_params(own), learning_rate=own.learning_rate)
        plan = TrainingPlan([BoosterSpec(dataset, settings)], MAX_ROUNDS, PATIENCE)
        trainer = Trainer(context, plan, as_metrics(None, loss, context.target), threads)
        trainer.train([progress, lambda *_: pool.has_failed()], deadline.share(TIME_SHARE))
        rounds = trainer.stopping.best_round
        distance = RATE * rounds * (UNFINISHED_DISTANCE if rounds > MAX_ROUNDS - PATIENCE else 1)
        assert trainer.best_scores is not None
        by_output = trainer.stopping.best_losses if isinstance(trainer.stopping, OutputStopping) else None
        return Trial(trainer.stopping.best_value, by_output, trainer.best_scores, distance)

    with pool:  # the deepest takes longest, and starts first
        trials = pool.map(try_depth, depths[::-1])[::-1]

    # Depths count by how near they come to the best.
    target = dataset.validation[HELD_OUT].target
    doubt = DOUBT + DOUBT_OF_ONE_ROW / math.sqrt(context.communicator.sum(len(target)))
    weights = np.exp(-np.nan_to_num(_regrets(trials, target, context)) / doubt)
    # Four times the rows bear one more level, and twice the distance.
    more_rows = max(1, context.n_rows * (1 - HELD_OUT_SHARE) / dataset.rows.n_rows)
    depth = max(MIN_DEPTH, round(np.average(depths, weights=weights) + math.log2(more_rows) / 2))
    distance = np.exp(np.average(np.log([trial.distance for trial in trials]), weights=weights)) * math.sqrt(more_rows)
    if distance < NOISY_DISTANCE:
        caution = affordable(NOISY_CAUTION, context)
        leaf_weight = base.min_child_weight * (1 if loss.noisy_leaves else caution)
        base = replace(base, reg_lambda=caution * base.reg_lambda, min_child_weight=leaf_weight)
    return Findings(base, depth, round(float(np.clip(distance / WANTED_ROUNDS, MIN_RATE, MAX_RATE)), 2))


def _regrets(trials: list[Trial], target: Target, context: FitContext) -> Floats:
    """How much worse each trial is than the best, as a share that no target's unit can change."""
    if trials[0].loss_by_output is not None:
        logs = np.log(np.maximum(np.array([trial.loss_by_output for trial in trials]), 1e-300)).mean(axis=1)
        return (logs - logs.min()) / 2
    loss, rows = context.loss, context.aggregator(target)
    best = sorted(trials, key=lambda trial: trial.loss, reverse=loss.greater_is_better)[0]
    return np.array([loss.regret(trial.loss, best.loss, target, rows, best.scores) for trial in trials])
