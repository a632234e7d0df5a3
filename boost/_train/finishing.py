"""Turn the boosters into a Model, at the end of a fit and for each checkpoint alike."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from boost._core.bins.transforms import Operation
from boost._core.histograms.storage import DenseLayout
from boost._data.columns.types import FIRST_LEVEL, Category
from boost._data.matrix import DenseMatrix, SparseMatrix, StreamedMatrix
from boost._features.feature_map import FeatureMap
from boost._model.forest import Forest
from boost._model.monitor import MAX_TRAINING_SHARE
from boost._model.parts import ModelParts
from boost._model.response import Response
from boost._train.binned import BinnedDataset
from boost._train.calibration import Calibrator
from boost._train.context import FitContext
from boost._train.entity_effects import has_entity_effects, with_entity_effects
from boost._train.schemas import with_empty, with_profile
from boost._train.stopping import OutputStopping
from boost._train.trainer import Trainer
from boost._utils.typing import Array, Floats
from boost.model import Model


class Finished(NamedTuple):
    """`held_out_scores` are the folds' scores in the best round, moved as the model's intercept was."""

    model: Model
    held_out_scores: Floats | None


class Finisher:
    def __init__(self, context: FitContext, trainer: Trainer) -> None:
        self.context, self.trainer, self.dataset = context, trainer, trainer.in_model[0].dataset
        n_gaps = _count_gaps(context, self.dataset)
        sources = np.unique(self.dataset.features.sources)
        self.complete_columns = sources[n_gaps[sources] < MAX_TRAINING_SHARE * context.n_rows]
        schema = with_empty(context.data.schema, n_gaps == context.n_rows, context.start)
        self.schema = with_profile(schema, context.data.dataset.matrix, n_gaps, context.threads, context.communicator)
        self.calibrator = Calibrator(context, trainer)
        # The training rows' scores from the first so many trees, so that no checkpoint adds a tree a second time.
        self._scores: Floats | None = None
        self._n_scored = 0

    def finish(self, is_checkpoint: bool = False) -> Finished:
        """Average the boosters up to their best round, set the level and the spread, and add any `init_model`.

        A checkpoint gets no entity effects, which would leave a fit that goes on from it nothing to learn.
        """
        context, boosters = self.context, self.trainer.in_model
        if isinstance(self.trainer.stopping, OutputStopping):  # whose forest also gains trees of earlier rounds
            self._scores, self._n_scored = None, 0
        task = context.target.task
        model = Model(
            schema=self.schema,
            features=self.dataset.features,
            forest=self.trainer.forest(),
            intercept=np.mean([booster.dataset.intercept for booster in boosters], axis=0),
            response=Response(task, context.loss.spec(task), context.data.target_schema.classes),
            arguments=context.data.remembered_arguments,
            complete_columns=self.complete_columns,
        )
        adjusted, held_out_scores = self._adjusted(model)
        if has_entity_effects(context) and not is_checkpoint:
            scores = self._training_scores(model) + (adjusted.intercept - model.intercept)[:, None]
            adjusted = with_entity_effects(context, adjusted, scores)
        return Finished(_continued(context.start, adjusted).pruned(), held_out_scores)

    def _adjusted(self, model: Model) -> Finished:
        context, trainer, loss = self.context, self.trainer, self.context.loss
        target, rows = self.dataset.target, self.dataset.rows
        validated = None if trainer.stopping_set is None else trainer.targets[trainer.stopping_set]
        held_out_scores = trainer.best_scores if trainer.on_folds else None

        shift = held_out_shift = np.zeros(loss.n_outputs)
        if context.params.balance_totals and loss.balances:
            shift = held_out_shift = np.log(rows.mean(target.y) / rows.mean(np.exp(self._training_scores(model))))
        elif validated is not None and held_out_scores is not None and context.params.n_estimators is None:
            # Averaging undoes about half of a single forest's bias, and the folds have single forests.
            held_out_shift = loss.held_out_bias(validated, context.aggregator(validated), held_out_scores)
            shift = held_out_shift / 2

        if loss.has_baseline_hazard:  # which is no spread, and needs every event
            fitted = loss.baseline_hazard(target, self._training_scores(model))
            model = replace(model, response=replace(model.response, fitted=fitted))
        model = self.calibrator.calibrated(replace(model, intercept=model.intercept + shift), shift)
        return Finished(model, None if held_out_scores is None else held_out_scores + held_out_shift[:, None])

    def _training_scores(self, model: ModelParts) -> Floats:
        """As the model predicts them. The boosters' own scores will not do, as their categories are cross-fitted."""
        if self._n_scored < model.forest.n_trees:
            matrix, features = _without_source(self.context, self.dataset)
            new_trees = range(self._n_scored, model.forest.n_trees)
            scorer = replace(model, features=features).pruned()
            self._scores = scorer.add_trees(matrix, new_trees, self._scores, self.context.threads)
            self._n_scored = new_trees.stop
        assert self._scores is not None
        return self._scores.T + self.dataset.target.offsets


def _without_source(context: FitContext, dataset: BinnedDataset) -> tuple[DenseMatrix | SparseMatrix, FeatureMap]:
    """The training rows and their features. Streamed columns are not read again, as their bins decide every split."""
    matrix, features = context.data.dataset.matrix, dataset.features
    if not isinstance(matrix, StreamedMatrix):
        return matrix, features
    assert isinstance(dataset.layout, DenseLayout)
    arrays, parts = list(matrix.held), []
    for feature in range(len(features)):
        column = features.columns(feature)[0]
        if matrix.held[column] is None:
            arrays[column] = dataset.layout.columns[feature]
            parts.append(FeatureMap.lookups([column], dataset.mapper.value_of_code(feature)[None]))
        else:
            parts.append(features.take(np.array([feature])))
    return DenseMatrix([array for array in arrays if array is not None]), FeatureMap.join(parts)


def _count_gaps(context: FitContext, dataset: BinnedDataset) -> Array:
    """For each column, the training rows in which it is missing or has a level too rare to store."""
    schema, matrix, features = context.data.schema, context.data.dataset.matrix, dataset.features
    n_gaps = np.zeros(schema.n_columns, np.int64)
    copies = np.flatnonzero(features.operation == Operation.COPY)
    n_gaps[features.source_set[copies]] = dataset.n_missing[copies]
    for column, column_type in schema.types.items():
        if isinstance(column_type, Category) and not isinstance(matrix, SparseMatrix):
            n_gaps[column] = np.count_nonzero(matrix.column(column) < FIRST_LEVEL)
    return context.communicator.sum(n_gaps)


def _continued(start: ModelParts | None, model: Model) -> Model:
    """The whole of a model that was fitted on top of the scores of `start`."""
    if start is None:
        return model
    forest = model.forest.renumbered(len(start.features) + np.arange(len(model.features)))
    return replace(
        model,
        features=FeatureMap.join([start.features, model.features]),
        forest=Forest.join([start.forest, forest]),
        intercept=start.intercept + model.intercept,
        linear=start.linear,
    )
