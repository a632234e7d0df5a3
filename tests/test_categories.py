"""Levels keep their identity, and those that explain nothing are left out."""

import itertools
import tracemalloc

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pytest

from boost import BoostClassifier, BoostRegressor


def named(codes, prefix="level "):
    return np.char.add(prefix, np.asarray(codes).astype(str)).astype(object)


def rmse(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


def stores(n_stores, n_rows, seed=0):
    """Each store has its own slope, so no store matters on average."""
    random = np.random.default_rng(seed)
    slope, store, x = random.normal(size=n_stores), random.integers(n_stores, size=n_rows), random.normal(size=n_rows)
    truth = slope[store] * x
    return pd.DataFrame({"store": named(store), "x": x}), truth + 0.3 * random.normal(size=n_rows), truth


@pytest.mark.parametrize("seed", range(5))
def test_a_stump_finds_the_best_of_all_sets(seed):
    random = np.random.default_rng(seed)
    level = np.arange(700) % 7
    y = random.normal(size=7)[level] + 0.1 * random.normal(size=700)
    X = pd.DataFrame({"level": named(level)})
    stump = BoostRegressor(n_estimators=1, max_depth=1, learning_rate=1, reg_lambda=0).fit(X, y)
    sides = [np.isin(level, left) for size in range(1, 7) for left in itertools.combinations(range(7), size)]
    best = min(rmse(np.where(left, y[left].mean(), y[~left].mean()), y) for left in sides)
    assert rmse(stump.predict(X), y) == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize("settings", [{}, {"max_leaves": 20}, {"min_samples_leaf": 30}, {"max_bin": 16}])
def test_rows_reach_the_leaves_that_they_trained(settings):
    X, y, _ = stores(300, 6000)
    X.loc[::50, "store"] = None
    model = BoostRegressor(n_estimators=10, **settings).fit(X, y).model_
    leaves, forest = model.apply(X) + model.forest.tree_start[:-1], model.forest
    assert forest.n_words.any()
    reached = np.bincount(leaves.ravel(), minlength=len(forest.cover))
    assert np.array_equal(reached[forest.feature < 0], forest.cover[forest.feature < 0])
    assert reached[forest.feature < 0].min() >= settings.get("min_samples_leaf", 1)


@pytest.mark.parametrize("n_levels", [2, 3, 10])
def test_categories_that_matter_only_together_are_learnt(n_levels):
    a, b = np.divmod(np.arange(30 * n_levels**2) % n_levels**2, n_levels)
    truth = np.cos(2 * np.pi * (a + b) / n_levels)
    X, y = pd.DataFrame({"a": named(a), "b": named(b)}), truth + 0.3 * np.random.default_rng(0).normal(size=len(a))
    for n_estimators in (100, None):
        assert rmse(BoostRegressor(n_estimators=n_estimators).fit(X, y).predict(X), truth) < 0.15


@pytest.mark.parametrize(("n_stores", "bound"), [(40, 0.25), (400, 0.5)])
def test_each_store_gets_its_own_slope(n_stores, bound):
    X, y, truth = stores(n_stores, 12_000)
    model = BoostRegressor(n_estimators=100).fit(X[:10_000], y[:10_000])
    assert rmse(model.predict(X[10_000:]), truth[10_000:]) < bound


@pytest.mark.parametrize("n_levels", [8, 100, 2000])
def test_levels_that_explain_nothing_cost_little(n_levels):
    random = np.random.default_rng(1)
    X = pd.DataFrame(random.normal(size=(9000, 6))).add_prefix("x")
    y = X.x0 + np.sin(2 * X.x1) + X.x2 * X.x3 + random.normal(size=9000)
    noisy = X.assign(**{f"tag {j}": named(random.integers(n_levels, size=9000)) for j in range(15)})
    fitted = [(BoostRegressor(n_estimators=100).fit(table[:4000], y[:4000]), table) for table in (X, noisy)]
    clean, dirty = (rmse(model.predict(table[4000:]), y[4000:]) for model, table in fitted)
    assert dirty < 1.025 * clean


def test_columns_are_sampled_whole():
    random = np.random.default_rng(0)
    codes = random.integers(40, size=(4000, 10))
    X, y = pd.DataFrame(named(codes)), random.normal(size=40)[codes].sum(axis=1)
    nodes = pd.DataFrame(BoostRegressor(n_estimators=20, colsample_bytree=0.3).fit(X, y).model_.nodes())
    assert set(nodes[nodes.left >= 0].groupby("tree").feature.nunique()) == {3}


def test_threads_do_not_change_the_sets(mode):
    X, y, _ = stores(100, 30_000)
    one, two = (BoostRegressor(n_jobs=n, **mode).fit(X, y).model_ for n in (1, 2))
    assert one.forest.n_words.any()
    assert one.to_bytes() == two.to_bytes()


def test_many_classes_and_levels_take_little_memory():
    random = np.random.default_rng(0)
    level = np.arange(12_000) % 3000
    X, y = pd.DataFrame({"code": named(level)}), np.where(random.random(12_000) < 0.8, level % 100, level * 7 % 100)
    tracemalloc.start()
    model = BoostClassifier(n_estimators=1, learning_rate=1).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 120e6  # the sums by class, level and part alone would take 48 MB, several times over
    assert model.score(X, y) > 0.3


@pytest.mark.parametrize("n_stores", [5, 70, 300])
def test_onnx_holds_sets(n_stores, tmp_path):
    X, y, _ = stores(n_stores, 6000)
    X.loc[::40, "store"] = None
    model = BoostRegressor(n_estimators=20).fit(X, y).model_
    model.export(tmp_path / "model.onnx", "onnx")
    X.loc[1::40, "store"] = "unseen"
    inputs = {"store": X[["store"]].fillna("").to_numpy(object), "x": X[["x"]].to_numpy()}
    [theirs] = onnxruntime.InferenceSession(str(tmp_path / "model.onnx")).run(None, inputs)
    assert model.forest.n_words.any()
    assert theirs[:, 0] == pytest.approx(model.predict(X), abs=1e-5)


def test_explanations_of_sets_add_up():
    X, y, _ = stores(30, 3000)
    model = BoostRegressor(n_estimators=20).fit(X, y).model_
    for background in (None, X[:20]):
        explanation = model.explain(X[:200], background=background)
        assert explanation.values.sum(axis=1) + explanation.base_values == pytest.approx(model.predict(X[:200]))


def test_a_table_of_ids_alone_gives_a_constant(mode):
    X, y = pd.DataFrame({"id": named(np.arange(300))}), np.arange(300.0)
    assert BoostRegressor(**mode).fit(X, y).predict(X) == pytest.approx(y.mean(), rel=1e-3)


def postcodes(n=6000):
    random = np.random.default_rng(0)
    code, age = random.integers(200, size=n), random.integers(9, 45, n) * 2
    X = pd.DataFrame({"postcode": named(10_000 + 37 * code, ""), "age": named(age, "")})
    return X, random.normal(size=200)[code] + age / 20 + 0.1 * random.normal(size=n)


def test_digits_are_learnt_as_codes_and_as_amounts(mode, tmp_path):
    X, y = postcodes()
    model = BoostRegressor(learning_rate=0.3, **mode).fit(X[:4000], y[:4000])
    assert model.score(X[4000:], y[4000:]) > 0.98
    # An age that training never saw is still an amount, and the column needs nothing else.
    odd = X[4000:].assign(age=X.age[4000:].astype(int) + 1)
    assert rmse(model.predict(odd), y[4000:]) < 0.25
    conditions = pd.DataFrame(model.model_.nodes()).condition
    assert conditions.str.match(r"postcode (not )?in \{1").any()
    assert not conditions.str.match(r"age (not )?in").any()

    model.model_.export(tmp_path / "model.onnx", "onnx")
    inputs = {name: odd[[name]].to_numpy(float) for name in X}
    [theirs] = onnxruntime.InferenceSession(str(tmp_path / "model.onnx")).run(None, inputs)
    assert theirs[:, 0] == pytest.approx(model.predict(odd), abs=1e-4)
    with pytest.raises(ValueError, match="'postcode', whose digits"):
        model.model_.export(tmp_path / "model.json")


def test_streamed_digits_give_the_model_of_memory():
    X, y = postcodes()
    table = pl.from_pandas(X.assign(y=y, x=np.sin(y)))
    in_memory, streamed = (BoostRegressor(n_estimators=5).fit(rows, "y").model_ for rows in (table, table.lazy()))
    assert in_memory.to_bytes() == streamed.to_bytes()


def test_an_ordered_category_takes_a_monotone_constraint(mode):
    grades = ["poor", "fair", "good", "never given", "best"]
    every_grade = pd.DataFrame({"grade": pd.Categorical(grades, grades, ordered=True)})
    given = np.random.default_rng(0).choice([0, 1, 2, 4], 800)
    X, y = every_grade.iloc[given], np.array([9.0, 4, 6, 0, 1])[given]
    model = BoostRegressor(monotone_constraints={"grade": -1}, learning_rate=0.3, **mode).fit(X, y)
    predicted = model.predict(every_grade)
    assert (np.diff(predicted) <= 0).all()
    assert predicted[[0, 1, 2, 4]] == pytest.approx([9, 5, 5, 1], abs=0.3)
    with pytest.raises(ValueError, match="no order"):
        model.fit(X.astype(str), y)


def test_a_level_within_one_group_is_not_learnt_by_heart():
    random = np.random.default_rng(0)
    customer = np.arange(3000) // 20
    X = pd.DataFrame({"customer": named(customer), "x": random.normal(size=3000)})
    y = X.x + random.normal(size=150)[customer] + 0.1 * random.normal(size=3000)
    grouped, plain = (BoostRegressor(n_estimators=20).fit(X, y, groups=groups) for groups in (customer, None))
    assert grouped.feature_importances_[0] == 0 < plain.feature_importances_[0]


def test_levels_that_span_two_groups_are_all_learnt():
    group = np.arange(800) // 25
    X, y = pd.DataFrame({"region": named(group // 2)}), np.sin(group // 2)
    for seed in range(4):
        assert BoostRegressor(n_estimators=60, random_state=seed).fit(X, y, groups=group).score(X, y) > 0.999


def test_onnx_holds_a_feature_with_both_sets_and_thresholds(tmp_path):
    levels = list("abcdefgh")
    code = np.random.default_rng(0).integers(8, size=600)
    X = pd.DataFrame({"grade": pd.Categorical.from_codes(code, levels, ordered=True)})
    model = BoostRegressor(n_estimators=20, max_depth=2).fit(X, code + 3.0 * (code % 2)).model_
    model.export(tmp_path / "model.onnx", "onnx")
    assert len(model.features) == 1
    assert 0 < np.count_nonzero(model.forest.n_words) < np.count_nonzero(model.forest.feature >= 0)
    cells = np.array([*levels, "unseen", ""], object)
    [theirs] = onnxruntime.InferenceSession(str(tmp_path / "model.onnx")).run(None, {"grade": cells[:, None]})
    assert theirs[:, 0] == pytest.approx(model.predict({"grade": [*cells[:-1], None]}), abs=1e-5)


def test_a_category_is_learnt_from_twenty_rows():
    errors = []
    for seed in range(10):
        random = np.random.default_rng(seed)
        level, x = np.arange(200) % 3, random.normal(size=200)
        X, truth = pd.DataFrame({"level": named(level), "x": x}), np.array([-2, 2, 0])[level] + x
        errors.append(rmse(BoostRegressor(n_estimators=100).fit(X[:20], truth[:20]).predict(X), truth))
    assert np.mean(errors) < 0.65
