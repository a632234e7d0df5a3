"""What a loss and a metric know of the rows."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from boost._data.arguments import require
from boost._utils.typing import Array, Floats, Indices

Task = Literal["regression", "binary", "multiclass", "multilabel", "ranking", "survival"]
CLASSIFICATION = ("binary", "multiclass", "multilabel")
PER_ROW_FIELDS = ("y", "known", "weight", "offset", "exposure", "group", "time", "ids", "row_numbers")


@dataclass(frozen=True, eq=False)
class Target:
    """Per-row arrays, with rows on the last axis.

    Attributes:
        y: Of shape (columns, rows). It holds class numbers for classes, the two ends of an interval for survival,
            and the rate if there is an exposure.
        weight: Positive, with any exposure and class weight included. None means 1 for every row.
        group: Each row's group, by number. A ranker's rows are in order of it.
        ids: What random draws go by, if not each row's position.
        row_numbers: Each row's position in X, if rows were dropped or reordered.
        dataset: The name of an evaluation set, for errors.
        known: Which cells of `y` were measured, if it has several columns and some were not. The others hold a
            stand-in that is safe to compute with, and must count for nothing.
    """

    task: Task
    y: Floats
    weight: Floats | None = None
    offset: Floats | None = None
    exposure: Floats | None = None
    group: Indices | None = None
    time: Floats | None = None
    ids: Array | None = None
    row_numbers: Indices | None = None
    n_classes: int = 0
    dataset: str | None = None
    known: Array | None = None

    def __len__(self) -> int:
        return self.y.shape[1]

    @property
    def rows(self) -> Indices:
        return np.arange(len(self)) if self.row_numbers is None else self.row_numbers

    @property
    def weights(self) -> Floats:
        return np.ones(len(self)) if self.weight is None else self.weight

    @property
    def offsets(self) -> Floats:
        return np.zeros((1, len(self))) if self.offset is None else self.offset

    @property
    def exposures(self) -> Floats | float:
        return 1.0 if self.exposure is None else self.exposure

    @property
    def class_numbers(self) -> Indices:
        return self.y[0].astype(np.intp)

    def take(self, rows: Indices) -> "Target":
        arrays = {name: getattr(self, name) for name in PER_ROW_FIELDS} | {"row_numbers": self.rows}
        taken: dict[str, Any] = {name: None if a is None else a.take(rows, -1) for name, a in arrays.items()}
        return replace(self, **taken)

    def column(self, index: int) -> tuple["Target", Indices]:
        """One column of y as a target of its own, on the rows where it is known, and those rows' positions."""
        rows = np.arange(len(self)) if self.known is None else np.flatnonzero(self.known[index])
        offset = None if self.offset is None else self.offset[[index % len(self.offset)]]
        return replace(self, y=self.y[[index]], known=None, offset=offset).take(rows), rows

    def weighted_sums(self, terms: Array) -> Floats:
        """These rows' part of a weighted mean: the sum of each row of `terms`, followed by the total weight.

        Where y has gaps, there is a term for each cell, and the sums' average is a mean over the known cells.
        """
        if self.known is not None:
            sums = replace(self, known=None).weighted_sums(np.vstack([terms * self.known, self.known.mean(axis=0)]))
            return sums[:-1]
        if self.weight is None:
            return np.append(terms.sum(axis=-1), len(self))
        # Unlike a matrix product, einsum avoids BLAS, whose idle threads would fight the engine's.
        return np.append(np.einsum("...i,i->...", terms, self.weight), self.weight.sum())

    def require(self, valid: Array, rule: str) -> None:
        require(valid if self.known is None else valid | ~self.known, "y", rule, self.y, self.row_numbers, self.dataset)
