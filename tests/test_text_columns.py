"""Text is read as the numbers, dates or levels that it shows, in the format that training found."""

import datetime as dt
import unicodedata
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from samples import shop

import boost
from boost import BoostRegressor, DataError, DataWarning, Model
from boost._data.columns.date_format import DateFormat
from boost._data.columns.inference import examine, merge_summaries, summarize
from boost._data.columns.shapes import ShapedTexts
from boost._data.columns.types import FIRST_LEVEL, MISSING, UNSEEN, Category, Number
from boost._data.columns.values import factorize
from boost._data.tables.frames import from_series

pytestmark = pytest.mark.filterwarnings("error::boost.DataWarning")
AMOUNTS = np.random.default_rng(0).permutation(9000)[:400] + 500
MOMENTS = pd.Timestamp("2005-01-01") + pd.to_timedelta(AMOUNTS * (24 * 60 + 1), "m")
DAYS = MOMENTS.normalize()


def fit(cells, y=None, **params):
    """The model as its file has it."""
    y = np.arange(len(cells)) if y is None else y
    fitted = BoostRegressor(**{"n_estimators": 3} | params).fit({"c": list(cells)}, y)
    return Model.from_bytes(fitted.model_.to_bytes())


def read(model, cells):
    """In one batch and a cell at a time, which must agree."""
    column_type = model.schema.type_of(0)
    numbers = column_type.read(factorize(list(cells)))
    np.testing.assert_array_equal(numbers, [column_type.read_value(cell) for cell in cells])
    return numbers


def written(form, numbers=AMOUNTS, marks=",."):
    return [form.format(number).translate(str.maketrans(",.", marks)) for number in numbers]


def seconds(moments):
    return np.asarray(moments, "M8[s]").astype(float)


