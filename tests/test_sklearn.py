"""The estimators behave as scikit-learn expects."""

import numpy as np
import pytest
import sklearn
from samples import shop
from sklearn.calibration import CalibratedClassifierCV
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from boost import BoostClassifier, BoostRegressor

REPEATS = "Unset regularisers count in mean weights, and folds are drawn by row, so a weight is not a repeat."
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": REPEATS,
    "check_sample_weight_equivalence_on_sparse_data": REPEATS,
}


@parametrize_with_checks(
    [BoostRegressor(), BoostRegressor(n_estimators=20), BoostClassifier(), BoostClassifier(n_estimators=20)],
    expected_failed_checks=lambda _: EXPECTED_FAILURES,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def table():
    X = shop()
    return X, X.pop("spend")


def test_a_search_over_a_pipeline_takes_a_raw_table(table):
    pipeline = make_pipeline(FunctionTransformer(), BoostRegressor(n_estimators=30))
    search = GridSearchCV(pipeline, {"boostregressor__learning_rate": [0.001, 0.2]}, cv=3).fit(*table)
    assert search.best_params_ == {"boostregressor__learning_rate": 0.2}
    assert search.best_score_ > 0.9


def test_calibration_takes_a_raw_table(table):
    X, y = table
    calibrated = CalibratedClassifierCV(BoostClassifier(n_estimators=30), cv=3).fit(X, np.where(y > 4, "high", "low"))
    assert calibrated.score(X, np.where(y > 4, "high", "low")) > 0.9


def test_metadata_is_routed_to_fit_and_score(table):
    X, y = table
    exposure = np.random.default_rng(0).uniform(0.2, 5, len(y))
    with sklearn.config_context(enable_metadata_routing=True):
        model = BoostRegressor(n_estimators=50).set_fit_request(exposure=True, groups=True)
        model.set_score_request(exposure=True)
        routed = {"exposure": exposure, "groups": np.arange(len(y)) % 9}
        assert cross_val_score(model, X, y * exposure, cv=GroupKFold(3), params=routed).min() > 0.9


def test_inspection_tools(table):
    X, y = table[0].astype({"age": float}), table[1]
    model = BoostRegressor(n_estimators=40).fit(X, y)
    effect = partial_dependence(model, X, ["age"], grid_resolution=5)["average"][0]
    assert np.all(np.diff(effect) > 0.3)
    assert (
        X.columns[permutation_importance(model, X, y, n_repeats=2, random_state=0).importances_mean.argmax()] == "city"
    )
