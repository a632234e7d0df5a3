"""Plots on Matplotlib. Each takes a fitted estimator or a Model, draws on `ax` or new axes, and returns them."""

import datetime as dt
import textwrap
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Any, Literal, Protocol

import numpy as np

from boost._data.columns.values import is_missing
from boost._data.schema import Schema
from boost._data.tables.base import Table
from boost._distributed.discovery import local_table
from boost._model.explanation import Explanation
from boost._model.forest import LEAF
from boost._model.nodes import condition
from boost._utils.typing import Array, Floats, TableLike
from boost.model import Model

try:
    import matplotlib.pyplot as plt
    from matplotlib import dates, ticker
    from matplotlib.axes import Axes
except ModuleNotFoundError as error:
    raise ImportError("boost.plot needs the extra 'plot': pip install 'boost-gbdt[plot]'") from error

__all__ = ["effect", "importance", "learning_curve", "tree", "waterfall"]

BLUE, RED, GREY = "#2a6fb0", "#c8453b", "#777777"
LABEL_LENGTH = 34
EFFECT_ROWS, EFFECT_LEVELS, EFFECT_OUTPUTS = 2000, 15, 5


class FittedEstimator(Protocol):
    model_: Model
    evals_result_: dict[str, dict[str, list[float]]]
    n_estimators_: int
    best_round_: int


def learning_curve(estimator: FittedEstimator, metric: str | None = None, *, ax: Axes | None = None) -> Axes:
    """The validation metric by round, with the round that was kept. By default, the metric that stops the fit."""
    curves = getattr(estimator, "evals_result_", None)
    if not curves:
        raise ValueError("learning_curve needs an estimator that was fitted with eval_set or cv, or automatically")
    known = list(next(iter(curves.values())))
    if metric is not None and metric not in known:
        raise ValueError(f"metric must be one of {', '.join(known)}, not {metric!r}")
    ax, metric = _axes(ax), metric or known[-1]
    first = estimator.n_estimators_ - estimator.best_round_
    for name, by_metric in curves.items():
        ax.plot(first + 1 + np.arange(len(by_metric[metric])), by_metric[metric], label=name)
    ax.axvline(estimator.n_estimators_, color=GREY, linestyle="--", label=f"kept: round {estimator.n_estimators_}")
    ax.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))
    ax.set(xlabel="round", ylabel=_text(metric), title="Learning curve")
    ax.legend(frameon=False)
    return ax


def importance(
    model: FittedEstimator | Model,
    kind: Literal["gain", "cover", "count"] = "gain",
    *,
    top: int = 20,
    ax: Axes | None = None,
) -> Axes:
    """The columns with the largest share of the splits' `"gain"`, `"cover"` or `"count"`."""
    model = _model(model)
    shares, names = model.importances(kind), model.feature_names
    order = np.argsort(-shares, kind="stable")[:top]
    ax = _axes(ax, rows=len(order))
    bars = ax.barh(range(len(order)), shares[order], color=BLUE)
    ax.bar_label(bars, [f"{share:.1%}" for share in shares[order]], padding=3, fontsize="small")
    _label_rows(ax, (names[column] for column in order))
    ax.xaxis.set_major_formatter(ticker.PercentFormatter(1))
    ax.margins(x=0.12)
    ax.set(xlabel=f"share of {kind}", title="Importance" + (f": top {top} of {len(names)}" if len(names) > top else ""))
    return ax


