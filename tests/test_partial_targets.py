"""Among several targets, each learns from and is scored on the rows where it is known."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from boost import BoostClassifier, BoostRegressor, DataError, losses


class LogCosh(losses.Loss):
    def value(self, y, raw):
        return np.logaddexp(raw - y, y - raw)


def with_gaps(n=600, seed=0):
    """Shares, which every loss can take. The second is missing mostly where it is high."""
    random = np.random.default_rng(seed)
    X = random.integers(12, size=(n, 3)).astype(float)
    Y = 1 / (1 + np.exp(1 - X[:, :2] / 4 - random.normal(size=(n, 2)) / 3))
    Y[random.random((n, 2)) < np.column_stack([np.full(n, 0.2), X[:, 1] / 14])] = np.nan
    return X, Y


@pytest.mark.parametrize(
    "loss",
    [
        *("squared_error", "absolute_error", "huber", losses.Quantile(0.8), "log_loss", LogCosh()),
        *("poisson", "gamma", "tweedie", losses.NegativeBinomial(0.5)),
    ],
    ids=lambda loss: loss if isinstance(loss, str) else type(loss).__name__,
)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_each_target_gets_the_model_of_its_known_rows(loss, is_weighted):
    X, Y = with_gaps()
    weight = 1.0 + is_weighted * (np.arange(len(X)) % 3)
    model = BoostRegressor(loss=loss, n_estimators=5, max_depth=2, learning_rate=0.5, min_samples_leaf=5, reg_lambda=2)
    together = model.fit(X, Y, weight).predict(X)
    for y, found in zip(Y.T, together.T, strict=True):
        known = ~np.isnan(y)
        np.testing.assert_allclose(found, model.fit(X[known], y[known], weight[known]).predict(X), rtol=1e-4)


@pytest.mark.parametrize("params", [{}, {"vector_leaves": True, "n_estimators": 150}, {"method": "friedman"}], ids=str)
def test_targets_that_are_never_known_together_are_learnt(params):
    level = np.random.default_rng(0).integers(5, size=900)
    truth = np.column_stack([level, level % 2 * 5.0])
    table = pd.DataFrame(np.where(np.arange(900)[:, None] % 2 == [0, 1], truth, np.nan), columns=["a", "b"])
    table["level"] = level
    np.testing.assert_allclose(BoostRegressor(**params).fit(table, ["a", "b"]).predict(table), truth, atol=0.1)


def test_a_target_that_is_known_in_one_row_is_that_value(mode):
    X, Y = with_gaps()
    Y[:, 1], Y[7, 1] = np.nan, 0.3
    table = pd.DataFrame({"x": X[:, 0], "level": X[:, 1].astype(str).astype(object) + "a"})
    np.testing.assert_allclose(BoostRegressor(**mode).fit(table, Y).predict(table)[:, 1], 0.3, atol=1e-6)


def test_each_target_gets_its_own_dispersion(mode):
    random = np.random.default_rng(0)
    Y = random.gamma([2, 20], size=(6000, 2))
    Y[random.random((6000, 2)) < 0.5] = np.nan
    model = BoostRegressor(loss="gamma", **mode).fit(random.integers(2, size=(6000, 1)), Y)
    assert model.model_.response.fitted["dispersion"] == pytest.approx([1 / 2, 1 / 20], rel=0.15)


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("rmse", metrics.root_mean_squared_error),
        ("mae", metrics.mean_absolute_error),
        ("mape", metrics.mean_absolute_percentage_error),
        ("pinball", metrics.mean_pinball_loss),
        ("gamma_deviance", metrics.mean_gamma_deviance),
    ],
)
@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
def test_metrics_are_means_over_the_known_cells(name, reference, loss):
    (X, Y), (X_new, Y_new), weight = with_gaps(), with_gaps(seed=1), 1.0 + np.arange(600) % 3
    model = BoostRegressor(loss=loss, n_estimators=5, eval_metric=name)
    model.fit(X, Y, eval_set=[{"X": X_new, "y": Y_new, "sample_weight": weight}])
    known = ~np.isnan(Y_new)
    expected = reference(Y_new[known], model.predict(X_new)[known], sample_weight=weight[known.nonzero()[0]])
    assert model.cv_score_ == pytest.approx(expected)


def by_column(reference, Y, predictions):
    return np.mean([reference(y[~np.isnan(y)], p[~np.isnan(y)]) for y, p in zip(Y.T, predictions.T, strict=True)])


def test_score_and_a_metric_function_are_averaged_over_the_targets():
    (X, Y), (X_new, Y_new) = with_gaps(), with_gaps(seed=1)
    model = BoostRegressor(n_estimators=5, eval_metric=metrics.r2_score).fit(X, Y, eval_set=[(X_new, Y_new)])
    expected = by_column(metrics.r2_score, Y_new, model.predict(X_new))
    assert (model.cv_score_, model.score(X_new, Y_new)) == pytest.approx((expected, expected))
    assert model.score(X_new, pd.DataFrame(Y_new).astype("Float64")) == pytest.approx(expected)


def test_labels_may_be_missing_too(mode):
    (X, Y), (X_new, Y_new) = ((X, Y.round()) for X, Y in (with_gaps(), with_gaps(seed=1)))
    model = BoostClassifier(eval_metric="auc", **mode).fit(X, Y, eval_set=[(X_new, Y_new)])
    assert model.cv_score_ == pytest.approx(by_column(metrics.roc_auc_score, Y_new, model.predict_proba(X_new)))
    assert model.cv_score_ > 0.9
    is_right = ((model.predict(X_new) == Y_new) | np.isnan(Y_new)).all(axis=1)
    assert model.score(X_new, Y_new) == pytest.approx(is_right[~np.isnan(Y_new).all(axis=1)].mean())


def test_what_is_still_refused():
    X, Y = with_gaps()
    with pytest.raises(DataError, match="NaN"):
        BoostRegressor().fit(X, Y[:, 0])
    with pytest.raises(DataError, match="every row of its column 1"):
        BoostRegressor().fit(X, Y * [1, np.nan])
    Y[:4, 1] = np.nan, np.nan, np.nan, np.inf
    with pytest.raises(DataError, match="finite") as error:
        BoostRegressor().fit(X, Y)
    assert error.value.row == 3
    Y[3, 1] = -1
    with pytest.raises(DataError, match="at least 0") as error:
        BoostRegressor(loss="poisson").fit(X, Y)
    assert error.value.row == 3
