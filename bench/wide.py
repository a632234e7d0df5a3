"""Every feature and interface beside the faster of XGBoost and LightGBM, on shapes far from the headline's."""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import data
import numpy as np
import pandas as pd
from cluster import cluster_holding, peer_on_dask
from harness import THREADS, Report, chosen, make, parser, print_setup, race
from scipy import sparse
from sklearn.base import clone

PEERS = ("xgboost", "lightgbm")
LIBRARIES = ("boost", *PEERS)
ROWS, COLUMNS = 100_000, 30
PEER_TRAINING = """
import sys, pickle, pandas, {library}
X = pandas.read_csv(sys.argv[1])
y, model = X.pop("y"), {library}.{estimator}
if {validated}:
    n = len(y) * 4 // 5
    print(model.fit(X[:n], y[:n]).score(X[n:], y[n:]))
pickle.dump(model.fit(X, y), open("{library}.pickle", "wb"))
"""
PEER_PREDICTING = """
import sys, pickle, pandas
X = pandas.read_csv(sys.argv[1]).drop(columns="y")
pandas.Series(pickle.load(open("{library}.pickle", "rb")).predict(X)).to_csv("out.csv", index=False)
"""
PEER_ESTIMATORS = {
    "xgboost": "XGBRegressor(n_estimators=100, max_depth=6)",
    "lightgbm": "LGBMRegressor(n_estimators=100, max_depth=6, num_leaves=64)",
}


def fits(rows=ROWS, columns=COLUMNS, classes=2, convert=None, each=None, **settings):
    """A call for each library. `each` holds the settings that the libraries spell differently."""
    split = data.synthetic(rows, columns, classes)
    X = convert(split.X) if convert else split.X
    own = each or {}
    return {lib: partial(make(lib, split.task, **settings, **own.get(lib, {})).fit, X, split.y) for lib in LIBRARIES}


def predictions(rows, convert=np.asarray, method="predict", **settings):
    split = data.synthetic(ROWS, COLUMNS, 2 if method == "predict_proba" else 0)
    split = replace(split, X_test=split.X_test[:rows]).with_features(convert)
    models = {lib: make(lib, split.task, **settings).fit(split.X, split.y) for lib in LIBRARIES}
    return {lib: partial(getattr(model, method), split.X_test) for lib, model in models.items()}


def served(rows):
    """The fitted model itself, beside the peers' quickest calls."""
    split = data.synthetic(ROWS, COLUMNS, 0)
    ours, xgb, lgb = (make(lib, split.task).fit(split.X, split.y) for lib in LIBRARIES)
    methods = ours.model_.predict, xgb.get_booster().inplace_predict, lgb.booster_.predict
    return {lib: partial(method, split.X_test[:rows]) for lib, method in zip(LIBRARIES, methods, strict=True)}


def watched():
    split = data.synthetic(ROWS, COLUMNS)
    watch = {"X": split.X, "y": split.y, "eval_set": [(split.X_test, split.y_test)]}
    return {
        "boost": partial(make("boost", "binary", eval_metric="auc").fit, **watch),
        "xgboost": partial(make("xgboost", "binary", eval_metric="auc").fit, **watch, verbose=False),
        "lightgbm": partial(make("lightgbm", "binary", metric="auc").fit, **watch),
    }


def command_line(folder, validated=False, predicts=False):
    """From a CSV file to a model file or to predictions, in a new process. The peers' scripts use pandas."""
    split, path = data.synthetic(500_000, COLUMNS, 0), Path(folder, "rows.csv")
    if not path.exists():
        with path.open("w") as file:
            pd.DataFrame(split.X).add_prefix("x").assign(y=split.y).to_csv(file, index=False)
            os.fsync(file)  # or the disk would be busy during the first runs

    def calls(ours, script):
        commands = {"boost": ["-m", "boost", *ours]} | {
            peer: ["-c", script.format(library=peer, estimator=estimator, validated=validated), path]
            for peer, estimator in PEER_ESTIMATORS.items()
        }
        run = partial(subprocess.run, check=True, capture_output=True, cwd=folder)
        return {library: partial(run, [sys.executable, *command]) for library, command in commands.items()}

    settings = ["--n-estimators", "100", "--max-depth", "6", "--cv", "0.2" if validated else "none"]
    training = calls(["train", path, "--target", "y", "-o", "model.boost", *settings], PEER_TRAINING)
    if not predicts:
        return training
    for train in training.values():
        train()
    return calls(["predict", "model.boost", path, "-o", "out.csv"], PEER_PREDICTING)


def on_dask(stack):
    _, X, y = stack.enter_context(cluster_holding(data.synthetic(1_000_000, COLUMNS), THREADS))
    estimators = {"boost": make("boost", "binary", threads=1)} | {peer: peer_on_dask(peer) for peer in PEERS}
    for estimator in estimators.values():  # so that the workers have imported each library
        clone(estimator).set_params(n_estimators=1).fit(X, y)
    return {library: partial(estimator.fit, X, y) for library, estimator in estimators.items()}


def squared(y, raw):
    return raw - y, np.ones_like(raw)


def one_hot(X):
    return np.hstack([np.eye(20, dtype=np.float32)[np.clip(column * 4 + 10, 0, 19).astype(int)] for column in X.T])


