"""Models with features of several columns, and with linear terms, still speak of the user's columns."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from samples import regression
from scipy import sparse

import boost
from boost import BoostRegressor
from boost._data.matrix import DenseMatrix
from boost._data.profile import NO_PROFILE
from boost._features.feature_map import FeatureMap
from boost._model.linear import LinearTerms
from boost._train.constraints import Constraints

TABLE = np.random.default_rng(0).normal(size=(5, 4))


def codes_and_numbers(n=1500, seed=0):
    random = np.random.default_rng(seed)
    return np.column_stack([random.integers(4, size=n), random.normal(size=n), random.integers(5, size=n)])


def features_of(X):
    return np.column_stack([X[:, 1], TABLE[X[:, 2].astype(int), X[:, 0].astype(int)]])


@pytest.fixture(scope="module")
def models():
    """A model of two ready-made features, and the same trees with the second looked up by columns 2 and 0."""
    features = features_of(codes_and_numbers())
    plain = (
        BoostRegressor(n_estimators=8, max_depth=3).fit(features, features.sum(axis=1) + features.prod(axis=1)).model_
    )
    feature_map = FeatureMap.join([FeatureMap.plain([1]), FeatureMap.lookups([2, 0], TABLE[None])])
    joint = replace(plain, schema=replace(plain.schema, n_columns=3, profile=NO_PROFILE), features=feature_map)
    return plain, boost.Model.from_bytes(joint.to_bytes())


def test_a_lookup_goes_by_all_its_sources_and_takes_a_code_past_its_table_for_unseen():
    table = np.arange(24.0).reshape(2, 3, 4)
    codes = [np.array([0, 1, 7, 0]), np.array([2, 0, 2, 3], np.uint8), np.array([3, 2, -1, np.nan])]
    found = FeatureMap.lookups([0, 1, 2], table[None]).values(DenseMatrix(codes), np.array([0]))
    assert found.tolist() == [[table[0, 2, 3], table[1, 0, 2], table[1, 2, 1], table[0, 1, 1]]]


@pytest.mark.parametrize("n_rows", [1, 30, 3000])
@pytest.mark.parametrize("convert", [np.asarray, np.asfortranarray, sparse.csr_array])
def test_every_way_of_predicting_computes_a_joint_feature(models, convert, n_rows):
    (plain, joint), X = models, codes_and_numbers(n_rows, seed=1)
    assert np.array_equal(joint.predict(convert(X)), plain.predict(features_of(X)))
    assert np.array_equal(joint.apply(convert(X)), plain.apply(features_of(X)))


@pytest.mark.parametrize("has_background", [False, True])
def test_a_joint_features_columns_share_its_importance_and_shap_values(models, has_background):
    (plain, joint), X = models, codes_and_numbers(20)
    shares = np.array([[0, 1, 0], [0.5, 0, 0.5]])
    assert joint.importances() == pytest.approx(plain.importances() @ shares)
    backgrounds = (X[:5], features_of(X[:5])) if has_background else (None, None)
    found, expected = joint.explain(X, False, backgrounds[0]), plain.explain(features_of(X), False, backgrounds[1])
    np.testing.assert_allclose(found.values, expected.values @ shares, atol=1e-12)
    np.testing.assert_allclose(found.values.sum(axis=1) + found.base_values, joint.predict(X))
    pairs = joint.explain(X, True, backgrounds[0]).values
    np.testing.assert_allclose(
        pairs, shares.T @ plain.explain(features_of(X), True, backgrounds[1]).values @ shares, atol=1e-12
    )


def test_nodes_and_refusals_name_a_joint_features_columns(models, tmp_path):
    assert set(pd.DataFrame(models[1].nodes()).feature) == {"", "x1", "x2 & x0"}
    for format in ("xgboost", "onnx"):
        with pytest.raises(ValueError, match="'x2 & x0'"):
            models[1].export(tmp_path / "model", format)


@pytest.mark.parametrize(
    ("directions", "groups", "is_usable"),
    [
        ([0, 1, 0], None, True),
        ([-1, 0, 0], None, False),
        ([0, 0, 0], [[1, 0, 1], [0, 1, 0]], True),
        ([0, 0, 0], [[1, 1, 0], [0, 1, 1]], False),
    ],
)
def test_a_joint_feature_is_left_out_where_it_could_break_a_constraint(models, directions, groups, is_usable):
    features = models[1].features
    found = Constraints(np.array(directions, np.int8), groups and np.array(groups, np.uint8)).of_features(features)
    assert found.is_usable.tolist() == [True, is_usable]
    assert found.directions[0] == directions[1]
    assert groups is None or found.groups[:, features.source_set[1]].tolist() == [is_usable, False]


@pytest.mark.parametrize(
    "changes", [{"n_sources": [1, 3]}, {"sources": [1, 2, 3]}, {"n_codes": [0, 5, 5]}, {"operation": [0, 0]}]
)
def test_a_file_with_an_unsound_feature_is_refused(models, changes):
    damaged = replace(models[1], features=replace(models[1].features, **changes))
    with pytest.raises(ValueError, match="features are invalid"):
        boost.Model.from_bytes(damaged.to_bytes())


@pytest.fixture(scope="module")
def linear():
    """Trees on the first column, with and without linear terms in that one and the last."""
    X, _ = regression()
    X[:, 1:] = 0
    trees = BoostRegressor(n_estimators=5).fit(X, np.column_stack([X[:, 0], X[:, 0] ** 2])).model_
    terms = LinearTerms([0, 3], low=[-1, -9], high=[1, 9], centre=[0.5, 0], coefficients=[2, 0, 3, -1])
    both = replace(trees, features=FeatureMap.plain(range(4)), linear=terms).pruned()
    return trees, boost.Model.from_bytes(both.to_bytes())


def test_linear_terms_are_clipped_skip_missing_values_and_reach_every_call(linear):
    (trees, both), X = linear, np.array([[0.0, 0, 0, 1], [1e9, 0, 0, np.nan], [np.nan, 0, 0, -np.inf]])
    expected = trees.predict(X) + np.array([[-1 + 3, -1], [1, 0], [-27, 9]])
    assert len(both.features) == 2
    for found in (both.predict(X), both.predict(sparse.csr_array(X)), list(both.staged_predict(X))[-1]):
        np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize("interactions", [False, True])
@pytest.mark.parametrize("has_background", [False, True])
def test_shap_values_include_linear_terms(linear, interactions, has_background):
    X, _ = regression(9)
    found = linear[1].explain(X, interactions, X[:4] if has_background else None)
    values = found.values.sum(axis=2) if interactions else found.values
    np.testing.assert_allclose(values.sum(axis=1) + found.base_values, linear[1].predict(X))
    np.testing.assert_allclose(values[:, 3, 0], 3 * (X[:, 3] - has_background * X[:4, 3].mean()))


def test_going_on_keeps_linear_terms_and_exports_refuse_them(linear, tmp_path):
    X, y = regression()
    model = BoostRegressor(n_estimators=3).fit(X, np.column_stack([y, y]), init_model=linear[1])
    assert np.array_equal(model.predict(X, rounds=5), linear[1].predict(X))
    with pytest.raises(ValueError, match="linear term in 'x0'"):
        model.model_.export(tmp_path / "model")
