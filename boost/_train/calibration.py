"""Give a model's predicted distribution the spread that new rows will show.

The spread is the likeliest one on rows that the trees have not seen: those of validation, or else of a side fit. On a
small table the side fit is the same fit on four fifths of the rows. On a large one it is a miniature, with the same
share of the rows, the rounds and the regularisers. That overfits about as much as the model does, so the ratio of its
spreads on held-out and training rows turns the model's spread on training rows into that on new ones.
"""

import math
from dataclasses import replace

import numpy as np

from boost._data.matrix import Rows
from boost._train.booster import Booster
from boost._train.callbacks import MetricValues
from boost._train.context import FitContext
from boost._train.side_fit import N_PARTS, Scored, SideFit, draw_folds, sample_of, thinned
from boost._train.trainer import Trainer
from boost._utils.typing import Floats
from boost.losses._spread import HasSpread
from boost.model import Model

# The side fit has this many rows, or a fifth of them if that is more, up to a limit. A fifth of the rows for a fifth of
# the rounds takes about a twentieth of the time.
SIDE_ROWS, LEAST_SIDE_SHARE, MAX_SIDE_ROWS = 20_000, 0.2, 200_000
MEASURED_ROWS = 8000
# Fewer validation rows than this give too rough a spread, if a side fit can hold out more.
MIN_VALIDATION_ROWS = 100
# Past this ratio of spreads a fit all but passes through its training rows, which then say nothing of new ones.
MAX_OPTIMISM = 10
# The model's spread is at least this share of that of the folds, which have about this share of its rows.
MIN_SHARE_OF_FOLDS = 2 / 3


