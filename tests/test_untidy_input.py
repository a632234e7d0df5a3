"""Tables and parameters as people really have them give what they meant, or a message that names the cause."""

import datetime as dt
import tracemalloc
import unicodedata
from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from samples import regression, shop
from sklearn.model_selection import GridSearchCV

from boost import BoostClassifier, BoostRegressor, DataError, DataWarning, Model, losses

pytestmark = pytest.mark.filterwarnings("error::boost.DataWarning")
ROWS = np.arange(600)


def fit(X, y="y", **params):
    return BoostRegressor(**{"n_estimators": 30, "learning_rate": 0.3} | params).fit(X, y)


def same(first, second):
    return first.model_.to_bytes() == second.model_.to_bytes()


# Headers, keys and cells


@pytest.mark.parametrize("header", ["CAFÉ SIZE", " café size\t", unicodedata.normalize("NFD", "café size")])
def test_a_header_spelt_otherwise_is_that_column(header):
    data = pd.DataFrame({"café size": ROWS % 7, "b": ROWS % 5, "y": ROWS % 7 + ROWS % 5})
    model, renamed = fit(data), data.rename(columns={"café size": header})
    for X in (renamed, pl.from_pandas(renamed).lazy(), renamed.to_dict("records")):
        assert np.array_equal(model.predict(X), model.predict(data))
    assert np.array_equal(model.predict(data.assign(**{header: 0})), model.predict(data))


def test_a_header_that_could_be_either_of_two_is_neither():
    data = pd.DataFrame({"ab": ROWS % 7, "AB": ROWS % 5, "y": ROWS % 7})
    with pytest.raises(DataError, match=r"lacks.*'AB'"):
        fit(data).predict(data.drop(columns="AB"))
    with pytest.raises(DataError, match=r"lacks.*'ab'"):
        fit(data.drop(columns="AB")).predict(data.rename(columns={"ab": "Ab"}))


@pytest.mark.parametrize("nothing", [np.nan, None, pd.NaT])
@pytest.mark.parametrize("later", ["late", 3.5, pd.Timestamp("2020-01-01")])
def test_a_column_that_was_empty_may_hold_anything_later(nothing, later, mode):
    data = shop(300).assign(note=nothing)
    filled = data[:250].assign(note=later)
    model = BoostRegressor(**mode).fit(data, "spend", eval_set=[filled])
    expected = model.predict(data[:250])
    for X in (filled, filled[:3], filled.to_dict("records")[0], pl.from_pandas(filled).lazy()):
        got = Model.from_bytes(model.model_.to_bytes()).predict(X)
        assert np.array_equal(got, expected[: len(got)])


def test_a_column_stops_being_empty_when_training_goes_on_with_values_in_it():
    data = pd.DataFrame({"a": ROWS % 3, "late": ROWS % 7 / 1, "y": ROWS % 7})
    start = fit(data.assign(late=np.nan))
    assert BoostRegressor(n_estimators=60).fit(data, "y", init_model=start).score(data, "y") > 0.99
    text = data.assign(late="day " + data["y"].astype(str))
    for X in (text, pl.from_pandas(text).lazy()):
        assert BoostRegressor(n_estimators=60).fit(X, "y", init_model=start).score(text, "y") > 0.99
    further = BoostRegressor(n_estimators=1).fit(data.assign(late=np.nan), "y", init_model=fit(data))
    assert further.score(data, "y") > 0.99


@pytest.mark.parametrize("n_filled", [1, 200])
@pytest.mark.parametrize("fill", [0, -1.0])
def test_a_number_that_fills_the_gaps_in_text_is_a_level(n_filled, fill):
    text = pd.Series(np.where(ROWS % 2, "north", "south"), dtype=object)
    data = pd.DataFrame({"shop": text.mask(n_filled > ROWS, fill), "y": np.where(n_filled > ROWS, 5, ROWS % 2)})
    as_text = data.assign(shop=text.mask(n_filled > ROWS, "gap"))
    assert np.allclose(fit(data).predict(data), fit(as_text).predict(as_text))


