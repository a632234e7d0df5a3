"""Let validation settle what a loss leaves open, such as the distribution of survival times, by short trials."""

from dataclasses import replace

import numpy as np

from boost._train.binned import BinnedDataset
from boost._train.context import FitContext
from boost._train.settings import Settings
from boost._train.side_fit import SideFit, draw_folds, held_out_target, sample_of
from boost._train.trainer import BoosterSpec, TrainingPlan
from boost.losses._objective import Objective

# Few, long and cautious steps on a sample: they must find most of the signal, and cost little beside any fit.
TRIAL_SETTINGS = Settings(learning_rate=0.3, max_depth=3, min_child_weight=5.0, reg_lambda=10.0)
TRIAL_ROUNDS, TRIAL_ROWS = 20, 5000
# The first variant stays unless another adds this much to the log-likelihood of all the held-out rows.
MIN_GAIN = 2.0


def with_best_variant(context: FitContext, plan: TrainingPlan) -> tuple[FitContext, TrainingPlan] | None:
    """The fit as it is to go on with the variant of its loss that does best. None if there is nothing to choose."""
    variants = context.loss.variants(None if context.start is None else context.start.response.loss)
    if not variants:
        return None
    all_rows = next(dataset for dataset, _ in plan.boosters if dataset.fold is None)
    context = replace(context, loss=_best(context, all_rows, variants))
    datasets = {dataset: _restarted(dataset, context) for dataset in dict.fromkeys(each for each, _ in plan.boosters)}
    boosters = [BoosterSpec(datasets[dataset], settings) for dataset, settings in plan.boosters]
    return context, replace(plan, boosters=boosters)


def _best(context: FitContext, all_rows: BinnedDataset, variants: list[Objective]) -> Objective:
    samples = [sample_of(all_rows, fold, context) for fold in draw_folds(context, TRIAL_ROWS, TRIAL_ROWS)]
    samples = [sample for sample in samples if context.loss.can_learn_from(sample.target, sample.rows)]
    held_out = held_out_target(context, samples) if samples else None
    if held_out is None or not context.loss.can_learn_from(held_out, context.aggregator(held_out)):
        return variants[0].bound(all_rows.target, all_rows.rows, context.params.method)

    def trial(variant: Objective) -> tuple[float, Objective]:
        own = replace(context, loss=variant.bound(samples[0].target, samples[0].rows, context.params.method))
        intercept = _restarted(samples[0], own).intercept
        side_fit = SideFit(own, [replace(sample, intercept=intercept) for sample in samples], TRIAL_SETTINGS)
        side_fit.train_to(TRIAL_ROUNDS)
        return own.loss.tried(held_out, context.aggregator(held_out), side_fit.held_out().scores)

    values, settled = zip(*map(trial, variants), strict=True)
    handicaps = (np.arange(len(variants)) > 0) * MIN_GAIN / context.communicator.sum(len(held_out))
    best: Objective = settled[np.argmin(np.nan_to_num(values, nan=np.inf) + handicaps)]
    return best


def _restarted(dataset: BinnedDataset, context: FitContext) -> BinnedDataset:
    if context.intercept is not None:
        return dataset
    return replace(dataset, intercept=context.loss.intercept(dataset.target, dataset.rows))
