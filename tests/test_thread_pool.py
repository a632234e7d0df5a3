"""Calls that run side by side give their results in order, and fail as one."""

import threading

import pytest
from samples import regression

from boost import BoostRegressor
from boost._utils.thread_pool import ThreadPool


def test_calls_overlap_and_results_keep_their_order():
    meeting = threading.Barrier(3, timeout=30)
    with ThreadPool(3) as pool:
        assert pool.map(lambda item: (meeting.wait(), item * 2)[1], range(9)) == list(range(0, 18, 2))


@pytest.mark.parametrize("caller_fails", [False, True])
def test_a_failure_on_any_thread_stops_the_others_and_is_raised(caller_fails):
    meeting, before = threading.Barrier(2, timeout=30), threading.active_count()

    def call(_):
        meeting.wait()
        if (threading.current_thread() is threading.main_thread()) == caller_fails:
            raise KeyboardInterrupt
        while not pool.has_failed():
            pass

    with pytest.raises(KeyboardInterrupt), ThreadPool(2) as pool:
        pool.map(call, range(100))
    assert threading.active_count() <= before


def test_a_loss_of_ones_own_is_called_from_the_callers_thread_only():
    threads = set()

    def loss(y, raw):
        threads.add(threading.get_ident())
        return raw - y

    BoostRegressor(loss=loss, n_estimators=20, cv=3, n_jobs=2).fit(*regression())
    assert threads == {threading.get_ident()}