def test_text_that_marks_the_gaps_in_numbers_is_missing():
    data = pd.DataFrame({"income": (ROWS * 37).astype(object), "y": ROWS})
    marked, clean = (data.assign(income=data["income"].mask(ROWS % 50 == 0, gap)) for gap in ("-", None))
    assert same(fit(marked), fit(clean))


@pytest.mark.parametrize("odd", [b"oops", [1], dt.date(2020, 1, 1)])
def test_a_value_of_another_sort_is_refused_with_its_row(odd):
    with pytest.raises(DataError) as caught:
        fit({"a": [*range(40), odd, *range(40)]}, np.arange(81))
    assert (caught.value.column, caught.value.row) == ("a", 40)


@pytest.mark.parametrize("has_gap", [False, True])
def test_bands_are_the_same_levels_with_or_without_a_gap_beside_them(has_gap):
    age = ROWS % 89 + 1 - has_gap
    model = fit(pd.DataFrame({"band": pd.cut(age, [0, 18, 40, 90])}), age)
    batch = pd.DataFrame({"band": pd.cut([10, 30, 70, 0], [0, 18, 40, 90])})
    for X in (batch, batch[:3], batch.to_dict("records"), batch.astype(str), pd.concat([batch] * 20)):
        assert np.allclose(model.predict(X)[:3], [9.5, 29.5, 64], atol=2)


def test_a_record_may_lack_a_key_in_training_and_then_later_too():
    records = [{"a": row % 7, "b": row % 5, "c": row % 2, "y": row % 7} for row in range(600)]
    del records[0]["a"], records[500]["b"]
    model = BoostRegressor(n_estimators=3).fit(records, "y", eval_set=[records[:1], records[:100]])
    expected = BoostRegressor(n_estimators=3).fit(pd.DataFrame(records), "y").predict(pd.DataFrame(records))
    assert np.array_equal(model.predict(records), expected)
    assert Model.from_bytes(model.model_.to_bytes()).predict(records[0]) == expected[0]
    del records[40]["c"]
    with pytest.raises(DataError, match="give None") as caught:
        model.predict(records)
    assert (caught.value.column, caught.value.row) == ("c", 40)


def test_the_headers_of_per_row_columns_may_be_spelt_otherwise_too():
    data = pd.DataFrame({"a": ROWS % 7, "years": 1 + ROWS % 5, "w": 1 + ROWS % 2, "y": ROWS % 7 + ROWS % 3})
    fits = []
    for later in (data[:99], data[:99].rename(columns=str.upper)):
        start = BoostRegressor(n_estimators=3).fit(data, "y", "w", exposure="years", eval_set=[later])
        further = BoostRegressor(n_estimators=3).fit(later, data["y"][:99], init_model=start)
        fits.append([start.cv_score_, *further.predict(data), *start.predict(pl.from_pandas(later).lazy())])
    assert fits[0] == fits[1]


