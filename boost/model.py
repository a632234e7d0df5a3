"""A fitted model: how to read a table, the trees, and what their sum means."""

import importlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from typing import Any, TypeVar, cast

import numpy as np

from boost import _explain, _format, _nodes
from boost._arrays import frozen
from boost._core.serving.predict import Predictor
from boost._data.arguments import as_amounts, as_numbers, columns_of, require
from boost._data.dataset import lookup
from boost._data.features import Features
from boost._data.schema import Schema
from boost._data.table import BatchedArrays, Table, as_table, is_dask
from boost._explain import Explanation
from boost._files import write_atomically
from boost._forest import LEAF, Forest
from boost._links import squeeze
from boost._response import Response
from boost._threads import usable_threads
from boost._typing import Array, Floats

Method = TypeVar("Method", bound=Callable[..., Any])


def _lazy_on_dask(method: Method) -> Method:
    @wraps(method)
    def dispatch(self: "Model", X: Any, *more: Any, **options: Any) -> Any:
        if not is_dask(X):
            return method(self, X, *more, **options)
        from boost._lazy import by_partition

        options |= dict(zip(("interactions", "background"), more, strict=False))
        return by_partition(getattr(Model, method.__name__), self, X, **options)

    return cast(Method, dispatch)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """An immutable fitted model, as held by an estimator's `model_` or returned by `boost.load`.

    `X` may be an array, a sparse matrix, a pandas, Polars or Arrow table, one record as a dict, or a list of
    records. Columns are matched by name where both sides have names. A Polars `LazyFrame` or a pyarrow `Dataset` is
    read in batches, and a Dask collection gives a lazy Dask array.

    The predicting calls share these arguments:

    - `exposure`: values or a column's name; predictions become totals over it.
    - `offset`: values or a column's name, added to the raw score; required if the model was fitted with one.
    - `rounds`: use only the first so many rounds.
    - `n_jobs`: the number of threads, by default all usable cores. It never changes the result.

    An exposure or offset that was named as a column in training is read from `X` again.
    """

    schema: Schema
    features: Features
    forest: Forest
    intercept: Floats
    response: Response
    # The per-row arguments that fit was given as column names. "offset" is None if it was given as values.
    arguments: dict[str, str | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "intercept", frozen(self.intercept, np.float64))

    @property
    def feature_names(self) -> list[str]:
        """The input columns' names; x0, x1 and so on if they had none."""
        return [self.schema.name(column) for column in range(self.schema.n_columns)]

    @property
    def classes(self) -> Array | None:
        """A classifier's labels, in the order of `predict_proba`'s columns."""
        return self.response.classes

    @property
    def output_names(self) -> list[str]:
        """What each raw score is for."""
        if self.response.task == "multiclass" and self.classes is not None:
            return list(map(str, self.classes))
        if self.response.link == "first":
            return ["mean", "log_sd"]
        return list(map(str, self.response.fitted.get("levels", range(self.forest.n_outputs))))

    @property
    def n_rounds(self) -> int:
        return self.forest.n_rounds

    @_lazy_on_dask
    def predict(
        self, X: Any, *, exposure: Any = None, offset: Any = None, rounds: int | None = None, n_jobs: int | None = None
    ) -> Array:
        """Labels for a classifier; otherwise predictions on the target's scale, or a ranker's scores."""
        return self.response.predict(*self._score(X, exposure, offset, rounds, n_jobs))

    @_lazy_on_dask
    def predict_proba(
        self, X: Any, *, exposure: Any = None, offset: Any = None, rounds: int | None = None, n_jobs: int | None = None
    ) -> Floats:
        """The probability of each class, or of each label of a multi-label model."""
        return self.response.probabilities(self._score(X, exposure, offset, rounds, n_jobs)[0])

    @_lazy_on_dask
    def predict_raw(
        self, X: Any, *, exposure: Any = None, offset: Any = None, rounds: int | None = None, n_jobs: int | None = None
    ) -> Floats:
        """The score before the link: intercept, offset and trees. It is per unit of exposure."""
        return squeeze(self._score(X, 1.0 if self.arguments.get("exposure") else None, offset, rounds, n_jobs)[0])

    decision_function = predict_raw

    def predict_distribution(
        self, X: Any, *, exposure: Any = None, offset: Any = None, rounds: int | None = None, n_jobs: int | None = None
    ) -> Any:
        """A frozen `scipy.stats` distribution whose parameters have an entry per row."""
        return self.response.distribution(*self._score(X, exposure, offset, rounds, n_jobs))

    def predict_survival(
        self, X: Any, times: Any, *, offset: Any = None, rounds: int | None = None, n_jobs: int | None = None
    ) -> Floats:
        """The probability of surviving past each of `times`, of shape (rows, times)."""
        times = np.atleast_1d(times)
        raw = self._score(X, None, offset, rounds, n_jobs)[0]
        return self.response.survival(raw, as_amounts(times, "times", len(times)))

    def staged_predict(
        self, X: Any, *, exposure: Any = None, offset: Any = None, n_jobs: int | None = None
    ) -> Iterator[Array]:
        """What `predict` gives after each round."""
        table = as_table(X)
        exposure = self._exposure(table, exposure)
        return (self.response.predict(raw, exposure) for raw in self._stages(table, offset, n_jobs))

    def staged_predict_proba(self, X: Any, *, offset: Any = None, n_jobs: int | None = None) -> Iterator[Floats]:
        """What `predict_proba` gives after each round."""
        return map(self.response.probabilities, self._stages(as_table(X), offset, n_jobs))

    @_lazy_on_dask
    def apply(self, X: Any, *, n_jobs: int | None = None) -> Array:
        """The node that each row ends in, of shape (rows, trees)."""
        return self._predictor.leaves(self.schema.read(as_table(X).in_memory()), n_jobs)

    @_lazy_on_dask
    def explain(
        self,
        X: Any,
        interactions: bool = False,
        background: Any = None,
        *,
        offset: Any = None,
        n_jobs: int | None = None,
    ) -> Explanation:
        """Exact SHAP values of the raw score, per input column.

        Args:
            interactions: Give a value for each pair of columns.
            background: Rows to compare with, in place of the training rows that reached each node. Time
                grows with their number; a sample of 100 or so is usual.
        """
        table, others = as_table(X).in_memory(), None if background is None else as_table(background).in_memory()
        shift, threads = self._offset(table, offset), usable_threads(n_jobs)
        return _explain.explain(self, self._predictor.walker, table, others, bool(interactions), shift, threads)

    def nodes(self) -> Array:
        """The trees as a structured array with a row per node, which `pandas.DataFrame` takes.

        A row that meets `condition` goes to node `left` of its tree. A leaf has a `value` for its tree's
        `output`, or one for each output if that is -1.
        """
        return _nodes.table(self)

    def importances(self, kind: str = "gain") -> Floats:
        """Each input column's share of the splits' total `"gain"` or `"cover"`, or of their `"count"`."""
        if kind not in ("gain", "cover", "count"):
            raise ValueError(f"kind must be 'gain', 'cover' or 'count', not {kind!r}")
        splits = self.forest.feature != LEAF
        amounts = None if kind == "count" else getattr(self.forest, kind)[splits]
        totals = np.bincount(self.features.source[self.forest.feature[splits]], amounts, self.schema.n_columns)
        return totals / (totals.sum() or 1)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file. If that fails, whatever was at `path` is left as it was."""
        write_atomically(path, self.to_bytes())

    def export(self, path: str | os.PathLike[str], format: str = "xgboost") -> None:
        """Write the model as XGBoost's JSON or, with `format="onnx"`, as ONNX.

        What the format cannot hold is refused by name, and nothing is written.
        """
        if format not in ("xgboost", "onnx"):
            raise ValueError(f"format must be 'xgboost' or 'onnx', not {format!r}")
        write_atomically(path, importlib.import_module(f"boost.interop.to_{format}").write(self))

    @classmethod
    def from_bytes(cls, content: bytes) -> "Model":
        """Read the contents of a file that `save` wrote."""
        return cls(**_format.decode(content))

    def to_bytes(self) -> bytes:
        """The contents of the file that `save` writes."""
        return _format.encode(**self._parts())

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.from_bytes, (self.to_bytes(),)

    def __repr__(self) -> str:
        return (
            f"<boost.Model: {self.response.task}, {self.response.loss}, {self.schema.n_columns} columns, "
            f"{self.forest.n_trees} trees in {self.n_rounds} rounds>"
        )

    def scores(self, arrays: list[Any], n_jobs: int | None, n_trees: int | None = None) -> Floats:
        """Intercept plus trees, of shape (rows, outputs), for columns that the schema has read."""
        n_trees = self.forest.n_trees if n_trees is None else n_trees
        if not isinstance(arrays, BatchedArrays):
            return self._predictor.scores(arrays, n_jobs, n_trees)
        raw = np.empty((arrays.n_rows, self.forest.n_outputs))
        for piece, places in arrays.pieces(None):
            raw[places] = self._predictor.scores(piece, n_jobs, n_trees)
        return raw

    def pruned(self) -> "Model":
        """The same model with only the features that its trees use."""
        used = np.flatnonzero(np.bincount(self.forest.feature + 1)[1:])
        features, new_number = self.features.distinct(used)
        return replace(self, features=features, forest=self.forest.renumbered(new_number))

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self.forest, self.features, self.intercept, self.schema, usable_threads)

    def _parts(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def _needs_only_columns(self) -> bool:
        return not {"exposure", "offset"} & set(self.arguments)

    def _score(
        self, X: Any, exposure: Any, offset: Any, rounds: int | None, n_jobs: int | None
    ) -> tuple[Floats, Floats | None]:
        """The raw scores, of shape (rows, outputs), and the exposure."""
        if exposure is None and offset is None and rounds is None and self._needs_only_columns:
            # For one row, the general way in would take several times as long as the trees.
            ready = self.schema.read_record(X) if type(X) is dict else None if self.schema.kinds else X
            if (raw := self._predictor.plain_scores(ready, n_jobs)) is not None:
                return raw, None
        if rounds is not None and (not isinstance(rounds, int | np.integer) or not 0 <= rounds <= self.n_rounds):
            raise ValueError(f"rounds must be a whole number from 0 to {self.n_rounds}, not {rounds!r}")
        table, n_trees = as_table(X), self.forest.n_trees if rounds is None else self.forest.trees_before(rounds)
        raw = self.scores(self.schema.read(table, quickly=True), n_jobs, n_trees)
        shift = self._offset(table, offset)
        return raw if shift is None else raw + shift, self._exposure(table, exposure)

    def _stages(self, table: Table, offset: Any, n_jobs: int | None) -> Iterator[Floats]:
        arrays, shift, raw = self.schema.read(table.in_memory()), self._offset(table, offset), None
        for round_ in range(self.n_rounds):
            first, end = self.forest.trees_before(round_), self.forest.trees_before(round_ + 1)
            raw = self._predictor.scores(arrays, n_jobs, end, first, raw)
            yield raw.copy() if shift is None else raw + shift

    def _exposure(self, table: Table, exposure: Any) -> Floats | None:
        exposure = self.arguments.get("exposure") if exposure is None else exposure
        if exposure is None:
            return None
        if self.response.task != "regression":
            raise ValueError(f"exposure is for regression; this model is for {self.response.task}")
        return as_amounts(_per_row("exposure", exposure, table), "exposure", table.n_rows)

    def _offset(self, table: Table, offset: Any) -> Floats | None:
        offset = self.arguments.get("offset") if offset is None else offset
        if offset is None:
            if "offset" in self.arguments:
                raise ValueError("this model was fitted with an offset, so it needs offset= to predict")
            return None
        shift = as_numbers(columns_of(_per_row("offset", offset, table), "offset", table.n_rows), "offset")
        require(np.isfinite(shift), "offset", "finite", shift)
        return offset_per_output(shift, self.forest.n_outputs, self.response.link).T


def offset_per_output(offset: Floats, n_outputs: int, link: str) -> Floats:
    """An offset of shape (outputs, rows). A single column shifts every output, but not a spread."""
    if len(offset) == n_outputs:
        return offset
    if len(offset) != 1 or link == "softmax":
        raise ValueError(f"offset has {len(offset)} column(s), but the model has {n_outputs} raw scores per row")
    return offset * (np.arange(n_outputs)[:, None] == 0 if link == "first" else np.ones((n_outputs, 1)))


def _per_row(name: str, value: Any, table: Table) -> Any:
    return np.full(table.n_rows, value) if isinstance(value, int | float | np.number) else lookup(name, value, table)
