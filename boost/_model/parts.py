"""The parts of a fitted model, and the raw scores that they give."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, get_args

import numpy as np

from boost._core.serving.predict import Predictor
from boost._data.matrix import DenseMatrix, Matrix, SparseMatrix, StreamedMatrix
from boost._data.schema import Schema
from boost._data.target import CLASSIFICATION, Task
from boost._features.feature_map import FeatureMap
from boost._model.forest import Forest
from boost._model.linear import NO_LINEAR_TERMS, LinearTerms
from boost._model.outputs import LINKS, Role
from boost._model.response import Distribution, Response
from boost._utils.arrays import freeze_arrays
from boost._utils.limits import MAX_CLASSES, MAX_COLUMNS
from boost._utils.threads import usable_threads
from boost._utils.typing import Array, Floats


@dataclass(frozen=True, eq=False, repr=False)
class ModelParts:
    """The schema reads a table, `features` turns its columns into features, and the raw score is the intercept plus
    the forest plus the linear terms. The response says what that score means.

    `arguments` has the per-row arguments that fit was given as column names; "offset" is None there if it was given
    as values. `complete_columns` lists those that the model uses and that were seldom missing or rare in training.
    """

    schema: Schema
    features: FeatureMap
    forest: Forest
    intercept: Floats
    response: Response
    linear: LinearTerms = NO_LINEAR_TERMS
    arguments: dict[str, str | None] = field(default_factory=dict)
    complete_columns: Array = field(default_factory=lambda: np.empty(0))

    def __post_init__(self) -> None:
        freeze_arrays(self, {"intercept": np.float64, "complete_columns": np.int32})

    @property
    def feature_names(self) -> list[str]:
        """The input columns' names; x0, x1 and so on if they had none."""
        return [self.schema.name(column) for column in range(self.schema.n_columns)]

    def feature_name(self, feature: int) -> str:
        """A feature goes by the names of its source columns."""
        return " & ".join(map(self.schema.name, self.features.columns(feature)))

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.forest, self.features, self.intercept, self.schema.n_columns, usable_threads)

    def raw_scores(self, matrix: Matrix, n_jobs: int | None, n_trees: int | None = None) -> Floats:
        """Of shape (rows, outputs), from the first so many trees or from all."""
        n_trees = self.forest.n_trees if n_trees is None else n_trees
        if isinstance(matrix, StreamedMatrix):
            return matrix.map(lambda batch: self.raw_scores(batch, n_jobs, n_trees), self.forest.n_outputs)
        return self.with_linear_terms(matrix, self.add_trees(matrix, range(n_trees), None, n_jobs))

    def add_trees(
        self, matrix: DenseMatrix | SparseMatrix, trees: range, scores: Floats | None, n_jobs: int | None
    ) -> Floats:
        """Add a range of trees to `scores` in place, or else to the intercept."""
        return self.predictor.scores(self._walkable(matrix), n_jobs, trees.start, trees.stop, scores)

    def with_linear_terms(self, matrix: DenseMatrix | SparseMatrix, scores: Floats) -> Floats:
        if len(self.linear):
            for term, values in enumerate(self.features.values(matrix.to_dense(), self.linear.feature)):
                scores = scores + self.linear.contribution(term, values)
        return scores

    def leaves(self, matrix: DenseMatrix | SparseMatrix, n_jobs: int | None) -> Array:
        return self.predictor.leaves(self._walkable(matrix), n_jobs)

    def pruned(self) -> Self:
        """The same model with only the features that it uses, and each of those once."""
        uses = np.bincount(self.forest.feature + 1, minlength=len(self.features) + 1)[1:]
        uses[self.linear.feature] += 1
        features, new_number = self.features.distinct(np.flatnonzero(uses))
        return replace(
            self,
            features=features,
            forest=self.forest.renumbered(new_number),
            linear=self.linear.renumbered(new_number),
            complete_columns=np.intersect1d(self.complete_columns, features.sources),
        )

    def check(self) -> None:
        """Raise ValueError unless parts that came from outside fit together. The kernels check nothing."""
        schema, response, outputs, n_outputs = (
            self.schema,
            self.response,
            self.response.loss.outputs,
            self.forest.n_outputs,
        )
        n_classes = {"multiclass": n_outputs}.get(response.task, 2) if response.task in CLASSIFICATION else 0
        listed = (*schema.types, *schema.empty, *schema.optional)
        sound = {
            "number of columns": type(schema.n_columns) is int and 0 < schema.n_columns <= MAX_COLUMNS,
            "column names": schema.names is None or len(set(map(str, schema.names))) == schema.n_columns,
            "column types": all(type(column) is int and 0 <= column < schema.n_columns for column in listed),
            "complete columns": np.all((self.complete_columns >= 0) & (self.complete_columns < schema.n_columns)),
            "intercept": self.intercept.shape == (n_outputs,) and np.isfinite(self.intercept).all(),
            "task or link": response.task in get_args(Task) and outputs.link in LINKS,
            "roles of the outputs": len(outputs.roles) == n_outputs and set(outputs.roles) <= set(get_args(Role)),
            "distribution": response.loss.distribution in (None, *get_args(Distribution)),
            "classes": n_classes == (0 if response.classes is None else len(response.classes)),
            "number of outputs": 0 < n_outputs <= (1 if response.task == "binary" else MAX_CLASSES),
        }
        for part, is_sound in sound.items():
            if not is_sound:
                raise ValueError(f"invalid {part}")
        self.features.check(schema.n_columns)
        self.forest.check(len(self.features))
        self.linear.check(len(self.features), n_outputs)
        schema.profile.check(schema.n_columns)

    def _walkable(self, matrix: DenseMatrix | SparseMatrix) -> DenseMatrix | SparseMatrix:
        """Sparse rows are scattered to features an entry at a time, which cannot serve one with several sources."""
        return matrix.to_dense() if matrix.is_sparse and self.features.joint_sets else matrix
