"""Why a model predicts what it does: SHAP values, and its trees as a table."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from boost._core.binning import read_columns
from boost._core.shap import Shapley, reach_shares
from boost._core.transforms import Operation
from boost._core.walk import Walker
from boost._data.kinds import FIRST_LEVEL, NUMBER, Category, Code, Duration, Moment, Number
from boost._data.raw import Instants, as_objects
from boost._data.table import Table, is_sparse
from boost._forest import LEAF, VECTOR, Forest
from boost._typing import Array, Floats

if TYPE_CHECKING:
    from boost.model import Model

MAX_VALUES = 2**31
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
LISTED_LEVELS = 8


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


def nodes(model: "Model") -> Array:
    forest = model.forest
    is_leaf, number = forest.feature == LEAF, np.arange(len(forest.feature)) - forest.tree_start[forest.tree_of_node]
    values = np.full((len(is_leaf), forest.n_outputs if VECTOR in forest.tree_output else 1), np.nan)
    node, output = forest.value_owners()
    values[node, np.minimum(output, values.shape[1] - 1)] = forest.values
    names = np.array([*(model.feature_names[column] for column in model.features.source), ""])
    columns = {
        "tree": forest.tree_of_node,
        "round": forest.tree_round[forest.tree_of_node] + 1,
        "output": forest.tree_output[forest.tree_of_node],
        "node": number,
        "left": np.where(is_leaf, -1, forest.left),
        "right": np.where(is_leaf, -1, forest.left + 1),
        "feature": names.astype(object)[forest.feature],
        "condition": np.array([condition(model, node) for node in range(len(is_leaf))], object),
        "threshold": np.where(is_leaf | (forest.n_words > 0), np.nan, forest.threshold),
        "missing_left": forest.missing_left,
        "gain": forest.gain,
        "cover": forest.cover,
    }
    columns |= {"value": values[:, 0]} if values.shape[1] == 1 else {f"value_{k}": v for k, v in enumerate(values.T)}
    fields = np.dtype([(name, column.dtype) for name, column in columns.items()])
    return np.rec.fromarrays(list(columns.values()), fields).view(np.ndarray)


def condition(model: "Model", node: int) -> str:
    """What sends a row left, in the terms of the input column; nothing for a leaf."""
    forest, feature = model.forest, model.forest.feature[node]
    if feature == LEAF:
        return ""
    column, operation, threshold = (
        model.features.source[feature],
        model.features.operation[feature],
        forest.threshold[node],
    )
    name, kind = model.schema.name(column), model.schema.kind(column)
    if isinstance(kind, Category):
        table = model.features.table(feature)[FIRST_LEVEL:]
        goes_left = np.isin(table, forest.categories(node)) if forest.n_words[node] else table <= threshold
        negated = 2 * goes_left.sum() > len(table)
        chosen = np.flatnonzero(goes_left != negated)
        if not len(chosen):
            return f"{name} is {'a known level' if negated else 'missing or rare'}"
        listed = _listed([kind.levels[code] for code in chosen[:LISTED_LEVELS]], len(chosen))
        return f"{name} {'not in' if negated else 'in'} {listed}"
    if forest.n_words[node]:
        codes = forest.categories(node)
        return f"{name} in {_listed(list(map(str, codes[:LISTED_LEVELS])), len(codes))}"
    if threshold == np.inf:
        return f"{name} is not missing"
    if operation == Operation.WEEKDAY:
        return f"{name} is Monday to {WEEKDAYS[int(threshold) % 7]}"
    if operation in (Operation.HOUR, Operation.DAY_OF_MONTH, Operation.DAY_OF_YEAR):
        return f"{name}'s {Operation(operation).name.lower().replace('_', ' ')} <= {threshold:.4g}"
    if isinstance(kind, Moment):
        return f"{name} <= {np.datetime64(int(threshold), 's').astype('M8[m]')}".replace("T00:00", "")
    if isinstance(kind, Number):
        return f"{name} <= {kind.origin + int(threshold)}" if kind.origin else f"{name} <= {threshold:.6g}"
    return f"{name} <= {threshold:.6g} s"


def _listed(first: list[str], total: int) -> str:
    return "{" + ", ".join(first) + (f" and {total - len(first)} more" if total > len(first) else "") + "}"
