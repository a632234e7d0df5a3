"""`boost predict`."""

import argparse
import csv
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from boost._data.columns.types import DECIMAL, Datetime
from boost._utils.files import replacing
from boost._utils.typing import Array
from boost.cli.model_inputs import ModelInputs, open_for
from boost.cli.reading import DataFile, is_parquet, write_parquet
from boost.cli.rows import Batch
from boost.cli.workbooks import is_workbook, write_workbook
from boost.errors import DataError, counting_from, warn
from boost.model import Model, load

# A spreadsheet runs a cell that starts with one of these.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def run(options: argparse.Namespace) -> None:
    model = load(options.model)
    name = options.output or ""
    write = write_parquet if is_parquet(name) else write_workbook if is_workbook(name) else _write_csv
    with open_for(options, model, options.keep) as source, replacing(name) if name else _printing() as path:
        keep = source.listed(options.keep)
        source.read(lambda batches: write(path, _predictions(model, source, batches, keep)))


@contextmanager
def _printing() -> Iterator[str]:
    """Give a path to write to, whose contents go to standard output once the block has succeeded."""
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "predictions.csv")
        yield path
        with open(path, "rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer)
            sys.stdout.flush()


def _predictions(model: Model, source: DataFile, batches: Iterator[Batch], keep: list[str]) -> Iterator[pa.Table]:
    """The kept columns, any probabilities, and last the prediction. A row that is no data keeps its place."""
    inputs, batches = ModelInputs.of(model, source, batches, keep)
    n_done = 0
    for table, aside in batches:
        try:
            with counting_from(n_done):
                predicted = _predicted_columns(inputs.model, inputs.prepared(table[:0] if aside else table))
        except DataError as error:
            is_date = isinstance(inputs.types.get(str(error.column)), Datetime)
            raise ValueError(f"{error}{'; if that is a date, give --date-format' if is_date else ''}") from None
        columns = [pa.array(values, pa.string() if values.dtype == object else None) for values in predicted.values()]
        if aside:
            warn(f"{aside}, so its prediction is empty")
            columns = [pa.nulls(table.num_rows, column.type) for column in columns]
        yield pa.table([*table.select(keep).columns, *columns], names=[*keep, *predicted])
        n_done += table.num_rows


def _predicted_columns(model: Model, X: pa.Table) -> dict[str, Array]:
    if model.classes is None:
        return _named("prediction", model.output_names, model.predict(X))
    raw = model.predict_raw(X).reshape(X.num_rows, model.forest.n_outputs)
    labels = model.output_names if model.response.task == "multilabel" else model.classes
    probabilities = _named("probability", labels, model.response.probabilities(raw))
    return probabilities | _named("prediction", model.output_names, model.response.predict(raw))


def _named(prefix: str, names: Iterable[Any], values: Array) -> dict[str, Array]:
    if values.ndim == 1:
        return {prefix: values}
    return {f"{prefix}_{name}": column for name, column in zip(names, values.T, strict=True)}


def _write_csv(path: str, tables: Iterator[pa.Table]) -> None:
    with open(path, "w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        for number, table in enumerate(tables):
            if number == 0:
                writer.writerow(map(_inert, table.column_names))
            writer.writerows(zip(*map(_cells, table.columns), strict=True))


def _cells(column: pa.ChunkedArray) -> Iterable[Any]:
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return column.cast(pa.string()).to_pylist()  # Arrow spells numbers several times as fast as Python
    return map(_inert, column.to_pylist())


def _inert(value: Any) -> Any:
    """A leading apostrophe makes a spreadsheet take the rest as text."""
    is_formula = (
        isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS) and not DECIMAL.fullmatch(value)
    )
    return f"'{value}" if is_formula else value
