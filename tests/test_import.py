"""Models from XGBoost and LightGBM predict as they do at home."""

import json
import struct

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
XGBOOST_VERSION = tuple(map(int, xgboost.__version__.split(".")[:2]))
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
    peer.fit(X[:400], y[:400], eval_set=[(X[400:], y[400:])], verbose=False)
    with pytest.warns(boost.DataWarning, match="best_iteration"):
        model = reloaded(peer, tmp_path / "model.json")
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


@pytest.mark.filterwarnings("error::boost.DataWarning")
def test_rounds_after_a_stale_best_iteration_are_reported_and_can_be_kept(tmp_path):
    X, y = regression(noise=3)
    train, valid = xgboost.DMatrix(X[:400], y[:400]), xgboost.DMatrix(X[400:], y[400:])
    stopped = xgboost.train({}, train, 99, evals=[(valid, "valid")], early_stopping_rounds=3, verbose_eval=False)
    peer = xgboost.train({}, train, 9, xgb_model=stopped)
    with pytest.warns(boost.DataWarning, match=f"{stopped.best_iteration + 1} of .* {peer.num_boosted_rounds()} r"):
        reloaded(peer, tmp_path / "model.json")
    model = boost.load(tmp_path / "model.json", all_rounds=True)
    np.testing.assert_allclose(model.predict(X), peer.inplace_predict(X), atol=1e-5)


@pytest.mark.skipif(XGBOOST_VERSION < (3, 4), reason="XGBoost cannot train on unsigned levels")
@pytest.mark.parametrize("suffix", ["json", "ubj"])
@pytest.mark.parametrize("dtype", [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)])
def test_xgboost_levels_span_their_integer_type(dtype, suffix, tmp_path):
    codes, limits = np.arange(90) % 3, np.iinfo(dtype)
    levels = [limits.min, 5, min(limits.max, 2**63 - 1)]
    X = pd.DataFrame({"zip": pd.Categorical.from_codes(codes, np.array(levels, dtype))})
    peer = xgboost.XGBRegressor(n_estimators=3, enable_categorical=True).fit(X, codes)
    model = reloaded(peer, tmp_path / f"model.{suffix}")
    assert model.schema.type_of(0).levels == tuple(map(str, levels))
    np.testing.assert_allclose(model.predict(X), peer.predict(X), atol=1e-5)


@pytest.mark.skipif(XGBOOST_VERSION < (3, 1), reason="XGBoost does not store levels")
@pytest.mark.filterwarnings("error::boost.DataWarning")
@pytest.mark.parametrize("levels", [["Bodø", "Ås"], ["München", "Berlin"]])
def test_levels_that_xgboost_garbles_are_reported(levels, tmp_path):
    X = pd.DataFrame({"town": pd.Categorical.from_codes(np.arange(90) % 2, levels)})
    peer = xgboost.XGBRegressor(n_estimators=3, enable_categorical=True).fit(X, np.arange(90) % 2)
    if XGBOOST_VERSION >= (3, 4):
        np.testing.assert_allclose(reloaded(peer, tmp_path / "model.json").predict(X), peer.predict(X), atol=1e-5)
    else:
        with pytest.raises((ValueError, boost.DataWarning), match=r"'town'.*ASCII"):
            reloaded(peer, tmp_path / "model.json")


@pytest.mark.parametrize("objective", ["binary:logistic", "reg:logistic", "count:poisson"])
@pytest.mark.parametrize("value", [0, 1])
def test_xgboost_with_a_constant_target(objective, value, tmp_path):
    X, _ = regression()
    peer = xgboost.train({"objective": objective}, xgboost.DMatrix(X, np.full(len(X), value)), 2)
    model = reloaded(peer, tmp_path / "model.json")
    np.testing.assert_allclose(predictions(model, X), peer.inplace_predict(X), rtol=1e-5, atol=1e-30)
    if "logistic" in objective:
        np.testing.assert_allclose(model.predict_raw(X), peer.inplace_predict(X, predict_type="margin"), rtol=1e-5)


