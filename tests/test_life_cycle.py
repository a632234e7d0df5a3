"""Threads, forks, interrupts and memory."""

import itertools
import os
import sys

import pytest
from joblib import Parallel, delayed
from samples import regression, run_python
from threadpoolctl import threadpool_limits

from boost import BoostRegressor
from boost._core import parallel
from boost._utils.threads import cpu_quota, usable_threads

linux = pytest.mark.skipif(sys.platform != "linux", reason="uses fork, setrlimit and /proc")
threaded = pytest.mark.skipif(not parallel.HAS_OPENMP, reason="built without OpenMP")
unsanitized = pytest.mark.skipif("libasan" in os.environ.get("LD_PRELOAD", ""), reason="the sanitizer holds memory")
DATA = """
    import os, signal, sys, warnings
    import numpy as np
    warnings.simplefilter("ignore")
    X = np.random.default_rng(0).normal(size=(30_000, 8))
    y = X[:, 0] + X[:, 1] * X[:, 2]
"""


@threaded
def test_the_default_threads_obey_every_limit(monkeypatch):
    code = (
        "import os; from boost._utils.threads import usable_threads; {}; print(usable_threads(None), usable_threads(3))"
    )
    assert run_python(code.format("pass"), OMP_NUM_THREADS="1") == "1 3"
    if sys.platform == "linux":
        assert (
            run_python(code.format("os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"), OMP_NUM_THREADS="8")
            == "1 3"
        )
    with threadpool_limits(1):
        assert BoostRegressor(n_estimators=1).fit(*regression()).params_["n_jobs"] == 1
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)  # joblib would pass it on in place of its own limit
    assert max(Parallel(2)(delayed(usable_threads)(None) for _ in range(2))) <= max(1, os.cpu_count() // 2)


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "250000 100000"}, 2),
        ({"cpu.max": "50000 100000"}, 1),
        ({"cpu.max": "max 100000"}, parallel.THREAD_LIMIT),
        ({"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, parallel.THREAD_LIMIT),
        ({"self": "0::/pods/a/b", "pods/a/b/cpu.max": "500000 100000", "pods/cpu.max": "300000 100000"}, 3),
        ({"self": "0::/pods/a", "pods/a/cpu.max": "200000 100000", "pods/b/cpu.max": "100000 100000"}, 2),
        ({"self": "4:cpu,cpuacct:/a\n3:memory:/b", "cpu/a/cpu.cfs_quota_us": "40", "cpu/a/cpu.cfs_period_us": "10"}, 4),
    ],
)
def test_a_containers_quota_is_read(files, cores, tmp_path):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert cpu_quota(tmp_path, tmp_path / "self") == cores


@linux
@threaded
@pytest.mark.parametrize("parent", ["boost.BoostRegressor", "lightgbm.LGBMRegressor"])
def test_a_forked_child_and_grandchild_fit_and_predict_with_threads(parent):
    code = f"""
    import {parent.partition(".")[0]}
    {parent}(n_estimators=3, n_jobs=2, verbose=0).fit(X, y)
    for generation in range(2):
        if child := os.fork():
            os._exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        signal.alarm(60)
        import boost, time
        others = time.process_time() - time.thread_time()
        model = boost.BoostRegressor(n_estimators=30, n_jobs=2).fit(X.round(), y)
        print(model.score(X.round(), y) > 0.7, time.process_time() - time.thread_time() > others, flush=True)
    """
    assert run_python(DATA + code).split()[-4:] == ["True"] * 4


@pytest.mark.parametrize("order", list(itertools.permutations(["boost", "xgboost", "lightgbm"]))[::2])
def test_it_shares_a_process_with_its_peers(order):
    code = f"""
    import {", ".join(order)}, sklearn.ensemble
    kinds = boost.BoostRegressor, xgboost.XGBRegressor, lightgbm.LGBMRegressor
    models = [kind(n_estimators=20, n_jobs=2) for kind in kinds]
    models += [sklearn.ensemble.HistGradientBoostingRegressor(max_iter=20), models[0]]
    print(all([model.fit(X[:5000], y[:5000]).score(X, y) > 0.5 for model in models]))
    """
    assert "True" in run_python(DATA + code).split()


@linux
@pytest.mark.parametrize(
    "call",
    [
        "model.set_params(n_estimators=10**6).fit(X, -y)",
        "model.set_params(n_estimators=None, learning_rate=1e-4).fit(X, -y)",
        "model.predict(np.broadcast_to(X[0], (50_000_000, 8)))",
        "model.explain(X, background=X)",
    ],
)
def test_ctrl_c_stops_a_long_call_and_leaves_the_model_whole(call):
    code = f"""
    import boost
    model = boost.BoostRegressor(n_estimators=200).fit(X, y)
    before = model.predict(X)
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    try:
        {call}
    except KeyboardInterrupt:
        print(np.array_equal(model.predict(X), before))
    """
    assert run_python(DATA + code) == "True"


@linux
@unsanitized
def test_running_out_of_memory_is_a_memory_error_and_leaves_the_model_whole():
    code = """
    import resource, boost
    model = boost.BoostRegressor(n_estimators=5).fit(X, y)
    before = model.predict(X)
    size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (size + (200 << 20), resource.RLIM_INFINITY))
    try:
        model.set_params(max_leaves=20_000, max_bin=30_000, cv=9).fit(np.tile(X, 4), y)
    except MemoryError:
        print("refused")
    print(np.array_equal(model.predict(X), before))  # once the traceback has let go of the failed fit's memory
    """
    assert run_python(DATA + code).split() == ["refused", "True"]


@linux
@unsanitized
def test_memory_stays_level_over_many_fits_and_predictions_and_no_file_is_written(tmp_path):
    code = """
    import boost
    os.chdir(sys.argv[1])
    def resident_pages_after(n_fits):
        for _ in range(n_fits):
            model = boost.BoostRegressor(n_estimators=3, cv=2).fit(X[:1200], y[:1200])
            model.predict(X[:1200]), model.explain(X[:2])
            for _ in range(300):
                model.predict(X[:1])
        return int(open("/proc/self/statm").read().split()[1])
    warm = resident_pages_after(60)
    print(resident_pages_after(300) - warm)
    """
    assert int(run_python(DATA + code, tmp_path, TMPDIR=str(tmp_path))) < 500
    assert not list(tmp_path.iterdir())
