"""Models from XGBoost and LightGBM predict as they do at home."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from hypothesis import given
from hypothesis import strategies as st
from samples import regression
from scipy import sparse

import boost

SHARES, COUNTS, GRADES = (
    (lambda s: 1 / (1 + np.exp(-s))),
    (lambda s: np.exp(s / 2)),
    (lambda s: np.digitize(s, [-1, 1])),
)
XGBOOST = [
    ({"objective": "reg:squarederror"}, None),
    ({"objective": "reg:absoluteerror"}, None),
    ({"objective": "reg:pseudohubererror"}, None),
    ({"objective": "reg:squaredlogerror"}, COUNTS),
    ({"objective": "reg:quantileerror", "quantile_alpha": [0.4, 0.5, 0.6]}, None),
    ({"objective": "reg:logistic"}, SHARES),
    ({"objective": "count:poisson"}, COUNTS),
    ({"objective": "reg:gamma"}, COUNTS),
    ({"objective": "reg:tweedie"}, COUNTS),
    ({"objective": "survival:cox"}, COUNTS),
    ({"objective": "survival:aft"}, COUNTS),
    ({"objective": "rank:ndcg"}, GRADES),
    ({"objective": "binary:logistic"}, lambda s: s > 1),
    ({"objective": "binary:logistic"}, lambda s: np.column_stack([s > 1, s > 0])),
    ({"objective": "multi:softprob", "num_class": 3}, GRADES),
    ({"objective": "multi:softprob", "num_class": 3, "multi_strategy": "multi_output_tree"}, GRADES),
    ({"objective": "multi:softprob", "num_class": 3, "num_parallel_tree": 2, "subsample": 0.7}, GRADES),
    ({"booster": "dart", "rate_drop": 0.4}, None),
    ({"tree_method": "exact", "gamma": 9}, None),
    ({"grow_policy": "lossguide", "max_leaves": 20, "max_depth": 0}, None),
]
LIGHTGBM = [
    *(({"objective": name}, None) for name in ("l2", "l1", "huber", "fair", "quantile", "mape")),
    *(({"objective": name}, COUNTS) for name in ("poisson", "gamma", "tweedie")),
    ({"objective": "cross_entropy"}, SHARES),
    ({"objective": "binary", "sigmoid": 0.7}, lambda s: s > 1),
    ({"objective": "multiclass", "num_class": 3}, GRADES),
    ({"objective": "multiclassova", "num_class": 3}, GRADES),
    ({"objective": "lambdarank"}, GRADES),
    ({"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.6}, None),
    ({"boosting": "dart"}, None),
    ({"zero_as_missing": True}, None),
    ({"use_missing": False}, None),
    ({"min_data_in_leaf": 900}, None),
]


def holey(seed):
    """Column 0 has no NaN, column 1 has zeros too, and column 2 holds category codes."""
    X, signal = regression(500, seed=seed)
    random = np.random.default_rng(seed)
    X[:, 2] = random.integers(40, size=500)
    signal += X[:, 2] % 3
    X[random.random(500) < 0.3, 1] = 0
    X[:, 1:][random.random((500, 3)) < 0.1] = np.nan
    return X, signal


def awkward(model, X, seed, extremes):
    """Values on and beside the thresholds, and unseen categories."""
    random = np.random.default_rng(seed)
    on = model.forest.threshold[np.abs(model.forest.threshold) < 1e30]
    single = on.astype(np.float32)
    pool = np.r_[
        on, np.nextafter(on, 9), single, np.nextafter(single, np.float32(9)), [np.nan, 0, *extremes] * (len(on) // 2)
    ]
    X = np.where(random.random(X.shape) < 0.4, random.choice(pool, X.shape), X)
    X[:, 2] = random.choice([*range(45), 999, -3, np.nan], len(X))
    return X


def predictions(model, X):
    found = model.predict(X) if model.classes is None else model.predict_proba(X)
    return found[:, 1] if model.response.task == "binary" else found


def reloaded(peer, path):
    peer.save_model(path)
    return boost.load(path)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("params", "transform"), XGBOOST)
@pytest.mark.parametrize(("suffix", "seed"), [("json", 0), ("ubj", 1)])
def test_xgboost_objectives(params, transform, suffix, seed, tmp_path):
    X, signal = holey(seed)
    y = transform(signal) if transform else signal
    types = None if {"tree_method", "multi_strategy"} & set(params) else list("qqcq")
    train = xgboost.DMatrix(X, y, feature_types=types, enable_categorical=True)
    if "aft" in params.get("objective", ""):
        train.set_info(label_lower_bound=y, label_upper_bound=y)
    peer = xgboost.train(params, train, 6)
    model = reloaded(peer, tmp_path / f"model.{suffix}")
    X = awkward(model, X, seed, [np.inf, -np.inf])
    np.testing.assert_allclose(predictions(model, X), peer.inplace_predict(X), rtol=2e-5, atol=2e-5)


@pytest.mark.parametrize(("params", "transform"), LIGHTGBM)
@pytest.mark.parametrize("seed", [0, 1])
def test_lightgbm_objectives(params, transform, seed, tmp_path):
    X, signal = holey(seed)
    train = lightgbm.Dataset(X, transform(signal) if transform else signal, categorical_feature=[2], group=[50] * 10)
    peer = lightgbm.train({"verbose": -1, "min_data_per_group": 5, "cat_smooth": 1} | params, train, 6)
    model = reloaded(peer, tmp_path / "model.txt")
    X = awkward(model, X, seed, [np.inf, -np.inf, 1e-36, -1e-36, -float(np.float32(1e-35))])
    np.testing.assert_allclose(predictions(model, X), peer.predict(X), rtol=1e-9, atol=1e-12)


@given(seed=st.integers(0, 10**6), depth=st.integers(1, 11), scale=st.sampled_from([1e-20, 1, 1e9]))
def test_large_batches_agree_on_the_thresholds(seed, depth, scale, tmp_path_factory):
    X, y = holey(seed)
    X, path = X * scale, tmp_path_factory.getbasetemp()
    for peer, name in (
        (xgboost.XGBRegressor(n_estimators=3, max_depth=depth, n_jobs=1).fit(X, y).get_booster(), "peer.ubj"),
        (lightgbm.LGBMRegressor(n_estimators=3, max_depth=depth, verbose=-1, n_jobs=1).fit(X, y).booster_, "peer.txt"),
    ):
        model = reloaded(peer, path / name)
        rows = awkward(model, np.tile(X, (3, 1)), seed, [np.inf, -np.inf])
        np.testing.assert_allclose(model.predict(rows), getattr(peer, "inplace_predict", peer.predict)(rows), atol=1e-5)


def frame():
    X, y = regression(800)
    codes = np.arange(800) % 7
    table = pd.DataFrame({"net x": X[:, 0], "town": np.array(list("gfedcba"))[codes], "size": codes * 5 % 4 * 10})
    return table.mask(np.random.default_rng(0).random((800, 3)) < [0.1, 0.1, 0]), y + codes % 3 + codes * 5 % 4


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_categories_are_matched_by_value_and_survive_our_format(library, tmp_path):
    table, y = frame()
    typed = table.astype({"town": "category", "size": "category"})
    if library == "xgboost":
        peer = xgboost.XGBRegressor(n_estimators=9, enable_categorical=True).fit(typed, y)
        model = reloaded(peer, tmp_path / "model.json")
        if model.schema.type_of(1).name != "category":
            pytest.skip("XGBoost stores category names from version 3.1 on")
    else:
        peer = lightgbm.LGBMRegressor(n_estimators=9, verbose=-1).fit(typed, y)
        model = reloaded(peer.booster_, tmp_path / "model.txt")
        table.loc[:9, "town"] = "new"
        typed = table.astype({"town": "category", "size": "category"})
    model.save(tmp_path / "ours")
    np.testing.assert_allclose(
        boost.load(tmp_path / "ours").predict(table.iloc[:, ::-1]), peer.predict(typed), atol=1e-5
    )


def test_xgboost_reads_absent_sparse_entries_as_missing_and_stops_at_the_best_round(tmp_path):
    X, y = regression(noise=3)
    X = sparse.csr_matrix(X * (np.abs(X) > 0.5))
    peer = xgboost.XGBRegressor(n_estimators=99, early_stopping_rounds=9)
    model = reloaded(peer.fit(X[:400], y[:400], eval_set=[(X[400:], y[400:])], verbose=False), tmp_path / "model.json")
    assert model.n_rounds == peer.best_iteration + 1
    np.testing.assert_allclose(model.predict(X), peer.predict(X), atol=1e-5)


def test_an_imported_model_can_be_boosted_further(tmp_path):
    X, y = regression()
    start = reloaded(xgboost.XGBRegressor(n_estimators=2).fit(X, y), tmp_path / "model.json")
    model = boost.BoostRegressor(n_estimators=40).fit(X, y, init_model=start)
    assert np.array_equal(model.predict(X, rounds=2), start.predict(X))
    assert model.score(X, y) > 0.97


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
@pytest.mark.parametrize(
    ("library", "params", "name"),
    [
        (xgboost, {"booster": "gblinear"}, "gblinear"),
        (xgboost, {"objective": "binary:hinge"}, "binary:hinge"),
        (lightgbm, {"linear_tree": True, "verbose": -1}, "linear"),
        (lightgbm, {"reg_sqrt": True, "verbose": -1}, "sqrt"),
    ],
)
def test_what_cannot_be_read_exactly_is_refused_by_name(library, params, name, tmp_path):
    X, y = regression()
    train = (xgboost.DMatrix if library is xgboost else lightgbm.Dataset)(X, y > 0)
    with pytest.raises(ValueError, match=name):
        reloaded(library.train(params, train, 2), tmp_path / "model.json")
