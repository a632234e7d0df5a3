"""Tables with categories, and sparse matrices, beside XGBoost's and LightGBM's own handling of them.

boost gets each table as it was read. The peers get it with text and dates converted beforehand, untimed.
"""

from functools import partial

import data
import numpy as np
from harness import Report, chosen, make, parser, peak_megabytes, print_setup, race
from scipy import sparse

PEERS = ("xgboost", "lightgbm")
SPARSE_ROUNDS = 30
COLUMNS = {"boost fit": "{:.3f} s", "over the faster peer": "{:.1f}x", "error / the better peer": "{:.3f}x"}


def compare(ours, theirs, repeats, rounds=100):
    splits = {"boost": ours} | dict.fromkeys(PEERS, theirs)
    times, models = race({lib: partial(make(lib, s.task, rounds).fit, s.X, s.y) for lib, s in splits.items()}, repeats)
    errors = {library: data.error(models[library], split) for library, split in splits.items()}
    return times["boost"], min(map(times.get, PEERS)) / times["boost"], errors["boost"] / min(map(errors.get, PEERS))


def sparse_split(values, n_rows=125_000, n_columns=50_000, per_row=50):
    """Words have Zipf's frequencies and small counts. Flags are spread evenly."""
    random = np.random.default_rng(0)
    size = n_rows * per_row
    columns = (
        (n_columns ** random.random(size)).astype(int) if values == "words" else random.integers(n_columns, size=size)
    )
    X = sparse.csr_matrix((np.ones(size, np.float32), (np.arange(size) // per_row, columns)), (n_rows, n_columns))
    signal = X @ (random.normal(size=n_columns) * (np.arange(n_columns) < 1000)) + random.normal(0, 0.5, n_rows)
    y = (signal > np.median(signal)).astype(int)
    return data.Split(X[:100_000], y[:100_000], X[100_000:], y[100_000:], "binary")


def main():
    options = parser(__doc__).parse_args()
    print_setup("lightgbm", "pandas")
    report = Report("Tables with categories: 100 trees of depth 6", COLUMNS)
    for name in chosen(data.describe(options.data) if options.data else [], options.only):
        table, y, about = data.read(options.data, name)
        converted = data.for_peers(table)
        if about["task"] in ("binary", "multiclass", "regression") and (converted.dtypes == "category").any():
            report.add(name, *compare(*(data.split(X, y, about["task"]) for X in (table, converted)), options.repeats))
    if report.rows:
        report.summarise()

    memory = {f"{library} memory": "{:.0f} MB" for library in ("boost", *PEERS)}
    report = Report("Sparse, 100,000 x 50,000 with 50 entries a row: depth 6", COLUMNS | memory)
    for name in chosen(["sparse words", "sparse flags"], options.only):
        split = sparse_split(name.removeprefix("sparse "))
        peaks = [peak_megabytes(make(library, "binary", rounds=1), split.X, split.y) for library in ("boost", *PEERS)]
        report.add(f"{name}, {SPARSE_ROUNDS} trees", *compare(split, split, options.repeats, SPARSE_ROUNDS), *peaks)


if __name__ == "__main__":
    main()