def effect(
    model: FittedEstimator | Model | Explanation,
    X: TableLike | str | int | None = None,
    column: str | int | None = None,
    *,
    output: Hashable = None,
    ax: Axes | None = None,
) -> Axes:
    """How a column moves the raw score: its SHAP values against its values, for a sample of the rows of `X`.

    `model` may be an Explanation, which needs no `X`. By default the column is the one with the largest
    effect, and the outputs of a model with several are those that it moves most.
    """
    key = X if isinstance(model, Explanation) and column is None else column
    found = model if isinstance(model, Explanation) else _model(model).explain(sample(X, EFFECT_ROWS))
    values, names = _by_output(found), tuple(found.feature_names)
    sizes = np.abs(values).mean(axis=0)
    column = int(sizes.sum(axis=1).argmax()) if key is None else Schema(len(names), names).find(key, "column")
    outputs = np.argsort(-sizes[column])[:EFFECT_OUTPUTS] if output is None else [_output(found, output)]
    labels = [(found.output_names or [""])[index] for index in outputs]
    x, effects = found.data[:, column], values[:, column, outputs].T
    if column in found.categorical:
        ax = _effect_of_levels(ax, x, effects, labels)
    else:
        ax = _effect_of_numbers(_axes(ax), x, effects, labels)
        ax.set(xlabel=_text(names[column]), ylabel="effect on the raw score")
    ax.set_title(f"Effect of {_text(names[column])}")
    if found.output_names or np.isin("missing", ax.get_legend_handles_labels()[1]):
        ax.legend(frameon=False, fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def waterfall(
    model: FittedEstimator | Model | Explanation,
    X: TableLike | int | None = None,
    row: int = 0,
    *,
    output: Hashable = None,
    top: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """How one row's columns take its raw score from the base value to its own.

    `model` may be an Explanation, which needs no `X`. By default the output is the one with the highest score.
    """
    if isinstance(model, Explanation):
        found, row = model, int(X) if isinstance(X, int | np.integer) else row
    else:
        found, row = _model(model).explain(local_table(X).take(np.array([row]))), 0
    values, bases = _by_output(found)[row], np.atleast_1d(found.base_values[row])
    index = int((bases + values.sum(axis=0)).argmax()) if output is None else _output(found, output)
    order = np.argsort(-np.abs(values[:, index]), kind="stable")
    shown, rest = order[:top], order[top:]
    labels = [f"{_short(found.feature_names[c], 24)} = {_short(_value(found.data[row, c]), 18)}" for c in shown]
    steps = values[shown, index]
    if len(rest):
        labels, steps = [*labels, f"{len(rest)} other columns"], np.append(steps, values[rest, index].sum())
    base, score = bases[index], bases[index] + steps.sum()
    ax = _axes(ax, rows=len(steps) + 1)
    bars = ax.barh(range(len(steps)), steps, left=base + steps.cumsum() - steps, color=np.where(steps > 0, RED, BLUE))
    ax.bar_label(bars, [("+" if step > 0 else "") + _number(step) for step in steps], padding=3, fontsize="small")
    for value, style in ((base, ":"), (score, "--")):
        ax.axvline(value, color=GREY, linestyle=style, linewidth=1, zorder=0)
    _label_rows(ax, labels, length=60)
    ax.use_sticky_edges = False
    ax.margins(x=0.18)
    subject = f" for {_text(found.output_names[index])}" if found.output_names else ""
    ax.set(xlabel=f"raw score{subject}", title=f"From the base of {_number(base)} to {_number(score)}")
    return ax


def tree(model: FittedEstimator | Model, index: int = 0, *, max_depth: int = 3, ax: Axes | None = None) -> Axes:
    """The top of one tree. Rows that meet a node's condition take its upper branch."""
    model = _model(model)
    forest = model.forest
    if not 0 <= index < forest.n_trees:
        raise ValueError(f"index must be from 0 to {forest.n_trees - 1}, not {index}")
    root = int(forest.tree_start[index])
    boxes: list[tuple[int, Any, str, str]] = []
    lines: list[tuple[int, Any, float, int]] = []
    ends: list[int] = []

    def place(node: int, depth: int) -> float:
        share = f"{forest.cover[node] / (forest.cover[root] or 1):.1%} of rows"
        if forest.feature[node] == LEAF or depth == max_depth:
            ends.append(node)
            boxes.append((depth, len(ends), f"{_leaf(model, index, node)}\n{share}", "#f1f1f1"))
            return len(ends)
        heights = [place(root + forest.left[node] + side, depth + 1) for side in (0, 1)]
        lines.extend((depth, np.mean(heights), height, side) for side, height in enumerate(heights))
        text = "\n".join(textwrap.wrap(condition(model, node), 22, max_lines=3, placeholder=" …"))
        boxes.append((depth, np.mean(heights), f"{text}\n{share}", "#dceaf7"))
        return float(np.mean(heights))

    place(root, 0)
    deepest = max(depth for depth, *_ in boxes)
    ax = ax or plt.subplots(figsize=(2.3 * (deepest + 1), 1 + 0.55 * len(ends)), layout="constrained")[1]
    for depth, start, end, side in lines:
        ax.plot([depth, depth + 0.5, depth + 0.5, depth + 1], [start, start, end, end], color=GREY, linewidth=0.8)
        ax.text(depth + 0.52, end, ("yes", "no")[side], color=GREY, fontsize=7, va=("bottom", "top")[side])
    for depth, height, text, colour in boxes:
        frame = {"boxstyle": "round", "facecolor": colour, "edgecolor": "none"}
        ax.text(depth, height, text, ha="center", va="center", fontsize=8, bbox=frame, parse_math=False)
    ax.set(xlim=(-0.5, deepest + 0.5), ylim=(len(ends) + 0.6, 0.4), title=f"Tree {index} of {forest.n_trees}")
    ax.set_axis_off()
    return ax


def sample(X: Any, size: int) -> Table:
    """Up to `size` rows of X, the same ones each time."""
    if X is None:
        raise TypeError("X is needed: the rows to explain")
    table = local_table(X)
    return table if table.n_rows <= size else table.take(np.random.default_rng(0).choice(table.n_rows, size, False))


def _effect_of_numbers(ax: Axes, x: Array, effects: Floats, labels: list[str]) -> Axes:
    missing = np.array([is_missing(value) for value in x])
    present = x[~missing]
    is_dates = len(present) > 0 and isinstance(present[0], dt.date)
    numbers = dates.date2num(present) if is_dates else present.astype(float)
    finite = np.isfinite(numbers)
    numbers = numbers[finite]
    edges = np.unique(np.quantile(numbers, np.linspace(0, 1, 25), method="lower")) if len(numbers) else numbers
    bins = np.unique(np.searchsorted(edges, numbers), return_inverse=True)[1]
    for number, (values, label) in enumerate(zip(effects, labels, strict=True)):
        colour, known = f"C{number}" if len(labels) > 1 else BLUE, values[~missing][finite]
        ax.scatter(numbers, known, s=6, alpha=0.3 / len(labels) ** 0.5, color=colour, linewidths=0, rasterized=True)
        means = [np.bincount(bins, part) / np.bincount(bins) for part in (numbers, known)]
        ax.plot(*means, color=colour, marker="o", markersize=3, label=_text(label) or None)
        if missing.any():
            ax.axhline(values[missing].mean(), color=colour, linestyle=":", label=None if number else "missing")
    if is_dates:
        ax.xaxis.set_major_locator(locator := dates.AutoDateLocator())
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    ax.axhline(0, color=GREY, linewidth=0.6, zorder=0)
    return ax


def _effect_of_levels(ax: Axes | None, x: Array, effects: Floats, labels: list[str]) -> Axes:
    levels = np.array([_value(value) for value in x])
    counts = Counter(levels.tolist())
    shown = sorted(
        (level for level, _ in counts.most_common(EFFECT_LEVELS)), key=lambda v: -effects[0, levels == v].mean()
    )
    ax = _axes(ax, rows=len(shown))
    for number, (values, label) in enumerate(zip(effects, labels, strict=True)):
        heights = np.arange(len(shown)) + 0.6 * ((number + 0.5) / len(labels) - 0.5)
        low, middle, high = np.transpose([np.quantile(values[levels == level], [0.1, 0.5, 0.9]) for level in shown])
        colour = f"C{number}" if len(labels) > 1 else BLUE
        ax.hlines(heights, low, high, color=colour, alpha=0.5)
        ax.plot(middle, heights, "o", markersize=5, color=colour, label=_text(label) or None)
    _label_rows(ax, shown)
    ax.axvline(0, color=GREY, linewidth=0.6, zorder=0)
    of_all = f"\nthe {len(shown)} commonest of {len(counts)} levels" if len(counts) > len(shown) else ""
    ax.set_xlabel(f"effect on the raw score: median, 10% to 90%{of_all}")
    return ax


def _model(model: Any) -> Model:
    found = getattr(model, "model_", model)
    if not isinstance(found, Model):
        raise TypeError(f"a fitted estimator or a Model is needed, not {model!r:.60}")
    return found


def _by_output(found: Explanation) -> Floats:
    """Of shape (rows, columns, outputs), with any interactions summed up."""
    values = found.values if found.output_names else found.values[..., None]
    return values.sum(axis=2) if values.ndim == 4 else values


def _output(found: Explanation, output: Any) -> int:
    names = found.output_names or ["0"]
    if str(output) not in names:
        raise ValueError(f"output must be one of {', '.join(names)}, not {output!r}")
    return names.index(str(output))


def _axes(ax: Axes | None, rows: int | None = None) -> Axes:
    ax = ax or plt.subplots(figsize=(6.4, 4 if rows is None else 1.4 + 0.28 * rows), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _label_rows(ax: Axes, labels: Iterable[str], length: int = LABEL_LENGTH) -> None:
    texts = [_text(label, length) for label in labels]
    ax.set_yticks(range(len(texts)), texts)
    ax.set_ylim(len(texts) - 0.4, -0.6)


def _leaf(model: Model, tree: int, node: int) -> str:
    forest = model.forest
    if forest.feature[node] != LEAF:
        return "more splits"
    values = forest.values[forest.value_start[node] : forest.value_start[node + 1]]
    output = max(forest.tree_output[tree], values.argmax())
    return _number(values.max()) + (f" for {_short(model.output_names[output], 14)}" if forest.n_outputs > 1 else "")


def _value(value: Any) -> str:
    if is_missing(value):
        return "missing"
    return _number(value) if isinstance(value, float) else str(value).removesuffix(" 00:00:00")


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.3g}"


def _short(text: str, length: int) -> str:
    """Long names often differ only at the end, so the middle goes."""
    text = " ".join(text.split())
    return text if len(text) <= length else f"{text[: length // 2]}…{text[length // 2 + 1 - length :]}"


def _text(text: str, length: int = LABEL_LENGTH) -> str:
    """Matplotlib would read dollars as mathematics, and hide a legend entry that starts with an underscore."""
    text = _short(text, length).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text
