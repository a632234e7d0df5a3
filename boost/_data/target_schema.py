"""What training decides about y and the weights, so that evaluation sets are read alike."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from boost._data.arguments import require
from boost._data.spelling import spelt_alike
from boost._data.target import Target
from boost._utils.limits import MAX_CLASSES
from boost._utils.typing import Array, Floats
from boost.errors import DataError, warn

# With more classes than this, and fewer rows for each than this, y is a measurement or an id.
SUSPICIOUS_CLASSES, MIN_ROWS_PER_CLASS = 100, 3


@dataclass(frozen=True, eq=False)
class TargetSchema:
    """A classifier's `classes`, any weight for each, and the names of y's columns if y was a frame."""

    classes: Array | None = None
    class_weights: Floats | None = None
    column_names: tuple[str, ...] = ()

    def encode(self, target: Target, found: Array | None) -> Target:
        """Renumber the classes `found` in these rows as the model has them."""
        if self.classes is None or found is None or target.task == "multilabel":
            return target
        y = target.y
        if found is not self.classes:
            number_of = {label: number for number, label in enumerate(self.classes.tolist())}
            y = np.array([number_of.get(label, -1) for label in found.tolist()], np.float64)[None, target.class_numbers]
            labels = found[target.class_numbers]
            require(y[0] >= 0, "y", "one of the classes seen in training", labels, target.row_numbers)
        return replace(
            target, task="binary" if len(self.classes) == 2 else "multiclass", y=y, n_classes=len(self.classes)
        )

    def without_new_classes(self, target: Target, found: Array | None) -> tuple[Target, list[Any]]:
        """Drop the rows of the classes `found` that the model lacks, and return those classes."""
        if self.classes is None or found is None or target.task == "multilabel":
            return target, []
        known = set(self.classes.tolist())
        is_known = np.array([label in known for label in found.tolist()], bool)
        if is_known.all():
            return target, []
        return target.take(np.flatnonzero(is_known[target.class_numbers])), found[~is_known].tolist()

    def weigh(self, target: Target) -> Target:
        """Apply the class weights, and drop the rows that they give none."""
        if self.class_weights is None:
            return target
        weight = target.weights * self.class_weights[target.class_numbers]
        target = replace(target, weight=weight)
        return target if weight.all() else target.take(np.flatnonzero(weight))

    def check_column_names(self, names: tuple[str, ...]) -> None:
        if names != self.column_names and set(names) == set(self.column_names):
            raise DataError(
                f"has the columns {list(names)}, but had them in the order {list(self.column_names)} in training",
                argument="y",
            )


@dataclass(frozen=True)
class WeightScale:
    """Weights are divided by `divisor`, which is near their `mean`, so that the engine's sums stay near row counts."""

    mean: float = 1.0
    divisor: float = 1.0

    @classmethod
    def of(cls, mean: float, is_uniform: bool) -> "WeightScale":
        # Dividing by a power of two is exact, so integer weights still meet min_child_weight exactly.
        return cls(mean, mean if is_uniform else 2.0 ** round(float(np.log2(mean))))


def check_classes(classes: Array, n_rows: int) -> None:
    """Raise unless these labels are plausible as the classes of so many training rows."""
    if classes.dtype.kind == "f" and len(classes) > 2 and np.any(classes != np.round(classes)):
        raise DataError("is continuous (Unknown label type). Use BoostRegressor, or give classes as text", argument="y")
    if len(classes) > min(MAX_CLASSES, max(SUSPICIOUS_CLASSES, n_rows // MIN_ROWS_PER_CLASS)):
        raise DataError(
            f"has {len(classes):,} classes in {n_rows:,} rows, so it looks continuous; use BoostRegressor. The limit "
            f"is {MAX_CLASSES:,} classes, and past {SUSPICIOUS_CLASSES} they must average "
            f"{MIN_ROWS_PER_CLASS} rows each",
            argument="y",
        )
    if groups := spelt_alike([label for label in classes.tolist() if isinstance(label, str)]):
        alike = groups[0]
        warn(
            f"y has the classes {alike[0]!r} and {alike[1]!r}, which differ only in case, spaces or Unicode form. "
            "They are kept apart; if they mean the same, spell them alike"
        )
    if len(classes) < 2:
        raise DataError(f"has only one class, {classes.tolist()[0]!r}; a classifier needs at least two", argument="y")


def class_weights(class_weight: Any, classes: Array, totals: Floats) -> Floats:
    """What the parameter asks for, given each class's total sample weight."""
    if class_weight == "balanced":
        return totals.sum() / (len(classes) * np.where(totals > 0, totals, 1))
    labels = classes.tolist()
    if unknown := [label for label in class_weight if label not in labels]:
        raise ValueError(f"class_weight has {unknown[0]!r}, which is not one of the classes {labels}")
    return np.array([class_weight.get(label, 1) for label in labels], np.float64)
