"""Make the features and the bins of each set of rows that a fit trains on, once for all its boosters."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from boost._core.histograms.storage import Bins, DenseLayout, Layout, count_missing
from boost._core.losses.gradients import Derivatives
from boost._data.columns.types import Category, Datetime
from boost._data.matrix import Matrix, SparseMatrix, StreamedMatrix
from boost._data.target import Target
from boost._distributed.aggregator import RowAggregator
from boost._features.bin_mapper import BinMapper
from boost._features.binning import BinnedRows, BinningRequest, RowSet, bin_all_rows, bin_row_sets
from boost._features.calendar import calendar_features
from boost._features.feature_map import FeatureMap
from boost._features.target_encoding import encode_categories, random_parts
from boost._train.context import FitContext
from boost._train.folds import Fold
from boost._train.settings import Settings
from boost._utils.thread_pool import ThreadPool
from boost._utils.typing import Array, Floats

HELD_OUT = "cv"


class ValidationRows(NamedTuple):
    bins: Bins
    target: Target


@dataclass(frozen=True, eq=False)
class BinnedDataset:
    """All the training rows, or a fold's, ready for any number of boosters. Nothing in it ever changes.

    `features` are as new rows get them. `validation` has the fold's held-out rows or, without a fold, the evaluation
    sets, binned alike. `n_missing` counts each feature's missing values in these rows.
    """

    fold: Fold | None
    target: Target
    rows: RowAggregator
    intercept: Floats
    features: FeatureMap
    mapper: BinMapper
    layout: Layout
    validation: dict[str, ValidationRows]
    n_missing: Array


class _Encoded(NamedTuple):
    """A set of rows before it is binned."""

    fold: Fold | None
    target: Target
    rows: RowAggregator
    intercept: Floats
    features: FeatureMap
    request: BinningRequest


def bin_datasets(context: FitContext, folds: Sequence[Fold | None], n_boosters: int) -> list[BinnedDataset]:
    """A data set for each fold, where None stands for all rows. A streamed source is read twice for them all."""
    matrix, numbers = context.data.dataset.matrix, _number_features(context)
    if _categories(context) and not isinstance(matrix, SparseMatrix):
        matrix = matrix.with_column(random_parts(context.target, context.seed))
    # In memory nothing is gained by binning sets together, and one at a time takes less working memory.
    groups = [list(folds)] if isinstance(matrix, StreamedMatrix) else [[fold] for fold in folds]
    at_once, threads = context.share_threads(len(groups))
    bin_group = partial(_bin_together, context, matrix, numbers, threads, context.share_threads(n_boosters)[1])
    with ThreadPool(at_once) as pool:
        return [dataset for group in pool.map(bin_group, groups) for dataset in group]


def _bin_together(
    context: FitContext,
    matrix: Matrix,
    numbers: FeatureMap,
    threads: int,
    booster_threads: int,
    folds: list[Fold | None],
) -> list[BinnedDataset]:
    sets = [_encode(context, matrix, numbers, fold, threads) for fold in folds]
    max_bin = context.params.max_bin or Settings.max_bin
    binned = bin_row_sets(matrix, [encoded.request for encoded in sets], max_bin, threads, context.communicator)
    # Popping frees each set's codes as soon as its layout no longer needs them.
    return [_laid_out(context, encoded, binned.pop(0), booster_threads) for encoded in sets]


def _encode(context: FitContext, matrix: Matrix, numbers: FeatureMap, fold: Fold | None, threads: int) -> _Encoded:
    train = None if fold is None else fold.train
    target = context.target if train is None else context.target.take(train)
    rows = context.aggregator(target)
    intercept = context.loss.intercept(target, rows) if context.intercept is None else context.intercept
    features = for_training = numbers
    if (categories := _categories(context)) and not isinstance(matrix, SparseMatrix):
        weight = None if target.weight is None else target.weight.astype(np.float32)
        derivatives = Derivatives(context.loss.n_outputs, len(target), weight, threads)
        context.loss.differentiator(target, rows, threads)(intercept[:, None] + target.offsets, derivatives)
        derivatives.finish()
        part_column, at_start = context.data.schema.n_columns, (derivatives.gradient, derivatives.hessian)
        encodings = encode_categories(matrix, categories, part_column, train, at_start, context.communicator)
        features = FeatureMap.join([numbers, *(encoding.for_new_rows for encoding in encodings)])
        for_training = FeatureMap.join([numbers, *(encoding.for_training for encoding in encodings)])
    held_out = None if fold is None else RowSet(features, fold.held_out)
    return _Encoded(
        fold, target, rows, intercept, features, BinningRequest(RowSet(for_training, train, target.ids), held_out)
    )


def _laid_out(context: FitContext, encoded: _Encoded, binned: BinnedRows, threads: int) -> BinnedDataset:
    if encoded.fold is not None and binned.held_out is not None:
        validation = {HELD_OUT: ValidationRows(binned.held_out, context.target.take(encoded.fold.held_out))}
    else:
        validation = {
            name: ValidationRows(bin_all_rows(other.matrix, encoded.features, binned.mapper, threads), other.target)
            for name, other in context.eval_sets.items()
        }
    layout = binned.training.for_training(threads)
    if isinstance(context.data.dataset.matrix, StreamedMatrix) and isinstance(layout, DenseLayout):
        layout = layout.compact()  # memory is the point of streaming
    return BinnedDataset(
        fold=encoded.fold,
        target=encoded.target,
        rows=encoded.rows,
        intercept=encoded.intercept,
        features=encoded.features,
        mapper=binned.mapper,
        layout=layout,
        validation=validation,
        n_missing=count_missing(binned.training),
    )


def _categories(context: FitContext) -> dict[int, Category]:
    """Those that become features, as an entity's id does not."""
    types, ids = context.data.schema.types, context.grouping.id_columns
    return {column: of for column, of in types.items() if isinstance(of, Category) and column not in ids}


def _number_features(context: FitContext) -> FeatureMap:
    """The features that no target enters: every column but the categories as it is, and dates' calendar parts."""
    schema, matrix = context.data.schema, context.data.dataset.matrix
    parts = [
        FeatureMap.plain(np.delete(np.arange(schema.n_columns), [*_categories(context), *context.grouping.id_columns]))
    ]
    for column, column_type in schema.types.items():
        # Calendar parts go up and down, so a monotone date has none.
        if isinstance(column_type, Datetime) and not context.constraints.directions[column]:
            assert not isinstance(matrix, SparseMatrix)
            parts.append(calendar_features(column, matrix.column(column), context.target, context.communicator))
    return FeatureMap.join(parts)
