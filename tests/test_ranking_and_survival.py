"""Losses whose rows are not simply numbers to hit."""

import numpy as np
import pytest
from samples import regression
from scipy import stats
from scipy.special import expit

from boost import BoostRanker, BoostSurvival
from boost._core.losses.ranking import Queries
from boost.losses import AFT


@pytest.mark.parametrize("by_ndcg", [True, False])
@pytest.mark.parametrize(("n", "top"), [(5, 32), (70, 9)])
def test_lambdas_are_the_numerical_derivatives_of_the_weighted_pairs(by_ndcg, n, top):
    random = np.random.default_rng(0)
    score, gain = -np.sort(random.normal(size=n)), 2.0 ** random.integers(4, size=n) - 1
    discount = 1 / np.log2(np.arange(n) + 2)
    weight = (gain[:, None] > gain) * (np.minimum.outer(np.arange(n), np.arange(n)) < top)
    if by_ndcg:
        weight = weight * np.abs((gain[:, None] - gain) * (discount[:, None] - discount))
        weight /= np.sort(gain)[::-1][:top] @ discount[:top]
    weight = weight / (0.01 + np.abs(score - score[:, None]))
    pull = 2 * (weight * expit(score - score[:, None])).sum()

    def loss(moved):
        return np.log2(1 + pull) / pull * (weight * np.logaddexp(0, moved - moved[:, None])).sum()

    up, down = (np.array([loss(score + step) for step in sign * 1e-3 * np.eye(n)]) for sign in (1, -1))
    gradient, hessian = np.empty((2, n), np.float32)
    Queries(np.array([0, n]), gain, top, 1).lambdas(score, by_ndcg, gradient, hessian)
    np.testing.assert_allclose(gradient, (up - down) / 2e-3, atol=1e-4, rtol=1e-4)
    np.testing.assert_allclose(hessian / 2, (up - 2 * loss(score) + down) / 1e-6, atol=1e-4, rtol=1e-4)


def test_queries_may_be_interleaved_text_and_very_long(mode):
    X, signal = regression(20_300)
    y, groups = np.digitize(signal, [0, 2, 4]), np.where(np.arange(20_300) % 70, "long", np.arange(20_300) % 490)
    model = BoostRanker(max_depth=3, learning_rate=0.3, **mode).fit(X, y, groups=groups)
    assert model.score(X, y, groups=groups) > 0.93


def test_ndcg_with_tied_scores_ignores_row_order():
    X, signal = regression()
    y, groups, order = np.digitize(signal, [0, 1]), np.arange(600) % 7, np.argsort(signal)
    model = BoostRanker(n_estimators=1, max_depth=1).fit(X, y, groups=groups)
    assert model.score(X[order], y[order], groups=groups[order]) == pytest.approx(model.score(X, y, groups=groups))


@pytest.mark.parametrize("loss", ["cox", AFT("extreme")])
def test_survival_curves_recover_a_weibull_law_through_censoring(loss):
    random = np.random.default_rng(0)
    x = random.integers(2, size=6000)
    true, censor = (1 + x) * random.weibull(2, 6000), random.uniform(0, 4, 6000)
    model = BoostSurvival(loss=loss, n_estimators=60).fit(x[:, None], np.minimum(true, censor), event=true <= censor)
    times = np.array([0, 0.5, 1, 2])
    expected = stats.weibull_min(2, scale=[[1], [2]]).sf(times)
    np.testing.assert_allclose(model.predict_survival([[0], [1]], times), expected, atol=0.035)


def test_aft_learns_from_intervals_alone():
    random = np.random.default_rng(0)
    x = random.integers(2, size=4000)
    floor = np.minimum(np.floor(random.lognormal(0.5 + x, 0.6)), 7)
    model = BoostSurvival(loss=AFT(scale=0.6), n_estimators=60).fit(
        x[:, None], np.column_stack([floor, np.where(floor < 7, floor + 1, np.inf)])
    )
    assert model.predict([[0], [1]]) == pytest.approx(np.exp([0.5, 1.5]), rel=0.05)
    assert model.predict_distribution([[0]]).median() == pytest.approx(model.predict([[0]]))


def test_times_of_zero_are_accepted():
    X, signal = regression()
    time = np.floor(np.exp(signal / 2 + 1))
    assert BoostSurvival(n_estimators=20).fit(X, time, event=np.arange(600) % 4 > 0).score(X, time) > 0.85
