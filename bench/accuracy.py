"""The automatic mode, with no arguments, beside CatBoost's defaults and an early-stopped XGBoost."""

import pickle
from functools import partial

import catboost
import data
import losses
import numpy as np
from harness import THREADS, Report, chosen, make, parser, print_setup, race
from sklearn.model_selection import train_test_split

import boost

MAX_ROWS, SMALL_ROWS, LARGE_ROWS = 80_000, 8_000, 15_000
ADVISED = {"subsample": 0.8, "colsample_bytree": 0.8, "learning_rate": 0.05}
OTHER_LOSSES = [
    "poisson, fremtpl2_freq",
    "poisson, bemtpl97",
    "poisson, rand_hie",
    "gamma, fremtpl2_severity",
    "tweedie, fremtpl2_pure_premium",
    "aft, flchain",
    "cox, flchain",
    "ndcg, insteval_ranking",
]


def fit_catboost(split):
    estimator = catboost.CatBoostRegressor if split.task == "regression" else catboost.CatBoostClassifier
    categories = [name for name, column in split.X.items() if column.dtype == np.int32]
    return estimator(thread_count=THREADS, verbose=0, allow_writing_files=False, cat_features=categories).fit(
        split.X, split.y
    )


def fit_advised_xgboost(split):
    """Stopped after 50 idle rounds on a held-out tenth."""
    X, X_held, y, y_held = train_test_split(split.X, split.y, test_size=0.1, random_state=0)
    estimator = make("xgboost", split.task, rounds=5000, early_stopping_rounds=50, **ADVISED)
    return estimator.fit(X, y, eval_set=[(X_held, y_held)], verbose=False)


def for_catboost(table):
    """Categories become int32 codes, and nothing else has that type."""
    return table.apply(lambda c: c.cat.codes.astype(np.int32) if c.dtype == "category" else c.astype(np.float64))


def run(table, y, task, seed):
    converted = data.for_peers(table)
    forms = {"boost": table, "catboost": for_catboost(converted), "xgboost": converted}
    splits = {name: data.split(X, y, task, seed, MAX_ROWS) for name, X in forms.items()}
    ours = (boost.BoostRegressor if task == "regression" else boost.BoostClassifier)(n_jobs=THREADS)
    fits = {"boost": lambda split: ours.fit(split.X, split.y), "catboost": fit_catboost, "xgboost": fit_advised_xgboost}
    fit, models = race({name: partial(fits[name], split) for name, split in splits.items()}, repeats=1)
    predict, _ = race({name: partial(models[name].predict, split.X_test) for name, split in splits.items()}, repeats=2)
    errors = [data.error(models[name], split) for name, split in splits.items()]
    sizes = [len(ours.model_.to_bytes()) / 1e6, len(pickle.dumps(models["catboost"])) / 1e6]
    return [*errors, fit["boost"], fit["catboost"], *predict.values(), *sizes]


def against_catboost(folder, names):
    columns = {
        "error / catboost": "{:.3f}x",
        "error / xgboost": "{:.3f}x",
        "boost fit": "{:.2f} s",
        "fit over catboost": "{:.1f}x",
    }
    columns |= {"predict time / catboost": "{:.1f}x", "predict time / xgboost": "{:.1f}x"}
    report = Report("Defaults", columns | {"boost size": "{:.1f} MB", "catboost size": "{:.1f} MB"})
    for name in names:
        table, y, about = data.read(folder, name)
        runs = [run(table, y, about["task"], seed) for seed in range(3 if len(y) < SMALL_ROWS else 1)]
        error, cat_error, xgb_error, fit, cat_fit, predict, cat_predict, xgb_predict, *sizes = np.mean(runs, axis=0)
        report.add(
            name,
            error / cat_error,
            error / xgb_error,
            fit,
            cat_fit / fit,
            predict / cat_predict,
            predict / xgb_predict,
            *sizes,
        )
    if report.rows:
        report.summarise()
        ratios = np.array(report.rows)[:, 0]
        print(f"\nLower than CatBoost on {np.sum(ratios < 1)} of {len(ratios)}; median ratio {np.median(ratios):.3f}")


def other_losses(folder, cases):
    report = Report("Other losses", {"test error": "{:.4g}", "error / xgboost": "{:.3f}x"})
    for case in cases:
        loss, settings, error = losses.CASES.get(case, losses.POISSON)
        train, test, task = losses.load(folder, case.split(", ")[1], convert=lambda table: table)
        ours = type(make("boost", task))(loss=loss, n_jobs=THREADS).fit(train.X, train.y, **train.extra)
        found = error(test, ours.predict(test.X))

        train, test, _ = losses.load(folder, case.split(", ")[1], convert=data.for_peers)
        held = np.unique(train.extra.get("groups", np.arange(len(train.y))), return_inverse=True)[1] % 10 == 0
        parts = [losses.Rows(train.X[m], train.y[m], {k: v[m] for k, v in train.extra.items()}) for m in (~held, held)]
        peer = losses.fit_xgboost(*parts, settings | ADVISED, 5000, early_stopping_rounds=50)
        report.add(
            case, found, found / error(test, peer[: peer.best_iteration + 1].inplace_predict(test.X).astype(float))
        )


def bands(folder, names):
    report = Report("80% bands from Quantile([0.1, 0.9])", {"test rows covered": "{:.1%}"})
    for name in names:
        table, y, about = data.read(folder, name)
        if about["task"] == "regression" and len(y) > LARGE_ROWS:
            split = data.split(table, y, "regression")
            model = boost.BoostRegressor(loss=boost.losses.Quantile([0.1, 0.9]), n_jobs=THREADS).fit(split.X, split.y)
            low, high = model.predict(split.X_test).T
            report.add(name, np.mean((low <= split.y_test) & (split.y_test <= high)))


def main():
    arguments = parser(__doc__, needs_data=True)
    arguments.add_argument("--parts", nargs="+", default=["defaults", "losses", "bands"])
    options = arguments.parse_args()
    print_setup("catboost")
    tables = data.describe(options.data)
    names = chosen([name for name, about in tables.items() if about.get("accuracy_suite", True)], options.only)
    if "defaults" in options.parts:
        against_catboost(options.data, names)
    if "losses" in options.parts:
        other_losses(
            options.data, chosen([case for case in OTHER_LOSSES if case.split(", ")[1] in tables], options.only)
        )
    if "bands" in options.parts:
        bands(options.data, names)


if __name__ == "__main__":
    main()
