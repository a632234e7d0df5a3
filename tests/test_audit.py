"""Validation is not fooled by copies or by an entity's rows, leaks are named, and honest tables are left alone."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from sklearn.metrics import log_loss
from test_cluster_engine import ThreadEngine

from boost import BoostClassifier, BoostRegressor, BoostSurvival, DataWarning, Model
from boost._distributed.communicator import LOCAL
from boost._train.context import make_context
from boost._train.distributed import fit_on_cluster

pytestmark = pytest.mark.filterwarnings("error::boost.DataWarning")


def two_classes(n, seed=0, shift=0.0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, 6))
    return X, random.random(n) < 1 / (1 + np.exp(shift - X[:, 0] + 0.7 * X[:, 1]))


def customers(n=300, n_rows=6, seed=0):
    traits, y = two_classes(n, seed)
    who = np.arange(n).repeat(n_rows)
    table = pd.DataFrame(traits[who]).add_prefix("x")
    visit = np.random.default_rng(seed).normal(size=len(who))
    return table.assign(visit=visit, customer=[f"{seed}-{number}" for number in who], y=y[who])


def groups_found(X, y, estimator=BoostClassifier, **params):
    model = estimator(**params)
    return make_context(model._type, model, {"X": X, "y": y}, (), None, LOCAL, None).target.group


COPYING = {
    "three times": lambda rows, y, random: random.permutation(rows.repeat(3)),
    "a part twice": lambda rows, y, random: np.r_[rows, rows[:250]],
    "bootstrap": lambda rows, y, random: random.choice(rows, len(rows)),
    "rare class": lambda rows, y, random: np.r_[rows, random.choice(rows[y], y.sum() // 2)],
    "common class": lambda rows, y, random: np.r_[rows, random.choice(rows[~y], 350)],
}


@pytest.mark.parametrize("copying", COPYING)
@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, scipy.sparse.csc_array])
def test_copies_are_kept_together(copying, container):
    X, y = two_classes(1000, shift=1.5)
    X[X > 1], X[X < -2] = 0, np.nan
    rows = COPYING[copying](np.arange(1000), y, np.random.default_rng(0))
    group = groups_found(container(X[rows]), y[rows])
    assert len(set(zip(rows, group, strict=True))) == len(set(rows)) < 1.1 * len(set(group))
    assert np.array_equal(group, groups_found(X[rows], y[rows]))


def test_a_table_loaded_three_times_gets_an_honest_score_and_as_good_a_model():
    (X, y), (X_new, y_new) = two_classes(600), two_classes(10_000, seed=1)
    once, thrice = (BoostClassifier().fit(X.repeat(k, 0), y.repeat(k)) for k in (1, 3))
    error = log_loss(y_new, thrice.predict_proba(X_new))
    assert error < 1.04 * log_loss(y_new, once.predict_proba(X_new))
    assert thrice.cv_score_ == pytest.approx(error, rel=0.1)


def test_rows_that_are_equal_by_nature_are_validated_as_rows():
    random = np.random.default_rng(0)
    few_values = random.integers(3, size=(2000, 6))
    assert groups_found(few_values, few_values.sum(axis=1) > 6) is None
    trial = np.array(np.divmod(np.arange(36).repeat(10), 6)).T
    assert groups_found(trial, random.normal(size=36).repeat(10), BoostRegressor) is None
    (X, y), drawn = two_classes(5000), random.integers(5000, size=2000)
    assert groups_found(X[drawn], y[drawn]) is None


def test_copies_do_not_leak_through_a_categorys_statistic():
    X, y = two_classes(1000)
    table = pd.DataFrame({"x": X[:, 0], "shop": np.random.default_rng(0).integers(500, size=1000).astype(str)})
    model = BoostClassifier(n_estimators=5, max_depth=2, categorical_features=["shop"])
    assert model.fit(pd.concat([table] * 3), np.tile(y, 3)).feature_importances_[1] < 0.15


def test_an_evaluation_set_split_from_copied_rows_is_reported():
    X, y = two_classes(1000, shift=1.5)
    rows = np.random.default_rng(0).permutation(np.r_[np.arange(1000), np.flatnonzero(y).repeat(3)])
    train, other = rows[300:], rows[:300]
    with pytest.warns(DataWarning, match="eval_set has .* copies of training rows"):
        BoostClassifier(n_estimators=5).fit(X[train], y[train], eval_set=[(X[other], y[other])])
    BoostClassifier(n_estimators=5).fit(X[train], y[train], eval_set=[two_classes(300, seed=1)])


@pytest.mark.parametrize(
    ("form", "named"),
    [
        (lambda table: table, "customer"),
        (lambda table: table.sample(frac=0.6, random_state=0), "customer"),
        (lambda table: table.assign(customer=table.customer.str.replace("-", "0000").astype(int)), "customer"),
        (lambda table: table.drop(columns="customer"), "x."),
    ],
    ids=["text", "shuffled", "integers", "no id"],
)
def test_a_customers_rows_are_kept_together(form, named):
    with pytest.warns(DataWarning, match=f"'{named}'.*kept such rows together.*groups") as caught:
        model = BoostClassifier().fit(form(customers()), "y")
    new = form(customers(4000, 1, seed=1))
    assert len(caught) == 1
    assert log_loss(new.y, model.predict_proba(new)) < 0.65
    assert model.cv_score_ > 0.5


def test_only_the_last_tree_knows_the_ids_unless_cv_is_set(mode):
    with pytest.warns(DataWarning, match="'customer'"):
        model = BoostClassifier(**mode).fit(customers(), "y")
    nodes = pd.DataFrame(model.model_.nodes())
    assert set(nodes.tree[nodes.feature == "customer"]) == {nodes.tree.max()}
    assert log_loss(customers().y, model.predict_proba(customers())) < 0.1
    assert groups_found(customers(), "y", cv=3, **mode) is None
    assert BoostClassifier(n_estimators=30, cv=3).fit(customers(), "y").cv_score_ < 0.2


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "gamma", "log_loss"])
def test_a_price_list_is_learnt_though_its_products_look_like_ids(loss, mode):
    random = np.random.default_rng(0)
    product, price = np.sort(random.integers(60, size=1500)), random.lognormal(3, 0.5, 60)
    X = pd.DataFrame({"product": [f"p{number}" for number in product], "quantity": random.integers(1, 9, 1500)})
    estimator, y = (BoostClassifier, np.digitize(price, [15, 25])) if loss == "log_loss" else (BoostRegressor, price)
    with pytest.warns(DataWarning, match="'product'"):
        model = estimator(loss=loss, **mode).fit(X, y[product])
    assert model.score(X, y[product]) > 0.98
    saved, explanation = Model.from_bytes(model.model_.to_bytes()), model.explain(X[:50])
    assert explanation.values.sum(axis=1) + explanation.base_values == pytest.approx(saved.predict_raw(X[:50]))
    last_tree = saved.apply(X[:1].assign(product="new"))[0, -1]
    assert saved.forest.cover[saved.forest.tree_start[-2] + last_tree] == 0


def test_a_few_wrong_labels_do_not_hide_the_customers():
    table = customers()
    table.loc[::50, "y"] ^= True
    assert groups_found(table, "y", n_estimators=30) is not None


@pytest.mark.parametrize("container", [np.asarray, scipy.sparse.csr_array])
def test_copies_are_found_beside_a_row_number(container):
    X, y = two_classes(700)
    rows = np.tile(np.arange(700), 3)
    group = groups_found(container(np.c_[np.round(10 * X[rows]), np.arange(2100)]), y[rows])
    assert np.array_equal(group[:700], group[1400:])


def test_ids_that_last_through_the_time_are_only_reported():
    table = customers().assign(month=np.arange(1800) % 6)
    with pytest.warns(DataWarning, match="'customer'.*If it is for new ones"):
        assert BoostClassifier(n_estimators=5).fit(table, "y", time="month").feature_importances_[-2] > 0


def test_stores_look_ups_and_smooth_functions_are_no_entities():
    random = np.random.default_rng(0)
    code, effect, x = random.integers(100, size=2000), random.normal(size=100), random.normal(size=2000)
    stores = pd.DataFrame({"store": [f"s{number}" for number in code], "x": x})
    assert groups_found(stores.assign(size=effect[code]), effect[code] + 0.1 * x, BoostRegressor) is None
    assert groups_found(stores, effect[code], BoostRegressor) is None
    assert groups_found(np.c_[code, code + x], np.sqrt(code), BoostRegressor) is None


@pytest.mark.parametrize("has_ids", [False, True])
def test_streams_and_clusters_group_alike(has_ids):
    warnings.filterwarnings("ignore", "rows that share")
    table = customers(1000, 3).sample(frac=1, random_state=0).astype({"y": int})
    table["town"] = "t" + (table.x5 * 50).astype(int).astype(str)
    table = table if has_ids else table.drop(columns=["customer", "visit"])
    params = BoostClassifier(n_estimators=4)
    on_cluster = fit_on_cluster(ThreadEngine(), "classifier", params, {"X": table, "y": "y"}, [], None)
    streamed = params.fit(pl.from_pandas(table).lazy(), "y").model_
    assert groups_found(table, "y", n_estimators=4) is not None
    assert on_cluster.model.to_bytes() == streamed.to_bytes() == params.fit(table, "y").model_.to_bytes()
    assert len(on_cluster.warnings) == has_ids


@pytest.mark.parametrize(
    "leak",
    [
        lambda y, x: np.where(y, "left", "active"),
        lambda y, x: np.where(y, x, np.nan),
        lambda y, x: y * np.exp(x),
        lambda y, x: y ^ (np.abs(x) > 2.8),
    ],
    ids=["text", "missing", "amount", "nearly"],
)
def test_a_column_that_is_the_answer_is_named(leak):
    X, y = two_classes(600)
    with pytest.warns(DataWarning, match="'closed' alone gives the target"):
        BoostClassifier(learning_rate=0.5).fit(pd.DataFrame(X).add_prefix("x").assign(closed=leak(y, X[:, 5])), y)


def test_a_target_in_another_unit_is_named_and_a_strong_column_is_not():
    X, _ = two_classes(600)
    with pytest.warns(DataWarning, match="'x2' alone"):
        BoostRegressor(learning_rate=0.5).fit(X, np.exp(X[:, 2]))
    BoostRegressor(learning_rate=0.5).fit(X, X[:, 2] + 0.1 * X[:, 3])


def test_traits_of_a_few_large_groups_are_no_answer():
    BoostClassifier().fit(customers(40, 50), "y", groups="customer")


def test_an_event_left_among_the_features_is_named(mode):
    random = np.random.default_rng(0)
    life, x = random.exponential(size=500), random.normal(size=500)
    table = pd.DataFrame({"x": x, "failed": (life < 1) * 1, "days": np.minimum(life, 1 + random.random(500))})
    with pytest.warns(DataWarning, match="'failed'.*pass it as event"):
        BoostSurvival(**mode).fit(table, "days")
    BoostSurvival(**mode).fit(table, "days", event="failed")
