"""Streamed and Dask fits give the in-memory model, and a cluster's troubles end the fit cleanly."""

import itertools
import os
import signal
import threading
import time

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow.dataset
import pytest
from distributed import Client, LocalCluster
from samples import CASES, fit_case, regression, shop

import boost
from boost import BoostClassifier, BoostRanker, BoostRegressor, BoostSurvival, Checkpoint
from boost._data.tables import sources
from boost._distributed.dask import communicator
from boost.cli import main, training_table

SAMPLED = {"n_estimators": 4, "subsample": 0.7, "colsample_bynode": 0.7, "min_samples_leaf": 3}
SHARDABLE = [case for case in CASES if case not in ("cox", "two_targets", "multilabel")]


def table(n=3000):
    """The last rows alone have some levels, and the first have no scores and some no weight."""
    data, row = shop(n), np.arange(n)
    data.loc[n - 40 :, "city"], data.loc[:200, "score"] = "Accra", np.nan
    return data.assign(level=(row * 7919 % 400).astype(str), weight=(row % 5) * (row > 30) / 3, query=row * 13 % 150)


def with_target(case):
    data = table()
    arguments = CASES[case][2](data.pop("spend").to_numpy() - 3)
    named = {name: name for name in arguments} | {"sample_weight": "weight"}
    return data.assign(**arguments), named


def in_parts(data, cuts=(0, 25, 25, 900, 2960, None)):
    pieces = [data.iloc[start:end] for start, end in itertools.pairwise(cuts)]
    return dd.from_delayed([dask.delayed(piece) for piece in pieces], meta=data.iloc[:0], verify_meta=False)


def same(first, second):
    return first.model_.to_bytes() == second.model_.to_bytes()


@pytest.fixture(params=["polars", "arrow"])
def streamed(request, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "BATCH_CELLS", 1)
    monkeypatch.setattr(sources, "MIN_BATCH_ROWS", 700)

    def streamed(data):
        data.to_parquet(tmp_path / "rows.parquet", row_group_size=1100)
        return (pl.scan_parquet if request.param == "polars" else pyarrow.dataset.dataset)(tmp_path / "rows.parquet")

    return streamed


@pytest.mark.parametrize("case", ["squared_error", "multiclass", "tweedie", "quantiles", "ndcg", "cox"])
def test_a_streamed_fit_is_the_in_memory_one(case, streamed, mode):
    (data, named), (estimator, loss, _) = with_target(case), CASES[case]
    params = SAMPLED | mode | {"loss": loss, "learning_rate": 0.3, "max_depth": 4}
    model = estimator(**params).fit(streamed(data), **named)
    assert same(model, estimator(**params).fit(data, **named))
    assert np.array_equal(model.predict(streamed(data)), model.predict(data))


def test_many_streamed_rows_are_sampled_and_validated_alike(streamed):
    X, y = regression(40_000, d=12)
    data = pd.DataFrame(X.astype(np.float32)).add_prefix("x").assign(y=y, flag=y > 1, count=(y > 0) * 3)
    model, expected = (BoostRegressor(n_estimators=3).fit(X, "y", eval_set=[X]) for X in (streamed(data), data))
    assert same(model, expected)
    assert model.evals_result_ == expected.evals_result_
    assert np.array_equal(model.apply(streamed(data)), model.apply(data))