def sparse_one_hot(X):
    return sparse.csr_matrix(one_hot(X))


def mostly(value, share, X):
    return np.where(share > X * 1000 % 1, value, X)


def with_categories(X):
    table = pd.DataFrame(X).add_prefix("x")
    return table.assign(**{f"x{i}": pd.Categorical((X[:, i] * 10**i).astype(int) % 1000) for i in range(4)})


def cases(folder, stack):
    rising = [1] * 5 + [0] * (COLUMNS - 5)
    monotone = {lib: {"monotone_constraints": tuple(rising) if lib == "xgboost" else rising} for lib in LIBRARIES}
    custom = {lib: {"loss" if lib == "boost" else "objective": squared} for lib in LIBRARIES}
    leaf_rows = {"boost": {"min_samples_leaf": 20}, "lightgbm": {"min_child_samples": 20}}
    return {
        "300 rows": partial(fits, 300),
        "300 rows, depth 1": partial(fits, 300, depth=1),
        "3,000 rows": partial(fits, 3000),
        "100,000 rows": fits,
        "10M rows x 10, 20 rounds": partial(fits, 10**7, 10, rounds=20),
        "3 columns": partial(fits, columns=3),
        "5,000 columns x 5,000 rows, 10 rounds": partial(fits, 5000, 5000, rounds=10),
        "depth 1": partial(fits, depth=1),
        "depth 3": partial(fits, depth=3),
        "depth 12, 30 rounds": partial(fits, depth=12, rounds=30),
        "31 leaves, best first": partial(fits, leaves=31),
        "255 leaves, best first": partial(fits, leaves=255),
        "10 rounds": partial(fits, rounds=10),
        "5,000 rounds, 5,000 rows x 10": partial(fits, 5000, 10, 0, rounds=5000, depth=4),
        "float64": partial(fits, convert=np.float64),
        "Fortran order": partial(fits, convert=np.asfortranarray),
        "frame": partial(fits, convert=pd.DataFrame),
        "frame with categories": partial(fits, convert=with_categories),
        "one-hot, 200 columns": partial(fits, columns=10, convert=one_hot),
        "one-hot, sparse": partial(fits, columns=10, convert=sparse_one_hot),
        "one-hot, 1,000 columns x 20,000 rows": partial(fits, 20_000, 50, convert=one_hot),
        "one-hot, sparse, 1,000 columns x 20,000 rows": partial(fits, 20_000, 50, convert=sparse_one_hot),
        "95% zeros, 300 columns": partial(fits, 50_000, 300, convert=partial(mostly, 0, 0.95)),
        "99% zeros, sparse, 1,000 columns, 30 rounds": partial(
            fits, 50_000, 1000, rounds=30, convert=lambda X: sparse.csr_matrix(mostly(0, 0.99, X))
        ),
        "skewed columns": partial(fits, convert=lambda X: np.floor(np.exp(3 * X - 3))),
        "90% missing": partial(fits, convert=partial(mostly, np.nan, 0.9)),
        "99% missing, 100 columns": partial(fits, columns=100, convert=partial(mostly, np.nan, 0.99)),
        "10 classes, 30 rounds": partial(fits, 50_000, classes=10, rounds=30),
        "100 classes, 10 rounds": partial(fits, 20_000, classes=100, rounds=10),
        "monotone constraints": partial(fits, each=monotone),
        "20 rows to a leaf": partial(fits, each=leaf_rows),
        "subsampling": partial(fits, sample=0.5),
        "AUC on a validation set": watched,
        "custom loss": partial(fits, classes=0, each=custom),
        "one thread": partial(fits, threads=1),
        "predict, 1 row": partial(predictions, 1),
        "predict, 100 rows": partial(predictions, 100),
        "predict, 100,000 rows": partial(predictions, ROWS),
        "predict, frame": partial(predictions, ROWS, pd.DataFrame),
        "predict, sparse": partial(predictions, ROWS, lambda X: sparse_one_hot(X[:, :10])),
        "predict, 255 leaves": partial(predictions, ROWS, leaves=255),
        "predict probabilities": partial(predictions, ROWS, method="predict_proba"),
        "Model, 1 row": partial(served, 1),
        "Model, 100,000 rows": partial(served, ROWS),
        "command line, train on 500,000 rows": partial(command_line, folder),
        "command line, train and validate": partial(command_line, folder, validated=True),
        "command line, predict": partial(command_line, folder, predicts=True),
        "Dask, 1M rows on 2 workers": partial(on_dask, stack),  # last, since its cluster stays up
    }


def main():
    options = parser(__doc__).parse_args()
    print_setup("lightgbm")
    report = Report(
        "100,000 x 30, two classes, 100 trees of depth 6, unless stated",
        {"boost": "{:.3g} s", "over xgboost": "{:.1f}x", "over lightgbm": "{:.1f}x", "over the faster": "{:.1f}x"},
    )
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        everything = cases(folder, stack)
        for name in chosen(everything, options.only):
            times, _ = race(everything[name](), options.repeats, seconds=15)
            ratios = [times[peer] / times["boost"] for peer in PEERS]
            report.add(name, times["boost"], *ratios, min(ratios))
    report.summarise()


if __name__ == "__main__":
    main()
