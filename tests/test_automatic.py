"""With no arguments: a validated, averaged model that suits the data."""

import numpy as np
import pytest
from samples import regression, shop
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import KFold

from boost import BoostClassifier, BoostRegressor, DataWarning
from boost._train import binned
from boost.losses import Quantile


def test_it_beats_the_fixed_mode_and_its_score_is_honest():
    (X, y), (X_new, y_new) = regression(2000, noise=1), regression(20_000, noise=1, seed=1)
    model = BoostRegressor().fit(X, y)
    error = root_mean_squared_error(y_new, model.predict(X_new))
    assert error < root_mean_squared_error(y_new, BoostRegressor(n_estimators=100).fit(X, y).predict(X_new))
    assert model.cv_score_ == pytest.approx(root_mean_squared_error(y, model.oof_prediction_))
    assert 0.97 * error < model.cv_score_ < 1.15 * error


def test_out_of_fold_probabilities_give_the_score():
    X, signal = regression(noise=1)
    y = np.digitize(signal, [-1, 1])
    model = BoostClassifier().fit(X, y)
    assert model.cv_score_ == pytest.approx(log_loss(y, model.oof_prediction_))


@pytest.mark.parametrize("seed", range(3))
def test_pure_noise_gets_the_constant(seed):
    random = np.random.default_rng(seed)
    X, y = random.normal(size=(21_000, 10)), random.normal(size=21_000)
    error = root_mean_squared_error(y[1000:], BoostRegressor().fit(X[:1000], y[:1000]).predict(X[1000:]))
    assert error < 1.01 * y[1000:].std()


def test_deep_structure_gets_deeper_trees_than_additive_structure():
    X = np.random.default_rng(0).normal(size=(6000, 5))
    additive, deep = (BoostClassifier().fit(X, y > 0) for y in (X.sum(axis=1), (X + 0.5).prod(axis=1)))
    assert deep.params_["max_depth"][0] > additive.params_["max_depth"][0]


def test_what_the_user_sets_is_obeyed_and_shown():
    model = BoostRegressor(max_depth=2, learning_rate=0.2, reg_lambda=7).fit(*regression())
    assert [model.params_[name] for name in ("max_depth", "learning_rate", "reg_lambda")] == [2, 0.2, 7]
    assert model.params_["n_estimators"] == model.n_estimators_
    assert model.model_.forest.tree_size.max() == 7


@pytest.mark.parametrize("n", [1, 2, 9, 20])
def test_tiny_tables(n):
    X = np.arange(n)[:, None]
    predictions = BoostRegressor().fit(X, X[:, 0] * 2).predict(X)
    assert np.abs(predictions - X[:, 0] * 2).mean() <= 0.6 * np.abs(X[:, 0] * 2 - (n - 1)).mean()


def test_with_time_it_validates_on_the_latest_rows_and_still_learns_from_them():
    time = np.arange(1000.0)
    model = BoostRegressor().fit({"t": time, "x": time % 10}, time % 10 + 9 * (time > 900), time="t")
    assert np.isnan(model.oof_prediction_[:800]).all()
    assert np.isfinite(model.oof_prediction_[800:]).all()
    assert model.predict({"t": 999, "x": 5})[0] > model.predict({"t": 5, "x": 5})[0] + 6


def test_groups_stop_it_from_being_fooled_by_repeats():
    random = np.random.default_rng(0)
    groups = np.arange(1200) % 100
    X, y = random.normal(size=(100, 4))[groups], random.normal(size=100)[groups]
    by_rows = BoostRegressor(cv=KFold(3, shuffle=True, random_state=0)).fit(X, y)
    assert BoostRegressor().fit(X, y, groups=groups).cv_score_ > 0.95 * y.std() > 5 * by_rows.cv_score_