@pytest.mark.parametrize("name", ["data.csv", "data.parquet"])
def test_the_command_streams_a_large_file(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table().to_csv(name, index=False) if name == "data.csv" else table().to_parquet(name)
    for size, output in ((10**9, "whole"), (0, "streamed")):
        monkeypatch.setattr(training_table, "STREAMED_BYTES", size)
        assert main(["train", name, "--target", "spend", "--drop", "query", "--n-estimators", "5", "-o", output]) == 0
    assert (tmp_path / "whole").read_bytes() == (tmp_path / "streamed").read_bytes()


class CountedSource:
    """A pyarrow Dataset that counts the passes over it. Those after the first give the `later` rows, if any."""

    scanner = None

    def __init__(self, data, later=None):
        self.first, self.later = (
            pyarrow.dataset.dataset(pyarrow.table(t)) for t in (data, data if later is None else later)
        )
        self.schema, self.passes = self.first.schema, 0

    def start_pass(self):
        self.passes += 1
        return self.first if self.passes == 1 else self.later

    def count_rows(self):
        return self.start_pass().count_rows()

    def to_batches(self, **options):
        return self.start_pass().to_batches(**options | {"batch_size": 700})


@pytest.mark.parametrize("goes_on", [False, True])
@pytest.mark.parametrize("case", ["squared_error", "gamma", "multiclass", "ndcg", "cox"])
def test_a_fit_reads_its_source_three_times_and_once_more_to_go_on_or_to_look_for_copies(case, goes_on, mode, tmp_path):
    (data, named), (estimator, loss, _) = with_target(case), CASES[case]
    data = data.assign(id=2**60 + np.arange(len(data)) % 50)
    params = {"loss": loss, "categorical_features": ["query"], "callbacks": Checkpoint(tmp_path / "saved", 25)}
    params |= mode | {"max_depth": 3}
    start = estimator(**params | {"n_estimators": 2}).fit(data, **named) if goes_on else None
    source = CountedSource(data)
    model = estimator(**params).fit(source, init_model=start, **named)
    assert source.passes == 3 + (goes_on or mode["n_estimators"] is None or case == "gamma")
    assert same(model, estimator(**params).fit(data, init_model=start, **named))


def test_a_huge_integer_or_a_missing_value_that_comes_late_is_streamed_as_in_memory(streamed):
    row = np.arange(3000)
    data = pd.DataFrame({"id": 2**53 - 2500 + row, "x": np.where(row < 2900, row % 256, np.nan), "y": row % 7})
    model, expected = (BoostRegressor(n_estimators=5, max_bin=256).fit(X, "y") for X in (streamed(data), data))
    assert same(model, expected)
    assert model.model_.schema.type_of(0).origin == 2**53 - 2500


def test_columns_whose_huge_integers_come_late_share_one_more_pass():
    row = np.arange(3000)
    source = CountedSource(pd.DataFrame(dict.fromkeys("abc", 2**53 - 2500 + row)).assign(x=row / 2, y=row % 7))
    BoostRegressor(n_estimators=2).fit(source, "y")
    assert source.passes == 4


@pytest.mark.parametrize("weight", [None, "weight"])
@pytest.mark.parametrize("n_later", [2999, 3001])
def test_a_source_that_gains_or_loses_rows_between_passes_is_refused(n_later, weight):
    with pytest.raises(boost.DataError, match="different number of rows"):
        BoostRegressor(n_estimators=1).fit(CountedSource(table(), table(n_later)), "spend", weight)


@pytest.mark.parametrize("case", CASES)
def test_a_checkpoint_is_the_model_of_a_fit_that_ends_there(case, mode, tmp_path):
    data = shop(400)
    signal = data.pop("spend").to_numpy() - 3
    callbacks = [Checkpoint(tmp_path / "saved", every=3), lambda round_, _: round_ == 10]
    fit_case(case, data, signal, callbacks=callbacks, **mode)
    stopped = fit_case(case, data, signal, callbacks=lambda round_, _: round_ == 9, **mode)
    assert (tmp_path / "saved").read_bytes() == stopped.model_.to_bytes()


def test_a_fit_goes_on_from_a_few_rows_with_categories():
    start, few = BoostRegressor(n_estimators=2).fit(shop(), "spend"), shop()[:16]
    fits = [BoostRegressor(n_estimators=2).fit(X, "spend", init_model=start) for X in (few, pl.from_pandas(few))]
    assert same(*fits)


def test_a_fit_goes_on_from_its_checkpoint(tmp_path):
    crash = [Checkpoint(tmp_path / "saved", every=3), lambda round_, _: 1 / (round_ - 8) > 9]
    X, y = regression()
    with pytest.raises(ZeroDivisionError):
        BoostRegressor(n_estimators=10, subsample=0.8, callbacks=crash).fit(X, y)
    resumed = BoostRegressor(n_estimators=4, subsample=0.8).fit(X, y, init_model=tmp_path / "saved")
    assert resumed.predict(X) == pytest.approx(BoostRegressor(n_estimators=10, subsample=0.8).fit(X, y).predict(X))


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=4, threads_per_worker=1, dashboard_address=None) as cluster, Client(cluster) as client:
        yield client


