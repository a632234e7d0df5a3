"""Evaluation sets, early stopping, cross-validation, callbacks and progress."""

import numpy as np
import pandas as pd
import pytest
from samples import regression, shop
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import KFold, cross_val_predict

import boost
from boost import BoostClassifier, BoostRegressor
from boost._distributed.communicator import LOCAL
from boost._train import stopping
from boost._train.folds import make_folds
from boost._train.inputs import read_scored_target


def folds(cv, y, estimator_type="regressor", **arguments):
    target = read_scored_target(estimator_type, np.unique(y), {"X": np.zeros((len(y), 1)), "y": y} | arguments)
    return make_folds(cv, target, 0, LOCAL)


def test_curves_are_the_metrics_of_the_staged_predictions():
    (X, y), (X_new, y_new) = regression(), regression(seed=1)
    model = BoostClassifier(n_estimators=15, eval_metric=["log_loss", "auc"], subsample=0.7)
    model.fit(X, y > 0, eval_set=[(X, y > 0), (X_new, y_new > 0)])
    stages = [stage[:, 1] for stage in model.staged_predict_proba(X_new)]
    curves = model.evals_result_["validation_1"]
    assert curves["log_loss"] == pytest.approx([log_loss(y_new > 0, stage) for stage in stages])
    assert curves["auc"] == pytest.approx([roc_auc_score(y_new > 0, stage) for stage in stages])


@pytest.mark.parametrize("n_estimators", [500, None])
def test_early_stopping_keeps_the_best_round_through_save_and_load(n_estimators, tmp_path):
    (X, y), (X_new, y_new) = regression(noise=2), regression(noise=2, seed=1)
    model = BoostRegressor(n_estimators=n_estimators, early_stopping_rounds=7).fit(X, y, eval_set=[(X_new, y_new)])
    curve = model.evals_result_["validation_0"]["rmse"]
    assert model.n_estimators_ == np.argmin(curve) + 1 == len(curve) - 7
    model.save(tmp_path / "model")
    assert root_mean_squared_error(y_new, boost.load(tmp_path / "model").predict(X_new)) == pytest.approx(min(curve))


@pytest.mark.parametrize("metric", ["auc", roc_auc_score])
def test_the_last_metric_stops_training_in_its_own_direction(metric):
    (X, y), (X_new, y_new) = regression(noise=2), regression(noise=2, seed=1)
    model = BoostClassifier(n_estimators=300, early_stopping_rounds=9, eval_metric=["error", metric])
    curve = list(model.fit(X, y > 0, eval_set=[(X_new, y_new > 0)]).evals_result_["validation_0"].values())[-1]
    assert model.n_estimators_ == np.argmax(curve) + 1 > 1


@pytest.mark.parametrize("labels", [[1, 2], ["no", "yes"], [False, True]])
def test_any_labels_give_the_curve_of_zeros_and_ones(labels, mode):
    (X, y), (X_new, y_new) = regression(), regression(seed=1)

    def curve(names):
        coded, coded_new = np.array(names)[(y > 0) * 1], np.array(names)[(y_new > 0) * 1]
        return BoostClassifier(**mode).fit(X, coded, eval_set=[(X_new, coded_new)]).evals_result_

    assert curve(labels) == curve([0, 1])


def test_an_evaluation_set_may_be_a_pair_a_dict_or_a_table():
    train, other = shop().assign(w=1.0), shop(seed=1).assign(w=np.arange(1200) % 3)
    entries = [other, {"X": other, "y": other.spend, "sample_weight": other.w.to_numpy()}, (other, "spend")]
    model = BoostRegressor(n_estimators=5).fit(train, "spend", "w", eval_set=entries)
    expected = root_mean_squared_error(other.spend, model.predict(other), sample_weight=other.w)
    assert [curves["rmse"][-1] for curves in model.evals_result_.values()] == pytest.approx([expected] * 3)


def test_cv_in_the_fixed_mode_scores_folds_and_fits_on_all_rows():
    X, y = regression()
    splitter = KFold(3, shuffle=True, random_state=0)
    model = BoostRegressor(n_estimators=20, cv=splitter).fit(X, y)
    assert model.oof_prediction_ == pytest.approx(cross_val_predict(BoostRegressor(n_estimators=20), X, y, cv=splitter))
    assert model.cv_score_ == pytest.approx(root_mean_squared_error(y, model.oof_prediction_))
    assert np.array_equal(model.predict(X), BoostRegressor(n_estimators=20).fit(X, y).predict(X))


def test_cv_serves_early_stopping():
    X, y = regression(noise=3)
    model = BoostRegressor(n_estimators=999, cv=0.25, early_stopping_rounds=5).fit(X, y)
    assert model.n_estimators_ == np.argmin(model.evals_result_["cv"]["rmse"]) + 1 < 100
    assert np.isnan(model.oof_prediction_).sum() == 450


def test_folds_are_stratified_and_keep_a_lone_class_in_training():
    y = np.repeat([0, 1, 2], [90, 10, 1])
    for fold in folds(5, y, "classifier"):
        assert np.bincount(y[fold.held_out], minlength=3).tolist() == [18, 2, 0]


def test_folds_keep_groups_together():
    groups = np.random.default_rng(0).integers(30, size=300)
    found = folds(4, np.arange(300.0), groups=groups)
    assert not any(set(groups[fold.train]) & set(groups[fold.held_out]) for fold in found)
    assert sorted(np.concatenate([fold.held_out for fold in found])) == list(range(300))


