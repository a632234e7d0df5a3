"""A DataError says where the fault is in its attributes, and a DataWarning is given only where it is due."""

import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from samples import regression, shop

import boost
from boost import BoostClassifier, BoostRegressor, DataError, DataWarning


def spoilt(column, value, row=40):
    table = shop(300).assign(weight=np.arange(300) % 2 == 0, years=1.0)
    table[column] = table[column].astype(object if isinstance(value, str) else float)
    table.loc[row, column] = value
    return table


def place(call):
    with pytest.raises(DataError) as caught:
        call()
    error = pickle.loads(pickle.dumps(caught.value))
    assert (type(error), str(error)) == (type(caught.value), str(caught.value))
    return error.column, error.row, error.argument, error.dataset


@pytest.mark.parametrize(
    ("column", "value", "arguments", "argument"),
    [
        ("spend", np.nan, {}, "y"),
        ("spend", "much", {}, "y"),
        ("years", -1, {"exposure": "years"}, "exposure"),
        ("years", np.inf, {"offset": "years"}, "offset"),
    ],
)
def test_an_argument_gives_its_column_and_row(column, value, arguments, argument):
    table = spoilt(column, value)
    assert place(lambda: BoostRegressor().fit(table, "spend", "weight", **arguments)) == (column, 40, argument, None)


def test_an_argument_given_as_values_has_no_column():
    X, y = regression()
    assert place(lambda: BoostRegressor(loss="poisson").fit(X, np.r_[y[:9] ** 2, -1, y[10:]])) == (None, 9, "y", None)


def test_a_row_is_counted_in_the_users_table_though_rows_of_no_weight_were_dropped():
    table = spoilt("score", "see note")
    table.loc[table.score == "see note", "score"] = b"bytes"
    assert place(lambda: BoostRegressor().fit(table, "spend", "weight")) == ("score", 40, None, None)


def test_an_evaluation_set_is_named():
    good = spoilt("age", 30)
    for bad, expected in [(spoilt("age", "old"), ("age", 40, None)), (spoilt("spend", np.nan), ("spend", 40, "y"))]:
        found = place(lambda bad=bad: BoostRegressor().fit(good, "spend", "weight", eval_set=[good, bad]))
        assert found == (*expected, "eval_set[1]")


@pytest.mark.parametrize("value", [np.nan, -1])
def test_an_evaluation_set_names_its_own_columns(value):
    good = shop(300).assign(spend=1.0 + np.arange(300) % 5)
    bad = good.assign(paid=good["spend"].where(np.arange(300) != 40, value))
    for y, column in [("paid", "paid"), (bad["paid"], None)]:
        found = place(lambda y=y: BoostRegressor(loss="poisson").fit(good, "spend", eval_set=[(bad, y)]))
        assert found == (column, 40, "y", "eval_set[0]")


def test_predicting_gives_the_column_and_row_in_memory_and_streamed():
    model, table = BoostRegressor(n_estimators=2).fit(shop(), "spend"), spoilt("age", "old").astype({"age": str})
    for X in (table, pl.from_pandas(table).lazy(), table.to_dict("records")):
        assert place(lambda X=X: model.predict(X)) == ("age", 40, None, None)
    assert place(lambda: model.predict(table.drop(columns="city")))[:2] == ("city", None)


def test_a_column_without_a_name_is_given_by_position():
    model = BoostRegressor(n_estimators=2).fit(*regression())
    assert place(lambda: model.predict([[1, 2, 3, 4], [1, 2, "three", 4]]))[:2] == (2, 1)


def test_a_column_of_the_wrong_type_is_also_a_type_error():
    model = BoostRegressor(n_estimators=2).fit(shop(), "spend")
    with pytest.raises(TypeError) as caught:
        model.predict(shop().assign(age=lambda table: table.when))
    assert isinstance(caught.value, DataError)
    assert caught.value.column == "age"


@pytest.fixture
def model():
    """`city` and `patchy` have gaps in training, and `shop` and `age` have none. `constant` is not used."""
    return boost.Model.from_bytes(BoostRegressor(n_estimators=20).fit(sales(), "spend").model_.to_bytes())


def sales(n=1200):
    table, row = shop(n), np.arange(n)
    patchy = np.where(row % 10, row % 7, np.nan)
    return table.assign(
        shop=[f"s{i % 9}" for i in row], patchy=patchy, constant=1.0, spend=table.spend + row % 9 + row % 7
    )


def warned(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        call()
    assert all(each.category is DataWarning and each.filename == __file__ for each in caught)
    return [str(each.message).split("'")[1] for each in caught]


@pytest.mark.parametrize("convert", [pd.DataFrame, lambda table: pl.from_pandas(table).lazy()])
@pytest.mark.parametrize("changes", [{"shop": "new"}, {"shop": None}, {"age": np.nan}, {"when": pd.NaT}])
def test_a_complete_column_that_arrives_missing_or_unseen_is_named_once(model, changes, convert):
    table = sales(200).assign(**changes)
    assert warned(lambda: model.predict(convert(table))) == list(changes)
    assert warned(lambda: model.predict(convert(table))) == []


def test_the_warning_changes_no_prediction_and_works_for_arrays():
    X, y = regression()
    model = BoostClassifier(n_estimators=5).fit(X, y > 0)
    X[100:, 0] = np.nan
    with pytest.warns(DataWarning, match="'x0' is missing in 83%"):
        found = model.predict_proba(X)
    assert np.array_equal(found, np.concatenate([model.predict_proba(part) for part in np.split(X, 6)]))


@pytest.mark.parametrize(
    "table",
    [
        sales(),
        sales(199).assign(age=np.nan),
        sales().assign(city=None, patchy=np.nan, constant=np.nan),
        sales().assign(age=lambda table: table.age.where(table.index % 3 > 0)),
    ],
    ids=["clean", "few rows", "gaps in training or unused", "a minority"],
)
def test_there_is_no_warning_where_none_is_due(model, table):
    assert warned(lambda: model.predict(table)) == []
