"""SHAP values against brute force and the peers, importances, and the table of nodes."""

import itertools
import math
from concurrent.futures import ThreadPoolExecutor

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from hypothesis import given
from hypothesis import strategies as st
from samples import CASES, discrete, fit_case, regression, shop
from scipy import sparse

import boost
from boost import BoostRegressor


def by_cover(model, row, known):
    """The expected score when only the `known` columns are."""
    forest = model.forest

    def value(start, node):
        if forest.feature[node] < 0:
            return forest.values[forest.value_start[node]]
        column, left = model.features.sources[forest.feature[node]], start + forest.left[node]
        if column in known:
            goes_left = forest.missing_left[node] if np.isnan(row[column]) else row[column] <= forest.threshold[node]
            return value(start, left + (not goes_left))
        return sum(forest.cover[child] * value(start, child) for child in (left, left + 1)) / forest.cover[node]

    return model.intercept[0] + sum(value(start, start) for start in forest.tree_start[:-1])


def shapley(worth, n, players):
    """The Shapley value of one player, or the interaction index of two."""
    others, total = [other for other in range(n) if other not in players], 0
    for size in range(len(others) + 1):
        weight = 1 / ((len(others) + 1) * math.comb(len(others), size))
        for known, joins in itertools.product(
            itertools.combinations(others, size), itertools.product([0, 1], repeat=len(players))
        ):
            total += weight * (-1) ** joins.count(0) * worth({*known, *itertools.compress(players, joins)})
    return total


@given(seed=st.integers(0, 999), depth=st.integers(1, 7), use_background=st.booleans())
def test_values_and_interactions_are_brute_force_shapley_values(seed, depth, use_background):
    X, y = discrete(150, 4, 6, missing=0.1, seed=seed)
    model = BoostRegressor(n_estimators=2, max_depth=depth, learning_rate=1).fit(X, y, np.arange(150) % 3 + 1).model_
    row, background = X[0], X[1:6] if use_background else None

    def worth(known):
        if background is None:
            return by_cover(model, row, known)
        return model.predict(np.where(np.isin(range(4), list(known)), row, background)).mean()

    found, pairs = (model.explain(X[:3], interactions, background) for interactions in (False, True))
    assert found.base_values[0] == pytest.approx(worth(set()))
    assert found.values[0] == pytest.approx([shapley(worth, 4, [i]) for i in range(4)], abs=1e-10)
    for i, j in ((0, 1), (3, 2)):
        assert pairs.values[0, i, j] == pairs.values[0, j, i] == pytest.approx(shapley(worth, 4, [i, j]) / 2, abs=1e-10)
    np.testing.assert_allclose(pairs.values.sum(axis=2), found.values, atol=1e-10)


def test_a_dates_or_categorys_features_are_one_player():
    table = shop()
    model = BoostRegressor(n_estimators=20).fit(table, "spend")
    row, background = table.iloc[0], table[1:5]

    def worth(known):
        return model.predict(background.assign(**{table.columns[i]: row.iloc[i] for i in known})).mean()

    found = model.explain(table[:1], background=background)
    assert found.values[0] == pytest.approx([shapley(worth, 5, [i]) for i in range(5)], abs=1e-10)
    assert found.feature_names == table.columns[:5].tolist()
    assert found.data[0].tolist() == row[:5].where(row.notna(), None).tolist()


@pytest.mark.parametrize("case", CASES)
def test_values_add_up_to_the_raw_score_and_the_base_is_the_weighted_mean(case, mode):
    X, signal = regression(200)
    weight = np.exp(X[:, 0] / 2)
    model = fit_case(case, X, signal, weight, subsample=0.8, learning_rate=0.3, **mode)
    found, raw = model.explain(X), model.predict_raw(X)
    np.testing.assert_allclose(found.values.sum(axis=1) + found.base_values, raw, atol=1e-9)
    np.testing.assert_allclose(found.base_values[0], np.average(raw, axis=0, weights=weight), atol=1e-6)


def test_an_offset_is_part_of_the_base_value():
    X, y = regression()
    model = BoostRegressor(n_estimators=5).fit(X, y, offset=X[:, 2])
    found = model.explain(X, offset=X[:, 2])
    np.testing.assert_allclose(found.values.sum(axis=1) + found.base_values, model.predict_raw(X, offset=X[:, 2]))


@pytest.mark.parametrize("depth", [3, 10])
def test_imported_models_get_their_own_librarys_values(depth, tmp_path):
    X, y = discrete(800, 6, 30, missing=0.1)
    matrix = xgboost.DMatrix(X, y, feature_types=list("qqqqqc"), enable_categorical=True)
    peer = xgboost.train({"max_depth": depth}, matrix, 5)
    peer.save_model(tmp_path / "model.json")
    model = boost.load(tmp_path / "model.json")
    found = model.explain(X)
    np.testing.assert_allclose(
        np.c_[found.values, found.base_values], peer.predict(matrix, pred_contribs=True), atol=1e-4
    )
    np.testing.assert_allclose(
        model.explain(X, True).values, peer.predict(matrix, pred_interactions=True)[:, :-1, :-1], atol=1e-4
    )

    peer = lightgbm.train({"max_depth": depth, "verbose": -1}, lightgbm.Dataset(X, y, categorical_feature=[5]), 5)
    peer.save_model(tmp_path / "model.txt")
    found = boost.load(tmp_path / "model.txt").explain(X)
    np.testing.assert_allclose(np.c_[found.values, found.base_values], peer.predict(X, pred_contrib=True), atol=1e-9)


def test_sparse_input_batches_and_threads_give_the_same_bits():
    X, y = regression()
    X[np.abs(X) < 0.6] = 0
    model = BoostRegressor(n_estimators=9, n_jobs=2).fit(X, y)
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(lambda part: model.explain(sparse.csr_array(part)).values, np.array_split(X, 13)))
    assert np.array_equal(np.concatenate(parts), model.explain(X).values)


def test_importances_and_nodes_agree():
    table = shop()
    model = BoostRegressor(n_estimators=20, max_depth=3).fit(table, "spend")
    nodes = pd.DataFrame(model.model_.nodes())
    splits = nodes[nodes.left >= 0].assign(count=1)
    for kind in ("gain", "cover", "count"):
        totals = splits.groupby("feature")[kind].sum().reindex(model.feature_names_in_, fill_value=0)
        assert model.model_.importances(kind) == pytest.approx(totals / totals.sum())
    assert nodes.condition[0] == "city in {Oslo}"
    assert "when is Monday to Friday" in set(nodes.condition)
    reached = nodes.set_index(["tree", "node"]).value[list(enumerate(model.apply(table[:1])[0]))]
    assert reached.sum() + model.predict(table[:1], rounds=0)[0] == pytest.approx(model.predict(table[:1])[0])


def test_to_shap_gives_that_packages_explanation():
    shap = pytest.importorskip("shap")
    table = shop()
    found = BoostRegressor(n_estimators=5).fit(table, "spend").explain(table).to_shap()
    assert isinstance(found, shap.Explanation)
    assert found[:, "city"].values.shape == (1200,)
