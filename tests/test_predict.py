"""Every way of predicting gives the bits of a plain walk down the trees."""

from concurrent.futures import ThreadPoolExecutor

import lightgbm
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import fit_case, regression
from scipy import sparse

import boost


def walked(model, X):
    """Column scores and leaves, a tree and a level at a time."""
    forest, X = model.forest, X[:, model.features.sources]
    raw, leaves = np.tile(model.intercept, (len(X), 1)), []
    for start, output in zip(forest.tree_start, forest.tree_output, strict=False):
        node = np.full(len(X), start)
        while (moving := forest.feature[node] >= 0).any():
            x = X[np.arange(len(X)), forest.feature[node]]
            left = np.where(np.isnan(x), forest.missing_left[node], x <= forest.threshold[node])
            for row in np.flatnonzero((forest.n_words[node] > 0) & ~np.isnan(x)):
                left[row] = np.trunc(x[row]) in forest.categories(node[row])
            node = np.where(moving, start + forest.left[node] + ~left, node)
        outputs = np.arange(forest.n_outputs) if output < 0 else np.array([output])
        raw[:, outputs] += forest.values[forest.value_start[node, None] + np.arange(len(outputs))]
        leaves.append(node - start)
    return raw, np.transpose(leaves)


@given(
    case=st.sampled_from(["squared_error", "multiclass", "two_targets"]),
    shape=st.sampled_from([{"max_depth": 1}, {"max_depth": 6}, {"max_depth": 14, "max_bin": 900}, {"max_leaves": 70}]),
    vector_leaves=st.booleans(),
    seed=st.integers(0, 99),
)
def test_all_routes_agree_with_a_plain_walk(case, shape, vector_leaves, seed):
    random = np.random.default_rng(seed)
    X, signal = regression(2000, seed=seed, noise=1)
    X[random.random(X.shape) < 0.05] = random.choice([np.nan, np.inf, -np.inf])
    model = fit_case(case, X, signal, n_estimators=12, vector_leaves=vector_leaves, **shape).model_
    awkward = np.r_[model.forest.threshold, [np.nan, np.inf, -np.inf, 0] * 9]
    X = np.where(random.random(X.shape) < 0.3, random.choice(awkward, X.shape), X)[:1300]
    raw, leaves = walked(model, X)
    for form in (X[:1], X[:50], np.asfortranarray(X[:70]), X, np.asfortranarray(X), X[:300], sparse.csr_array(X)):
        n = form.shape[0]
        assert np.array_equal(model.predict_raw(form).reshape(n, -1), raw[:n])
    assert np.array_equal(model.apply(X), leaves)
    single = np.clip(X, -1e30, 1e30).astype(np.float32)
    assert np.array_equal(model.predict_raw(single[:20]).reshape(20, -1), walked(model, single[:20].astype(float))[0])


@pytest.mark.parametrize(("n_levels", "n_leaves"), [(5, 8), (60, 300), (254, 30), (255, 30), (256, 30), (700, 30)])
def test_all_routes_agree_on_sets_of_codes(n_levels, n_leaves, tmp_path):
    random = np.random.default_rng(n_levels)
    X = np.c_[random.integers(n_levels, size=(8000, 2)), random.normal(size=8000)]
    y = random.normal(size=n_levels)[X[:, 0].astype(int)] * X[:, 2] + X[:, 1] % 3
    X[random.random(X.shape) < 0.02] = np.nan
    settings = {"min_data_per_group": 1, "cat_smooth": 1, "min_child_samples": 2, "max_bin": 1000, "verbose": -1}
    theirs = lightgbm.LGBMRegressor(n_estimators=17, num_leaves=n_leaves, **settings)
    theirs.fit(X, y, categorical_feature=[0, 1]).booster_.save_model(tmp_path / "model.txt")
    model = boost.load(tmp_path / "model.txt")
    awkward = [np.nan, np.inf, -np.inf, -1, -0.5, 0, 2.5, 253, 254, 255, 256, 1e9, 1e300]
    X = np.where(random.random(X.shape) < 0.1, random.choice(awkward, X.shape), X)[:1100]
    raw, leaves = walked(model, X)
    assert model.forest.n_words.max() >= n_levels / 32
    for form in (X[:1], X[:50], X, X[:300], sparse.csr_array(X)):
        assert np.array_equal(model.predict_raw(form), raw[: form.shape[0], 0])
    assert np.array_equal(model.apply(X), leaves)


@pytest.mark.parametrize("case", ["poisson", "multiclass", "quantiles"])
def test_stages_are_the_first_rounds(case, mode):
    X, signal = regression()
    model = fit_case(case, X, signal, **mode)
    stages = list(model.staged_predict(X))
    assert len(stages) == model.n_estimators_
    assert np.array_equal(stages[2], model.predict(X, rounds=3))
    assert np.array_equal(stages[-1], model.predict(X))


def test_probabilities_do_not_depend_on_the_batch():
    X, signal = regression()
    model = fit_case("multiclass", X, signal, n_estimators=9)
    assert np.array_equal([model.predict_proba(row[None])[0] for row in X], model.predict_proba(X))


def test_no_rows_give_no_predictions():
    X, signal = regression()
    assert fit_case("multiclass", X, signal, n_estimators=2).predict_proba(X[:0]).shape == (0, 4)


def test_many_threads_predict_as_one():
    X, signal = regression(3000)
    model = fit_case("squared_error", X, signal, n_estimators=40, n_jobs=2).model_
    sizes = [1, 3000, 70, 900] * 10
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda n: model.predict(X[:n]), sizes))
    expected = model.predict(X)
    assert all(np.array_equal(result, expected[:n]) for result, n in zip(results, sizes, strict=True))
