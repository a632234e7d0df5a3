"""Every pass over a source sees the same rows, or the fit says that it did not."""

import warnings

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest
from samples import shop

from boost import BoostRanker, BoostRegressor, DataError, DataWarning
from boost._data.tables import sources

pytestmark = pytest.mark.filterwarnings("error::boost.DataWarning", "error::ResourceWarning")
N_ROWS = 3000
STREAMS = {
    "reader": lambda data: pa.Table.from_pandas(data).to_reader(700),
    "batch": pa.RecordBatch.from_pandas,
    "duckdb": lambda data: duckdb.connect().from_arrow(pa.Table.from_pandas(data)),
    "sorted query": lambda data: pl.from_pandas(data).lazy().sort("id", maintain_order=True),
}
REORDERING = {
    "unique": lambda query: query.unique("id"),
    "join": lambda query: query.join(pl.LazyFrame({"id": np.arange(N_ROWS)[::-1].copy()}), on="id"),
    "group_by": lambda query: query.group_by("id").agg(pl.all().first()),
    "sort with ties": lambda query: query.sort("years"),
    "a sorted part": lambda query: pl.concat([query[:9].sort("id", maintain_order=True), query[9:].unique("id")]),
}
RANDOM = {
    "sum over rows": lambda query: query.with_columns(pl.col("score") - pl.col("score").mean().over("years")),
    "sample": lambda query: query.filter(pl.int_range(pl.len()).shuffle() < 2000),
    "function": lambda query: query.map_batches(lambda frame: frame.sample(fraction=1, shuffle=True)),
}


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(sources, "BATCH_CELLS", 1)
    monkeypatch.setattr(sources, "MIN_BATCH_ROWS", 700)
    monkeypatch.setattr(sources, "RECORDED_IN_MEMORY", 50_000)


def table():
    data = shop(N_ROWS)[["age", "score", "city"]].assign(id=np.arange(N_ROWS), years=1 + np.arange(N_ROWS) % 3)
    return data.assign(y=data["age"] + 20.0 * (data["city"] == data["city"][0]))


def fit(X, y="y", **arguments):
    return BoostRegressor(n_estimators=30, learning_rate=0.3).fit(X, y, **arguments)


@pytest.mark.parametrize("stream", STREAMS.values(), ids=STREAMS)
def test_a_stream_is_the_table_that_it_holds(stream):
    data = table()
    model = fit(stream(data), exposure="years", eval_set=[stream(data[:900])])
    expected = fit(data, exposure="years", eval_set=[data[:900]])
    assert model.model_.to_bytes() == expected.model_.to_bytes()
    assert model.evals_result_ == expected.evals_result_
    assert np.array_equal(model.predict(stream(data)), model.predict(data))
    assert np.array_equal(model.predict(stream(data), exposure=2), model.predict(data, exposure=2))
    assert np.array_equal(model.explain(stream(data[:9])).values, model.explain(data[:9]).values)
    assert model.score(stream(data), "y") == model.score(data, "y")
    assert model.predict(stream(data[:0].astype({"city": "string"}))).shape == (0,)


def test_an_index_that_pandas_stored_is_no_feature(tmp_path):
    data = table().sort_values("y")
    data.to_parquet(tmp_path / "rows.parquet")
    for X in (pa.table(data), pl.scan_parquet(tmp_path / "rows.parquet")):
        assert fit(X).model_.to_bytes() == fit(data).model_.to_bytes()


def test_a_stream_that_has_been_read_is_refused():
    reader = STREAMS["reader"](table())
    model = fit(reader)
    with pytest.raises(DataError, match="read already"):
        model.predict(reader)


def test_a_column_may_have_the_empty_name():
    data = pl.from_pandas(table()).rename({"age": ""})
    assert fit(data).model_.to_bytes() == fit(data.lazy()).model_.to_bytes()


def test_a_ranker_scores_a_stream():
    data = table().assign(y=np.arange(N_ROWS) % 3, query=np.arange(N_ROWS) % 50)
    model = BoostRanker(n_estimators=3).fit(STREAMS["reader"](data), "y", groups="query")
    assert model.score(STREAMS["reader"](data), "y") == model.score(data, "y")


