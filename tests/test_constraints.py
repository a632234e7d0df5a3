"""Monotone and interaction constraints, and going on from a model."""

import numpy as np
import pytest
from samples import CASES, fit_case, regression, shop

from boost import BoostClassifier, BoostRegressor, BoostSurvival


def along(column, X):
    grid = np.repeat(X[:40], 25, axis=0)
    grid[:, column] = np.tile(np.linspace(-3, 3, 25), 40)
    return grid


@pytest.mark.parametrize("case", CASES)
def test_monotone_constraints_hold_under_every_loss(case, mode):
    X, signal = regression(400, noise=1)
    model = fit_case(case, X, signal, monotone_constraints={0: 1, 1: -1}, subsample=0.8, **mode)
    for column, direction in ((0, 1), (1, -1)):
        raw = model.predict_raw(along(column, X)).reshape(40, 25, -1)
        steps = direction * np.diff(raw[..., :1] if case == "normal" else raw, axis=1)
        assert steps.min() >= -1e-12
        assert column == 1 or steps.max() > 0


def test_a_monotone_date_has_no_calendar_parts_to_break_it():
    table = shop()
    model = BoostRegressor(n_estimators=30, monotone_constraints={"when": 1}).fit(table, "spend")
    assert np.diff(model.predict(table.iloc[[0] * 1200].assign(when=np.sort(table.when)))).min() >= 0


@pytest.mark.parametrize("case", ["squared_error", "absolute_error", "multiclass", "ndcg", "cox"])
def test_columns_in_different_groups_act_additively(case, mode):
    X, signal = regression()
    model = fit_case(case, X, signal, interaction_constraints=[[0, 1], [2]], **mode)
    for columns in ([0, 1], [2], [3]):
        a, b = X[:100], X[100:200]
        mixed_a, mixed_b = a.copy(), b.copy()
        mixed_a[:, columns], mixed_b[:, columns] = b[:, columns], a[:, columns]
        raw = model.predict_raw
        np.testing.assert_allclose(raw(a) + raw(b), raw(mixed_a) + raw(mixed_b), atol=1e-9)


def test_columns_in_one_group_do_interact():
    X, y = regression()
    assert BoostRegressor(n_estimators=80, interaction_constraints=[[1, 3]]).fit(X, y).score(X, y) > 0.97


@pytest.mark.parametrize("classify", [False, True])
def test_going_on_equals_one_longer_fit(classify, tmp_path):
    X, y = regression()
    estimator, y = (BoostClassifier, np.digitize(y, [-1, 1])) if classify else (BoostRegressor, y)
    estimator(n_estimators=8, subsample=0.8).fit(X, y).save(tmp_path / "start")
    longer = estimator(n_estimators=5, subsample=0.8).fit(X, y, init_model=tmp_path / "start")
    assert longer.n_estimators_ == 13
    np.testing.assert_allclose(
        longer.predict_raw(X), estimator(n_estimators=13, subsample=0.8).fit(X, y).predict_raw(X), atol=1e-6
    )


def test_going_on_learns_new_categories_and_keeps_the_old_trees(mode):
    old, new = shop(), shop(seed=1)
    new.loc[:300, "city"], new.loc[:300, "spend"] = "Accra", 20
    start = BoostRegressor(n_estimators=20).fit(old, "spend")
    model = BoostRegressor(**mode).fit(new, "spend", init_model=start)
    assert np.array_equal(model.predict(new, rounds=20), start.predict(new))
    assert model.predict(new[:300]).mean() > 18


def test_going_on_from_risks_to_times_is_refused():
    X, signal = regression()
    with pytest.raises(ValueError, match="init_model"):
        BoostSurvival(loss="aft").fit(X, np.exp(signal), init_model=fit_case("cox", X, signal, n_estimators=2))


def test_going_on_under_another_link_is_refused():
    X, y = regression()
    with pytest.raises(ValueError, match="init_model"):
        BoostRegressor(loss="gamma").fit(X, np.exp(y), init_model=BoostRegressor(n_estimators=2).fit(X, y))