@pytest.mark.parametrize("cv", [0.2, 3])
def test_folds_in_time_hold_out_only_later_rows(cv):
    time = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(200) * 7 % 50, unit="D"))
    assert all(time[fold.train].max() < time[fold.held_out].min() for fold in folds(cv, np.arange(200.0), time=time))


def test_a_callback_sees_each_round_once_and_can_stop_the_fit(mode):
    X, y = regression()
    seen = []
    model = BoostRegressor(callbacks=[lambda round_, metrics: seen.append((round_, metrics)) or round_ == 6], **mode)
    model.fit(X, y, eval_set=[(X, y)])
    assert [round_ for round_, _ in seen] == [1, 2, 3, 4, 5, 6]
    assert [metrics["validation_0"]["rmse"] for _, metrics in seen] == model.evals_result_["validation_0"]["rmse"]
    assert model.n_estimators_ == 6


def test_a_callbacks_exception_leaves_the_previous_model(mode):
    X, y = regression()
    model = BoostRegressor(**mode).fit(X, y)
    before = model.predict(X)
    with pytest.raises(ZeroDivisionError):
        model.set_params(callbacks=[lambda *_: 1 / 0]).fit(X, -y)
    assert np.array_equal(model.predict(X), before)


def test_time_limit_ends_the_fit_in_time(mode, monkeypatch):
    seconds = []
    monkeypatch.setattr(stopping.time, "monotonic", lambda: len(seconds))
    model = BoostRegressor(time_limit=12, callbacks=[lambda *_: seconds.append(1)], **mode).fit(*regression())
    assert 6 <= model.n_estimators_ == len(seconds) <= 12


@pytest.mark.parametrize(("verbose", "shown"), [("auto", False), (False, False), (True, True)])
def test_the_progress_bar_is_silent_unless_watched_or_asked_for(verbose, shown, capsys):
    BoostRegressor(n_estimators=4, verbose=verbose).fit(*regression())
    out, err = capsys.readouterr()
    assert (out, "4/4" in err, bool(err)) == ("", shown, shown)


def test_series_side_by_side_are_validated_on_their_latest_rows(mode):
    day, route = np.divmod(np.arange(1000), 10)
    model = BoostRegressor(cv="auto", **mode).fit(*regression(1000), time=day, groups=route)
    assert np.array_equal(np.isfinite(model.oof_prediction_), day >= 80)


def test_short_groups_in_time_are_kept_whole():
    day, visit = np.arange(1000), np.arange(1000) // 30
    model = BoostRegressor(n_estimators=3, cv=0.2).fit(*regression(1000), time=day, groups=visit)
    assert np.array_equal(np.isfinite(model.oof_prediction_), visit >= 26)


def test_a_classes_only_group_is_never_held_out():
    groups, y = np.arange(120) // 10, np.r_[np.arange(110) % 2, [2] * 10]
    held_out = np.concatenate([fold.held_out for fold in folds(3, y, "classifier", groups=groups)])
    assert sorted(held_out) == list(range(110))


@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
@pytest.mark.parametrize("n_estimators", [400, None])
def test_each_target_stops_in_its_own_round(loss, n_estimators, tmp_path):
    random = np.random.default_rng(0)
    X = random.normal(size=(1400, 2))
    Y = np.c_[1e6 * random.exponential(size=1400), 2 + np.sin(2 * X[:, 0])]
    model = BoostRegressor(loss=loss, n_estimators=n_estimators, early_stopping_rounds=20, balance_totals=False)
    errors = model.fit(X[:400], Y[:400], eval_set=[(X[400:], Y[400:])]).predict(X[400:]) - Y[400:]
    assert errors[:, 0].std() < 1.02 * Y[400:, 0].std()
    assert errors[:, 1].std() < 0.15
    if loss == "squared_error":
        assert model.cv_score_ == pytest.approx(np.sqrt(np.mean(errors**2)))
    model.save(tmp_path / "model")
    assert np.array_equal(boost.load(tmp_path / "model").predict(X), list(model.staged_predict(X))[-1])


@pytest.mark.parametrize(("n_days", "slope"), [(730, 0.3), (1095, -0.05), (120, 2)])
def test_calendar_parts_do_not_take_a_trend(n_days, slope, mode):
    days = pd.date_range("2021-01-01", periods=n_days + 7)
    y = 200 + slope * np.arange(len(days)) + 20.0 * (days.day_of_week >= 5)
    y += np.random.default_rng(0).normal(0, 3, len(y))
    model = BoostRegressor(learning_rate=0.3, **mode).fit({"day": days[:n_days].to_numpy()}, y[:n_days])
    assert model.predict({"day": days[n_days:].to_numpy()}).mean() == pytest.approx(np.mean(y[n_days:]), rel=0.05)


def test_a_yearly_season_beside_a_trend_is_learnt(mode):
    day = np.arange(4 * 365)
    season = 30 * np.sin(2 * np.pi * day / 365.25)
    X, y = pd.DataFrame({"day": pd.date_range("2021-01-01", periods=len(day))}), season + 0.02 * day
    assert np.corrcoef(BoostRegressor(**mode).fit(X[:-365], y[:-365]).predict(X[-365:]), season[-365:])[0, 1] > 0.9