@pytest.mark.parametrize(
    ("cells", "meant"),
    [
        (written("${:,}.50"), AMOUNTS + 0.5),
        (written("-£{:,}"), -AMOUNTS),
        (written("$({:,})"), -AMOUNTS),
        (written("({}.00)"), -AMOUNTS),
        (written("{}-"), -AMOUNTS),
        (written("\u2212{}.5"), -AMOUNTS - 0.5),
        (written("{:,}"), AMOUNTS),
        (written("kr {},-"), AMOUNTS),
        (written("{:,}.-- €", marks=".,"), AMOUNTS),
        (written("CHF {:,}.\u2013", marks="'."), AMOUNTS),
        (["12,-", "-3,-", "2,50"], [12, -3, 2.5]),
        (written("{:,}", 10**6 + 99 * AMOUNTS, ".,"), 10**6 + 99 * AMOUNTS),
        (written("{:,}", 10**7 + 99 * AMOUNTS, " ,"), 10**7 + 99 * AMOUNTS),
        (written("R {:,}"), AMOUNTS),
        (written("€{:,}", AMOUNTS + 9000), AMOUNTS + 9000),
        (written("{}.5 l/100km"), AMOUNTS + 0.5),
        (["10", *written("{}.250", AMOUNTS // 10)], [10, *(AMOUNTS // 10 + 0.25)]),
        ([" $ -   ", "-", *written("${:,}")], [0, np.nan, *AMOUNTS]),
        (["- kg", "5 kg"], [np.nan, 5]),
        (["True", "", "FALSE", "NA"], [1, np.nan, 0, np.nan]),
        ([2.5, 1200.0, "$1,349.66", "n.a."], [2.5, 1200, 1349.66, np.nan]),
        (written("{:,}.25\u00a0€", marks=".,"), AMOUNTS + 0.25),
        (written("{:,}.5", 999 * AMOUNTS, "\u202f,"), 999 * AMOUNTS + 0.5),
        (written("CHF {:,}.50", marks="'."), AMOUNTS + 0.5),
        (written("{:.3f}", AMOUNTS / 1000, ".,"), AMOUNTS / 1000),
        (written("{:.3f}", 1 + AMOUNTS / 1000), np.round(1 + AMOUNTS / 1000, 3)),
        (written("{}.5e-2", marks=".,"), [float(f"{amount}.5e-2") for amount in AMOUNTS]),
        (written("{}%"), AMOUNTS),
        (written(" {} km/h "), AMOUNTS),
        (written("{} m2"), AMOUNTS),
        (["₹12,34,567", "₹1,000", "N/A"], [1234567, 1000, np.nan]),
        (["1 year", "2 years", "0", "--"], [1, 2, 0, np.nan]),
        (["-inf", "1.5", "Infinity"], [-np.inf, 1.5, np.inf]),
        ([1, "2", 3.5, "n.a."], [1, 2, 3.5, np.nan]),
        ([str(2**62 + n) for n in range(9)], range(9)),
    ],
)
def test_numbers_are_read_as_they_show(cells, meant):
    np.testing.assert_array_equal(read(fit(cells), cells), meant)


@pytest.mark.parametrize(
    "cells",
    [
        *map(written, ["A{}", "{}th", "1.2.{}", "10.0.{}.1", "+4712345{}", "555-{}", "{0}-{0}", "0{}", "INV {}"]),
        list(DAYS.strftime("INV-%Y-%m-%d")),
        written("00:1A:22:{}"),
        [f"{n} {street} Street" for n in range(9) for street in "ABCDEFGH"],
        [f"912 345 {n}" for n in range(100, 200)],
        [f"{n % 40}{'ABC'[n % 3]}" for n in range(120)],
        [*map(str, range(100)), "V58"] * 4,
        [str(2**62 + 2**55 * n) for n in range(9)] * 2,
        ["3.1", "3.9", "3.10"],
        ["1.2.10", "1.3.11"],
        ["4G", "5G"],
        ["2 PM", "7 PM"],
        ["2009-10", "2010-11"],
        ["1/2", "3/4"],
        ["1", "2", "none", "unknown"],
        ["1", "2", "3 or more"],
    ],
)
def test_codes_stay_categories(cells):
    assert isinstance(fit(cells).schema.type_of(0), Category)


def test_digits_may_be_codes_only_if_they_repeat():
    assert fit(written("{}")).schema.types == {}
    assert fit(written("-{}", AMOUNTS % 40)).schema.types == {}
    assert fit(written("{}", AMOUNTS % 40)).schema.types == {0: Number(may_be_codes=True)}
    assert isinstance(fit(written("{}", AMOUNTS % 40), categorical_features=["c"]).schema.type_of(0), Category)


@pytest.mark.parametrize(
    ("form", "meant"),
    [
        *((form, DAYS) for form in ["%m/%d/%Y", "%d/%m/%y", "%y-%m-%d", "%d-%b-%y", "%B %d, %Y", "%d%b%Y", "%Y/%m/%d"]),
        *((form, MOMENTS) for form in ["%d.%m.%Y %H:%M", "%m/%d/%y %I:%M %p", "%a, %d %b %Y %H:%M:%S +0200"]),
        *((form, MOMENTS) for form in ["%Y-%m-%dT%H:%M:%S.%fZ", "%Y-%m-%d %H:%M UTC", "%Y-%m-%d %H:%M"]),
        *((form, MOMENTS) for form in ["%b %d, %Y, %I:%M\u202f%p", "%d/%m/%Y\u00a0%H:%M", "%Y%m%dT%H%M%SZ"]),
        *((form, MOMENTS) for form in ["%a %b %d %H:%M:%S %Y", "%d%b%Y:%H:%M:%S", "%d.%m.%Y %H.%M"]),
        *((form, DAYS) for form in ["%d.%m.%Y.", "%Y. %m. %d."]),
        *((form, DAYS.to_period("M").start_time) for form in ["%Y-%m", "%m/%Y", "%b %Y", "%b-%y"]),
        ("%Y-Q3", DAYS.to_period("Y").start_time + pd.DateOffset(months=6)),
        *((form, MOMENTS - DAYS + pd.Timestamp(0)) for form in ["%H:%M", "%I:%M:%S %p"]),
    ],
)
def test_dates_and_times_are_read_as_they_show(form, meant):
    cells = MOMENTS.strftime(form)
    np.testing.assert_array_equal(read(fit(cells), cells), seconds(meant))


def test_every_day_of_the_calendar_is_a_date_and_no_other():
    cells = [f"{day}.{month}.{year}" for day in range(33) for month in range(14) for year in (1900, 2000, 2023, 2024)]
    meant = pd.to_datetime(cells, format="%d.%m.%Y", errors="coerce")
    found = DateFormat("%d.%m.%Y").read_all(ShapedTexts(cells)).seconds
    np.testing.assert_array_equal(found, np.where(meant.isna(), np.nan, seconds(meant)))


def test_lengths_of_time_may_have_days():
    lengths = pd.to_timedelta(AMOUNTS, "m")
    for cells in (list(map(str, lengths)), list(map(str, lengths.to_pytimedelta()))):
        np.testing.assert_array_equal(read(fit(cells), cells), 60 * AMOUNTS)


def test_londons_winter_and_summer_are_on_one_clock():
    cells = ["2021-01-13 12:00 GMT", "2021-07-13 12:00 BST"]
    np.testing.assert_array_equal(read(fit(cells), cells), seconds(["2021-01-13T12:00", "2021-07-13T11:00"]))


@pytest.mark.parametrize(("first", "last"), [(1941, 2005), (1940, 1967), (1930, 1960), (2020, 2045)])
def test_years_of_two_digits_are_kept_together_and_mostly_in_the_past(first, last):
    births = pd.date_range(f"{first}-01-13", f"{last}-01-01", periods=300).normalize()
    np.testing.assert_array_equal(read(fit(births.strftime("%d/%m/%y")), births.strftime("%d/%m/%y")), seconds(births))


def test_offsets_are_brought_to_one_clock_whichever_comes_first():
    cells = ["13/07/2020 12:00 +02:00", "13/01/2020 12:00 +01:00"]
    for order in (cells, cells[::-1]):
        np.testing.assert_array_equal(read(fit(order), cells), seconds(["2020-07-13T11:00", "2020-01-13T12:00"]))


@pytest.mark.parametrize(
    ("cells", "later", "meant"),
    [
        (DAYS.strftime("%d/%m/%Y"), ["02/11/2005", "2/11/2005", "2005-11-02", dt.date(2005, 11, 2)], 1130889600),
        (DAYS.strftime("%m/%d/%Y"), ["11/02/2005", "11/2/2005 12:00 AM"], 1130889600),
        (written("{}.5", marks=".,"), ["1,200", "1,2", 1.2], 1.2),
        (["$5.50", "$7"], ["$1,200", "1200", " $ 1,200.00", 1200], 1200),
    ],
)
def test_later_cells_are_read_in_the_stored_format(cells, later, meant):
    assert set(read(fit(cells), later)) == {meant}


@pytest.mark.parametrize(
    ("cells", "odd"),
    [
        (written("{} kg"), "5 lb"),
        (written("${}"), "€5"),
        (written("{}.5", marks=".,"), "1.5"),
        (written("{}.5", marks=".,"), "1.234"),
        (written("{}.5"), "1,234"),
        (written("{}"), "see note"),
        (DAYS.strftime("%d/%m/%Y"), "01/13/2020"),
        (DAYS.strftime("%d/%m/%Y"), "29/02/2023"),
        (DAYS.strftime("%m/%d/%Y"), "01.02.2020"),
        (DAYS.strftime("%m/%d/%Y"), "01/02/2020 10:00Z"),
    ],
)
def test_a_later_cell_outside_the_format_is_refused_with_its_row(cells, odd):
    model = fit(cells)
    for row in (3, 300):
        with pytest.raises(DataError) as caught:
            model.predict({"c": [*cells[:row], odd]})
        assert (caught.value.column, caught.value.row) == ("c", row)


@pytest.mark.parametrize("cells", [written("{}"), written("${:,}"), DAYS.strftime("%d/%m/%Y"), DAYS.astype(str)])
def test_a_stray_cell_is_missing_and_is_named_unless_it_only_marks_a_gap(cells):
    with pytest.warns(DataWarning, match="column 'c' holds 'see note'"):
        model = fit(["see note", "TBD", "—", *cells])
    assert np.isnan(read(model, ["see note", "TBD", "—", *cells])).tolist() == [True] * 3 + [False] * len(cells)
    fit(["TBD", "—", *cells])


@pytest.mark.parametrize(
    ("cells", "message", "type_name"),
    [
        (written("{:,}", AMOUNTS + 1000), "comma is read as separating thousands", "number"),
        (written("{:,}", marks=".,"), "point is read as separating thousands", "number"),
        (DAYS.strftime("%d. März %Y"), "seems to hold dates", "category"),
        (DAYS.strftime("%Y年%m月%d日"), "seems to hold dates", "category"),
        ([f"{n // 60}h {n % 60}min" for n in AMOUNTS], "seems to hold numbers", "category"),
        (written('="{}"'), "seems to hold numbers", "category"),
        (written("{} kg") + written("{} lb"), "different units", "category"),
        ([*DAYS.strftime("%d/%m/%Y"), *DAYS.strftime("%m/%d/%Y")], "not all written alike", "category"),
        ([f"01/{month:02}/{2020 + month % 2}" for month in range(1, 13)], "could be %d/%m/%Y or %m/%d/%Y", "datetime"),
        ([f"03/{day:02}/2020" for day in range(1, 13)], "could be %m/%d/%Y or %d/%m/%Y", "datetime"),
        (["Diesel"] * 9 + ["DIESEL"], "'Diesel' and 'DIESEL'", "category"),
    ],
)
def test_what_is_ambiguous_gets_a_warning_that_names_the_column(cells, message, type_name):
    with pytest.warns(DataWarning, match=f"column 'c' .*{message}"):
        assert fit(cells).columns()["type"][0] == type_name
    fit(cells, categorical_features=["c"])


@pytest.mark.parametrize(
    ("cells", "meant"),
    [
        (["1,799 €", "1,650 €"], [1.799, 1.65]),
        (["€1,799", "€1,650"], [1799, 1650]),
        (["€1.799", "€1.650"], [1799, 1650]),
        (["1.200", "950"], [1200, 950]),
        (["$31.850", "$950"], [31850, 950]),
        (["950", *written("{}.250", range(1, 99))], [950, *np.arange(1.25, 99)]),
    ],
)
def test_a_guessed_mark_gets_a_warning(cells, meant):
    with pytest.warns(DataWarning, match="column 'c' .*is read as"):
        np.testing.assert_array_equal(read(fit(cells), cells), meant)


def test_text_in_another_unit_among_numbers_is_a_stray():
    cells = ["15%", "see note", "$1,200.50", *(AMOUNTS / 8).tolist()]
    with pytest.warns(DataWarning, match="'15%' and 1 other"):
        np.testing.assert_array_equal(read(fit(cells), cells), [np.nan, np.nan, 1200.5, *AMOUNTS / 8])


@pytest.mark.parametrize(
    ("cells", "type_name"),
    [
        (written("${:,}"), "number"),
        (written("{}.5"), "number"),
        (list(DAYS.strftime("%d/%m/%Y")), "datetime"),
        (list(DAYS), "datetime"),
        (written("{}"), "category"),
        (written("250.{}5", AMOUNTS % 40), "category"),
        (written("${}", AMOUNTS % 9), "category"),
    ],
)
def test_many_declared_levels_that_show_amounts_or_dates_are_read_as_those(cells, type_name):
    for X in (pd.DataFrame({"c": pd.Categorical(cells)}), pa.table({"c": pa.array(cells).dictionary_encode()})):
        model = BoostRegressor(n_estimators=3).fit(X, AMOUNTS)
        assert model.columns()["type"][0] == type_name
        np.testing.assert_array_equal(model.predict(X), model.predict({"c": cells}))
        declared = BoostRegressor(n_estimators=1, categorical_features=["c"]).fit(X, AMOUNTS)
        assert declared.columns()["type"][0] == "category"


def test_later_arguments_are_read_in_the_format_of_training():
    numbers = {"x": AMOUNTS, "y": AMOUNTS * 1.0, "e": AMOUNTS / 1000, "o": AMOUNTS / 1000, "w": AMOUNTS / 1000}
    numbers = pd.DataFrame(numbers).assign(day=DAYS)
    text = numbers.assign(y=written("${:,}"), day=DAYS.strftime("%d/%m/%Y"))
    text = text.assign(**dict.fromkeys("eow", written("{:.3f}", AMOUNTS / 1000, ".,")))
    is_ambiguous, results = (AMOUNTS > 1000) & (DAYS.day <= 12), []
    for X in (numbers, text):
        named, later = {"sample_weight": "w", "exposure": "e", "offset": "o", "time": "day"}, X[is_ambiguous]
        fitted = BoostRegressor(n_estimators=3).fit(X, "y", eval_set=[later], **named)
        loaded = Model.from_bytes(fitted.model_.to_bytes())
        continued = BoostRegressor(n_estimators=3).fit(later, "y", init_model=loaded, **named)
        scores = [fitted.score(later, later.y, "w"), *fitted.evals_result_["validation_0"]["rmse"]]
        results.append([*scores, *loaded.predict(later), *continued.predict(later)])
    np.testing.assert_array_equal(*results)


def test_the_target_and_the_time_are_read_as_columns_are():
    text = {"day": list(DAYS.strftime("%d/%m/%Y")), "y": written("${:,}")}
    models = [
        BoostRegressor(n_estimators=3, cv=0.2).fit(X, "y", time="day")
        for X in (text, {"day": DAYS.to_numpy(), "y": AMOUNTS})
    ]
    np.testing.assert_array_equal(*(model.oof_prediction_ for model in models))


def test_streaming_and_parts_of_the_rows_give_the_same_types():
    columns = {
        "price": written("{:,}", np.sort(AMOUNTS)),
        "day": sorted(DAYS.strftime("%d/%m/%Y")),
        "code": written("{}", np.arange(400) % 100),
        "note": ["--", *written("{} kg")[1:]],
    }
    table = pl.DataFrame(columns).with_columns(y=AMOUNTS)
    whole, streamed = (BoostRegressor(n_estimators=3).fit(X, "y").model_ for X in (table, table.lazy()))
    assert whole.to_bytes() == streamed.to_bytes()
    for position, cells in enumerate(columns.values()):
        parts = [summarize(factorize(cells[start : start + 20]), False) for start in range(380, -1, -20)]
        assert examine(merge_summaries(parts), False) == (whole.schema.types[position], None)


# Levels


def test_a_level_spelt_otherwise_is_that_level_if_it_can_be_only_one():
    with pytest.warns(DataWarning):
        model = fit(["7", "AA", "Aa", "Café"] * 2)
    later = ["7.0", " 7", "CAFÉ ", unicodedata.normalize("NFD", "Café"), "Aa", "aa"]
    assert (read(model, later) - FIRST_LEVEL).tolist() == [0, 0, 3, 3, 2, UNSEEN - FIRST_LEVEL]
    assert read(fit(["250", "250.1", "V58"] * 2), ["250.0"]) == UNSEEN


def test_a_text_for_missing_is_missing_unless_it_is_a_level():
    assert read(fit(["NA", "EU"] * 2), ["NA", "NULL", "", "AS"]).tolist() == [FIRST_LEVEL + 1, MISSING, MISSING, UNSEEN]


def test_old_and_imported_models_match_levels_exactly(tmp_path):
    table = shop(300)
    X = table[["city"]].astype("category")
    lightgbm.LGBMRegressor(n_estimators=1, verbose=-1).fit(X, table.spend).booster_.save_model(tmp_path / "model")
    for path in (tmp_path / "model", Path(__file__).parent / "saved_models" / "format-1" / "squared_error.boost"):
        model = Model.from_bytes(boost.load(path).to_bytes())
        city = model.schema.type_of(model.feature_names.index("city"))
        assert (city.read_value("Oslo") >= FIRST_LEVEL, city.read_value("OSLO")) == (True, UNSEEN)
        columns = pd.DataFrame(model.columns()).set_index("column")
        assert "Oslo" in columns.levels["city"]
        assert columns.missing.isna().all()


GRADES = pd.Categorical(["top", "low", "low", None], ["low", "mid", "top"], ordered=True)


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"c": GRADES}),
        pa.table({"c": GRADES}),
        pl.DataFrame({"c": pl.Series(["top", "low", "low", None], dtype=pl.Enum(["low", "mid", "top"]))}).lazy(),
    ],
)
def test_an_ordered_column_has_all_its_levels_in_their_order(table):
    model = Model.from_bytes(BoostRegressor(n_estimators=1).fit(table, np.arange(4)).model_.to_bytes())
    assert model.schema.types == {0: Category(("low", "mid", "top"), numeric=False, ordered=True)}


