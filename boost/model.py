"""A fitted model: how to read a table, the trees, and what their sum means."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from functools import cached_property, partial, wraps
from typing import Any, Literal, TypeVar, cast

import numpy as np

from boost._data.argument_reader import ArgumentReader
from boost._data.matrix import DenseMatrix
from boost._data.tables.base import Table
from boost._distributed.discovery import engine_of, local_table
from boost._io import format as model_file
from boost._io.loading import read_model
from boost._model import columns, explanation, nodes
from boost._model.arguments import columns_named, read_exposure, read_offset
from boost._model.explanation import Explanation
from boost._model.forest import LEAF
from boost._model.monitor import MIN_ROWS, ColumnMonitor
from boost._model.outputs import squeeze
from boost._model.parts import ModelParts
from boost._utils.files import write_atomically
from boost._utils.threads import usable_threads
from boost._utils.typing import Array, FilePath, Floats, PerRow, SizedColumn, TableLike

__all__ = ["Model", "load"]

Method = TypeVar("Method", bound=Callable[..., Any])


def _lazy_on_a_cluster(method: Method) -> Method:
    @wraps(method)
    def dispatch(self: "Model", X: Any, *more: Any, **options: Any) -> Any:
        if type(X) is np.ndarray or (engine := engine_of(X)) is None:
            return method(self, X, *more, **options)
        options = inspect.signature(method).bind(self, X, *more, **options).arguments
        del options["self"], options["X"]
        per_row: dict[str, Any] = {name: options.pop(name) for name in ("exposure", "offset") if name in options}
        return engine.map_partitions(getattr(Model, method.__name__), self, X, per_row, options)

    return cast(Method, dispatch)


@dataclass(frozen=True, eq=False, repr=False)
class Model(ModelParts):
    """An immutable fitted model, as held by an estimator's `model_` or returned by `boost.load`.

    `X` may be an array, a sparse matrix, a pandas, Polars or Arrow table, one record as a dict, or a list of
    records. Columns are matched by name where both sides have names. A Polars `LazyFrame`, a pyarrow `Dataset`, a
    DuckDB relation or an Arrow stream is read in batches, and a Dask collection gives a lazy Dask array.

    The predicting calls share these arguments:

    - `exposure`: values or a column's name; predictions become totals over it.
    - `offset`: values or a column's name, added to the raw score; required if the model was fitted with one.
    - `rounds`: use only the first so many rounds.
    - `n_jobs`: the number of threads, by default all usable cores. It never changes the result.

    An exposure or offset that was named as a column in training is read from `X` again.
    """

    @property
    def classes(self) -> Array | None:
        """A classifier's labels, in the order of `predict_proba`'s columns."""
        return self.response.classes

    @property
    def output_names(self) -> list[str]:
        """What each raw score is for."""
        return self.response.output_names

    @property
    def n_rounds(self) -> int:
        """The number of boosting rounds in the model."""
        return self.forest.n_rounds

    @_lazy_on_a_cluster
    def predict(
        self,
        X: TableLike,
        *,
        exposure: PerRow | float | None = None,
        offset: PerRow | float | None = None,
        rounds: int | None = None,
        n_jobs: int | None = None,
    ) -> Array:
        """Labels for a classifier; otherwise predictions on the target's scale, or a ranker's scores."""
        return self.response.predict(*self._scores(X, exposure, offset, rounds, n_jobs))

    @_lazy_on_a_cluster
    def predict_proba(
        self,
        X: TableLike,
        *,
        exposure: PerRow | float | None = None,
        offset: PerRow | float | None = None,
        rounds: int | None = None,
        n_jobs: int | None = None,
    ) -> Floats:
        """The probability of each class, or of each label of a multi-label model."""
        return self.response.probabilities(self._scores(X, exposure, offset, rounds, n_jobs)[0])

    @_lazy_on_a_cluster
    def predict_raw(
        self,
        X: TableLike,
        *,
        exposure: PerRow | float | None = None,
        offset: PerRow | float | None = None,
        rounds: int | None = None,
        n_jobs: int | None = None,
    ) -> Floats:
        """The score before the link: intercept, offset and trees. It is per unit of exposure."""
        if exposure is None and self.arguments.get("exposure"):
            exposure = 1.0  # so that X need not have that column
        return squeeze(self._scores(X, exposure, offset, rounds, n_jobs)[0])

    decision_function = predict_raw

    def predict_distribution(
        self,
        X: TableLike,
        *,
        exposure: PerRow | float | None = None,
        offset: PerRow | float | None = None,
        rounds: int | None = None,
        n_jobs: int | None = None,
    ) -> Any:
        """A frozen `scipy.stats` distribution whose parameters have an entry per row."""
        return self.response.distribution(*self._scores(X, exposure, offset, rounds, n_jobs))

    def predict_survival(
        self,
        X: TableLike,
        times: SizedColumn | float,
        *,
        offset: PerRow | float | None = None,
        rounds: int | None = None,
        n_jobs: int | None = None,
    ) -> Floats:
        """The probability of surviving past each of `times`, of shape (rows, times)."""
        raw = self._scores(X, None, offset, rounds, n_jobs)[0]
        moments = np.atleast_1d(np.asarray(times))
        return self.response.survival(raw, ArgumentReader({}).amounts(moments, "times", len(moments)))

    def staged_predict(
        self,
        X: TableLike,
        *,
        exposure: PerRow | float | None = None,
        offset: PerRow | float | None = None,
        n_jobs: int | None = None,
    ) -> Iterator[Array]:
        """What `predict` gives after each round."""
        table = self._table(X).in_memory()
        amounts = read_exposure(self, table, exposure)
        return (self.response.predict(raw, amounts) for raw in self._stages(table, offset, n_jobs))

    def staged_predict_proba(
        self, X: TableLike, *, offset: PerRow | float | None = None, n_jobs: int | None = None
    ) -> Iterator[Floats]:
        """What `predict_proba` gives after each round."""
        return map(self.response.probabilities, self._stages(self._table(X).in_memory(), offset, n_jobs))

    @_lazy_on_a_cluster
    def apply(self, X: TableLike, *, n_jobs: int | None = None) -> Array:
        """The node that each row ends in, of shape (rows, trees)."""
        return self.leaves(self.schema.read_in_memory(self._table(X)), n_jobs)

    @_lazy_on_a_cluster
    def explain(
        self,
        X: TableLike,
        interactions: bool = False,
        background: TableLike | None = None,
        *,
        offset: PerRow | float | None = None,
        n_jobs: int | None = None,
    ) -> Explanation:
        """Exact SHAP values of the raw score, per input column.

        Args:
            interactions: Give a value for each pair of columns.
            background: Rows to compare with, in place of the training rows that reached each node. Time
                grows with their number; a sample of 100 or so is usual.
        """
        table = self._table(X).in_memory()
        others = None if background is None else local_table(background).in_memory()
        shift = read_offset(self, table, offset)
        return explanation.explain(self, table, others, bool(interactions), shift, usable_threads(n_jobs))

    def columns(self) -> dict[str, Array]:
        """How each input column is read, as a dict of arrays that `pandas.DataFrame` takes.

        It has each `column`'s `type`, the `format` that its text was read in, its `levels` or its `range` and the
        share `missing` in training, and whether it is `used`. What the model does not know is None or NaN.
        """
        return columns.table(self)

    def nodes(self) -> Array:
        """The trees as a structured array with a row per node, which `pandas.DataFrame` takes.

        A row that meets `condition` goes to node `left` of its tree. A leaf has a `value` for its tree's
        `output`, or one for each output if that is -1.
        """
        return nodes.table(self)

    def importances(self, kind: Literal["gain", "cover", "count"] = "gain") -> Floats:
        """Each input column's share of the splits' total `"gain"` or `"cover"`, or of their `"count"`."""
        if kind not in ("gain", "cover", "count"):
            raise ValueError(f"kind must be 'gain', 'cover' or 'count', not {kind!r}")
        features, n_columns, splits = self.features, self.schema.n_columns, self.forest.feature != LEAF
        amounts = None if kind == "count" else getattr(self.forest, kind)[splits]
        by_set = np.bincount(features.source_set[self.forest.feature[splits]], amounts, features.n_sets(n_columns))
        totals = features.by_column(by_set.astype(np.float64), n_columns)
        return totals / (totals.sum() or 1)

    def save(self, path: FilePath) -> None:
        """Write the model to one file. If that fails, whatever was at `path` is left as it was."""
        write_atomically(path, self.to_bytes())

    def export(self, path: FilePath, format: Literal["xgboost", "onnx"] = "xgboost") -> None:
        """Write the model as XGBoost's JSON or, with `format="onnx"`, as ONNX.

        What the format cannot hold is refused by name, and nothing is written.
        """
        if format == "xgboost":
            from boost._io.to_xgboost import write
        elif format == "onnx":
            from boost._io.to_onnx import write
        else:
            raise ValueError(f"format must be 'xgboost' or 'onnx', not {format!r}")
        write_atomically(path, write(self))

    @classmethod
    def from_bytes(cls, content: bytes) -> "Model":
        """Read the contents of a file that `save` wrote."""
        return _as_model(model_file.decode(content))

    def to_bytes(self) -> bytes:
        """The contents of the file that `save` writes."""
        return model_file.encode(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.from_bytes, (self.to_bytes(),)

    def __repr__(self) -> str:
        return (
            f"<boost.Model: {self.response.task}, {self.response.loss.name}, {self.schema.n_columns} columns, "
            f"{self.forest.n_trees} trees in {self.n_rounds} rounds>"
        )

    @cached_property
    def _monitor(self) -> ColumnMonitor:
        return ColumnMonitor(self.schema, self.complete_columns)

    @cached_property
    def _is_only_trees(self) -> bool:
        return not len(self.linear) and not {"exposure", "offset"} & set(self.arguments)

    def _scores(
        self, X: Any, exposure: Any, offset: Any, rounds: int | None, n_jobs: int | None
    ) -> tuple[Floats, Floats | None]:
        """The raw scores, of shape (rows, outputs), and the exposure."""
        if exposure is None and offset is None and rounds is None and self._is_only_trees:
            # For one row, the general way in would take several times as long as the trees.
            if type(X) is dict:
                raw = self.predictor.plain_scores(self.schema.read_record(X), n_jobs)
            else:
                raw = self.predictor.plain_scores(X, n_jobs) if self.schema.is_plain else None
            if raw is not None:
                if len(raw) >= MIN_ROWS:
                    self._monitor.check(DenseMatrix([X]))
                return raw, None
        if rounds is not None and (not isinstance(rounds, int | np.integer) or not 0 <= rounds <= self.n_rounds):
            raise ValueError(f"rounds must be a whole number from 0 to {self.n_rounds}, not {rounds!r}")
        n_trees = self.forest.n_trees if rounds is None else self.forest.trees_before(rounds)
        table, score = self._table(X), partial(self._monitored_scores, n_jobs, n_trees)
        if table.is_streamed:
            raw, table = table.map(score, self.schema.locate(table), columns_named(self, table, exposure, offset))
        else:
            raw = score(table)
        shift = read_offset(self, table, offset)
        return raw if shift is None else raw + shift, read_exposure(self, table, exposure)

    def _table(self, X: Any) -> Table:
        """The rows to predict. The user will match results with them by position, unless X is a Table already."""
        table = local_table(X)
        if table is not X:
            table.check_order("the results")
        table = self.schema.with_optional_keys(table)
        self.schema.require_keys(table)
        return table

    def _monitored_scores(self, n_jobs: int | None, n_trees: int, table: Table) -> Floats:
        matrix = self.schema.read(table)
        if isinstance(matrix, DenseMatrix):
            self._monitor.check(matrix)
        return self.raw_scores(matrix, n_jobs, n_trees)

    def _stages(self, table: Table, offset: Any, n_jobs: int | None) -> Iterator[Floats]:
        matrix, shift, trees_only = self.schema.read_in_memory(table), read_offset(self, table, offset), None
        for round_ in range(self.n_rounds):
            trees = range(self.forest.trees_before(round_), self.forest.trees_before(round_ + 1))
            trees_only = self.add_trees(matrix, trees, trees_only, n_jobs)
            raw = self.with_linear_terms(matrix, trees_only)
            yield raw.copy() if shift is None else raw + shift


def load(path: FilePath, *, all_rounds: bool = False) -> Model:
    """Read a model that boost saved, XGBoost saved as JSON or UBJSON, or LightGBM saved as text.

    Args:
        all_rounds: Keep an XGBoost model's rounds after its `best_iteration`, which are otherwise dropped with a
            warning.

    Raises:
        ValueError: The file is truncated, corrupt, too new, or holds what boost cannot predict with exactly.
    """
    return _as_model(read_model(path, all_rounds))


def _as_model(parts: ModelParts) -> Model:
    return Model(**{field.name: getattr(parts, field.name) for field in fields(parts)})
