"""The fixed mode grows the textbook model: against a naive booster, XGBoost and float64 sums."""

import numpy as np
import pytest
import xgboost
from hypothesis import assume, given
from hypothesis import strategies as st
from naive import NaiveBooster
from samples import discrete, regression, run_python

from boost import BoostClassifier, BoostRegressor
from boost._core import kernels
from boost._core.histograms import layout
from boost._core.histograms.sparse_block import SparseBlock
from boost._core.histograms.storage import DenseLayout

RULES = st.fixed_dictionaries(
    {
        "learning_rate": st.sampled_from([0.1, 0.5]),
        "max_depth": st.integers(1, 5),
        "max_leaves": st.sampled_from([None, 2, 5, 11]),
        "min_child_weight": st.sampled_from([0, 1, 5]),
        "min_split_gain": st.sampled_from([0, 0.7]),
        "min_samples_leaf": st.sampled_from([1, 1, 12]),
        "reg_lambda": st.sampled_from([0, 1, 10]),
        "reg_alpha": st.sampled_from([0, 0, 0.6]),
        "max_delta_step": st.sampled_from([0, 0, 0.9]),
    }
)


@given(
    rules=RULES,
    shape=st.tuples(st.sampled_from([60, 700]), st.integers(1, 6), st.sampled_from([2, 5, 40, 300])),
    missing=st.sampled_from([0, 0.2]),
    loss=st.sampled_from(["squared_error", "log_loss"]),
    weighted=st.booleans(),
    seed=st.integers(0, 999),
)
def test_agrees_with_the_naive_booster(rules, shape, missing, loss, weighted, seed):
    X, y = discrete(*shape, missing, seed)
    y = y if loss == "squared_error" else 1 / (1 + np.exp(-2 * y))
    weight = np.random.default_rng(seed).uniform(0.2, 3, len(y)) if weighted else None
    naive = NaiveBooster(loss, n_estimators=3, **rules)
    expected = naive.training_scores(X, y, weight)
    assume(naive.closest_call > 1e-4)
    model = BoostRegressor(loss=loss, n_estimators=3, max_bin=300 if shape[2] > 255 else None, **rules)
    np.testing.assert_allclose(model.fit(X, y, weight).predict_raw(X), expected, atol=2e-6)


@pytest.mark.parametrize("classify", [False, True])
@pytest.mark.parametrize("missing", [0, 0.15])
@pytest.mark.parametrize(
    "rules",
    [
        {"max_depth": 6},
        {"max_depth": 4, "reg_alpha": 0.5, "reg_lambda": 3, "min_child_weight": 4, "min_split_gain": 0.5},
        {"max_leaves": 12},
        {"max_depth": 4, "monotone_constraints": (1, -1, 0, 0, 0, 0)},
    ],
)
def test_gives_xgboosts_predictions(classify, missing, rules):
    X, y = discrete(3000, 6, 50, missing)
    y = y > 0 if classify else y
    theirs = {"gamma" if name == "min_split_gain" else name: value for name, value in rules.items()}
    theirs |= {"grow_policy": "lossguide", "max_depth": 0} if "max_leaves" in rules else {}
    common = {"n_estimators": 25, "learning_rate": 0.1}
    peer = (xgboost.XGBClassifier if classify else xgboost.XGBRegressor)(base_score=y.mean(), **common, **theirs)
    ours = (BoostClassifier if classify else BoostRegressor)(**common, **rules)
    expected = peer.fit(X, y).predict(X, output_margin=True)
    np.testing.assert_allclose(ours.fit(X, y).predict_raw(X), expected, atol=1e-4)


def test_many_rows_and_bundled_columns_agree_with_the_naive_booster():
    X, y = discrete(70_000, 7, 3, missing=0.05)
    X = np.column_stack([X, np.eye(9)[np.arange(len(y)) % 9]])
    y = y + X[:, 8] - X[:, 12]
    expected = NaiveBooster(n_estimators=2, max_depth=3).training_scores(X, y)
    np.testing.assert_allclose(BoostRegressor(n_estimators=2, max_depth=3).fit(X, y).predict(X), expected, atol=1e-6)


@pytest.mark.parametrize("rules", [{}, {"min_samples_leaf": 30}, {"max_bin": 300}])
@pytest.mark.parametrize("usual", [0, np.nan])
def test_mostly_constant_columns_agree_with_the_naive_booster(usual, rules, monkeypatch):
    X, _ = discrete(4000, 60, 290 if "max_bin" in rules else 90)
    X[:, 2:] = np.where(np.random.default_rng(1).random((4000, 58)) < 0.93, usual, X[:, 2:] - 30)
    y = np.nansum(np.sin(X[:, ::7] / 20), axis=1)
    listed = []
    monkeypatch.setattr(layout, "SparseBlock", lambda *arguments: listed.append(SparseBlock(*arguments)) or listed[-1])
    naive = NaiveBooster(n_estimators=2, max_depth=4, min_samples_leaf=rules.get("min_samples_leaf", 1))
    model = BoostRegressor(n_estimators=2, max_depth=4, **rules).fit(X, y)
    np.testing.assert_allclose(model.predict(X), naive.training_scores(X, y), atol=1e-6)
    assert listed