def spread(client, collection, n_workers):
    """Partitions dealt out in turn, so that no worker's rows are consecutive."""
    workers = sorted(client.nthreads())[:n_workers]
    parts = enumerate(collection.to_delayed())
    futures = [
        client.scatter([part.compute(scheduler="sync")], workers[i % n_workers], hash=False)[0] for i, part in parts
    ]
    return dd.from_delayed(futures, meta=collection._meta, verify_meta=False)


def is_idle(client):
    for _ in range(100):
        if not any(client.run(lambda dask_worker: len(communicator._inboxes) + len(dask_worker.active_keys)).values()):
            return True
        time.sleep(0.1)
    return False


@pytest.mark.parametrize(
    ("case", "n_workers"), [(case, 2 + i % 3) for i, case in enumerate(SHARDABLE)] + [("binary", 1)]
)
def test_a_dask_fit_is_the_in_memory_one(cluster, case, n_workers):
    (data, named), (estimator, loss, _) = with_target(case), CASES[case]
    model = estimator(loss=loss, **SAMPLED).fit(spread(cluster, in_parts(data), n_workers), **named)
    assert same(model, estimator(loss=loss, **SAMPLED).fit(data, **named))


@pytest.mark.parametrize(
    ("loss", "named"),
    [("normal", {"y": "a", "time": "key"}), ("gamma", {"y": "a", "groups": "key"}), ("gamma", {"y": ["a", "b"]})],
)
def test_side_fits_and_gaps_in_y_are_the_same_from_any_source(cluster, loss, named):
    X, signal = regression(30_000)
    data = pd.DataFrame(X).add_prefix("x").assign(a=np.exp(signal / 4), key=np.arange(30_000) // 300)
    data["b"] = data.a.where(data.index > 21_000) ** 2  # so that only the last worker knows any
    fits = [
        BoostRegressor(loss=loss, n_estimators=4, subsample=0.8).fit(rows, **named)
        for rows in (data, pl.from_pandas(data).lazy(), spread(cluster, dd.from_pandas(data, 3), 3))
    ]
    assert same(fits[0], fits[1])
    assert same(fits[0], fits[2])


def test_dask_arrays_with_a_class_on_one_worker_and_lazy_results(cluster):
    X, signal = regression(50_000)
    y, weight = np.where(np.arange(50_000) < 49_990, signal > 0, 2), np.exp(X[:, 0])
    lazy_X, lazy_y, lazy_weight = (da.from_array(a, chunks=((9, 30_000, 19_991), 2)[: a.ndim]) for a in (X, y, weight))
    params = SAMPLED | {"class_weight": "balanced", "vector_leaves": True}
    model = BoostClassifier(**params).fit(lazy_X, lazy_y, lazy_weight)
    assert same(model, BoostClassifier(**params).fit(X, y, weight))
    assert np.array_equal(model.predict_proba(lazy_X).compute(), model.predict_proba(X))
    assert np.array_equal(model.explain(lazy_X[:50]).values.compute(), model.explain(X[:50]).values)


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_x_and_y_from_one_dask_frame_keep_their_rows_together(cluster, is_shuffled, tmp_path):
    X, y = regression(6000)
    data = pd.DataFrame(X).add_prefix("x").assign(y=y, key=np.arange(6000) % 500, years=1.0 + np.arange(6000) % 3)
    dd.from_pandas(data, npartitions=8).to_parquet(tmp_path)
    rows = dd.read_parquet(tmp_path)
    rows = rows.shuffle("key", shuffle_method="disk") if is_shuffled else rows
    columns = list(data.columns[:4])
    model = BoostRegressor(n_estimators=10).fit(rows[columns], rows["y"])
    assert np.allclose(model.predict(X), BoostRegressor(n_estimators=10).fit(X, y).predict(X))
    if is_shuffled:
        with pytest.raises(boost.DataError, match="y is an array from a shuffled frame"):
            BoostRegressor().fit(rows[columns], rows["y"].to_dask_array())
    totals = model.predict(rows[columns], exposure=rows["years"]).compute()
    assert np.array_equal(np.sort(totals), np.sort(model.predict(X, exposure=data["years"])))


def test_exposure_early_stopping_and_callbacks(cluster, tmp_path):
    data, new = (
        t.assign(years=t.age / 40, spend=t.spend.abs().round())
        for t in (table(), shop(seed=1).assign(**table(1200).iloc[:, 6:]))
    )
    seen = []
    params = {"loss": "poisson", "n_estimators": 99, "learning_rate": 0.9, "early_stopping_rounds": 3}
    model = BoostRegressor(callbacks=[lambda *call: seen.append(call), Checkpoint(tmp_path / "saved", 2)], **params)
    model.fit(spread(cluster, in_parts(data), 3), "spend", exposure="years", eval_set=[dd.from_pandas(new, 1)])
    expected = BoostRegressor(**params).fit(data, "spend", exposure="years", eval_set=[new])
    assert same(model, expected)
    curve = [metrics["validation_0"]["poisson_deviance"] for _, metrics in seen]
    assert curve == pytest.approx(expected.evals_result_["validation_0"]["poisson_deviance"])
    assert boost.load(tmp_path / "saved").n_rounds >= model.n_estimators_ - 1
    assert np.array_equal(model.predict(dd.from_pandas(data, 3)).compute(), model.predict(data))


@pytest.mark.parametrize(
    ("estimator", "arguments"),
    [
        (BoostRegressor(time_limit=60), {"y": "spend", "time": "when"}),
        (BoostClassifier(eval_metric="auc", max_depth=2, learning_rate=0.5), {"y": "high", "groups": "query"}),
        (BoostRanker(max_depth=2, learning_rate=0.5, early_stopping_rounds=4), {"y": "high", "groups": "query"}),
    ],
)
def test_the_automatic_mode(cluster, estimator, arguments):
    data = table().sort_values("when").assign(high=lambda t: t.spend > 4)
    data = data.drop(columns={"spend", "high"} - {arguments["y"]})
    estimator.set_params(callbacks=lambda round_, _: round_ == 25).fit(spread(cluster, in_parts(data), 2), **arguments)
    assert estimator.score(data, arguments["y"]) > 0.8
    assert estimator.cv_score_ != estimator.constant_score_


def test_what_cannot_be_sharded_is_refused_by_name(cluster):
    with pytest.raises(ValueError, match="cox"):
        BoostSurvival(loss="cox").fit(in_parts(table()), "age")


def test_one_workers_bad_row_ends_the_fit_everywhere(cluster):
    data = table()
    data.loc[2999, "spend"] = np.nan
    with pytest.raises(ValueError, match=r"y must be finite.* row 39 of partition 4"):
        BoostRegressor().fit(spread(cluster, in_parts(data), 2), "spend")
    assert is_idle(cluster)


def test_a_stray_value_is_named_with_no_row_but_its_own(cluster):
    data = table().assign(price=[f"{row}.5" for row in range(3000)])
    model = BoostRegressor(n_estimators=2).fit(data, "spend")
    data.loc[1000, "price"] = "oops"
    with pytest.warns(boost.DataWarning, match="'price'.*'oops'"):
        on_cluster = BoostRegressor(n_estimators=2).fit(spread(cluster, in_parts(data), 2), "spend")
    with pytest.warns(boost.DataWarning, match="'price'.*'oops'"):
        assert same(on_cluster, BoostRegressor(n_estimators=2).fit(data, "spend"))
    with pytest.raises(boost.DataError, match="'oops'") as predicting:
        model.predict(dd.from_pandas(data, chunksize=300)).compute()
    assert (predicting.value.column, predicting.value.partition, predicting.value.row) == ("price", 3, 100)


def test_ctrl_c_ends_the_fit_everywhere(cluster):
    data = spread(cluster, in_parts(table()), 2)
    threading.Timer(1, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        BoostRegressor(n_estimators=10**6).fit(data, "spend")
    assert is_idle(cluster)


def test_a_killed_worker_ends_the_fit_everywhere(cluster):
    data, (victim, pid) = spread(cluster, in_parts(table()), 2), min(cluster.run(os.getpid).items())
    model = BoostRegressor(n_estimators=10**6, callbacks=lambda round_, _: round_ == 3 and os.kill(pid, signal.SIGTERM))
    with pytest.raises(RuntimeError, match=f"{victim} was lost"):
        model.fit(data, "spend")
    assert is_idle(cluster)
