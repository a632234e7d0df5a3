"""Why a model predicts what it does: SHAP values."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from boost._core.bins.binning import read_columns
from boost._core.serving.shap import Shapley, reach_shares
from boost._core.serving.walk import Walker
from boost._data.kinds import NUMBER, Category, Code, Duration, Moment
from boost._data.raw import Instants, as_objects
from boost._data.table import Table, is_sparse
from boost._forest import LEAF, Forest
from boost._typing import Array, Floats

if TYPE_CHECKING:
    from boost.model import Model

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
    model: "Model",
    walker: Walker,
    table: Table,
    background: Table | None,
    interactions: bool,
    offset: Any,
    threads: int,
) -> Explanation:
    n_columns, n_outputs = model.schema.n_columns, model.forest.n_outputs
    if (size := table.n_rows * n_columns ** (1 + interactions) * n_outputs) > MAX_VALUES:
        raise ValueError(f"that would be {size:,} values, and the limit is {MAX_VALUES:,}; explain fewer rows at once")
    arrays, reference, base = _dense(model, table), None, model.intercept + expected_value(model.forest)
    if background is not None:
        if background.n_rows == 0:
            raise ValueError("background has no rows")
        others = _dense(model, background)
        reference = read_columns(model.features.of(others), np.arange(len(model.features))).T.copy()
        base = model.scores(others, threads).mean(axis=0)
    columns = model.features.of(arrays)
    values = Shapley(walker, model.forest.cover, columns, n_columns, reference, interactions, threads).values()
    values = _share_pairs(values) if interactions else values[:, :, 0]
    base_values = np.tile(base, (table.n_rows, 1)) + (0 if offset is None else offset)
    if n_outputs == 1:
        values, base_values = values[..., 0], base_values[:, 0]
    return Explanation(
        values,
        base_values,
        _shown(model, table, arrays),
        model.feature_names,
        model.output_names if n_outputs > 1 else None,
        frozenset(column for column, kind in model.schema.kinds.items() if isinstance(kind, Category | Code)),
    )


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


def _dense(model: "Model", table: Table) -> list[Array]:
    """The result has a value for every cell anyway."""
    arrays = model.schema.read(table)
    if not is_sparse(arrays[0]):
        return arrays
    entries = arrays[0].tocoo()
    dense = np.full(entries.shape, np.nan if model.schema.absent_is_missing else 0.0)
    dense[entries.row, entries.col] = entries.data
    return [dense]


def _shown(model: "Model", table: Table, arrays: list[Array]) -> Array:
    if not model.schema.kinds:
        return np.column_stack(arrays).astype(np.float64, copy=False)
    columns = []
    for column, (position, numbers) in enumerate(zip(model.schema.locate(table), arrays, strict=True)):
        kind = model.schema.kind(column)
        is_converted = kind == NUMBER or isinstance(kind, Duration)  # perhaps from text
        raw = (
            Instants(numbers, None) if isinstance(kind, Moment) else numbers if is_converted else table.column(position)
        )
        columns.append(as_objects(raw))
    return np.column_stack(columns)