def test_levels_stay_ordered_only_while_their_order_is_known():
    known = Category(("low", "top"), False, ordered=True)
    assert known.extended(Category(("TOP",), False)) == known
    assert known.extended(Category(("low", "top", "best"), False, ordered=True)).ordered
    assert not known.extended(Category(("low", "mid", "top"), False, ordered=True)).ordered
    for other, is_ordered in ((GRADES, True), (GRADES.reorder_categories(["top", "mid", "low"]), False)):
        parts = [summarize(from_series(pd.Series(part)), False) for part in (GRADES, other)]
        assert examine(merge_summaries(parts), False)[0].ordered == is_ordered


# columns()


def test_columns_says_how_each_was_read_and_what_it_held():
    table = {
        "price": [None] * 100 + written("${:,}")[100:],
        "day": list(DAYS.strftime("%d/%m/%Y")),
        "shop": ["north", "south", None, "north"] * 99 + list("abcd"),
        "one": np.ones(400),
        "note": [None] * 400,
    }
    fitted = BoostRegressor(n_estimators=9).fit(table, AMOUNTS + 9000 * (np.arange(400) % 2))
    columns = {name: values.tolist() for name, values in Model.from_bytes(fitted.model_.to_bytes()).columns().items()}
    assert columns.pop("used")[1:] == [True, True, False, False]
    assert columns == {
        "column": list(table),
        "type": ["number", "datetime", "category", "number", "empty"],
        "format": ["$1,234.5", "%d/%m/%Y", None, None, None],
        "levels": [None, None, ("north", "south"), None, None],
        "range": [(AMOUNTS[100:].min(), AMOUNTS[100:].max()), (DAYS.min(), DAYS.max()), None, (1, 1), None],
        "missing": [0.25, 0, 99 / 400, 0, 1],
    }
    assert pd.DataFrame(fitted.columns()).shape == (5, 7)


@pytest.mark.parametrize(
    "container", [np.array, np.asfortranarray, scipy.sparse.csr_array, lambda X: pl.DataFrame(X).lazy()]
)
def test_ranges_are_exact_in_any_container(container):
    random = np.random.default_rng(0)
    X = random.normal(size=(50_003, 4)) * [1, 1, 0, 1] + [0, 9, 0, 0]
    X[:, 3] = np.where(X[:, 3] > 1, X[:, 3], 0)
    X[5, 0], X[-1, 1] = np.nan, 99
    columns = BoostRegressor(n_estimators=1).fit(container(X), random.normal(size=len(X))).columns()
    assert columns["range"].tolist() == list(zip(np.nanmin(X, 0), np.nanmax(X, 0), strict=True))


def test_a_later_unit_without_a_number_is_missing():
    power = np.arange(40.0, 140)
    model = BoostRegressor(n_estimators=5).fit({"power": [f"{value} bhp" for value in power]}, power)
    assert np.array_equal(model.predict({"power": [" bhp"]}), model.predict({"power": [None]}))
