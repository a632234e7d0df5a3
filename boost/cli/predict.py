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
from boost.cli.reading import DataFile, is_parquet, write_parquet
from boost.errors import DataError, counting_from
from boost.model import Model, load

# A spreadsheet runs a cell that starts with one of these.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def run(options: argparse.Namespace) -> None:
    model = load(options.model)
    only_kept = [name for name in options.keep if name not in model.feature_names]
    source = DataFile.for_model(options, model, options.keep, as_text=only_kept)
    source.verbatim |= {name: [""] for name in only_kept}
    write = write_parquet if is_parquet(options.output or "") else _write_csv
    with _printing() if options.output is None else replacing(options.output) as path:
        source.read(lambda batches: write(path, _predictions(model, batches, options.keep)))


@contextmanager
def _printing() -> Iterator[str]:
    """Give a path to write to, whose contents go to standard output once the block has succeeded."""
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "predictions.csv")
        yield path
        with open(path, "rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer)
            sys.stdout.flush()


def _predictions(model: Model, batches: Iterator[pa.Table], keep: list[str]) -> Iterator[pa.Table]:
    """The kept columns, any probabilities, and last the prediction."""
    n_done = 0
    for batch in batches:
        X = batch if model.schema.names else batch.drop_columns(keep)
        try:
            with counting_from(n_done):
                columns = _predicted_columns(model, X)
        except DataError as error:
            types = dict(
                zip(model.feature_names, map(model.schema.type_of, range(model.schema.n_columns)), strict=True)
            )
            hint = (
                "; if that is a date, give --date-format" if isinstance(types.get(str(error.column)), Datetime) else ""
            )
            raise ValueError(f"{error}{hint}") from None
        yield pa.table([*batch.select(keep).columns, *columns.values()], names=[*keep, *columns])
        n_done += batch.num_rows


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
