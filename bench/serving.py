"""Prediction and SHAP beside XGBoost and LightGBM, on the very same trees, imported."""

import subprocess
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import data
import numpy as np
import pandas as pd
import xgboost
from harness import THREADS, Report, chosen, make, parser, print_setup, race

import boost


def trained(library, split, path, depth=6):
    """A peer's booster of 100 trees, and the same trees in boost."""
    estimator = make(library, split.task, depth=depth).fit(split.X, split.y)
    peer = estimator.get_booster() if library == "xgboost" else estimator.booster_
    peer.save_model(path)
    return peer, boost.load(path)


def microseconds(call):
    return min(timeit.repeat(call, number=200, repeat=7)) / 200 * 1e6


def batches(path, repeats):
    report = Report("Batches of 50,000 rows", {"boost, per row and tree": "{:.2f} ns", "over xgboost": "{:.1f}x"})
    for n_columns in (10, 100, 800):
        for depth in (3, 6, 9, 12):
            split = data.synthetic(50_000, n_columns, n_classes=0)
            split.X, split.y = split.X[: 2_000_000 // n_columns], split.y[: 2_000_000 // n_columns]
            peer, model = trained("xgboost", split, path, depth)
            calls = {"boost": partial(model.predict, n_jobs=THREADS), "xgboost": peer.inplace_predict}
            times, _ = race({name: partial(call, split.X_test) for name, call in calls.items()}, repeats)
            report.add(
                f"{n_columns} columns, depth {depth}", times["boost"] / 5e6 * 1e9, times["xgboost"] / times["boost"]
            )
    report.summarise()


def single_rows(path, _repeats):
    report = Report(
        "One row through 100 trees of depth 6",
        {"boost": "{:.1f} µs", "over xgboost": "{:.0f}x", "over lightgbm": "{:.1f}x"},
    )
    split = data.synthetic(20_000, 20, n_classes=0)
    for name, form in (
        ("array", split),
        ("pandas frame", split.with_features(lambda X: pd.DataFrame(X).add_prefix("x"))),
    ):
        row, ratios = form.X_test[:1], []
        for library in ("xgboost", "lightgbm"):
            peer, model = trained(library, form, path)
            ours = microseconds(partial(model.predict, row))
            ratios.append(microseconds(partial(getattr(peer, "inplace_predict", peer.predict), row)) / ours)
        report.add(name, ours, *ratios)

    days = pd.to_timedelta((split.X[:, 0] * 200).astype(int), unit="D")
    table = pd.DataFrame(split.X[:, 5:]).add_prefix("x").assign(day=pd.Timestamp("2024-01-01") + days)
    table = table.assign(**{f"text{j}": np.round(3 * split.X[:, j]).astype(int).astype(str) for j in range(1, 5)})
    model = make("boost", "regression").fit(table, split.y).model_
    record = table[:1].to_dict("records")[0] | {"day": table.day[0].to_pydatetime()}
    report.add("dict with text and a date", microseconds(partial(model.predict, record)), np.nan, np.nan)
    peer = make("xgboost", "regression").fit(data.for_peers(table), split.y)
    ours, theirs = (microseconds(partial(m.predict, t[:1])) for m, t in ((model, table), (peer, data.for_peers(table))))
    report.add("pandas frame with text and a date", ours, theirs / ours, np.nan)


def cold_start(path, repeats):
    report = Report("Starting a process", {"time": "{:.0f} ms", "time / importing NumPy": "{:.2f}x"})
    split = data.synthetic(20_000, 20, n_classes=0)
    make("boost", "regression").fit(split.X, split.y).save(path)
    programs = {
        "numpy": "import numpy",
        "boost": f"import numpy, boost; boost.load({str(path)!r}).predict(numpy.ones((1, 20)))",
    }
    calls = {
        name: partial(subprocess.run, [sys.executable, "-P", "-c", code], check=True) for name, code in programs.items()
    }
    times, _ = race(calls, 3 * repeats)
    report.add("import, load and predict one row", times["boost"] * 1e3, times["boost"] / times["numpy"])


def shap(path, repeats):
    columns = {
        "boost, per row": "{:.0f} µs",
        "over xgboost": "{:.1f}x",
        "interactions": "{:.0f} µs",
        "interactions over xgboost": "{:.1f}x",
    }
    report = Report("SHAP for 100 trees and 20 columns", columns)
    split = data.synthetic(50_000, 20, n_classes=0)
    for depth in (4, 6, 8, 10):
        (peer, model), figures = trained("xgboost", split, path, depth), []
        for interactions, X in ((False, split.X_test[:1024]), (True, split.X_test[:256])):
            theirs = partial(
                peer.predict, xgboost.DMatrix(X), pred_contribs=not interactions, pred_interactions=interactions
            )
            times, _ = race(
                {"boost": partial(model.explain, X, interactions, n_jobs=THREADS), "xgboost": theirs}, repeats, 3
            )
            figures += [times["boost"] / len(X) * 1e6, times["xgboost"] / times["boost"]]
        report.add(f"depth {depth}", *figures)
    report.summarise()


def main():
    options = parser(__doc__).parse_args()
    print_setup("lightgbm", "pandas")
    parts = {part.__name__: part for part in (batches, single_rows, cold_start, shap)}
    with tempfile.TemporaryDirectory() as folder:
        for name in chosen(parts, options.only):
            parts[name](Path(folder, "model.json"), options.repeats)


if __name__ == "__main__":
    main()