class Calibrator:
    """Does nothing unless the loss has a spread to estimate."""

    def __init__(self, context: FitContext, trainer: Trainer) -> None:
        self.context, self.trainer = context, trainer
        self.side_fit: SideFit | None = None
        self.pace = 1.0  # the side fit's rounds for each of the model's
        if isinstance(context.loss, HasSpread) and context.loss.estimates_spread and not self._is_validated():
            self._start_side_fit()

    def keep_up(self, round_: int, _: MetricValues) -> None:
        """A callback. The side fit goes in step with the model, so that time limits and checkpoints allow for it."""
        if self.side_fit is not None:
            self.side_fit.train_to(math.ceil(self.pace * round_))

    def calibrated(self, model: Model, shift: Floats) -> Model:
        """`model` has the boosters' trees, and their intercept moved by `shift`."""
        loss = self.context.loss
        if not isinstance(loss, HasSpread):
            return model
        spread = None
        if loss.estimates_spread:
            trust, move, spread = self._estimate(loss, model.intercept - shift, shift)
            if np.any(trust != 1):
                forest = model.forest
                model = replace(model, forest=replace(forest, values=forest.values * trust[forest.value_owners()[1]]))
            model = replace(model, intercept=model.intercept + move)
        fitted, widening = loss.as_saved(spread)
        return replace(model, intercept=model.intercept + widening, response=replace(model.response, fitted=fitted))

    def _estimate(self, loss: HasSpread, intercept: Floats, shift: Floats) -> tuple[Floats, Floats, Floats]:
        """What to multiply each output's trees by, what to add to its intercept, and the spread after both."""
        context, held_out = self.context, self._held_out()
        rows = context.aggregator(held_out.target)

        def trees_of(scored: Scored) -> Floats:
            return scored.scores - scored.target.offsets - intercept[:, None]

        # Trees for a spread are centred, so that trusting them less evens out the rows' spreads and keeps their level.
        is_location, trees = loss.outputs.is_location, trees_of(held_out)
        move = np.zeros(loss.n_outputs) if is_location.all() else np.where(is_location, 0, -rows.mean(trees))
        centred = trees + move[:, None]
        trust = loss.trust_in_trees(held_out.target, rows, held_out.scores - trees, centred)
        claimed, optimism = self._start_on(loss, held_out)
        trust = np.where(is_location, trust, trust / optimism)
        move = trust * move

        def spread_on(scored: Scored) -> Floats:
            scores = scored.scores + (trust - 1)[:, None] * trees_of(scored) + (move + shift)[:, None]
            return loss.likeliest_spread(scored.target, context.aggregator(scored.target), scores) + loss.base_spread

        spread = spread_on(held_out)
        if self.side_fit is not None and self.pace < 1:
            of_side_fit, of_model = map(spread_on, self._seen_by_both(self.side_fit.boosters))
            spread = np.where(spread < MAX_OPTIMISM * of_side_fit, of_model * spread / of_side_fit, spread)
        elif self.side_fit is None and self.trainer.on_folds and len(self.trainer.in_model) > 1:
            # An average of forests on all rows beats single forests on folds, by about as much as on training rows.
            of_folds, of_model = map(spread_on, self._seen_by_both(self.trainer.on_folds))
            # Folds that stop only once they pass through their rows have little noise, and gain most.
            share = np.where(spread < MAX_OPTIMISM * of_folds, of_model / of_folds, 0)
            spread = spread * np.clip(share, MIN_SHARE_OF_FOLDS, 1)
        spread = np.clip(claimed, spread, spread * optimism)
        return trust, move, np.maximum(spread - loss.base_spread, loss.spread_bounds()[0])

    def _start_on(self, loss: HasSpread, held_out: Scored) -> tuple[Floats | float, Floats | float]:
        """The spread that a model to go on from has saved, and how many times wider that is than these rows show.

        If it was trained on these rows, then holding them out of this fit does not make them new.
        """
        start, target = self.context.start, held_out.target
        is_comparable = start is not None and start.response.loss.name == loss.name and target.dataset is None
        saved = loss.saved_spread(start.response) if start is not None and is_comparable else None
        if saved is None:
            return 0.0, 1.0
        shown = loss.likeliest_spread(target, self.context.aggregator(target), target.offsets)
        return saved + loss.base_spread, np.maximum(1, (saved + loss.base_spread) / (shown + loss.base_spread))

    def _held_out(self) -> Scored:
        """The training rows stand in only where none can be held out."""
        trainer = self.trainer
        if self.side_fit is not None:
            return self.side_fit.held_out()
        if trainer.stopping_set is not None and trainer.best_scores is not None:
            return Scored(trainer.targets[trainer.stopping_set], trainer.best_scores)
        return Scored(self.context.target, self._training_scores(slice(None)))

    def _seen_by_both(self, boosters: list[Booster]) -> tuple[Scored, Scored]:
        """Some of the rows that boosters on folds were trained on, as they score them and as the model does."""
        chosen, scores = [], []
        for booster in boosters:
            assert booster.dataset.fold is not None
            train = booster.dataset.fold.train
            chosen.append(thinned(train, MEASURED_ROWS // len(boosters), self.context, step=math.sqrt(3)))
            scores.append(booster.learner.training_scores()[:, np.searchsorted(train, chosen[-1])])
        rows = np.concatenate(chosen)
        target = self.context.target.take(rows)
        return Scored(target, np.hstack(scores)), Scored(target, self._training_scores(rows))

    def _training_scores(self, rows: Rows) -> Floats:
        return np.mean([booster.learner.training_scores()[:, rows] for booster in self.trainer.in_model], axis=0)

    def _is_validated(self) -> bool:
        trainer, context = self.trainer, self.context
        if trainer.stopping_set is None:
            return False
        n_validated = context.communicator.sum(len(trainer.targets[trainer.stopping_set]))
        return n_validated >= min(MIN_VALIDATION_ROWS, context.n_rows // N_PARTS)

    def _start_side_fit(self) -> None:
        context, booster = self.context, self.trainer.in_model[0]
        n_side = min(max(SIDE_ROWS, round(LEAST_SIDE_SHARE * context.n_rows)), MAX_SIDE_ROWS)
        folds = draw_folds(context, n_side, MEASURED_ROWS)
        if not folds:
            return
        settings = booster.settings
        if n_side < context.n_rows * (1 - 1 / N_PARTS):
            self.pace = folds[0].sizes(context.communicator)[0] / context.n_rows
            leaf_rows = math.ceil(self.pace * settings.min_samples_leaf)
            settings = replace(settings.in_weight_unit(self.pace), min_samples_leaf=leaf_rows)
        self.side_fit = SideFit(context, [sample_of(booster.dataset, fold, context) for fold in folds], settings)
