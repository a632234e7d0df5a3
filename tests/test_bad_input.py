"""Bad input gets an error that names the argument, the column or the row."""

import numpy as np
import pandas as pd
import pytest
from samples import regression
from sklearn.exceptions import NotFittedError

from boost import BoostClassifier, BoostRanker, BoostRegressor, BoostSurvival
from boost.losses import AFT, Huber, Quantile, Tweedie

X, Y = regression(60)


def spoilt(values, bad):
    values = np.array(values, float)
    values[[7, 9]] = bad
    return values


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("argument", ["y", "sample_weight", "offset", "exposure", "time"])
def test_a_value_that_is_not_finite_is_named_with_its_row(argument, bad, mode):
    with pytest.raises(ValueError, match=rf"{argument} must .* row 7"):
        BoostRegressor(**mode).fit(X, **{"y": Y} | {argument: spoilt(np.ones(60), bad)})


@pytest.mark.parametrize(
    ("estimator", "arguments", "message"),
    [
        (BoostRegressor(), {"y": Y, "sample_weight": spoilt(np.ones(60), -1)}, "sample_weight .* row 7"),
        (BoostRegressor(), {"y": Y, "sample_weight": np.zeros(60)}, "zero weight"),
        (BoostRegressor(), {"y": Y, "exposure": spoilt(np.ones(60), 0)}, "exposure .* row 7"),
        (BoostRegressor(), {"y": Y[:50]}, "y has 50 rows, but X has 60"),
        (BoostRegressor(), {"y": ["a"] * 60}, "y must hold numbers"),
        (BoostRegressor(), {"y": "price"}, "'price'"),
        (BoostRegressor(), {"y": Y, "eval_set": [(X, spoilt(Y, np.nan))]}, r"eval_set\[0\]: y .* row 7"),
        (BoostRegressor(), {"y": Y, "eval_set": [(X[:, :3], Y)]}, r"eval_set\[0\]: X has 3 features"),
        (BoostRegressor(), {"y": Y, "offset": Y, "eval_set": [(X, Y)]}, r"eval_set\[0\]: offset"),
        (BoostRegressor(loss="poisson"), {"y": spoilt(np.ones(60), -1)}, "poisson .* row 7"),
        (BoostRegressor(loss="poisson"), {"y": np.zeros(60)}, "0 in every row"),
        (BoostRegressor(loss="gamma"), {"y": spoilt(np.ones(60), 0)}, "positive .* row 7"),
        (BoostRegressor(loss="log_loss"), {"y": spoilt(np.ones(60), 2)}, "share .* row 7"),
        (BoostRegressor(loss=lambda y, raw: spoilt(raw, np.nan), n_estimators=2), {"y": Y}, "gradient .* row 7"),
        (BoostRegressor(loss=lambda y, raw: (raw - y)[1:]), {"y": Y}, "gradient must have the shape"),
        (BoostRegressor(n_estimators=900, learning_rate=50), {"y": Y}, "learning_rate"),
        (BoostClassifier(), {"y": Y}, "continuous"),
        (BoostClassifier(), {"y": np.ones(60)}, "one class"),
        (BoostClassifier(), {"y": ["a", "b", None] * 20}, "y .* row 2"),
        (BoostClassifier(), {"y": Y > 0, "eval_set": [(X, np.where(np.arange(60) < 7, 0, 5))]}, "classes seen.* row 7"),
        (BoostClassifier(class_weight={"cat": 2}), {"y": Y > 0}, "class_weight has 'cat'"),
        (BoostClassifier(loss="exponential"), {"y": np.arange(60) % 3}, "loss for a multiclass"),
        (BoostClassifier(base_score=1), {"y": Y > 0}, "base_score"),
        (BoostRanker(), {"y": Y > 0}, "groups"),
        (BoostRanker(), {"y": spoilt(np.ones(60), 99), "groups": -np.arange(60) // 20}, "grade .* row 7"),
        (BoostSurvival(), {"y": spoilt(np.ones(60), -1)}, "y .* row 7"),
        (BoostSurvival(), {"y": np.ones(60), "event": spoilt(np.ones(60), 2)}, "event .* row 7"),
        (BoostSurvival(loss="cox"), {"y": np.tile([1, 2], (60, 1))}, "aft takes intervals"),
    ],
)
def test_bad_per_row_arguments(estimator, arguments, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(X, **arguments)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_estimators", 0),
        ("n_estimators", 2.5),
        ("learning_rate", -0.1),
        ("learning_rate", np.nan),
        ("max_depth", 0),
        ("max_depth", 10**6),
        ("max_leaves", 1),
        ("max_bin", 65_536),
        ("subsample", 1.5),
        ("reg_lambda", "1"),
        ("method", "sgd"),
        ("loss", "mse"),
        ("loss", "cox"),
        ("eval_metric", "auc"),
        ("cv", 1),
        ("cv", 100),
        ("device", "cuda"),
        ("n_jobs", 0),
        ("monotone_constraints", [1, 0]),
        ("monotone_constraints", {0: 2}),
        ("interaction_constraints", [[0, 9]]),
        ("categorical_features", ["age"]),
    ],
)
def test_a_parameter_out_of_range_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        BoostRegressor(**{name: value}).fit(X, Y)


def test_a_misspelt_parameter_is_named():
    with pytest.raises(TypeError, match="max_dept"):
        BoostRegressor(max_dept=3)
    with pytest.raises(ValueError, match="max_dept"):
        BoostRegressor().set_params(max_dept=3)


@pytest.mark.parametrize(
    "make", [lambda: Quantile(1), lambda: Quantile([0.9, 0.1]), lambda: Huber(0), lambda: Tweedie(3), lambda: AFT("t")]
)
def test_a_bad_setting_of_a_loss_is_named(make):
    with pytest.raises(ValueError, match=r"'s \w+ must be"):
        make()


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (X[:, 0], "2 dimensions"),
        (X[:, :0], "0 feature"),
        (X * 1j, "Complex"),
        (np.broadcast_to(0.0, (2**31, 1)), "limits"),
        (pd.DataFrame(X, columns=list("abca")), "more than one column named 'a'"),
    ],
)
def test_a_table_of_the_wrong_shape(table, message):
    with pytest.raises(ValueError, match=message):
        BoostRegressor().fit(table, Y)


def test_whole_numbers_that_are_really_a_measurement_are_refused_as_classes():
    with pytest.raises(ValueError, match="BoostRegressor"):
        BoostClassifier().fit(np.zeros((50_000, 1)), np.arange(50_000))


def test_bad_predict_calls():
    with pytest.raises(NotFittedError):
        BoostRegressor().predict(X)
    model = BoostRegressor(n_estimators=3).fit(X, Y)
    with pytest.raises(ValueError, match="X has 3 features"):
        model.predict(X[:, :3])
    with pytest.raises(ValueError, match="rounds"):
        model.predict(X, rounds=4)
