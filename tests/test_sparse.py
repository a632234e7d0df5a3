"""A sparse matrix is exactly its dense form."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from boost import BoostClassifier, BoostRegressor


def scattered(n, d, density, seed=0, values="continuous"):
    random = np.random.default_rng(seed)
    X = {"continuous": random.normal(size=(n, d)), "flags": np.ones((n, d)), "counts": random.integers(-2, 4, (n, d))}[
        values
    ]
    X = np.where(random.random((n, d)) < density, X, 0.0)
    return X, np.abs(X[:, : d // 2]).sum(axis=1) + X[:, 0] + random.normal(0, 0.3, n)


@given(
    density=st.sampled_from([0.01, 0.03, 0.4]),
    values=st.sampled_from(["continuous", "flags", "counts"]),
    missing=st.booleans(),
    params=st.sampled_from(
        [
            {},
            {"max_leaves": 20, "min_samples_leaf": 4},
            {"subsample": 0.6, "colsample_bynode": 0.5, "max_bin": 4},
            {"loss": "absolute_error", "cv": 3, "early_stopping_rounds": 2},
            {"monotone_constraints": {0: 1, 1: -1}, "reg_alpha": 0.1, "max_depth": 9},
        ]
    ),
    seed=st.integers(0, 99),
)
def test_the_model_and_its_predictions_are_the_dense_ones(density, values, missing, params, seed):
    X, y = scattered(900, 40, density, seed, values)
    if missing:
        X[::17, :3] = np.nan
    dense, thin = (BoostRegressor(n_estimators=6, **params).fit(form, y) for form in (X, sparse.csr_array(X)))
    X_new = scattered(200, 40, 0.3, seed + 1)[0]
    assert np.array_equal(thin.predict(sparse.csc_matrix(X_new)), dense.predict(X_new))


def test_many_rows_blocks_and_threads_and_an_outlier(mode):
    X, y = scattered(70_000, 60, 0.03)
    y[0] = 1e9
    params = {"callbacks": lambda round_, _: round_ == 3} | mode
    expected = BoostRegressor(n_jobs=1, **params).fit(X, y).predict(X)
    assert np.array_equal(BoostRegressor(n_jobs=3, **params).fit(sparse.csr_array(X), y).predict(X), expected)


def test_duplicate_unsorted_and_long_indices_are_read_and_left_alone():
    X, y = scattered(300, 60, 0.03, values="counts")
    clean = sparse.csr_array(X)
    rows = np.tile(np.repeat(np.arange(300), np.diff(clean.indptr)), 2)
    order = np.lexsort([np.random.default_rng(0).random(len(rows)), rows])
    messy = sparse.csr_array(
        (np.tile(clean.data / 2, 2)[order], np.tile(clean.indices, 2)[order], 2 * clean.indptr), X.shape
    )
    messy.indices, messy.indptr = messy.indices.astype(np.int64), messy.indptr.astype(np.int64)
    before = messy.indices.copy()
    assert np.array_equal(
        BoostRegressor(n_estimators=9).fit(messy, y).predict(messy), BoostRegressor(n_estimators=9).fit(X, y).predict(X)
    )
    assert np.array_equal(messy.indices, before)


def test_strided_indices_are_read():
    X, y = scattered(300, 20, 0.02)
    for kind in (sparse.csr_array, sparse.csc_array):
        strided = kind(X)
        strided.indices = strided.indices.repeat(2)[::2]
        model = BoostRegressor(n_estimators=3).fit(strided, y)
        assert np.array_equal(model.predict(strided), model.predict(X))


def test_an_index_out_of_range_is_refused():
    matrix = sparse.csr_array(np.eye(4))
    matrix.indices[0] = 99
    with pytest.raises(ValueError, match="valid sparse"):
        BoostRegressor().fit(matrix, np.arange(4))


def test_evaluation_sets_may_be_stored_the_other_way():
    X, y = scattered(500, 50, 0.03)
    forms = (X, sparse.csr_array(X))
    curves = [BoostRegressor(n_estimators=4).fit(a, y, eval_set=[(b, y)]).evals_result_ for a in forms for b in forms]
    assert curves[1:] == curves[:-1]


def test_more_than_two_billion_cells_take_memory_for_their_non_zeros_only():
    random = np.random.default_rng(0)
    columns = np.column_stack([random.integers(2, size=50_000), random.integers(2, 60_000, size=50_000)])
    X = sparse.csr_array((np.ones(100_000), columns.ravel(), np.arange(0, 100_001, 2)), (50_000, 60_000))
    tracemalloc.start()
    accuracy = BoostClassifier(n_estimators=3).fit(X, columns[:, 0]).score(X, columns[:, 0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert accuracy == 1
    assert peak < 60e6


def test_columns_without_an_entry_cost_little(mode):
    random = np.random.default_rng(0)
    narrow = sparse.csr_array(random.normal(size=(300, 4)))
    y, columns = narrow @ np.array([1, -2, 0, 3]), np.array([5, 900, 70_000, 2**24 - 1])
    wide = sparse.csr_array((narrow.data, columns[narrow.indices], narrow.indptr), (300, 2**24))
    tracemalloc.start()
    model = BoostRegressor(**mode).fit(wide, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * 2**24  # some arrays with an entry for each column are reserved, and mostly never touched
    assert model.score(wide, y) > 0.9
    assert set(model.model_.features.sources) <= set(columns)