@pytest.mark.parametrize("rules", [{"max_depth": 9}, {"colsample_bynode": 0.4, "min_samples_leaf": 3, "max_bin": 400}])
def test_summing_children_directly_gives_what_subtraction_does(rules, monkeypatch):
    X, y = discrete(3000, 9, 350, missing=0.1)
    X[:, 5:] %= 3
    make_builder, models = DenseLayout.builder, []
    for max_direct_rows in (-1, 200, 8192):

        def builder(*arguments, max_direct_rows=max_direct_rows):
            made = make_builder(*arguments)
            made.max_direct_rows = max_direct_rows
            return made

        monkeypatch.setattr(DenseLayout, "builder", builder)
        models.append(BoostRegressor(n_estimators=4, subsample=0.9, **rules).fit(X, y).model_.to_bytes())
    assert len(set(models)) == 1


FINGERPRINT = """
    import hashlib, sys
    import numpy as np
    from boost import BoostClassifier, BoostRanker, BoostRegressor

    random = np.random.default_rng(0)
    X = np.column_stack([random.normal(size=(9000, 36)), random.integers(3, size=(9000, 8))])
    X[random.random(X.shape) < 0.05] = np.nan
    y = np.nansum(X[:, [0, 1, 40]], axis=1) + random.normal(size=9000)
    grades, weight = np.digitize(y, [0, 1, 2]), random.uniform(0.1, 2, 9000)
    for threads in sys.argv[1:]:
        common = {"n_estimators": 6, "n_jobs": int(threads)}
        models = [
            BoostRegressor(subsample=0.7, colsample_bynode=0.5, reg_alpha=1, **common).fit(X, y, weight),
            BoostRegressor(max_leaves=40, max_bin=600, min_samples_leaf=9, **common).fit(X[:, 34:], y),
            BoostRegressor(**common).fit(X[:, 38:], np.where(np.arange(9000), y, 1e9)),
            BoostRegressor(loss="tweedie", **common).fit(X, np.maximum(y, 0)),
            BoostClassifier(max_depth=9, **common).fit(X, y > 0),
            BoostClassifier(**common).fit(X, grades),
            BoostRegressor(**common).fit(np.where(np.abs(X) > 1.8, X, 0), y),
            BoostRegressor(n_jobs=int(threads), callbacks=lambda round_, _: round_ == 5).fit(X[:900], y[:900]),
            BoostRanker(**common).fit(X, grades, groups=np.arange(9000) % 200),
        ]
        print(hashlib.sha256(b"".join(model.model_.to_bytes() for model in models)).hexdigest())
"""


def test_the_model_is_the_same_bits_for_any_thread_count_and_cpu_level():
    prints = run_python(FINGERPRINT, 1, 2, 3, 7).split()
    prints += [run_python(FINGERPRINT, 2, BOOST_CPU_LEVEL=level) for level in kernels.LEVELS[1:]]
    assert len(set(prints)) == 1


def test_a_huge_outlier_leaves_the_other_rows_as_float64_sums_would():
    X, y = discrete(2000, 3, 12)
    X, y = np.column_stack([X, np.arange(2000) == 0]), np.where(np.arange(2000), y, 1e9)
    rules = {"n_estimators": 60, "learning_rate": 0.5, "max_depth": 3}
    expected = NaiveBooster(**rules).training_scores(X, y)
    found = BoostRegressor(**rules).fit(X, y).predict(X)
    assert np.std(found[1:] - y[1:]) == pytest.approx(np.std(expected[1:] - y[1:]), rel=0.005)
    assert np.std(found[1:] - y[1:]) < 0.95 * np.std(y[1:])


def test_very_rare_positives_are_learnt_as_float64_sums_would():
    random = np.random.default_rng(0)
    X = random.integers(4, size=(200_000, 3)).astype(float)
    y = (random.random(len(X)) < 1e-4 * (X[:, 0] + 0.2) / 1.7) * 1.0
    rules = {"n_estimators": 5, "max_depth": 2, "learning_rate": 0.5}
    expected = NaiveBooster("log_loss", **rules).training_scores(X, y)
    np.testing.assert_allclose(BoostClassifier(**rules).fit(X, y).predict_raw(X), expected, atol=1e-5)


@pytest.mark.parametrize("share", ["subsample", "colsample_bytree", "colsample_bylevel", "colsample_bynode"])
def test_subsampling_follows_the_seed(share):
    X, y = regression(d=8)
    first, again, other = (
        BoostRegressor(n_estimators=40, random_state=seed, **{share: 0.5}).fit(X, y) for seed in (1, 1, 2)
    )
    assert np.array_equal(first.predict(X), again.predict(X))
    assert not np.array_equal(first.predict(X), other.predict(X))
    assert first.score(X, y) > 0.85


def test_subsample_keeps_its_share_of_rows_and_still_scores_the_rest():
    X, y = np.arange(20_000.0)[:, None] % 2, np.arange(20_000.0) % 2
    model = BoostRegressor(n_estimators=1, subsample=0.3, learning_rate=1, reg_lambda=3000).fit(X, y)
    # A leaf of m rows moves by m / (m + 3000) of the way, and m is about 3000.
    assert model.predict([[1]])[0] == pytest.approx(0.75, abs=0.01)
    assert model.model_.forest.cover[0] == 20_000


def test_colsample_bytree_limits_each_trees_columns():
    X, y = regression(d=10)
    forest = BoostRegressor(n_estimators=20, colsample_bytree=0.3).fit(X, y).model_.forest
    used = [set(features) - {-1} for features in np.split(forest.feature, forest.tree_start[1:-1])]
    assert max(map(len, used)) == 3
    assert len(set.union(*used)) > 6
