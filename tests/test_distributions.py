"""Predicted distributions cover rows that the model has not seen, however long it was trained."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import boost
from boost import BoostRegressor, BoostSurvival, Checkpoint
from boost.losses import AFT

LOSSES = ["normal", "gamma", "negative_binomial", "aft"]
N_NEW = 4000


def draw(loss, score, exposure=1.0, shape=2.0):
    """Targets from the loss's own family. Counts are large, so that an interval can hold about its share."""
    random = np.random.default_rng(1)
    if loss == "normal":
        return random.normal(score * exposure, np.sqrt(exposure / shape))
    if loss == "aft":
        return np.exp(score + random.normal(size=len(score)) / np.sqrt(shape))
    amounts = random.gamma(shape * exposure, np.exp(score) / shape)
    return amounts if loss == "gamma" else random.poisson(100 * amounts)


def columns(n):
    return np.random.default_rng(0).normal(size=(n + N_NEW, 4))


def overfitted(loss, **params):
    estimator = BoostSurvival if loss == "aft" else BoostRegressor
    return estimator(loss=loss, **{"n_estimators": 100, "learning_rate": 0.3} | params)


def coverage(model, X, y, share=0.9, **arguments):
    new = {name: values[-N_NEW:] for name, values in arguments.items()}
    low, high = model.predict_distribution(X[-N_NEW:], **new).interval(share)
    return np.mean((low <= y[-N_NEW:]) & (y[-N_NEW:] <= high))


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("params", [{}, {"cv": 3}, {"n_estimators": None, "learning_rate": None}], ids=str)
def test_intervals_cover_new_rows(loss, params):
    X = columns(1500)
    y = draw(loss, X[:, 0] / 2)
    assert 0.85 < coverage(overfitted(loss, **params).fit(X[:1500], y[:1500]), X, y) < 0.95


@pytest.mark.parametrize("loss", LOSSES)
def test_a_miniature_fit_gives_the_spread_of_a_large_one(loss):
    X = columns(40_000)
    y = draw(loss, X[:, 0] + X[:, 1] * X[:, 2] / 2, shape=50)
    model = overfitted(loss, n_estimators=40, max_depth=9).fit(X[:40_000], y[:40_000])
    assert 0.87 < coverage(model, X, y) < 0.94


@pytest.mark.parametrize("loss", LOSSES[:3])
def test_intervals_cover_totals_over_short_and_long_exposures(loss):
    X = columns(2000)
    exposure, offset, weight = np.where(X[:, 1] > 0, 20.0, 2.0), X[:, 2] / 2, np.exp(X[:, 3] / 2)
    y = draw(loss, X[:, 0] / 2 + offset, exposure, shape=0.5)
    model = overfitted(loss, n_estimators=30, max_depth=2)
    model.fit(X[:2000], y[:2000], weight[:2000], exposure=exposure[:2000], offset=offset[:2000])
    low, high = model.predict_distribution(X[2000:], exposure=exposure[2000:], offset=offset[2000:]).interval(0.9)
    is_covered = (low <= y[2000:]) & (y[2000:] <= high)
    for rows in (exposure[2000:] == 2, exposure[2000:] == 20):
        assert 0.83 < is_covered[rows].mean() < 0.95


@pytest.mark.parametrize("loss", LOSSES)
def test_intervals_cover_new_groups(loss):
    X, group = columns(2000), np.arange(2000 + N_NEW) // 8
    y = draw(loss, X[group, 3], shape=20)  # which the columns tell only of groups that were seen
    X = X[group, :3]
    assert 0.82 < coverage(overfitted(loss).fit(X[:2000], y[:2000], groups=group[:2000]), X, y) < 0.97


def test_the_spread_is_that_of_the_latest_rows():
    X, time = columns(3000), np.arange(3000 + N_NEW)
    y = draw("gamma", X[:, 0], shape=np.where(time < 2400, 20, 2))
    assert 0.85 < coverage(overfitted("gamma").fit(X[:3000], y[:3000], time=time[:3000]), X, y) < 0.95


@pytest.mark.parametrize("arguments", [{"groups": np.arange(1500) % 2}, {"time": np.zeros(1500)}])
def test_rows_are_held_out_where_groups_or_times_cannot_be(arguments):
    X = columns(1500)
    y = draw("gamma", X[:, 0] / 2)
    assert 0.85 < coverage(overfitted("gamma").fit(X[:1500], y[:1500], **arguments), X, y) < 0.95


def test_an_evaluation_set_gives_the_spread_unless_it_is_tiny_or_the_training_set():
    X = columns(1500)
    y, tighter = draw("gamma", X[:, 0]), draw("gamma", X[:, 0], shape=8)

    def dispersion(*eval_set):
        model = overfitted("gamma", n_estimators=30, max_depth=2).fit(X[:1500], y[:1500], eval_set=list(eval_set))
        return model.model_.response.fitted["dispersion"]

    assert dispersion((X[1500:], tighter[1500:])) == pytest.approx(1 / 8, abs=0.05)
    assert dispersion((X[-9:], tighter[-9:])) == dispersion((X[:1500], y[:1500])) == dispersion()


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("first_rounds", [3, 100])
def test_intervals_cover_after_going_on_from_a_model_of_the_same_rows(loss, first_rounds):
    X = columns(1500)
    y = draw(loss, X[:, 0], shape=5)
    start = overfitted(loss, n_estimators=first_rounds).fit(X[:1500], y[:1500])
    assert 0.84 < coverage(overfitted(loss).fit(X[:1500], y[:1500], init_model=start), X, y) < 0.96


