"""Each loss has the right derivatives, the right start and the right leaves."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import CASES, fit_case, regression
from scipy import optimize, stats
from sklearn.ensemble import GradientBoostingClassifier

from boost import BoostClassifier, BoostRegressor, losses
from boost.losses import AFT, Huber, Quantile, Tweedie
from boost.losses._registry import BY_NAME

STUMP = {"n_estimators": 1, "learning_rate": 1, "max_depth": 1, "reg_lambda": 0, "min_child_weight": 0}


@pytest.fixture(scope="module")
def quartiles():
    random = np.random.default_rng(4)
    x = random.uniform(0, 1, 400)
    counts = random.poisson(np.exp(0.2 + 3 * x))
    flags = random.uniform(size=400) < 1 / (1 + np.exp(1.5 - 3 * x))
    return np.digitize(x, np.quantile(x, [0.25, 0.5, 0.75]))[:, None], counts, flags


def test_first_order_boosting_of_counts_gives_the_published_figures(quartiles):
    X, counts, _ = quartiles
    model = BoostRegressor(method="gradient", n_estimators=60, reg_lambda=0).fit(X, counts)
    errors = [np.sqrt(np.mean((model.predict(X, rounds=k) - counts) ** 2)) for k in (0, 60)]
    assert errors == pytest.approx([7.25, 3.42], abs=0.005)


def test_first_order_boosting_of_flags_gives_the_published_figures(quartiles):
    X, _, flags = quartiles
    model = BoostClassifier(method="gradient", n_estimators=60, reg_lambda=0, base_score=0.5).fit(X, flags)
    errors = [-np.log(model.predict_proba(X, rounds=k)[np.arange(400), flags * 1]).mean() for k in (0, 60)]
    assert errors == pytest.approx([0.693, 0.597], abs=0.0005)


def test_the_published_newton_leaf():
    start = stats.logistic.ppf([0.5, 0.9, 0.99])
    model = BoostRegressor(loss="log_loss", base_score=0.5, **STUMP).fit(np.zeros((3, 1)), np.ones(3), offset=start)
    assert model.predict_raw([[0]], offset=0)[0] == pytest.approx(1.74, abs=0.005)


@pytest.mark.parametrize("method", ["gradient", "friedman"])
def test_under_squared_error_all_methods_are_one(method):
    X, y = regression()
    weight = np.arange(len(y)) % 3 + 1
    newton, other = (
        BoostRegressor(method=m, n_estimators=20, subsample=0.8).fit(X, y, weight) for m in ("newton", method)
    )
    assert np.array_equal(newton.predict(X), other.predict(X))


@pytest.mark.parametrize(("loss", "edges"), [("log_loss", [0]), ("exponential", [0]), ("log_loss", [-1, 1])])
def test_friedmans_method_is_scikit_learns(loss, edges):
    X, signal = regression(800, noise=2)
    X, y = np.round(X, 1), np.digitize(signal, edges)
    common = {"loss": loss, "n_estimators": 12, "max_depth": 2}
    ours = BoostClassifier(method="friedman", reg_lambda=0, **common).fit(X, y)
    theirs = GradientBoostingClassifier(**common).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize(
    "loss",
    [loss() for loss in BY_NAME.values() if "ranking" not in loss.tasks]
    + [Quantile([0.1, 0.7]), Huber(0.3), Tweedie(1.2), AFT("logistic", 0.6), AFT("extreme", 1.4)],
    ids=repr,
)
def test_derivatives_match_numerical_ones(loss):
    assert losses.check(loss) is None


@pytest.mark.parametrize("distribution", ["normal", "logistic", "extreme"])
def test_derivatives_under_interval_and_left_censoring(distribution):
    assert losses.check(AFT(distribution, 0.8), y=[[0, 1], [0.5, 2], [1, 1.1], [0, np.inf]] * 5) is None


def test_softmax_derivatives():
    random = np.random.default_rng(0)
    assert losses.check(losses.LogLoss(), random.integers(4, size=20), random.normal(size=(20, 4))) is None


@pytest.mark.parametrize("case", CASES)
def test_every_loss_learns_the_signal(case, mode):
    (X, signal), (X_new, signal_new) = regression(), regression(seed=1)
    raw = fit_case(case, X, signal, **mode).predict_raw(X_new)
    first_or_last = raw if raw.ndim == 1 else raw[:, -1 if case == "multiclass" else 0]
    assert stats.spearmanr(first_or_last, signal_new).statistic > 0.75


@pytest.mark.parametrize(
    "loss", [losses.SquaredError(), Huber(0.5), losses.Poisson(), losses.Gamma(), Tweedie(), losses.NegativeBinomial(2)]
)
def test_the_intercept_minimises_the_loss_beside_an_offset(loss):
    random = np.random.default_rng(0)
    y, offset, weight = random.gamma(2, size=200), random.normal(size=200), random.uniform(1, 3, 200)
    model = BoostRegressor(loss=loss, n_estimators=1, balance_totals=False).fit(
        np.zeros((200, 1)), y, weight, offset=offset
    )
    best = optimize.minimize_scalar(lambda c: loss.value(y, offset + c) @ weight).x
    assert model.predict_raw([[0]], offset=0, rounds=0)[0] == pytest.approx(best, abs=1e-5)
    with pytest.raises(ValueError, match="offset"):
        model.predict([[0]])


@given(
    st.lists(st.integers(-5, 5), min_size=1, max_size=30), st.sampled_from([0.1, 0.25, 0.5, 0.9]), st.integers(0, 99)
)
def test_quantile_leaves_are_exact(values, level, seed):
    weight = np.random.default_rng(seed).integers(1, 4, len(values))
    X, y = np.repeat([[0], [1]], len(values), axis=0), np.r_[values, np.add(values, 100)]
    model = BoostRegressor(loss=Quantile(level), **STUMP).fit(X, y, np.tile(weight, 2))
    expected = np.quantile(np.repeat(values, weight), level, method="averaged_inverted_cdf")
    assert model.predict([[0], [1]]) == pytest.approx([expected, expected + 100])


def test_huber_leaves_are_exact():
    values = np.random.default_rng(0).standard_cauchy(200)
    model = BoostRegressor(loss=Huber(1), **STUMP).fit(np.repeat([[0], [1]], 200, axis=0), np.r_[values, values + 50])
    best = optimize.minimize_scalar(lambda c: Huber(1).value(values, c).sum()).x
    assert model.predict([[0], [1]]) == pytest.approx([best, best + 50], abs=1e-5)


def test_close_quantiles_never_cross(mode):
    X, y = regression(noise=1)
    predictions = BoostRegressor(loss=Quantile([0.4, 0.5, 0.6]), **mode).fit(X, y).predict(regression(5000, seed=1)[0])
    assert np.all(np.diff(predictions) >= 0)


@pytest.mark.parametrize(
    "case", ["squared_error", "absolute_error", "huber", "quantiles", "normal", "gamma", "tweedie", "aft"]
)
@pytest.mark.parametrize("factor", [1e-8, 1e20])
def test_the_unit_of_the_target_changes_nothing(case, factor, mode):
    X, signal = regression(300)
    estimator, loss, make = CASES[case]
    arguments = make(signal)
    plain = estimator(loss=loss, **mode).fit(X, **arguments).predict(X)
    scaled = estimator(loss=loss, **mode).fit(X, **arguments | {"y": arguments["y"] * factor}).predict(X)
    np.testing.assert_allclose(scaled / factor, plain, atol=1e-4 * plain.std())


@pytest.mark.parametrize("case", ["squared_error", "absolute_error", "huber", "quantiles", "normal"])
def test_a_shift_of_the_target_changes_nothing(case, mode):
    X, signal = regression(300)
    signal = (signal + 1e9) - 1e9
    plain, shifted = (fit_case(case, X, signal + shift, **mode).predict(X) - shift for shift in (0, 1e9))
    # Scores near 1e9 are rounded to 1e-7, which in a long fit turns a near tie between splits now and then.
    assert np.abs(shifted - plain).mean() < (1e-5 if mode["n_estimators"] else 0.05)


def test_poisson_with_a_few_enormous_counts_does_not_overshoot(mode):
    random = np.random.default_rng(0)
    X = random.normal(size=(4000, 3))
    y = random.poisson(np.where(X[:, 0] > 2.57, 1e6, 1))
    predictions = BoostRegressor(loss="poisson", **mode).fit(X, y).predict(X)
    assert predictions.max() < 1.5 * y.max()
    assert predictions.sum() == pytest.approx(y.sum())


def test_tweedie_predictions_add_up_to_the_training_total(mode):
    random = np.random.default_rng(0)
    X, exposure = random.normal(size=(5000, 3)), random.uniform(0.1, 1, 5000)
    y = (random.random(5000) < 0.08 * exposure) * random.lognormal(7 + X[:, 0] / 2, 1.5)
    model = BoostRegressor(loss="tweedie", **mode).fit(X, y, exposure=exposure)
    assert model.predict(X, exposure=exposure).sum() == pytest.approx(y.sum())
    assert model.set_params(balance_totals=False).fit(X, y, exposure=exposure).predict(X) @ exposure < 0.999 * y.sum()


def test_exposure_is_a_rate_with_a_weight_and_a_named_one_is_read_again():
    X, signal = regression()
    exposure = np.random.default_rng(0).uniform(0.5, 9, len(X))
    y = np.floor(np.exp(signal / 2) * exposure)
    model = BoostRegressor(loss="poisson", n_estimators=10)
    rate = model.fit(X, y / exposure, exposure).predict(X)
    assert np.array_equal(model.fit(X, y, exposure=exposure).predict(X), rate)
    table = {f"x{j}": column for j, column in enumerate(X.T)} | {"years": exposure}
    assert np.array_equal(model.fit(table, y, exposure="years").predict(table), rate * exposure)


@pytest.mark.parametrize(
    ("loss", "draw"),
    [
        ("normal", lambda random, x: random.normal(3 * x, 0.5 + 2 * x)),
        ("poisson", lambda random, x: random.poisson(50 + 50 * x)),
        ("negative_binomial", lambda random, x: random.poisson(random.gamma(4, 20 + 20 * x))),
        ("gamma", lambda random, x: random.gamma(3, 1 + 4 * x)),
    ],
)
def test_predicted_distributions_cover_new_rows(loss, draw, mode):
    random = np.random.default_rng(0)
    x = random.integers(2, size=6000)
    model = BoostRegressor(loss=loss, learning_rate=0.2, **mode).fit(x[:, None], draw(random, x))
    distribution, y = model.predict_distribution(x[:, None]), draw(random, x)
    low, high = distribution.interval(0.8)
    for group in (x == 0, x == 1):
        assert 0.77 < np.mean(((y >= low) & (y <= high))[group]) < 0.86
    assert distribution.mean() == pytest.approx(model.predict(x[:, None]))


def test_a_loss_without_a_distribution_says_so():
    with pytest.raises(ValueError, match="defines no distribution"):
        BoostRegressor(n_estimators=1).fit(*regression()).predict_distribution(np.zeros((1, 4)))


@pytest.mark.parametrize("labels", [["b", "a", "c"], [7, -1, 3], [2.0, 0.0, 5.0]])
def test_labels_come_back_as_given_and_a_class_of_one_row_keeps_its_column(labels, mode):
    X, signal = regression()
    y = np.array(labels)[np.r_[2, signal[1:] > 0]]
    model = BoostClassifier(**mode).fit(X, y)
    assert model.classes_.tolist() == sorted(labels)
    assert np.mean(model.predict(X) == y) > 0.9
    assert model.predict_proba(X).sum(axis=1) == pytest.approx(np.ones(len(y)))


def test_class_weight_is_a_sample_weight():
    X, signal = regression()
    y = np.where(signal > 2, "rare", "usual")
    weight = np.where(y == "rare", 1 / np.sum(y == "rare"), 1 / np.sum(y == "usual"))
    expected = BoostClassifier(n_estimators=9).fit(X, y, weight).predict_proba(X)
    for class_weight in ("balanced", {"rare": weight.max() / weight.min()}):
        found = BoostClassifier(n_estimators=9, class_weight=class_weight).fit(X, y).predict_proba(X)
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_vector_leaves_serve_all_classes_with_one_tree_a_round():
    X, signal = regression()
    model = fit_case("multiclass", X, signal, n_estimators=60, vector_leaves=True)
    assert model.apply(X).shape == (len(X), 60)
    assert model.score(X, np.digitize(signal, [-1, 0, 1])) > 0.9
