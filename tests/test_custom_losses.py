"""A loss of one's own, in each of its forms."""

import numpy as np
import pytest
from samples import regression
from scipy.special import expit, softmax

from boost import BoostClassifier, BoostRegressor, losses


class Squared(losses.Loss):
    def value(self, y, raw):
        return (y - raw) ** 2 / 2


class Absolute(losses.Loss):
    def value(self, y, raw):
        return np.abs(y - raw)


class Cauchy(losses.Loss):
    def value(self, y, raw):
        return np.log1p((y - raw) ** 2)


class Counts(losses.Loss):
    link = "log"

    def value(self, y, raw):
        return np.exp(raw) - y * raw


def squared_pair(y, raw):
    return raw - y, np.ones_like(raw)


def squared_gradient(y, raw):
    return raw - y


@pytest.mark.parametrize("loss", [squared_pair, squared_gradient, Squared()])
@pytest.mark.parametrize("shift", [0, 5000])
def test_a_custom_squared_loss_gives_the_built_in_model(loss, shift, mode):
    X, y = regression(noise=1)
    weight = np.arange(len(y)) % 4
    custom, built_in = (
        BoostRegressor(loss=which, **mode).fit(X, y + shift, weight) for which in (loss, "squared_error")
    )
    if isinstance(loss, Squared) and not mode.get("n_estimators"):
        # The rounding in numerical derivatives turns a near tie somewhere among a thousand trees.
        assert np.std(custom.predict(X) - built_in.predict(X)) < 0.05 * np.std(y)
    else:
        assert custom.n_estimators_ == built_in.n_estimators_
        np.testing.assert_allclose(custom.predict(X), built_in.predict(X), atol=1e-4)


def test_a_custom_log_loss_gives_the_built_in_classifier():
    X, y = regression()
    model = BoostClassifier(loss=lambda y, raw: (expit(raw) - y, expit(raw) * expit(-raw)), n_estimators=10)
    expected = BoostClassifier(n_estimators=10).fit(X, y > 1).predict_proba(X)
    np.testing.assert_allclose(model.fit(X, y > 1).predict_proba(X), expected, atol=1e-5)


def test_a_custom_loss_for_many_classes_gets_class_numbers_and_a_score_for_each():
    X, signal = regression()
    y = np.array(["a", "b", "c"])[np.digitize(signal, [-1, 1])]
    model = BoostClassifier(loss=lambda y, raw: softmax(raw, axis=1) - np.eye(3)[y.astype(int)], n_estimators=60)
    assert model.fit(X, y).score(X, y) > 0.9


def test_a_link_shapes_the_predictions():
    X, signal = regression()
    y = np.floor(np.exp(signal / 2))
    expected = BoostRegressor(loss="poisson", n_estimators=5, max_delta_step=0, balance_totals=False).fit(X, y)
    assert BoostRegressor(loss=Counts(), n_estimators=5).fit(X, y).predict(X) == pytest.approx(
        expected.predict(X), rel=1e-3
    )


@pytest.mark.parametrize(("loss", "scale"), [(Absolute(), 1), (Absolute(), 300), (Cauchy(), 1)])
def test_flat_and_concave_losses_still_learn(loss, scale):
    X, y = regression()
    noisy = y + 50 * (np.arange(len(y)) % 20 == 0)
    predictions = BoostRegressor(loss=loss, n_estimators=80, max_depth=3).fit(X, scale * noisy).predict(X) / scale
    assert np.median(np.abs(predictions - y)) < 0.6


def test_a_subclass_of_a_built_in_loss_is_the_users_own():
    class Shifted(losses.SquaredError):
        def gradient(self, y, raw):
            return raw - y - 100

    X, y = regression()
    assert BoostRegressor(loss=Shifted(), n_estimators=5).fit(X, y).predict(X).mean() == pytest.approx(100, abs=1)


def test_a_loss_cannot_overwrite_the_scores():
    def overwrites(y, raw):
        raw -= y
        return raw

    with pytest.raises(ValueError, match="read-only"):
        BoostRegressor(loss=overwrites).fit(*regression())


def test_check_finds_wrong_derivatives():
    class WrongGradient(Squared):
        def gradient(self, y, raw):
            return 2 * (raw - y)

    for sound in (Squared(), Cauchy(), squared_pair, squared_gradient):
        losses.check(sound)
    with pytest.raises(ValueError, match="gradient"):
        losses.check(WrongGradient())
    with pytest.raises(ValueError, match="hessian"):
        losses.check(lambda y, raw: (raw - y, 2 * np.ones_like(raw)))
