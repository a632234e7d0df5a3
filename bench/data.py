"""The benchmarks' data: synthetic shapes, and any folder of Parquet tables.

A folder's index.json may give, per table, its "target", its "task", its "integer_categories" and the columns
that hold "exposure", "event" or "group". Otherwise the last column is the target.
"""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss

MAX_CLASSES = 30


@dataclass
class Split:
    X: object
    y: np.ndarray
    X_test: object
    y_test: np.ndarray
    task: str

    def with_features(self, convert):
        return Split(convert(self.X), self.y, convert(self.X_test), self.y_test, self.task)


def describe(folder):
    index = Path(folder, "index.json")
    known = json.loads(index.read_text(encoding="utf-8")) if index.exists() else {}
    return {path.stem: known.get(path.stem, {}) for path in sorted(Path(folder).glob("*.parquet"))}


def read(folder, name):
    """The table's features, its target, and its description."""
    about = describe(folder)[name]
    table = pd.read_parquet(Path(folder, f"{name}.parquet"))
    table = table.astype(dict.fromkeys(about.get("integer_categories", []), "category"))
    y = table.pop(about.get("target", table.columns[-1]))
    task = about.get("task", "multiclass" if y.nunique() <= MAX_CLASSES else "regression")
    if task in ("binary", "multiclass"):
        y = y.astype("category").cat.codes
    return table, y.to_numpy(), about | {"task": task}


def split(X, y, task, seed=0, max_rows=None):
    """A shuffled quarter of the rows is the test set."""
    order = np.random.default_rng(seed).permutation(len(y))[:max_rows]
    train, test = np.split(order, [len(order) * 3 // 4])
    rows = X.iloc if isinstance(X, pd.DataFrame) else X
    return Split(rows[train], y[train], rows[test], y[test], task)


def for_peers(table):
    """What the peers need done for them: text as pandas categories, and dates as seconds."""
    table = table.copy()
    for name, column in table.items():
        if pd.api.types.infer_dtype(column) in ("datetime64", "datetime", "date"):
            table[name] = (pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
        elif not pd.api.types.is_numeric_dtype(column):
            codes, levels = column.factorize(sort=True)
            table[name] = pd.Categorical.from_codes(codes, range(len(levels)))
    return table


def as_numbers(table):
    """One float32 array, with categories as their codes."""
    columns = [
        column.cat.codes.where(column.notna()) if column.dtype == "category" else column
        for _, column in for_peers(table).items()
    ]
    return np.column_stack([column.to_numpy(np.float32, na_value=np.nan) for column in columns])


def synthetic(n_rows, n_columns, n_classes=2, seed=0):
    """Normal features, of which the first ten act through sums, a product and a wave. 0 classes is regression."""
    random = np.random.default_rng(seed)
    X = random.standard_normal((n_rows + min(n_rows, 100_000), n_columns), np.float32)
    useful = X[:, :10]
    signal = np.einsum("ij,j->i", useful, random.standard_normal(useful.shape[1]))
    signal += X[:, 0] * X[:, 1] + np.sin(3 * X[:, 2]) + random.standard_normal(len(X))
    y = np.digitize(signal, np.quantile(signal, np.arange(1, n_classes) / n_classes)) if n_classes else signal
    task = {0: "regression", 2: "binary"}.get(n_classes, "multiclass")
    return Split(X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:], task)


def error(model, data):
    """Log loss for a classifier, root mean squared error for a regressor."""
    if hasattr(model, "predict_proba"):
        probabilities = model.predict_proba(data.X_test).astype(np.float64)
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        return log_loss(data.y_test, probabilities, labels=model.classes_)
    return float(np.sqrt(np.mean((data.y_test - model.predict(data.X_test)) ** 2)))
