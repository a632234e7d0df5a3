"""Tables as they are: names, text, dates, nulls and odd types, from pandas, Polars and Arrow."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from samples import CASES, fit_case, shop

import boost
from boost import BoostClassifier, BoostRegressor
from boost._core.bins.transforms import Operation
from boost._data.columns.types import UNSEEN
from boost._data.matrix import DenseMatrix
from boost._features.feature_map import FeatureMap

LIBRARIES = [lambda table: table, pl.from_pandas, lambda table: pa.Table.from_pandas(table, preserve_index=False)]


def fitted(table, y="spend", **params):
    return BoostRegressor(**{"n_estimators": 30} | params).fit(table, y)


def every_type():
    table, random = shop(400), np.random.default_rng(1)
    holes, small = random.random(400) < 0.1, random.integers(9, size=400)
    return table.assign(
        level=pd.Categorical(table.city),
        count=pd.Series(small, dtype="Int64").mask(holes),
        flag=pd.Series(small > 3, dtype="boolean").mask(holes),
        price=pd.Series([Decimal(int(value)) / 10 for value in small]).mask(holes, None),
        day=pd.Series(table.when.dt.date).mask(holes, None),
        zoned=table.when.dt.tz_localize("UTC").dt.tz_convert("Europe/Oslo").mask(holes),
        wait=pd.to_timedelta(small, unit="m"),
        opens=[dt.time(int(hour), 30) for hour in small],
        nothing=None,
        spend=table.spend + small + 3 * holes,
    )


def test_the_three_libraries_give_the_same_model(mode):
    models = [fitted(convert(every_type()), **mode) for convert in LIBRARIES]
    assert len({model.model_.to_bytes() for model in models}) == 1
    assert len({models[0].predict(convert(every_type())).tobytes() for convert in LIBRARIES}) == 1


def test_records_predict_as_their_table_does():
    table = every_type()
    model = fitted(table, colsample_bynode=0.2).model_
    records = table.to_dict("records")
    assert np.array_equal(model.predict(records), model.predict(table))
    assert np.array_equal([model.predict(record)[0] for record in records], model.predict(table))
    assert np.array_equal([model.predict(table[i : i + 1])[0] for i in range(40)], model.predict(table[:40]))


def test_text_dates_and_flags_are_all_learnt(mode):
    assert fitted(shop(), **mode).score(shop(seed=1), "spend") > 0.93


@pytest.mark.parametrize("convert", LIBRARIES)
def test_columns_are_matched_by_name(convert):
    table = shop()
    model = fitted(convert(table))
    assert model.feature_names_in_.tolist() == ["age", "city", "when", "member", "score"]
    assert len(model.feature_importances_) == 5
    shuffled = table.assign(junk=[[1]] * len(table)).iloc[:, ::-1]
    assert np.array_equal(model.predict(convert(shuffled)), model.predict(table))
    with pytest.raises(ValueError, match="'city'"):
        model.predict(convert(table.drop(columns="city")))


def test_odd_column_names_survive_a_file(tmp_path):
    table = shop().rename(columns={"age": "age<30", "city": "dose [mg]", "score": 'k:"v"'})
    fitted(table).save(tmp_path / "model")
    assert boost.load(tmp_path / "model").feature_names == table.columns[:-1].tolist()


def test_named_arguments_are_no_features_except_time():
    table = shop().assign(w=1, shop=np.arange(1200) % 9, years=1.0, base=0.0)
    model = BoostRegressor(n_estimators=2)
    model.fit(table, "spend", "w", groups="shop", time="when", exposure="years", offset="base")
    assert model.feature_names_in_.tolist() == ["age", "city", "when", "member", "score"]


@pytest.mark.parametrize(
    "recode",
    [
        lambda table: table.astype({"city": pd.CategoricalDtype(["東京", "unused", "Oslo", "Lima", "Kraków"])}),
        lambda table: table.astype({"city": object}),
        lambda table: pl.from_pandas(table).cast({"city": pl.Categorical}),
        lambda table: pl.from_pandas(table).cast({"city": pl.Enum(["Lima", "東京", "Kraków", "Oslo"])}),
        lambda table: pa.concat_tables(
            [
                pa.Table.from_pandas(part.astype({"city": "category"}), preserve_index=False)
                for part in (table[:3], table[3:])
            ]
        ),
        lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
        lambda table: table.convert_dtypes(),
    ],
)
def test_categories_are_matched_by_value(recode):
    table = shop()
    expected = fitted(table).predict(table)
    assert np.array_equal(fitted(table).predict(recode(table)), expected)
    assert np.array_equal(fitted(recode(table)).predict(table), expected)


def test_an_unseen_level_is_a_rare_one_and_missing_is_its_own(mode):
    level = ["usual"] * 300 + [None] * 100 + [f"customer {i}" for i in range(200)]
    model = fitted(pd.DataFrame({"level": level}), np.repeat([0, -5, 5], [300, 100, 200]), learning_rate=0.3, **mode)
    assert model.predict(pd.DataFrame({"level": ["usual", None, "new"]})) == pytest.approx([0, -5, 5], abs=0.2)
    assert b"customer" not in model.model_.to_bytes()


def test_a_hundred_thousand_levels_are_learnt():
    random = np.random.default_rng(0)
    effect, code = random.normal(size=100_000), random.integers(100_000, size=500_000)
    table = pl.DataFrame({"level": code, "y": effect[code] + random.normal(0, 0.5, len(code))}).cast(
        {"level": pl.String}
    )
    assert fitted(table[:450_000], "y").score(table[450_000:], "y") > 0.65


@pytest.mark.parametrize("case", CASES)
def test_category_statistics_leak_no_target(case):
    """Levels that mean nothing must not draw the trees away from the column that does."""
    random = np.random.default_rng(0)
    x = random.normal(size=3000)
    table = pd.DataFrame({"x": x, "noise": random.integers(800, size=3000).astype(str)})
    model = fit_case(case, table, x + random.normal(size=3000), n_estimators=10, max_depth=2)
    assert model.feature_importances_[1] < 0.15


def test_hundreds_of_levels_do_about_as_well_as_one_hot_columns(mode):
    random = np.random.default_rng(0)
    code = random.zipf(1.3, 16_000) % 600
    y = random.random(16_000) < 1 / (1 + np.exp(2 - random.normal(0, 0.7, 600)[code]))

    def loss(X):
        probabilities = BoostClassifier(**mode).fit(X[:8000], y[:8000]).predict_proba(X[8000:])
        return -np.log(probabilities[np.arange(8000), y[8000:] * 1]).mean()

    assert loss(pd.DataFrame({"code": code.astype(str)})) < 1.03 * loss(np.eye(600, dtype=bool)[code])


def test_integer_categories_match_their_text_and_their_array():
    table = pd.DataFrame({"code": np.arange(300) % 7 * 10, "x": np.arange(300.0)})
    model = fitted(table, table.code % 3, categorical_features=["code"])
    for other in (table.astype({"code": str}), table.astype({"code": float}), table.to_numpy()):
        assert np.array_equal(model.predict(other), model.predict(table))


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("city", 7),
        ("age", "old"),
        ("when", 1.7e9),
        ("when", pd.Timestamp("2024-01-01", tz="UTC")),
        ("age", pd.Timestamp(0)),
    ],
)
def test_a_column_of_another_kind_at_predict_is_named(column, values):
    with pytest.raises((TypeError, ValueError), match=f"column '{column}'"):
        fitted(shop()).predict(shop().assign(**{column: values}))


@pytest.mark.parametrize("values", [[[1, 2], [3]], [1, 2, "a"], [{"a": 1}, {"a": 2}], [1j, 2j]])
def test_a_column_that_cannot_be_used_is_named_with_a_remedy(values):
    with pytest.raises(TypeError, match=r"column 'odd' .* convert the column"):
        fitted(shop().assign(odd=values * (1200 // len(values))))


@pytest.mark.parametrize("dtype", ["Int64", "Float32", "int64[pyarrow]", "Sparse[float]", object])
def test_nullable_numbers_are_floats_with_nan(dtype):
    plain = pd.DataFrame({"x": np.where(np.arange(200) % 9, np.arange(200) % 20, np.nan)})
    y = plain.x.fillna(50)
    expected = fitted(plain, y).predict(plain)
    assert np.array_equal(fitted(plain.astype(dtype), y).predict(plain.astype(dtype)), expected)
    masked = np.ma.masked_equal(plain.fillna(-1).to_numpy(int), -1)
    assert np.array_equal(fitted(masked, y).predict(masked), expected)


def test_huge_integers_with_nulls_stay_distinct():
    table = pl.DataFrame({"id": [*range(2**62, 2**62 + 8), None]})
    model = fitted(table, np.arange(9), n_estimators=1, learning_rate=1, reg_lambda=0)
    assert model.predict(table) == pytest.approx(np.arange(9), abs=1e-5)


def test_decimal_text_with_blanks_is_a_number_column():
    x = np.round(np.random.default_rng(0).uniform(0, 99, 500), 2)
    x[::50] = np.nan
    text = pd.DataFrame({"x": [" " if np.isnan(value) else str(value) for value in x]})
    assert np.array_equal(
        fitted(text, np.nan_to_num(x)).predict(text), fitted(x[:, None], np.nan_to_num(x)).predict(x[:, None])
    )


def test_iso_text_is_a_date_column():
    table = shop()
    text = table.astype({"when": str})
    assert np.array_equal(fitted(text).predict(text), fitted(table).predict(table))


def test_ids_constants_and_empty_columns_do_no_harm(mode):
    table = shop()
    padded = table.assign(id=[f"id{i}" for i in range(1200)], one=1, same="a", none=np.nan)
    model = fitted(padded, **mode)
    assert not model.feature_importances_[5:].any()
    assert model.predict(padded) == pytest.approx(
        fitted(table, **mode).predict(table), abs=0 if mode["n_estimators"] else 0.5
    )


@pytest.mark.parametrize("convert", LIBRARIES)
@pytest.mark.parametrize(("unit", "zone"), [("s", "UTC"), ("ms", "Asia/Kolkata"), ("ns", "America/New_York")])
def test_the_same_instants_in_another_unit_or_zone_predict_alike(convert, unit, zone):
    table = shop().assign(when=lambda t: t.when.dt.tz_localize("UTC").dt.tz_convert("Europe/Oslo"))
    model = fitted(table)
    moved = table.assign(when=table.when.dt.as_unit(unit).dt.tz_convert(zone))
    assert np.array_equal(model.predict(convert(moved)), model.predict(table))


def test_the_hour_is_that_of_the_training_zones_clock_in_summer_and_winter():
    when = pd.date_range("2024-01-01", periods=8000, freq="h", tz="Europe/Oslo")
    table = pd.DataFrame({"when": when, "y": (when.hour == 8) * 1.0})
    assert fitted(table, "y", learning_rate=0.5).score(table, "y") > 0.999


def test_later_dates_keep_the_weekly_pattern_and_the_latest_level(mode):
    when = pd.date_range("2024-01-01", periods=500)
    y = 10 * (when.day_of_week >= 5) + np.minimum(np.arange(500), 200) / 20
    predictions = fitted(pd.DataFrame({"when": when[:300]}), y[:300], learning_rate=0.3, **mode).predict(
        pd.DataFrame({"when": when[300:]})
    )
    assert np.abs(predictions - y[300:]).max() < 1


def test_calendar_parts_agree_with_pandas():
    when = pd.date_range("1890-01-01", "2110-01-01", freq="4999min")
    parts = FeatureMap.plain(
        [0] * 4, [Operation.HOUR, Operation.WEEKDAY, Operation.DAY_OF_MONTH, Operation.DAY_OF_YEAR]
    )
    found = parts.values(DenseMatrix([when.to_numpy("M8[s]").astype(float)]), np.arange(4))
    common_year = when.day_of_year - (when.is_leap_year & (when.month > 2))
    np.testing.assert_allclose(found, [when.hour + when.minute / 60, when.day_of_week, when.day, common_year])


@pytest.mark.parametrize(
    ("at_fit", "at_predict"),
    [
        (np.array([0.1, 0.7]), np.array([0.1, 0.7], np.float32)),
        (np.array([0.1, 0.7], np.float32), np.array([0.1, 0.7])),
        (np.array(["a", "é"]), np.array([b"a", "é".encode()], object)),
        (pd.Categorical(pd.to_datetime(["2024-01-01", "2024-01-02"])), np.array(["2024-01-01", "2024-01-02"])),
    ],
)
def test_a_level_is_the_same_in_another_type(at_fit, at_predict):
    y = np.arange(40) % 2
    model = BoostRegressor(n_estimators=50, categorical_features=["c"]).fit(pd.DataFrame({"c": at_fit[y]}), y)
    assert model.predict(pd.DataFrame({"c": at_predict})) == pytest.approx([0, 1], abs=0.05)


def test_an_unseen_whole_number_is_not_taken_for_its_neighbour():
    y = np.arange(40) % 2
    model = BoostRegressor(n_estimators=1, categorical_features=["c"]).fit({"c": 2**30 + y}, y)
    assert model.model_.schema.type_of(0).read(np.array([5, 2**30 + 2, 2**30 + 1])).tolist() == [UNSEEN, UNSEEN, 3]


def test_a_number_that_could_be_a_name_or_a_position_is_refused():
    X = pd.DataFrame({1: np.arange(40), 0: np.arange(40) % 3})
    with pytest.raises(ValueError, match="monotone_constraints has 1, which could be a position or a name"):
        BoostRegressor(monotone_constraints={1: -1}).fit(X, X[1])
    for constraints in ({"1": -1}, [-1, 0]):
        model = BoostRegressor(n_estimators=5, monotone_constraints=constraints).fit(X, X[1])
        assert np.all(np.diff(model.predict(X[::3])) <= 0)


def test_targets_in_another_order_are_refused():
    X = pd.DataFrame({"a": np.arange(40), "b": np.arange(40) % 3})
    with pytest.raises(ValueError, match=r"eval_set\[0\]: y has the columns \['b', 'a'\]"):
        BoostRegressor(n_estimators=1).fit(X, X, eval_set=[(X, X[["b", "a"]])])
