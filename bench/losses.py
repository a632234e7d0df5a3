"""A row per loss on real data, beside XGBoost: 100 trees of depth 6, scored on the test set every round."""

from typing import NamedTuple

import data
import numpy as np
import xgboost
from harness import THREADS, Report, chosen, make, parser, print_setup, race
from scipy import stats
from sklearn import metrics

from boost.losses import AFT, Cox, Huber, Quantile

LEVELS = [0.1, 0.5, 0.9]


class Rows(NamedTuple):
    X: np.ndarray
    y: np.ndarray  # a rate, if there is an exposure
    extra: dict  # boost's other per-row arguments


def ndcg_shortfall(rows, scores):
    queries = np.split(np.arange(len(scores)), np.flatnonzero(np.diff(rows.extra["groups"])) + 1)
    judged = [query for query in queries if len(query) > 1 and rows.y[query].any()]
    return 1 - np.mean([metrics.ndcg_score([2.0 ** rows.y[query] - 1], [scores[query]], k=10) for query in judged])


def intervals(rows):
    return np.column_stack([rows.y, np.where(rows.extra["event"], rows.y, np.inf)])


def aft_error(rows, median):
    law = stats.lognorm(1, scale=median)
    return -np.where(rows.extra["event"], law.logpdf(rows.y), law.logsf(rows.y)).mean()


def weighted(metric, **settings):
    return lambda rows, found: metric(rows.y, found, sample_weight=rows.extra.get("sample_weight"), **settings)


def pinball(rows, found):
    return np.mean(
        [metrics.mean_pinball_loss(rows.y, q, alpha=level) for q, level in zip(found.T, LEVELS, strict=True)]
    )


def cross_entropy(rows, found):
    return -np.log(found[np.arange(len(found)), rows.y]).mean()


POISSON = ("poisson", {"objective": "count:poisson"}, weighted(metrics.mean_poisson_deviance))
SOFTMAX = ("log_loss", {"objective": "multi:softprob"}, cross_entropy)
# The table, boost's loss, XGBoost's settings, and the test error.
CASES = {
    "poisson, fremtpl2_freq": POISSON,
    "poisson, rand_hie": POISSON,
    "gamma, fremtpl2_severity": ("gamma", {"objective": "reg:gamma"}, weighted(metrics.mean_gamma_deviance)),
    "tweedie, fremtpl2_pure_premium": (
        "tweedie",
        {"objective": "reg:tweedie"},
        weighted(metrics.mean_tweedie_deviance, power=1.5),
    ),
    "absolute error, rand_hie": (
        "absolute_error",
        {"objective": "reg:absoluteerror"},
        weighted(metrics.mean_absolute_error),
    ),
    "huber, rand_hie": (
        Huber(1),
        {"objective": "reg:pseudohubererror"},
        lambda rows, found: Huber(1).value(rows.y, found).mean(),
    ),
    "3 quantiles, fremtpl2_severity": (
        Quantile(LEVELS),
        {"objective": "reg:quantileerror", "quantile_alpha": LEVELS},
        pinball,
    ),
    "softmax, letter": SOFTMAX,
    "softmax, shuttle": SOFTMAX,
    "softmax, fashion_mnist": SOFTMAX,
    "aft, flchain": (AFT(scale=1), {"objective": "survival:aft"}, aft_error),
    "cox, flchain": (
        "cox",
        {"objective": "survival:cox"},
        lambda rows, risk: Cox().value(intervals(rows), np.log(risk)).mean(),
    ),
    "ndcg, insteval_ranking": ("ndcg", {"objective": "rank:ndcg"}, ndcg_shortfall),
    "pairwise, insteval_ranking": ("pairwise", {"objective": "rank:pairwise"}, ndcg_shortfall),
}


def load(folder, name, convert=data.as_numbers):
    """The training rows, the test rows and the task. Queries stay whole."""
    table, y, about = data.read(folder, name)
    roles = {"exposure": "sample_weight", "event": "event", "group": "groups"}
    extra = {argument: table.pop(about[role]).to_numpy() for role, argument in roles.items() if role in about}
    y = y / extra["sample_weight"] if "exposure" in about else np.maximum(y, 0.5) if "event" in about else y
    unit = np.unique(extra.get("groups", np.arange(len(y))), return_inverse=True)[1]
    is_test = np.random.default_rng(0).permutation(unit.max() + 1)[unit] % 4 == 0
    X, order = convert(table), np.argsort(unit, kind="stable")
    parts = (order[~is_test[order]], order[is_test[order]])
    return *(Rows(X.take(rows, axis=0), y[rows], {k: v[rows] for k, v in extra.items()}) for rows in parts), about[
        "task"
    ]


def as_matrix(rows, objective, reference=None):
    labels = {"label": rows.y}
    if objective == "survival:aft":
        labels = dict(zip(("label_lower_bound", "label_upper_bound"), intervals(rows).T, strict=True))
    elif objective == "survival:cox":
        labels = {"label": np.where(rows.extra["event"], rows.y, -rows.y)}
    more = {"weight": rows.extra.get("sample_weight"), "qid": rows.extra.get("groups"), "enable_categorical": True}
    return xgboost.QuantileDMatrix(rows.X, ref=reference, max_bin=255, nthread=THREADS, **labels, **more)


def fit_xgboost(train, watched, settings, rounds=100, **stopping):
    matrix = as_matrix(train, settings["objective"])
    classes = {"num_class": train.y.max() + 1} if settings["objective"] == "multi:softprob" else {}
    evals = [(as_matrix(watched, settings["objective"], matrix), "watched")]
    params = {"eta": 0.1, "max_bin": 255, "nthread": THREADS} | settings | classes
    return xgboost.train(params, matrix, rounds, evals=evals, verbose_eval=False, **stopping)


def run(folder, case, repeats):
    loss, settings, error = CASES[case]
    train, test, task = load(folder, case.split(", ")[1])
    estimator = make("boost", task, loss=loss, reg_lambda=None, min_child_weight=None)
    calls = {
        "boost": lambda: estimator.fit(
            train.X, train.y, **train.extra, eval_set=[{"X": test.X, "y": test.y} | test.extra]
        ),
        "xgboost": lambda: fit_xgboost(train, test, settings),
    }
    times, models = race(calls, repeats)
    ours = error(test, getattr(estimator, "predict_proba", estimator.predict)(test.X))
    theirs = error(test, models["xgboost"].inplace_predict(test.X).astype(float))
    return times["boost"], times["xgboost"] / times["boost"], ours, ours / theirs


def main():
    options = parser(__doc__, needs_data=True).parse_args()
    print_setup("scikit-learn")
    columns = {"boost fit": "{:.3f} s", "over xgboost": "{:.1f}x", "test error": "{:.4g}", "error / xgboost": "{:.3f}x"}
    report = Report("Losses", columns)
    for case in chosen(CASES, options.only):
        report.add(case, *run(options.data, case, options.repeats))
    report.summarise()


if __name__ == "__main__":
    main()
