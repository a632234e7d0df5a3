"""Sample weights."""

import numpy as np
import pandas as pd
import pytest
from samples import CASES, fit_case, regression, shop

from boost import BoostRegressor


@pytest.mark.parametrize("case", CASES)
def test_weight_zero_equals_leaving_the_row_out(case, mode):
    estimator, loss, make = CASES[case]
    table = shop(300)
    arguments = make(table.pop("spend").to_numpy() - 3)
    wild = table.assign(age=10**9, city="nowhere", score=-np.inf, when=pd.Timestamp("1970-01-01"))
    order = np.arange(600).reshape(2, 300).T.ravel()
    padded = {name: np.concatenate([values, values[::-1]])[order] for name, values in arguments.items()}
    params = {"loss": loss, "subsample": 0.8, "learning_rate": 0.3} | mode
    model = estimator(**params).fit(pd.concat([table, wild]).iloc[order], sample_weight=(order < 300) * 1, **padded)
    assert model.model_.to_bytes() == estimator(**params).fit(table, **arguments).model_.to_bytes()


@pytest.mark.parametrize("factor", [1e-8, 1 / 600, 1e12])
@pytest.mark.parametrize("case", ["squared_error", "binary", "poisson", "quantiles"])
def test_scaling_all_weights_changes_nothing(case, factor, mode):
    X, signal = regression()
    scaled = fit_case(case, X, signal, np.full(600, factor), **mode)
    assert np.array_equal(scaled.predict_raw(X), fit_case(case, X, signal, **mode).predict_raw(X))


def test_scaling_uneven_weights_changes_nothing():
    X, y = regression()
    weight = np.random.default_rng(0).uniform(0.1, 3, 600)
    plain, scaled = (BoostRegressor(n_estimators=20).fit(X, y, weight * factor).predict(X) for factor in (1, 3e-7))
    np.testing.assert_allclose(scaled, plain, atol=1e-5)


def test_with_regularisers_set_a_weight_is_a_repeat():
    X, y = regression(200)
    weight = np.arange(200) % 4
    model = BoostRegressor(n_estimators=10, reg_lambda=2, min_child_weight=3)
    expected = model.fit(X.repeat(weight, axis=0), y.repeat(weight)).predict(X)
    np.testing.assert_allclose(model.fit(X, y, weight).predict(X), expected, atol=1e-6)
