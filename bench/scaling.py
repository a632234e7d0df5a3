"""How time and memory grow at ten times the size, and how fits behave when they share cores."""

import multiprocessing
from functools import partial

import data
import numpy as np
import pandas as pd
from harness import Report, make, parser, peak_megabytes, print_setup, race
from sklearn.model_selection import GridSearchCV

import boost

BASE = {"rows": 200_000, "columns": 20, "levels": 1000, "rounds": 30}


def job(rows, columns, levels, rounds):
    split = data.synthetic(rows, columns)
    table = pd.DataFrame(split.X).add_prefix("x")
    table["level"] = pd.Categorical(np.random.default_rng(0).integers(levels, size=rows))
    return make("boost", "binary", rounds), table, split.y


def cost(sizes, repeats):
    estimator, X, y = job(**sizes)
    megabytes = peak_megabytes(estimator, X, y)
    return np.array([race({"fit": partial(estimator.fit, X, y)}, repeats, seconds=2)[0]["fit"], megabytes])


def seconds_of_fits(n_fits):
    split = data.synthetic(100_000, 30)
    estimator = make("boost", "binary")
    return race({"fits": lambda: [estimator.fit(split.X, split.y) for _ in range(n_fits)]}, repeats=1)[0]["fits"]


def main():
    options = parser(__doc__).parse_args()
    print_setup("scikit-learn")
    base = cost(BASE, options.repeats)
    report = Report(f"Ten times {BASE}", {"time": "{:.1f}x", "memory": "{:.1f}x"})
    for name, size in BASE.items():
        report.add(name, *cost(BASE | {name: 10 * size}, options.repeats) / base)

    report = Report("Sharing two cores", {"time / one after another": "{:.2f}x"})
    split, grid = data.synthetic(100_000, 30), {"max_depth": [4, 5, 6, 7]}
    searches = {n: GridSearchCV(boost.BoostClassifier(n_estimators=100), grid, n_jobs=n, cv=3) for n in (1, 2)}
    times, _ = race({n: partial(search.fit, split.X, split.y) for n, search in searches.items()}, options.repeats)
    report.add("GridSearchCV(n_jobs=2)", times[2] / times[1])
    with multiprocessing.get_context("spawn").Pool(4) as pool:
        together = max(pool.map(seconds_of_fits, [5] * 4, chunksize=1))
    report.add("four processes of two threads", together / seconds_of_fits(20))


if __name__ == "__main__":
    main()