def test_a_missing_value_that_xgboost_recorded(tmp_path):
    X, y = holey(0)
    peer = xgboost.train({}, xgboost.DMatrix(X, y), 3)
    peer.set_attr(scikit_learn=json.dumps({"missing": np.nan}))  # as XGBoost 1.7 writes it
    np.testing.assert_allclose(reloaded(peer, tmp_path / "model.json").predict(X), peer.inplace_predict(X), atol=1e-5)
    peer.set_attr(scikit_learn=json.dumps({"missing": -999}))
    model = boost.Model.from_bytes(reloaded(peer, tmp_path / "model.json").to_bytes())
    X[::3, 0] = -999
    for rows in (X, X[:1], sparse.csr_matrix(X)):
        np.testing.assert_allclose(model.predict(rows), peer.inplace_predict(rows, missing=-999), atol=1e-5)
    further = boost.BoostRegressor(n_estimators=2).fit(X, y, init_model=model)
    assert np.array_equal(further.predict(X), further.predict(np.where(X == -999, np.nan, X)))


@pytest.mark.parametrize("signature", [b"binf", b""])
def test_the_old_binary_format_gets_advice(signature, tmp_path):
    (tmp_path / "model").write_bytes(signature + struct.pack("<fI128xQ", 0.5, 2, 15) + b"binary:logistic")
    with pytest.raises(ValueError, match=r"old binary.*JSON"):
        boost.load(tmp_path / "model")


def rated(levels):
    stars, store = np.random.default_rng(0).integers(6, size=(2, 600))
    X = pd.DataFrame({"stars": pd.Categorical.from_codes(stars, levels, ordered=True), "store": store})
    return X, stars + 3.0 * (store % 2)


@pytest.mark.filterwarnings("error::boost.DataWarning")
@pytest.mark.parametrize("levels", [[9, 7, 5, 3, 2, 1], list("fedcba")])
@pytest.mark.parametrize("zero_as_missing", [False, True])
@pytest.mark.parametrize("declared", ["auto", ["store", "town"]])
def test_lightgbm_with_ordered_categories(levels, zero_as_missing, declared, tmp_path):
    X, y = rated(levels)
    X = X.assign(store=X.store * 3, flag=X.store % 2, town=pd.Categorical.from_codes(X.store % 3, [30, 20, 10]))
    X.loc[::9, "stars"] = np.nan
    peer = lightgbm.LGBMRegressor(n_estimators=9, verbose=-1, zero_as_missing=zero_as_missing)
    peer.fit(X, y, categorical_feature=declared)
    np.testing.assert_allclose(reloaded(peer.booster_, tmp_path / "model.txt").predict(X), peer.predict(X))


@pytest.mark.parametrize("declared", ["auto", ["store"]])
def test_levels_that_fit_two_lightgbm_columns_are_refused_with_a_way_out(declared, tmp_path):
    (X, y), path = rated([1, 2, 3, 4, 5, 6]), tmp_path / "model.txt"
    peer = lightgbm.LGBMRegressor(n_estimators=9, verbose=-1).fit(X, y, categorical_feature=declared)
    if declared == "auto":
        with pytest.raises(ValueError, match=r"'stars'.*last line"):
            reloaded(peer.booster_, path)
    else:
        with pytest.warns(boost.DataWarning, match=r"'stars'.*last line"), pytest.raises(ValueError, match="'stars'"):
            reloaded(peer.booster_, path).predict(X)
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    np.testing.assert_allclose(boost.load(path).predict(X.assign(stars=X.stars.cat.codes)), peer.predict(X))


@pytest.mark.parametrize(
    ("params", "factor"), [({"sigmoid": 0.7}, 0.7), ({"boosting": "rf", "feature_fraction": 0.6}, 1 / 4)]
)
def test_lightgbm_raw_scores_are_rescaled_as_the_manual_says(params, factor, tmp_path):
    X, y = regression()
    peer = lightgbm.train({"objective": "binary", "verbose": -1} | params, lightgbm.Dataset(X, y > 0), 4)
    model = reloaded(peer, tmp_path / "model.txt")
    np.testing.assert_allclose(model.predict_raw(X), factor * peer.predict(X, raw_score=True))
    np.testing.assert_allclose(model.explain(X).values, factor * peer.predict(X, pred_contrib=True)[:, :-1], atol=1e-9)


def test_a_matrix_that_lightgbm_would_read_as_codes_is_refused(tmp_path):
    X = pd.DataFrame({"size": pd.Categorical([1, 2, 3] * 99)})
    peer = lightgbm.LGBMRegressor(n_estimators=3, verbose=-1).fit(X, [0, 5, 9] * 99)
    model = boost.Model.from_bytes(reloaded(peer.booster_, tmp_path / "model.txt").to_bytes())
    np.testing.assert_allclose(model.predict(X), peer.predict(X))
    with pytest.raises(ValueError, match="codes"):
        model.predict(np.array([[1.0]]))
