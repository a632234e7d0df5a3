"""Every metric against an independent one."""

import itertools
from functools import partial

import numpy as np
import pytest
from samples import CASES, regression
from sklearn import metrics

from boost import BoostRanker, BoostSurvival

X, SIGNAL = regression(240)
WEIGHT = np.random.default_rng(0).uniform(0.5, 2, 240)


def validated(case, metric, weight):
    """The reported metric of a coarse model, whose scores have many ties, and the model."""
    estimator, loss, make = CASES[case]
    arguments = make(SIGNAL)
    model = estimator(loss=loss, n_estimators=3, max_depth=2, eval_metric=metric, balance_totals=False)
    model.fit(X, **arguments, eval_set=[{"X": X, "sample_weight": weight} | arguments])
    return next(iter(model.evals_result_["validation_0"].values()))[-1], model, arguments


@pytest.mark.parametrize("weight", [None, WEIGHT])
@pytest.mark.parametrize(
    ("case", "name", "oracle"),
    [
        ("squared_error", "rmse", metrics.root_mean_squared_error),
        ("gamma", "rmse", metrics.root_mean_squared_error),
        ("squared_error", "mae", metrics.mean_absolute_error),
        ("absolute_error", "mae", metrics.mean_absolute_error),
        ("gamma", "mape", metrics.mean_absolute_percentage_error),
        ("poisson", "poisson_deviance", metrics.mean_poisson_deviance),
        ("gamma", "poisson_deviance", metrics.mean_poisson_deviance),
        ("gamma", "gamma_deviance", metrics.mean_gamma_deviance),
        ("tweedie", "tweedie_deviance", partial(metrics.mean_tweedie_deviance, power=1.5)),
        ("squared_error", "pinball", metrics.mean_pinball_loss),
        (
            "quantiles",
            "pinball",
            lambda y, p, **w: np.mean(
                [metrics.mean_pinball_loss(y, q, alpha=a, **w) for q, a in zip(p.T, (0.2, 0.5, 0.8), strict=True)]
            ),
        ),
        ("binary", "error", metrics.zero_one_loss),
        ("multiclass", "error", metrics.zero_one_loss),
        ("squared_error", metrics.median_absolute_error, metrics.median_absolute_error),
    ],
)
def test_metrics_of_predictions(case, name, oracle, weight):
    found, model, arguments = validated(case, name, weight)
    assert found == pytest.approx(oracle(arguments["y"], model.predict(X), sample_weight=weight))


@pytest.mark.parametrize("weight", [None, WEIGHT])
@pytest.mark.parametrize("case", ["exponential", "binary", "multiclass"])
@pytest.mark.parametrize(
    ("name", "oracle"),
    [
        ("log_loss", metrics.log_loss),
        ("auc", metrics.roc_auc_score),
        ("average_precision", metrics.average_precision_score),
    ],
)
def test_metrics_of_probabilities(case, name, oracle, weight):
    found, model, arguments = validated(case, name, weight)
    one_hot, probabilities = arguments["y"][:, None] == model.classes_, model.predict_proba(X)
    columns = slice(None) if case == "multiclass" else 1
    assert found == pytest.approx(oracle(one_hot[:, columns], probabilities[:, columns], sample_weight=weight))


@pytest.mark.parametrize("top", [3, None])
def test_ndcg_averages_over_ties_as_scikit_learn_does(top):
    found, model, arguments = validated("ndcg", f"ndcg@{top}" if top else "ndcg", None)
    gains, scores = (2.0 ** arguments["y"] - 1).reshape(-1, 20).T, model.predict(X).reshape(-1, 20).T
    assert found == pytest.approx(metrics.ndcg_score(gains, scores, k=top))


def test_map_is_the_mean_over_all_orders_of_tied_rows():
    x, y, groups = np.array([[3], [2], [2], [2], [1], [1]]), np.array([0, 1, 1, 0, 1, 0]), np.zeros(6)
    model = BoostRanker(n_estimators=1, min_child_weight=0, eval_metric="map@4")
    scores = model.fit(x, y, groups=groups, eval_set=[{"X": x, "y": y, "groups": groups}]).predict(x)
    orders = [list(order) for order in itertools.permutations(range(6)) if np.all(np.diff(scores[list(order)]) <= 0)]
    expected = np.mean([(y[order].cumsum() / np.arange(1, 7) * y[order])[:4].sum() / 3 for order in orders])
    assert model.evals_result_["validation_0"]["map@4"] == pytest.approx([expected])


@pytest.mark.parametrize(("loss", "sign"), [("aft", 1), ("cox", -1)])
def test_concordance_counts_comparable_pairs(loss, sign):
    time, event = np.ceil(np.exp(SIGNAL / 2)), np.arange(240) % 3 > 0
    model = BoostSurvival(loss=loss, n_estimators=3, max_depth=2, eval_metric="concordance")
    model.fit(X, time, event=event, eval_set=[{"X": X, "y": time, "event": event, "sample_weight": WEIGHT}])
    late = sign * model.predict(X)
    first = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
    expected = np.average((1 + np.sign(late - late[:, None])) / 2, weights=first * np.outer(WEIGHT, WEIGHT))
    assert model.evals_result_["validation_0"]["concordance"][-1] == pytest.approx(expected)
    assert model.score(X, time, WEIGHT, event=event) == pytest.approx(expected)
    assert expected > 0.8
