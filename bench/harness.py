"""Equal settings for each library, interleaved timing, peak memory, and Markdown tables."""

import argparse
import ctypes
import multiprocessing
import re
import time
import warnings
from importlib.metadata import version
from pathlib import Path

import numpy as np

import boost

THREADS = 2
warnings.filterwarnings("ignore", "X does not have valid feature names")


def parser(description, needs_data=False):
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", nargs=None if needs_data else "?", help="a folder of Parquet tables")
    arguments.add_argument("--only", nargs="+", help="run only the cases whose names contain one of these")
    arguments.add_argument("--repeats", type=int, default=3)
    return arguments


def chosen(names, only):
    return [name for name in names if not only or any(part in name for part in only)]


def make(library, task, rounds=100, depth=6, leaves=None, sample=1.0, threads=THREADS, **extra):
    """An estimator with settings as near as each library comes to XGBoost's, at rate 0.1."""
    kind = "Classifier" if task in ("binary", "multiclass") else {"ranking": "Ranker"}.get(task, "Regressor")
    common = {"n_estimators": rounds, "learning_rate": 0.1, "n_jobs": threads, "reg_lambda": 1, "min_child_weight": 1}
    common |= {"subsample": sample, "colsample_bytree": sample}
    if library == "boost":
        kind = "Survival" if task == "survival" else kind
        shape = {"max_leaves": leaves} if leaves else {"max_depth": depth}
        return getattr(boost, f"Boost{kind}")(**common | shape | extra)
    if library == "xgboost":
        import xgboost

        shape = {"max_leaves": leaves, "max_depth": 0, "grow_policy": "lossguide"} if leaves else {"max_depth": depth}
        return getattr(xgboost, f"XGB{kind}")(**common | shape | {"max_bin": 255, "enable_categorical": True} | extra)
    if library == "lightgbm":
        import lightgbm

        shape = {"num_leaves": leaves} if leaves else {"max_depth": depth, "num_leaves": 2**depth}
        plain = {"min_child_samples": 1, "subsample_freq": int(sample < 1), "verbose": -1}
        return getattr(lightgbm, f"LGBM{kind}")(**common | shape | plain | extra)
    from sklearn import ensemble

    return getattr(ensemble, f"HistGradientBoosting{kind}")(
        max_iter=rounds,
        max_depth=None if leaves else depth,
        max_leaf_nodes=leaves,
        min_samples_leaf=1,
        l2_regularization=1,
        max_features=sample,
        early_stopping=False,
    )


def race(calls, repeats=3, seconds=10):
    """Each call's best time and its result. Calls take turns, and stop repeating after some `seconds`."""
    times, results, started = dict.fromkeys(calls, np.inf), {}, time.perf_counter()
    for _ in range(repeats):
        for name, call in calls.items():
            time.sleep(0.02)  # lets the last library's idle threads stop spinning
            before = time.perf_counter()
            results[name] = call()
            times[name] = min(times[name], time.perf_counter() - before)
        if time.perf_counter() - started > seconds:
            break
    return times, results


def peak_megabytes(estimator, X, y):
    """How far a fit raises the resident memory of a new process that already holds the data. Linux only."""
    if not Path("/proc/self/clear_refs").exists():
        return np.nan
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_fit_and_measure, (estimator, X, y))


def _fit_and_measure(estimator, X, y):
    def resident(field):
        return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024

    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = resident("VmRSS")
    estimator.fit(X, y)
    return resident("VmHWM") - before


class Report:
    """A Markdown table, printed row by row. `columns` maps each heading to its format."""

    def __init__(self, title, columns):
        self.columns, self.rows = columns, []
        print(f"\n### {title}\n\n| case | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")

    def add(self, case, *values):
        self.rows.append(values)
        self._print(case, values)

    def summarise(self):
        """Ratios, whose formats end in x, get their geometric mean."""
        means = np.exp(np.nanmean(np.log(np.maximum(np.array(self.rows, float), 1e-12)), axis=0))
        formats = self.columns.values()
        self._print(
            "**geometric mean**", [m if f.endswith("x") else np.nan for m, f in zip(means, formats, strict=True)]
        )

    def _print(self, case, values):
        cells = ["" if np.isnan(v) else f.format(v) for v, f in zip(values, self.columns.values(), strict=True)]
        print(f"| {case} | {' | '.join(cells)} |", flush=True)


def print_setup(*packages):
    boost.show_config()
    print(", ".join(f"{package} {version(package)}" for package in packages))
    import xgboost

    print(f"xgboost {xgboost.__version__}; {THREADS} threads unless stated")
