"""`boost predict`."""

import argparse
import csv
import io
import sys
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from boost._data.kinds import DECIMAL
from boost._files import replacing
from boost._loading import load
from boost.cli.reading import DataFile, write_parquet
from boost.model import Model

# A spreadsheet runs a cell that starts with one of these.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def run(options: argparse.Namespace) -> None:
    model = load(options.model)
    only_kept = [name for name in options.keep if name not in model.feature_names]
    source = DataFile.for_model(options, model, options.keep, as_text=only_kept)
    source.verbatim.update(only_kept)
    tables = _predictions(model, source, options.keep)
    if options.output is None:
        output = io.TextIOWrapper(sys.stdout.buffer, "utf-8", newline="")
        try:
            _write_csv(output, tables)
        finally:
            output.detach()
        return
    with replacing(options.output) as path:
        if options.output.lower().endswith((".parquet", ".pq")):
            write_parquet(path, tables)
        else:
            with open(path, "w", encoding="utf-8", newline="") as file:
                _write_csv(file, tables)


def _predictions(model: Model, source: DataFile, keep: list[str]) -> Iterator[pa.Table]:
    """The kept columns, any probabilities, and last the prediction."""
    n_done = 0
    for batch in source.batches():
        X = batch if model.schema.names else batch.drop_columns(keep)
        try:
            predicted = model.predict(X)
            columns = {}
            if model.classes is not None:
                labels = model.output_names if model.response.task == "multilabel" else model.classes
                columns = dict(zip((f"probability_{label}" for label in labels), model.predict_proba(X).T, strict=True))
        except (TypeError, ValueError) as error:
            raise ValueError(f"{error}, counting from row {n_done:,}" if n_done else str(error)) from None
        if predicted.ndim == 1:
            columns["prediction"] = predicted
        else:
            columns |= {
                f"prediction_{name}": values for name, values in zip(model.output_names, predicted.T, strict=True)
            }
        yield pa.table([*batch.select(keep).columns, *columns.values()], names=[*keep, *columns])
        n_done += batch.num_rows


def _write_csv(file: Any, tables: Iterator[pa.Table]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    for number, table in enumerate(tables):
        if number == 0:
            writer.writerow(map(_inert, table.column_names))
        columns = [
            column.to_pylist() if pa.types.is_floating(column.type) else map(_inert, column.to_pylist())
            for column in table.columns
        ]
        writer.writerows(zip(*columns, strict=True))


def _inert(value: Any) -> Any:
    """A leading apostrophe makes a spreadsheet take the rest as text."""
    is_formula = (
        isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS) and not DECIMAL.fullmatch(value)
    )
    return f"'{value}" if is_formula else value
