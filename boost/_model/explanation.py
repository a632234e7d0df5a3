"""Why a model predicts what it does: SHAP values."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from boost._core.serving.shap import Shapley, reach_shares
from boost._data.columns.types import Category, Code, Datetime, Duration
from boost._data.columns.values import Column, Timestamps, as_objects
from boost._data.matrix import DenseMatrix
from boost._data.tables.base import Table
from boost._model.forest import LEAF, Forest
from boost._model.parts import ModelParts
from boost._utils.typing import Array, Floats

MAX_VALUES = 2**31


@dataclass(frozen=True, eq=False)
class Explanation:
    """SHAP values of the raw score: for each row, `base_values` plus all its `values` is that score.

    Attributes:
        values: Of shape (rows, columns), or (rows, columns, columns) for interactions, where the diagonal has
            the main effects. A model with several outputs adds a last axis for them.
        base_values: The mean raw score of the training rows or of the background, plus any offset, per row.
        data: The rows' input columns, with labels for categories.
        feature_names: The input columns' names.
        output_names: The classes or other outputs, if there are several.
        categorical: The positions of the columns that hold categories.
    """

    values: Floats
    base_values: Floats
    data: Array
    feature_names: list[str]
    output_names: list[str] | None = None
    categorical: frozenset[int] = frozenset()

    def to_shap(self) -> Any:
        """The same as a `shap.Explanation`, for that package's plots."""
        import shap

        return shap.Explanation(
            self.values, self.base_values, self.data, feature_names=self.feature_names, output_names=self.output_names
        )


def explain(
    model: ModelParts, table: Table, background: Table | None, interactions: bool, offset: Floats | None, threads: int
) -> Explanation:
    n_columns, n_outputs, features = model.schema.n_columns, model.forest.n_outputs, model.features
    if (size := table.n_rows * n_columns ** (2 if interactions else 1) * n_outputs) > MAX_VALUES:
        raise ValueError(f"that would be {size:,} values, and the limit is {MAX_VALUES:,}; explain fewer rows at once")
    # The result has a value for every cell, so a sparse matrix may as well be dense.
    matrix = model.schema.read_in_memory(table).to_dense()
    reference, base = None, model.intercept + expected_value(model.forest)
    if background is not None:
        if background.n_rows == 0:
            raise ValueError("background has no rows")
        others = model.schema.read_in_memory(background).to_dense()
        reference = features.values(others, np.arange(len(features))).T.copy()
        base = model.raw_scores(others, threads).mean(axis=0)
    values = Shapley(
        model.predictor.walker,
        model.forest.cover,
        features.of(matrix),
        players=features.source_set,
        n_players=features.n_sets(n_columns),
        background=reference,
        interactions=interactions,
        threads=threads,
    ).values()
    _add_linear_terms(values, model, matrix, reference, interactions)
    values = features.by_column(_share_pairs(values), n_columns, axis=2) if interactions else values[:, :, 0]
    values = features.by_column(values, n_columns, axis=1)
    base_values = np.tile(base, (table.n_rows, 1)) + (0 if offset is None else offset)
    if n_outputs == 1:
        values, base_values = values[..., 0], base_values[:, 0]
    return Explanation(
        values,
        base_values,
        _shown(model, table, matrix),
        model.feature_names,
        model.response.output_names if n_outputs > 1 else None,
        frozenset(column for column, of in model.schema.types.items() if isinstance(of, Category | Code)),
    )


def _add_linear_terms(
    values: Floats, model: ModelParts, matrix: DenseMatrix, reference: Floats | None, interactions: bool
) -> None:
    """A linear term interacts with nothing, so its SHAP value is how far it is from its mean."""
    linear = model.linear
    for term, x in enumerate(model.features.values(matrix, linear.feature)):
        feature = linear.feature[term]
        mean = 0 if reference is None else linear.contribution(term, reference[:, feature]).mean(axis=0)
        player = model.features.source_set[feature]
        values[:, player, player if interactions else 0] += linear.contribution(term, x) - mean


def expected_value(forest: Forest) -> Floats:
    """The trees' mean output over the training rows, by cover."""
    first_child = np.where(forest.feature == LEAF, -1, forest.left + forest.tree_start[forest.tree_of_node])
    shares = reach_shares(first_child.astype(np.int32), forest.cover)
    node, output = forest.value_owners()
    return np.bincount(output, shares[node] * forest.values, forest.n_outputs).astype(np.float64)


def _share_pairs(values: Floats) -> Floats:
    """From SHAP values on the diagonal and pairs above it, to half of each pair on either side."""
    diagonal = np.arange(values.shape[1])
    own = values[:, diagonal, diagonal]
    values[:, diagonal, diagonal] = 0
    values = (values + values.swapaxes(1, 2)) / 2
    values[:, diagonal, diagonal] = own - values.sum(axis=2)
    return values


def _shown(model: ModelParts, table: Table, matrix: DenseMatrix) -> Array:
    if not model.schema.types:
        return np.column_stack(matrix.arrays).astype(np.float64, copy=False)
    columns = []
    for column, position in enumerate(model.schema.locate(table)):
        column_type = model.schema.type_of(column)
        values: Column = matrix.column(column)  # which may have been parsed from text
        if isinstance(column_type, Datetime):
            values = Timestamps(matrix.column(column), None)
        elif not column_type.is_plain and not isinstance(column_type, Duration):
            values = table.column(position)
        columns.append(as_objects(values))
    return np.column_stack(columns)