def test_one_long_cell_does_not_widen_the_others():
    text = ["x" * 20_000, *["a", "b"] * 2500]
    numbers = list(range(len(text)))
    tracemalloc.start()
    model = BoostClassifier(n_estimators=1).fit({"text": text, "number": numbers}, text)
    model.predict(list(zip(text, numbers, strict=True)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


def test_rows_of_different_lengths_are_refused_at_the_first():
    with pytest.raises(DataError, match="differ in length") as caught:
        fit([[1, 2], [3, 4], [5]], [1, 2, 3])
    assert caught.value.row == 2


TEXT = [None if row % 7 == 0 else "abc"[row % 3] for row in ROWS]
UNSIGNED = pa.array(TEXT).dictionary_encode().cast(pa.dictionary(pa.uint8(), pa.string()))
MOMENTS = pd.date_range("2024-01-01", periods=600, freq="h")
TWO_HOURS = dt.timedelta(hours=2)


@pytest.mark.parametrize(
    ("unusual", "usual"),
    [
        (pa.table({"c": pa.array(TEXT, pa.string_view())}), {"c": TEXT}),
        (pa.table({"c": UNSIGNED}), {"c": TEXT}),
        (pa.table({"c": UNSIGNED}).to_pandas(types_mapper=pd.ArrowDtype), {"c": TEXT}),
        (pl.DataFrame({"c": pl.Series(ROWS).cast(pl.Int128)}), {"c": ROWS}),
        (pl.DataFrame({"c": pl.Series(ROWS).cast(pl.Int128)}).lazy(), {"c": ROWS}),
        (pd.DataFrame({"c": pd.Categorical(TEXT, [*map(str, range(5000)), *"cba"])}), {"c": TEXT}),
        (pa.table(pd.DataFrame({"c": pd.Categorical(TEXT, [*map(str, range(5000)), *"cba"])})), {"c": TEXT}),
        (
            pd.DataFrame({"c": MOMENTS.tz_localize(dt.timezone(TWO_HOURS, "CEST"))}),
            pd.DataFrame({"c": MOMENTS.tz_localize(dt.timezone(TWO_HOURS))}),
        ),
    ],
)
def test_unusual_types_are_read_as_the_usual_ones(unusual, usual):
    model = fit(unusual, ROWS % 3)
    assert same(model, fit(usual, ROWS % 3))
    assert np.array_equal(model.predict(unusual), model.predict(usual))


# Targets and evaluation sets


def test_classes_that_differ_only_in_spelling_get_a_warning():
    labels = np.where(ROWS == 7, "CHURNED", np.where(ROWS % 2, "Churned", "Stayed"))
    with pytest.warns(DataWarning, match="'CHURNED' and 'Churned'"):
        assert len(BoostClassifier(n_estimators=1).fit(ROWS[:, None], labels).classes_) == 3


def test_rows_of_a_class_that_only_an_evaluation_set_has_are_left_out():
    X, score = regression()
    labels = np.where(score > 0, "high", "low").astype(object)
    others = np.r_[labels[:97], ["rare"] * 3]
    with pytest.warns(DataWarning, match=r"eval_set\[0\]: y has 'rare'.* 3 rows"):
        model = BoostClassifier(n_estimators=3).fit(X, labels, eval_set=[(X[:100], others)])
    expected = BoostClassifier(n_estimators=3).fit(X, labels, eval_set=[(X[:97], labels[:97])])
    assert model.evals_result_ == expected.evals_result_
    with pytest.raises(DataError, match="classes seen in training"):
        BoostClassifier(n_estimators=3).fit(X, labels, eval_set=[(X, np.where(score > 0, "High", "low"))])


@pytest.mark.parametrize("params", [{}, {"n_estimators": 300, "early_stopping_rounds": 5}])
def test_the_training_set_never_stops_training(params):
    X, y = regression(600)
    training, unseen = (X[:400], y[:400]), (X[400:], y[400:])
    for others in ([unseen], []):
        expected = BoostRegressor(**params).fit(*training, eval_set=others)
        model = BoostRegressor(**params).fit(*training, eval_set=[*others, (X[:400].copy(), y[:400].tolist())])
        assert same(model, expected)
        assert model.cv_score_ == expected.cv_score_
        assert model.evals_result_[f"validation_{len(others)}"]["rmse"][-1] < model.cv_score_


@pytest.mark.parametrize("container", [np.array, scipy.sparse.csc_array, lambda X: pl.DataFrame(X).lazy()])
@pytest.mark.parametrize("weight", [None, ROWS % 3])
def test_the_training_set_is_known_by_its_rows_in_any_container(container, weight):
    X, y = regression(600)

    def score(other):
        return BoostRegressor(n_estimators=3).fit(container(X), y, weight, eval_set=[other]).cv_score_

    assert score((container(X), y)) is None
    assert score((container(X + 1), y)) is not None
    assert (score({"X": container(X), "y": y, "sample_weight": ROWS % 3 == 0}) is None) == (weight is None)


# Parameters


@pytest.mark.parametrize(
    ("parent", "settings"), [(losses.Huber, ()), (losses.Quantile, ([0.1, 0.9],)), (losses.Tweedie, (1.2,))]
)
def test_a_subclass_that_changes_nothing_gives_its_parents_model(parent, settings):
    @dataclass
    class Mine(parent):
        note: str = "mine"

    X, y = regression()
    assert same(*(fit(X, 1000 * y**2, loss=loss(*settings)) for loss in (Mine, parent)))


def test_a_subclass_with_a_value_of_its_own_is_trained_on_that():
    def value(self, y, raw):
        return np.where(raw > y, 9, 1) * (raw - y) ** 2

    subclasses = (type("Lopsided", (parent,), {"value": value}) for parent in (losses.SquaredError, losses.Loss))
    assert same(*(fit(*regression(), loss=subclass()) for subclass in subclasses))


def test_a_setting_of_the_loss_can_be_searched():
    X, y = regression()
    shared = losses.Tweedie(1.5)
    search = GridSearchCV(BoostRegressor(loss=shared, n_estimators=3), {"loss__power": [1.1, 1.9]}, cv=2).fit(X, y**2)
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    assert shared.power == 1.5
    assert BoostRegressor().set_params(loss="tweedie", loss__power=1.2).loss == losses.Tweedie(1.2)
    with pytest.raises(ValueError, match="loss__power is no setting of SquaredError"):
        BoostRegressor().set_params(loss__power=1.2)


def test_a_series_of_constraints_goes_by_its_index():
    data = pd.DataFrame({"a": ROWS % 7, "b": ROWS % 5, "y": ROWS % 7 + ROWS % 5})
    assert same(*(fit(data, monotone_constraints=form({"b": -1, "a": 0})) for form in (pd.Series, dict)))


def test_a_negative_verbose_shows_nothing(capsys):
    fit(*regression(), verbose=-1)
    assert not capsys.readouterr().err


def test_going_on_obeys_or_refuses_categorical_features():
    data = pd.DataFrame({"a": ROWS % 7, "b": ROWS % 5, "y": ROWS % 7})
    start = fit(data, categorical_features=["a"])
    BoostRegressor(n_estimators=1, categorical_features=["a"]).fit(data, "y", init_model=start)
    with pytest.raises(ValueError, match="'b', which init_model reads as numbers"):
        BoostRegressor(n_estimators=1, categorical_features=["b"]).fit(data, "y", init_model=start)


@pytest.mark.parametrize("argument", ["offset", "exposure"])
def test_going_on_remembers_the_column_of_an_offset_or_an_exposure(argument):
    data = pd.DataFrame({"a": ROWS % 7, "extra": 1 + ROWS % 5, "y": ROWS % 7 + ROWS % 5})
    start = BoostRegressor(n_estimators=3).fit(data, "y", **{argument: "extra"})
    further = (
        BoostRegressor(n_estimators=3).fit(data, "y", init_model=start, **more) for more in ({}, {argument: "extra"})
    )
    assert same(*further)
    with pytest.raises(ValueError, match=f"needs {argument}="):
        BoostRegressor().fit(data.drop(columns="extra"), "y", init_model=start)


def test_going_on_needs_an_offset_that_was_given_as_values():
    X, y = regression()
    with pytest.raises(ValueError, match="needs offset="):
        BoostRegressor().fit(X, y, init_model=BoostRegressor(n_estimators=1).fit(X, y, offset=X[:, 0]))


@pytest.mark.parametrize(
    "convert", [pl.DataFrame.to_pandas, pl.DataFrame.to_arrow, pl.DataFrame.clone, pl.DataFrame.lazy]
)
def test_true_and_false_stay_the_classes_in_every_library(convert):
    table = pl.DataFrame({"x": np.arange(100.0), "y": np.arange(100) > 50})
    assert BoostClassifier(n_estimators=2).fit(convert(table), "y").classes_.dtype == bool
