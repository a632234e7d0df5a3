"""`boost report`: one HTML page that needs nothing else."""

import argparse
import base64
import io
import os
from collections.abc import Iterator
from dataclasses import replace
from html import escape
from typing import Any

import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from boost import plot
from boost._data.columns.types import NUMBER
from boost._data.target import Target
from boost._utils.files import check_writable, write_atomically
from boost._utils.typing import Floats
from boost.cli import cells
from boost.cli.model_inputs import ModelInputs, open_for, prepared_column
from boost.cli.reading import DataFile
from boost.cli.rows import Batch
from boost.cli.scoring import compare, read_target, shown
from boost.errors import warn
from boost.model import Model, load

EXPLAINED_ROWS, EFFECTS, PLOTTED_ROWS = 1000, 6, 3000
# Explaining takes time in proportion to rows times leaf values.
EXPLAINED_VALUES = 3e9
MORE_METRICS = {
    "binary": ["auc", "error"],
    "multiclass": ["error"],
    "ranking": ["ndcg@10"],
    "survival": ["concordance"],
}
STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
h1, p { overflow-wrap: anywhere } h2 { margin: 2.2rem 0 0; border-bottom: 1px solid #ddd } p { color: #555 }
table { border-collapse: collapse } th, td { padding: .35rem 1.6rem .35rem 0; text-align: left }
tr + tr { border-top: 1px solid #eee } td { font-variant-numeric: tabular-nums }
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(26rem, 100%), 1fr)); gap: 1.5rem }
img { width: 100% }
"""


def run(options: argparse.Namespace) -> None:
    check_writable(options.output)
    model = load(options.model)
    name = options.target or model.arguments.get("y")
    if not name:
        raise ValueError("the model does not know its target's name; give --target")
    with open_for(options, model, [name]) as source:
        name = source.require([name])[0]
        model, table = source.read(lambda batches: _read(model, source, batches, name))
    named = {key: column for key, column in model.arguments.items() if column in table.column_names and key != "time"}
    X = table if model.schema.names else table.drop_columns([name])
    target, loss = read_target(model, named | {"X": table, "y": name})
    scores = np.ascontiguousarray(model.predict_raw(X).reshape(table.num_rows, -1)[target.rows].T)

    is_mean = model.response.task == "regression" and "quantile" not in loss.outputs.roles
    wanted = [loss.metric, *(["rmse", "mae"] if is_mean else MORE_METRICS.get(model.response.task, []))]
    wanted = [metric for metric in dict.fromkeys(wanted) if metric != "auc" or np.ptp(target.y) > 0]
    rows = "".join(
        f"<tr><th>{escape(metric)}<td>{shown(value)}<td>{shown(constant)}"
        f"<td>{'higher' if greater else 'lower'} is better"
        for metric, value, constant, greater in compare(wanted, loss, target, scores)
    )
    n_explained = int(np.clip(EXPLAINED_VALUES / max(1, len(model.forest.values)), 100, EXPLAINED_ROWS))
    explanation = model.explain(plot.sample(X, n_explained))
    leading = np.argsort(-model.importances(), kind="stable")[:EFFECTS].tolist()
    body = [
        f"<h1>Predicting {escape(name)}</h1>",
        f"<p>{escape(os.path.basename(options.model))} on {escape(os.path.basename(options.data))}: "
        f"{table.num_rows:,} rows, {model.schema.n_columns} columns, {model.forest.n_trees:,} trees, "
        f"loss {escape(model.response.loss.name)}.</p>",
        "<h2>Scores</h2><p>They flatter the model if it was trained on these rows.</p>",
        f"<table><tr><th><th>model<th>best constant<th>{rows}</table>",
        _section("Fit", "How predictions compare with what happened.", _fit_plots(model, target, scores)),
        _section(
            "Importance",
            "What the trees gained from each column, and how the columns add up in the first row.",
            [plot.importance(model, top=14, ax=_axes()), plot.waterfall(model, X, ax=_axes())],
        ),
        _section(
            "Effects",
            f"How far each leading column moves the raw score from its mean "
            f"(SHAP values of {len(explanation.data):,} rows).",
            [plot.effect(explanation, column=column, ax=_axes()) for column in leading],
        ),
    ]
    head = f'<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{escape(name)}</title>'
    write_atomically(
        options.output, f'<!doctype html><html lang="en">{head}<style>{STYLE}</style>{"".join(body)}</html>'.encode()
    )
    print(f"saved {options.output}")


def _read(model: Model, source: DataFile, batches: Iterator[Batch], name: str) -> tuple[Model, pa.Table]:
    """The model as it reads this file, and its columns with the target."""
    tables = []
    for table, aside in batches:
        if aside:
            warn(f"{aside}, so it is left out")
        else:
            tables.append(table)
    whole = pa.concat_tables(tables)
    inputs = ModelInputs(replace(model, arguments=model.arguments | {"y": name}), source, whole, [name])
    y = whole[name]
    if not source.parquet:
        is_text = model.classes is not None and model.classes.dtype == object
        y = cells.tidy(y) if is_text else prepared_column(inputs.types.get(name, NUMBER), y)
    X = inputs.prepared(whole)
    return inputs.model, X.select([other for other in X.column_names if other != name]).append_column(name, y)


def _fit_plots(model: Model, target: Target, scores: Floats) -> list[Axes]:
    predicted = model.response.mean(scores.T).T
    if model.response.task == "multiclass":
        is_right = predicted.argmax(axis=0) == target.y[0]
        return [
            _calibration(predicted.max(axis=0), is_right, target, "probability of the likeliest class", "share right")
        ]
    if model.classes is not None:
        return [_calibration(predicted[0], target.y[0], target, "predicted probability", "observed share")]
    if model.response.task != "regression":
        outcome = "mean time observed" if model.response.task == "survival" else "mean label"
        return [_calibration(predicted[0], target.y[0], target, "prediction", outcome, same_scale=False)]
    spec = model.response.loss
    if "levels" in spec.settings:
        levels = np.ravel(spec.settings["levels"])
        below = np.average(target.y <= predicted, axis=1, weights=target.weights)[: len(levels)]
        calibration = _diagonal(levels, below, "quantile level", "share of rows at or below it")
    else:
        calibration = _calibration(predicted[0], target.y[0], target, "mean prediction", "mean outcome")
    middle = predicted[len(predicted) // 2 if "quantile" in spec.outputs.roles else 0]
    shown_rows, residuals = slice(None, None, max(1, len(target) // PLOTTED_ROWS)), _axes()
    residuals.scatter(
        middle[shown_rows], (target.y[0] - middle)[shown_rows], s=6, alpha=0.35, linewidths=0, color=plot.BLUE
    )
    residuals.axhline(0, color=plot.GREY, linewidth=0.8)
    residuals.set(title="Residuals", xlabel="prediction", ylabel="outcome minus prediction")
    return [calibration, residuals]


def _calibration(
    predicted: Floats, actual: Any, target: Target, xlabel: str, ylabel: str, same_scale: bool = True
) -> Axes:
    """Rows in tenths by their prediction."""
    parts = np.array_split(np.argsort(predicted, kind="stable"), min(10, len(target)))
    means = [
        [np.average(values[part], weights=target.weights[part]) for part in parts] for values in (predicted, actual)
    ]
    return _diagonal(means[0], means[1], xlabel, ylabel, same_scale)


def _diagonal(x: Any, y: Any, xlabel: str, ylabel: str, same_scale: bool = True) -> Axes:
    ax = _axes()
    ax.plot(x, y, marker="o", color=plot.BLUE, label="model")
    if same_scale:
        ax.axline((x[0], x[0]), slope=1, color=plot.GREY, linestyle="--", linewidth=1, label="perfect")
        ax.legend(frameon=False)
    ax.set(title="Calibration", xlabel=xlabel, ylabel=ylabel)
    return ax


def _axes() -> Axes:
    ax = Figure(figsize=(6.4, 4.4), layout="constrained").subplots()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _section(title: str, note: str, plots: list[Axes]) -> str:
    return f'<h2>{title}</h2><p>{note}</p><div class="plots">{"".join(map(_image, plots))}</div>'


def _image(ax: Axes) -> str:
    picture, figure = io.BytesIO(), ax.get_figure(root=True)
    assert figure is not None
    figure.savefig(picture, format="png", dpi=150)
    encoded = base64.b64encode(picture.getvalue()).decode()
    return f'<img alt="{escape(ax.get_title())}" src="data:image/png;base64,{encoded}">'