@pytest.mark.parametrize("step", (REORDERING | RANDOM).values(), ids=REORDERING | RANDOM)
def test_a_query_that_may_differ_each_time_keeps_its_rows_whole(step):
    data = table()
    query = step(pl.from_pandas(data).lazy())
    assert isinstance(sources.source_of(query), sources.RecordedQuery)
    model = fit(query)
    assert model.score(data, "y") > 0.99
    assert model.score(query, "y") > 0.99


def test_such_a_query_runs_once_for_a_fit():
    seen = []
    query = pl.from_pandas(table()).lazy().map_batches(lambda frame: seen.append(len(frame)) or frame)
    with pytest.warns(DataWarning, match="'age' alone gives the target"):
        BoostRegressor(max_depth=2).fit(query, "y")
    assert sum(seen) == N_ROWS


def test_a_query_that_keeps_its_order_is_not_copied(tmp_path):
    table().to_parquet(tmp_path / "rows.parquet")
    query = pl.scan_parquet(tmp_path / "rows.parquet").filter(pl.col("id") > 5).with_columns(z=pl.col("age") * 2)
    assert type(sources.source_of(pl.concat([query, query]).drop("id").head(100))) is sources.PolarsQuery


@pytest.mark.parametrize("name", [*REORDERING, "distinct", "window"])
def test_matching_by_position_with_rows_in_any_order_gets_a_warning(name):
    data = table()
    if name not in REORDERING:
        query = STREAMS["duckdb"](data)
        query = query.distinct() if name == "distinct" else query.select("*, lag(age) over (order by age, id) as z")
        ordered = query.order("id")
    else:
        query = REORDERING[name](pl.from_pandas(data).lazy())
        ordered = query.sort("id", maintain_order=True)
    with pytest.warns(DataWarning, match="any order, so y may"):
        fit(query, data["y"])
    model = fit(data)
    with pytest.warns(DataWarning, match="any order, so the results may") as caught:
        model.predict(query)
    assert caught[0].filename == __file__
    assert np.array_equal(model.predict(ordered), model.predict(data))


class ChangingSource:
    """Stands for an Arrow dataset whose files are replaced after so many passes."""

    scanner = None

    def __init__(self, before, after, n_passes):
        self.states = [pyarrow.dataset.dataset(pa.table(data)) for data in [before] * n_passes + [after] * 3]
        self.schema = self.states[0].schema

    def to_batches(self, **options):
        return self.states.pop(0).to_batches(**options)


@pytest.mark.parametrize(("column", "n_passes"), [("y", 1), ("city", 1), ("score", 2), ("id", 2)])
@pytest.mark.parametrize("change", ["one cell", "two rows swapped"])
def test_a_source_that_changes_between_passes_is_refused(column, n_passes, change):
    before = table()
    after, known = before.copy(), before[column].dropna().drop_duplicates()
    rows = known.index[[0, -1]] if change == "two rows swapped" else known.index[:1]
    after.loc[rows, column] = known.to_numpy()[[-1, 0]][: len(rows)]
    with pytest.raises(DataError, match="read again") as caught:
        fit(ChangingSource(before, after, n_passes))
    assert caught.value.column == column


def test_predicting_reads_a_source_once_and_counts_its_rows_throughout():
    data = table()
    model = fit(data, exposure="years")
    assert np.array_equal(model.predict(ChangingSource(data, data[::-1], 1)), model.predict(data))
    spoilt = data.assign(age=data["age"].astype(str).mask(data["id"] == 2500, "old"))
    with pytest.raises(DataError, match=r"'age'.*row 2500"):
        model.predict(STREAMS["reader"](spoilt))


def test_an_index_in_another_order_gets_a_warning_and_rows_go_by_position():
    data = table()
    X = data[["age"]].sort_values("age")
    with pytest.warns(DataWarning, match=r"X and y have the same index.*y\.loc\[X\.index\]"):
        model = fit(X, data["y"])
    assert model.model_.to_bytes() == fit(X, data["y"].to_numpy()).model_.to_bytes()
    with pytest.warns(DataWarning, match="X and sample_weight"):
        fit(X, data["y"].loc[X.index], sample_weight=data["years"])


@pytest.mark.parametrize("index", [np.arange(N_ROWS) + 7, pd.MultiIndex.from_product([range(30), range(100)])])
def test_another_index_altogether_gets_none(index):
    data = table()
    with warnings.catch_warnings(record=True) as caught:
        fit(data[["age"]], data["y"].set_axis(index))
    assert not caught
