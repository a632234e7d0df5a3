"""Fit time, predict time, peak memory and test error beside XGBoost, LightGBM and scikit-learn."""

from functools import partial

import data
import numpy as np
from harness import THREADS, Report, chosen, make, parser, peak_megabytes, print_setup, race
from threadpoolctl import threadpool_limits

SHAPES = {"synthetic 10k x 20": (10_000, 20), "synthetic 100k x 200": (100_000, 200), "synthetic 1M x 28": (10**6, 28)}


def load(folder, name):
    """A table as numbers. Counts and many classes become two classes: the lowest against the rest."""
    if name in SHAPES:
        return data.synthetic(*SHAPES[name])
    table, y, about = data.read(folder, name)
    task = "regression" if about["task"] in ("regression", "tweedie", "survival", "ranking") else "binary"
    return data.split(data.as_numbers(table), y if task == "regression" else (y > y.min()).astype(int), task)


def with_holes(X, share):
    return np.where(np.random.default_rng(len(X)).random(X.shape, np.float32) < share, np.nan, X)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--depth", type=int, default=6)
    arguments.add_argument("--sample", type=float, default=1.0, help="share of rows and of columns per tree")
    arguments.add_argument("--missing", type=float, default=0.0, help="share of values to blank")
    arguments.add_argument("--peers", nargs="+", default=["xgboost", "lightgbm", "sklearn"])
    arguments.add_argument("--no-memory", action="store_true")
    options = arguments.parse_args()
    print_setup("lightgbm", "scikit-learn")
    peers, libraries = options.peers, ["boost", *options.peers]
    report = Report(
        f"100 trees of depth {options.depth}, sample {options.sample}, missing {options.missing}",
        {"boost fit": "{:.3f} s"}
        | {f"fit over {peer}": "{:.1f}x" for peer in peers}
        | {"boost predict": "{:.4f} s"}
        | {f"predict over {peer}": "{:.1f}x" for peer in peers}
        | {f"error / {peer}": "{:.3f}x" for peer in peers}
        | ({} if options.no_memory else {f"{library} memory": "{:.0f} MB" for library in libraries}),
    )
    for name in chosen([*(data.describe(options.data) if options.data else []), *SHAPES], options.only):
        split = load(options.data, name).with_features(partial(with_holes, share=options.missing))
        new = partial(make, task=split.task, depth=options.depth, sample=options.sample)
        fit, models = race({lib: partial(new(lib).fit, split.X, split.y) for lib in libraries}, options.repeats)
        predict, _ = race({lib: partial(models[lib].predict, split.X_test) for lib in libraries}, options.repeats)
        errors = {lib: data.error(models[lib], split) for lib in libraries}
        report.add(
            name,
            *(fit["boost"], *(fit[peer] / fit["boost"] for peer in peers)),
            *(predict["boost"], *(predict[peer] / predict["boost"] for peer in peers)),
            *(errors["boost"] / errors[peer] for peer in peers),
            *([] if options.no_memory else [peak_megabytes(new(lib), split.X, split.y) for lib in libraries]),
        )
    report.summarise()


if __name__ == "__main__":
    with threadpool_limits(THREADS, "openmp"):
        main()