@pytest.mark.parametrize(
    ("params", "arguments", "n_row_sets"),
    [
        ({}, {}, 5),  # all rows, three folds and the pilot's
        ({"cv": 2}, {}, 3),  # the pilot runs on the last fold
        ({}, {"time": "when"}, 2),
        ({}, {"eval_set": [shop(seed=1)]}, 2),
    ],
)
def test_each_distinct_set_of_rows_is_binned_once(params, arguments, n_row_sets, monkeypatch):
    binned_rows, bin_row_sets = [], binned.bin_row_sets

    def recording(matrix, requests, *more):
        binned_rows.extend(None if rows.rows is None else tuple(rows.rows) for rows, _ in requests)
        return bin_row_sets(matrix, requests, *more)

    monkeypatch.setattr(binned, "bin_row_sets", recording)
    BoostRegressor(**params).fit(shop(), "spend", **arguments)
    assert len(binned_rows) == len(set(binned_rows)) == n_row_sets


def test_bands_cover_what_they_should():
    (X, y), (X_new, y_new) = regression(4000, noise=1), regression(20_000, noise=1, seed=1)
    low, high = BoostRegressor(loss=Quantile([0.1, 0.9])).fit(X, y).predict(X_new).T
    assert 0.77 < np.mean((low <= y_new) & (y_new <= high)) < 0.83


def test_many_classes_with_long_steps_do_not_diverge():
    X = np.random.default_rng(0).normal(size=(3000, 3))
    y = np.digitize(X[:, 0], np.linspace(-2, 2, 29))
    assert log_loss(y, BoostClassifier(learning_rate=0.6).fit(X, y).predict_proba(X)) < 0.3


def test_eight_separable_rows_are_separated_and_the_lack_of_validation_is_told():
    X = np.arange(8.0)[:, None]
    with pytest.warns(DataWarning, match="too few rows to validate"):
        model = BoostClassifier().fit(X, X[:, 0] > 3)
    assert np.array_equal(model.predict(X), X[:, 0] > 3)


@pytest.mark.parametrize("argument", ["groups", "time"])
def test_a_few_groups_or_times_are_validated_and_a_single_one_is_told(argument):
    X, y = regression(300)
    model = BoostRegressor().fit(X, y, **{argument: np.arange(300) // 100})
    assert np.isfinite(model.oof_prediction_[200:]).all()
    with pytest.warns(DataWarning, match=f"{argument} leaves nothing to hold out"):
        model = BoostRegressor().fit(X, y, **{argument: np.zeros(300)})
    assert model.cv_score_ == BoostRegressor().fit(X, y).cv_score_


@pytest.mark.parametrize("seed", range(3))
def test_a_dozen_positives_are_ranked(seed):
    X, signal = regression(23_000, noise=2, seed=seed)
    y = signal > np.sort(signal[:3000])[-13]
    assert roc_auc_score(y[3000:], BoostClassifier().fit(X[:3000], y[:3000]).predict_proba(X[3000:])[:, 1]) > 0.8


@pytest.mark.parametrize("huge", [1e7, -1e7])
def test_small_targets_are_learnt_beside_huge_ones(huge):
    X, y = regression(2000)
    is_huge = np.arange(2000) % 10 == 0
    X, y = np.c_[X, is_huge], np.where(is_huge, huge, y)
    errors = BoostRegressor().fit(X[:1000], y[:1000]).predict(X) - y
    assert np.sqrt(np.mean(errors[1000:][~is_huge[1000:]] ** 2)) < 0.7


def test_a_wide_table_gets_a_few_shallow_forests_that_find_its_signal():
    X = np.random.default_rng(0).normal(size=(700, 600))
    y = X[:, 0] + X[:, 1]
    model = BoostRegressor().fit(X[:200], y[:200])
    assert len(model.params_["max_depth"]) == 3
    assert model.score(X[200:], y[200:]) > 0.9


def test_many_outputs_get_fewer_forests():
    X, y = regression(100)
    model = BoostRegressor(max_depth=1, learning_rate=0.5, callbacks=[lambda *_: True])
    assert [model.fit(X, np.tile(y, (k, 1)).T).model_.forest.n_trees / k for k in (2, 100)] == [5, 3]