def test_the_normal_loss_keeps_the_differences_in_spread_that_are_real(mode):
    X = columns(4000)
    sd = np.where(X[:, 1] > 0, 3.0, 0.5)
    y = X[:, 0] + sd * np.random.default_rng(1).normal(size=len(X))
    model = BoostRegressor(loss="normal", max_depth=3, learning_rate=0.2, **mode).fit(X[:4000], y[:4000])
    found = model.predict_distribution(X[4000:]).std()
    assert np.array_equal(found, np.exp(model.predict_raw(X[4000:])[:, 1]))
    assert [np.median(found[sd[4000:] == each]) for each in (0.5, 3)] == pytest.approx([0.5, 3], rel=0.2)


@pytest.mark.parametrize("loss", ["gamma", "negative_binomial"])
def test_a_few_huge_values_do_not_decide_the_dispersion(loss, mode):
    X = columns(4000)
    y = draw(loss, 0 * X[:, 0])
    y[::500] *= 300
    assert 0.75 < coverage(BoostRegressor(loss=loss, **mode).fit(X[:4000], y[:4000]), X, y, share=0.8) < 0.93


def test_the_trees_are_those_of_all_rows():
    X = columns(0)
    y = draw("gamma", X[:, 0])
    with_side_fit, without = overfitted("gamma"), overfitted(boost.losses.Tweedie(2))
    assert np.array_equal(with_side_fit.fit(X, y).predict(X), without.fit(X, y).predict(X))


@pytest.mark.parametrize("loss", LOSSES)
def test_sparse_rows_give_the_dense_distribution(loss):
    X = np.where(np.random.default_rng(0).random((1000, 40)) < 0.02, np.arange(40) % 3 + 1.0, 0)
    y = draw(loss, X[:, :20].sum(axis=1) / 3)
    dense, from_sparse = (overfitted(loss, n_estimators=9).fit(rows, y) for rows in (X, sparse.csr_array(X)))
    assert np.array_equal(dense.predict_distribution(X).ppf(0.9), from_sparse.predict_distribution(X).ppf(0.9))


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("n", [1, 2, 7])
def test_a_handful_of_rows_has_a_distribution(loss, n):
    X = columns(0)[:n]
    model = overfitted(loss, n_estimators=5).fit(X, draw(loss, X[:, 0]))
    assert np.isfinite(model.predict_distribution(X).interval(0.9)).all()


@pytest.mark.parametrize(
    ("law", "errors"),
    [("lognormal", stats.norm), ("loglogistic", stats.logistic), ("weibull", stats.gumbel_l)],
)
def test_validation_finds_the_law_of_censored_times(law, errors, mode):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"arm": random.choice(["a", "b"], 12_000), "noise": random.integers(3, size=12_000)})
    true = np.exp(2.0 * (X.arm == "b") + 0.5 * errors.rvs(size=12_000, random_state=random))
    censor = random.uniform(0, 30, 12_000)
    model = BoostSurvival(learning_rate=0.3, **mode).fit(X, np.minimum(true, censor), event=true <= censor)
    assert model.model_.response.loss.distribution == law
    times = np.array([0.5, 1, 4, 8, 16])
    expected = errors.sf((np.log(times) - [[0], [2]]) / 0.5)
    found = model.predict_survival(pd.DataFrame({"arm": ["a", "b"], "noise": 0}), times)
    np.testing.assert_allclose(found, expected, atol=0.03)


def test_a_law_that_was_set_or_gone_on_from_is_kept():
    X = columns(0)
    y = np.exp(X[:, 0]) * np.random.default_rng(0).weibull(1, len(X))
    start = BoostSurvival(loss=AFT("logistic"), n_estimators=3).fit(X, y)
    assert start.model_.response.loss.distribution == "loglogistic"
    assert BoostSurvival(n_estimators=3).fit(X, y, init_model=start).model_.response.loss.distribution == "loglogistic"
    fixed_scale = BoostSurvival(loss=AFT(scale=2), n_estimators=3).fit(X, y).model_.response
    assert (fixed_scale.loss.distribution, fixed_scale.fitted) == ("lognormal", {"scale": 2})


def test_a_cox_model_is_small_and_follows_kaplan_meier():
    random = np.random.default_rng(0)
    time, event = random.exponential(size=30_000), random.random(30_000) < 0.7
    model = BoostSurvival(loss="cox", n_estimators=1).fit(np.zeros((30_000, 1)), time, event=event)
    assert len(model.model_.to_bytes()) < 30_000
    times = np.geomspace(0.001, 8, 200)
    expected = stats.ecdf(stats.CensoredData.right_censored(time, ~event)).sf.evaluate(times)
    np.testing.assert_allclose(model.predict_survival([[0]], times)[0], expected, atol=0.004)


def test_checkpoints_of_a_long_fit_write_in_proportion_to_its_rounds(tmp_path):
    saved = []

    class Counting(Checkpoint):
        def save(self, model):
            saved.append(model.n_rounds)

    X = columns(0)[:50]
    BoostRegressor(n_estimators=3005, max_depth=1, callbacks=Counting(tmp_path / "saved")).fit(X, X[:, 0])
    assert saved[:30] == list(range(10, 301, 10))
    assert saved[-1] == 3000
    assert np.all(np.diff(saved) <= 10 + np.array(saved[1:]) / 20)
    assert sum(saved) < 25 * 3000


@pytest.mark.parametrize("loss", ["aft", "cox"])
def test_survival_is_right_for_times_in_whole_months(loss):
    random = np.random.default_rng(0)
    X, left, last_seen = random.normal(size=(4000, 2)), random.geometric(0.3, 4000), random.integers(1, 13, 4000)
    model = BoostSurvival(loss=loss, n_estimators=10).fit(X, np.minimum(left, last_seen), event=left <= last_seen)
    months = np.array([1, 2, 3, 6])
    assert model.predict_survival(X, months).mean(axis=0) == pytest.approx(0.7**months, abs=0.025)
