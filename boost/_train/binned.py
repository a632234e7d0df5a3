"""Make the features and the bins of each set of rows that a fit trains on, once for all its boosters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from boost._core.histograms.storage import Bins, DenseLayout, Layout, count_missing
from boost._core.losses.gradients import Derivatives
from boost._data.columns.types import FIRST_LEVEL, Category, Datetime
from boost._data.matrix import Matrix, SparseMatrix, StreamedMatrix
from boost._data.target import Target
from boost._distributed.aggregator import RowAggregator
from boost._features.bin_mapper import BinMapper
from boost._features.binning import BinnedRows, BinningRequest, RowSet, bin_all_rows, bin_row_sets
from boost._features.calendar import calendar_features
from boost._features.categories import CategoryEncoder, Encoding
from boost._features.feature_map import FeatureMap
from boost._features.levels import LevelColumn, find_level_columns, rank_feature
from boost._features.target_encoding import random_parts
from boost._train.context import FitContext
from boost._train.folds import Fold
from boost._train.settings import Settings
from boost._utils.thread_pool import ThreadPool
from boost._utils.typing import Array, Floats, Indices

HELD_OUT = "cv"


class ValidationRows(NamedTuple):
    bins: Bins
    target: Target


@dataclass(frozen=True, eq=False)
class BinnedDataset:
    """All the training rows, or a fold's, ready for any number of boosters. Nothing in it ever changes.

    `features` are as new rows get them, and `feature_types` says which of them are split into sets. `validation` has
    the fold's held-out rows or, without a fold, the evaluation sets, binned alike. `n_missing` counts each feature's
    missing values in these rows.
    """

    fold: Fold | None
    target: Target
    rows: RowAggregator
    intercept: Floats
    features: FeatureMap
    feature_types: Array
    mapper: BinMapper
    layout: Layout
    validation: dict[str, ValidationRows]
    n_missing: Array


class _Columns(NamedTuple):
    """What all sets of rows start from. If there are `levels`, the matrix has each row's part in its `part_column`."""

    matrix: Matrix
    plain: FeatureMap
    levels: list[LevelColumn]
    part_column: int


class _Encoded(NamedTuple):
    """A set of rows before it is binned."""

    fold: Fold | None
    target: Target
    rows: RowAggregator
    intercept: Floats
    features: FeatureMap
    feature_types: Array
    request: BinningRequest


def bin_datasets(context: FitContext, folds: Sequence[Fold | None], n_boosters: int) -> list[BinnedDataset]:
    """A data set for each fold, where None stands for all rows. A streamed source is read twice for them all."""
    columns = _prepare_columns(context)
    matrix = columns.matrix
    # In memory nothing is gained by binning sets together, and one at a time takes less working memory.
    groups = [list(folds)] if isinstance(matrix, StreamedMatrix) else [[fold] for fold in folds]
    at_once, threads = context.share_threads(len(groups))
    bin_group = partial(_bin_together, context, columns, threads, context.share_threads(n_boosters)[1])
    with ThreadPool(at_once) as pool:
        return [dataset for group in pool.map(bin_group, groups) for dataset in group]


def _bin_together(
    context: FitContext,
    columns: _Columns,
    threads: int,
    booster_threads: int,
    folds: list[Fold | None],
) -> list[BinnedDataset]:
    sets = [_encode(context, columns, fold, threads) for fold in folds]
    requests = [encoded.request for encoded in sets]
    binned = bin_row_sets(columns.matrix, requests, _max_bin(context), threads, context.communicator)
    # Popping frees each set's codes as soon as its layout no longer needs them.
    return [_laid_out(context, encoded, binned.pop(0), booster_threads) for encoded in sets]


def _encode(context: FitContext, columns: _Columns, fold: Fold | None, threads: int) -> _Encoded:
    train = None if fold is None else fold.train
    target = context.target if train is None else context.target.take(train)
    rows = context.aggregator(target)
    intercept = context.loss.intercept(target, rows) if context.intercept is None else context.intercept
    encoding = Encoding.of(columns.plain)
    if columns.levels:
        weight = None if target.weight is None else target.weight.astype(np.float32)
        derivatives = context.derivatives_at(intercept[:, None] + target.offsets, target, rows, threads, weight)
        encoding = Encoding.join([encoding, *_encode_levels(context, columns, train, derivatives)])
        if not len(encoding.types):  # the engine needs one feature, even if it is constant
            encoding = Encoding.of(FeatureMap.lookups([columns.levels[0].column], np.zeros((1, FIRST_LEVEL))))
    features, for_training, feature_types = encoding
    request = BinningRequest(
        RowSet(for_training, train, target.ids), None if fold is None else RowSet(features, fold.held_out)
    )
    return _Encoded(fold, target, rows, intercept, features, feature_types, request)


def _encode_levels(
    context: FitContext, columns: _Columns, rows: Indices | None, derivatives: Derivatives
) -> Iterator[Encoding]:
    matrix, chosen = columns.matrix, slice(None) if rows is None else rows
    assert not isinstance(matrix, SparseMatrix)
    parts, at_start = matrix.column(columns.part_column)[chosen], (derivatives.gradient, derivatives.hessian)
    groups = None if context.target.group is None else context.target.group[chosen]
    encoder = CategoryEncoder(parts, columns.part_column, groups, at_start, _max_bin(context), context.communicator)
    for levels in columns.levels:
        yield from encoder.encode(
            levels, matrix.column(levels.code_column)[chosen].astype(np.int32, order="C", copy=False)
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
        feature_types=encoded.feature_types,
        mapper=binned.mapper,
        layout=layout,
        validation=validation,
        n_missing=count_missing(binned.training),
    )


def _max_bin(context: FitContext) -> int:
    return context.params.max_bin or Settings.max_bin


def _prepare_columns(context: FitContext) -> _Columns:
    """The plain features are those that no target enters: numbers as they are, calendar parts, and ranks."""
    schema, matrix = context.data.schema, context.data.dataset.matrix
    if isinstance(matrix, SparseMatrix):
        # Hashed columns can far outnumber the entries. The engine needs one feature, even if it is constant.
        return _Columns(matrix, FeatureMap.plain(np.union1d(matrix.occupied_columns(), [0])), [], schema.n_columns)
    categories = {column: of for column, of in schema.types.items() if isinstance(of, Category)}
    plain = [FeatureMap.plain(np.delete(np.arange(schema.n_columns), list(categories)))]
    plain += [rank_feature(column, category) for column, category in categories.items() if category.ordered]
    # Calendar parts and levels go up and down, so a monotone column has none.
    free = {column: of for column, of in schema.types.items() if not context.constraints.directions[column]}
    dates = [column for column, column_type in free.items() if isinstance(column_type, Datetime)]
    plain += [
        calendar_features(column, matrix.column(column), context.target, context.communicator) for column in dates
    ]
    # Trees would learn an entity's id by heart.
    free = {column: of for column, of in free.items() if column not in context.grouping.id_columns}
    levels, codes = find_level_columns(matrix, schema.n_columns, free, context.communicator)
    if levels:
        matrix = matrix.with_columns([*codes, random_parts(context.target, context.seed)])
    return _Columns(matrix, FeatureMap.join(plain), levels, schema.n_columns + len(codes))
