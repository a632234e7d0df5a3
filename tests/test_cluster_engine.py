"""A cluster engine other than Dask, made of threads, meets the interface and gives the in-memory model."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import reduce

import numpy as np
import pytest
from samples import CASES, shop

from boost import BoostRegressor, Checkpoint, load
from boost._distributed.communicator import Communicator
from boost._distributed.engine import LocalRows, Worker
from boost._train.distributed import fit_on_cluster


class ThreadCommunicator(Communicator):
    def __init__(self, rank, values, barrier):
        self.rank, self.size, self.values, self.barrier = rank, len(values), values, barrier

    def allreduce(self, value, combine):
        self.values[self.rank] = value
        self.barrier.wait()
        result = reduce(combine, self.values)
        self.barrier.wait()
        return result


class ThreadEngine:
    """Each table is cut into a partition per worker, the first of which is empty."""

    size = 3

    def run(self, task, datasets, key, answer):
        values, barrier = [None] * self.size, threading.Barrier(self.size, timeout=60)

        def work(rank):
            worker = Worker(ThreadCommunicator(rank, values, barrier), 1, answer if rank == 0 else None)
            try:
                return task(worker, [self.rows_of(rank, dataset, key) for dataset in datasets])
            except threading.BrokenBarrierError:
                return None
            except BaseException:
                barrier.abort()
                raise

        with ThreadPoolExecutor(self.size) as pool:
            first, *_ = pool.map(work, range(self.size))
        return first

    def rows_of(self, rank, dataset, key):
        table = dataset["X"]
        owner = 1 + (np.arange(len(table)) >= len(table) // 3) if key is None else key(dataset) % self.size
        return LocalRows(dataset | {"X": table[owner == rank]}, [rank], [int((owner == rank).sum())])


@pytest.mark.parametrize("case", [case for case in CASES if case not in ("cox", "two_targets", "multilabel")])
def test_the_model_and_its_curves_are_those_of_one_process(case):
    estimator, loss, make = CASES[case]
    tables = [shop(900, seed).assign(weight=np.arange(900) % 4) for seed in (0, 1)]
    training, other = (table.assign(**make(table.pop("spend").to_numpy() - 3)) for table in tables)
    named = {name: name for name in make(np.zeros(1))} | {"sample_weight": "weight"}
    params = estimator(loss=loss, n_estimators=4, subsample=0.8)
    result = fit_on_cluster(ThreadEngine(), params._type, params, {"X": training} | named, [{"X": other}], None)
    expected = params.fit(training, eval_set=[other], **named)
    assert result.model.to_bytes() == expected.model_.to_bytes()
    for metric, curve in result.curves["validation_0"].items():
        assert curve == pytest.approx(expected.evals_result_["validation_0"][metric])


def test_the_format_of_an_argument_is_decided_from_all_workers_rows():
    """The last worker's cells alone would be thousands."""
    table = shop(900)[["age"]].assign(y=[f"{row // 300},{row:03}" for row in range(900)])
    params = BoostRegressor(n_estimators=4)
    result = fit_on_cluster(ThreadEngine(), "regressor", params, {"X": table, "y": "y"}, [], None)
    assert result.model.to_bytes() == params.fit(table, "y").model_.to_bytes()
    assert result.model.predict(table).max() < 3


def test_callbacks_and_metrics_that_need_all_rows(tmp_path):
    def largest_error(y, predictions):
        return np.abs(y - predictions).max()

    table, seen = shop().assign(spend=lambda table: table.spend**2), []
    callbacks = [Checkpoint(tmp_path / "saved", 4), lambda round_, values: seen.append(values) or round_ == 4]
    params = BoostRegressor(loss="gamma", n_estimators=9, eval_metric=largest_error, callbacks=callbacks)
    result = fit_on_cluster(ThreadEngine(), "regressor", params, {"X": table, "y": "spend"}, [{"X": table}], None)
    assert load(tmp_path / "saved").to_bytes() == result.model.to_bytes()
    params.fit(table, "spend", eval_set=[table])
    assert seen[:4] == seen[4:]
