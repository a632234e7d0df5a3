"""What scikit-learn's metrics refuse: formatted text, and gaps in several targets, whose scores are else None."""

from typing import Any

import numpy as np

from boost._data.argument_reader import ArgumentReader, ArgumentTypes
from boost._data.arguments import columns_of, lookup
from boost._data.tables.base import Table
from boost._data.target import Target
from boost._data.target_reading import EstimatorType
from boost._train.inputs import read_scored_target
from boost._utils.typing import Array, PerRow


def parsed(name: str, value: PerRow | None, table: Table, types: ArgumentTypes) -> Any:
    """An argument's values, as numbers if they were formatted text in training."""
    values = lookup(name, value, table)
    if values is None or name not in types:
        return values
    numbers = ArgumentReader(types).numbers(columns_of(values, name, table.n_rows), name)
    return numbers[0] if len(numbers) == 1 else numbers.T


def r2_of_known(table: Table, y: PerRow, weight: PerRow | None, predictions: Array) -> float | None:
    """The mean of each target's R² on the rows where it is known."""
    from sklearn.metrics import r2_score

    if (target := _read("regressor", table, y, weight, predictions)) is None or target.known is None:
        return None
    columns = [(target.column(index)[0], values) for index, values in enumerate(predictions.T)]
    return float(
        np.mean([r2_score(of.y[0], values[of.rows], sample_weight=of.weight) for of, values in columns if len(of)])
    )


def accuracy_of_known(table: Table, y: PerRow, weight: PerRow | None, predictions: Array) -> float | None:
    """Among the rows with a known label, the share in which all that are known are right."""
    if (target := _read("classifier", table, y, weight, predictions)) is None or target.known is None:
        return None
    is_right = ((target.y == predictions[target.rows].T) | ~target.known).all(axis=0)
    return float(np.average(is_right, weights=target.weights * target.known.any(axis=0)))


def _read(kind: EstimatorType, table: Table, y: PerRow, weight: PerRow | None, predictions: Array) -> Target | None:
    if predictions.ndim == 1:
        return None
    return read_scored_target(kind, None, {"X": table, "y": y} | ({} if weight is None else {"sample_weight": weight}))
