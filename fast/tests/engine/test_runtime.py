"""The engine as a guest in someone's program: threads, forks, interrupts and CPU limits."""

import _thread
import ctypes
import ctypes.util
import itertools
import multiprocessing
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import veriboost
from joblib import Parallel, delayed
from veriboost.kernels.readers import count_infinite
from veriboost.native import job_slot
from veriboost.native.caching import cached_property
from veriboost.native.cgroups import cpu_limits
from veriboost.native.guard import run_guarded
from veriboost.native.thread_pool import ThreadPool, _Worker
from veriboost.objectives import make_objective
from veriboost.settings.dialects import DIALECTS
from veriboost.settings.params import ObjectiveParams

X = np.random.default_rng(0).normal(size=(20_000, 6))
Y = X[:, 0] * X[:, 1]


def fit(data=None, **keywords):
    data = data or veriboost.DMatrix(X, Y)
    model = veriboost.train({"nthread": 2, "subsample": 0.8}, data, 5, **keywords)
    return model.inplace_predict(X).tobytes()


def test_fits_side_by_side_in_threads_can_share_a_matrix():
    data = veriboost.DMatrix(X, Y)
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(fit, [data] * 8)) == {fit()}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_fits_after_its_parent_has():
    expected = fit()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert set(pool.map(fit, [None] * 2)) == {expected}


def test_fits_under_joblib():
    models = [veriboost.XGBRegressor(n_estimators=3) for _ in range(3)]
    fitted = [models[0].fit(X, Y), *Parallel(2)(delayed(m.fit)(X, Y) for m in models[1:])]
    assert len({model.predict(X).tobytes() for model in fitted}) == 1


@pytest.fixture
def ctrl_c_raises():
    """Tests that a shell starts in the background inherit a Ctrl-C that is ignored."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


def test_an_interrupt_stops_a_fit_and_harms_no_later_one(ctrl_c_raises):
    expected, rounds = fit(), []

    class Interrupt(veriboost.callback.TrainingCallback):
        def after_iteration(self, model, epoch, evals_log):
            rounds.append(epoch)
            _thread.interrupt_main()

    with pytest.raises(KeyboardInterrupt):
        fit(callbacks=[Interrupt()])
    assert rounds == [0]
    assert fit() == expected


def interrupt_at(step, action):
    """Raise Ctrl-C as the action's n-th call begins or ends. Return whether it had that many."""
    steps = itertools.count()

    def interrupt(frame, event, argument):
        if event in ("call", "c_return") and next(steps) == step:
            raise KeyboardInterrupt

    with suppress(KeyboardInterrupt):
        try:
            sys.setprofile(interrupt)
            action()
        finally:
            sys.setprofile(None)
        return False
    return True


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_pool_works_after_an_interrupt_anywhere_in_its_first_job():
    values, counts = np.full(64, np.inf, np.float32), np.zeros(4, np.int64)
    job = count_infinite(values, counts)
    for step in itertools.count():
        pool = ThreadPool(3)
        was_interrupted = interrupt_at(step, partial(pool.run, job, 4))
        assert not pool.job_slot[job_slot.LEADING]
        counts[:] = 0
        pool.run(job, 4)
        assert counts.tolist() == [16] * 4
        if not was_interrupted:
            break
    assert step > 10


def test_a_worker_that_missed_its_pool_never_works():
    """Its successor has the same number, and so the same scratch arrays."""
    served = threading.Event()
    worker = _Worker(SimpleNamespace(run=lambda *_: served.set()), 1)
    assert not served.wait(0.1)
    worker.wake()
    assert served.wait(60)


def test_a_fit_finishes_where_no_thread_may_start(monkeypatch):
    def refuse(*_):
        raise RuntimeError("can't start new thread")

    expected = fit()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()  # a thread with no pool yet
        monkeypatch.setattr(_thread, "start_new_thread", refuse)
        assert pool.submit(fit).result() == expected
        assert run_guarded(abs, -1) == 1


def quota(folder, microseconds):
    period = {f"cpu/{folder}/cpu.cfs_period_us": "100000\n"}
    return period | {f"cpu/{folder}/cpu.cfs_quota_us": f"{microseconds}\n"}


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("0::/", {"cpu.max": "150000 100000\n"}, 2),
        ("0::/", {"cpu.max": "max 100000\n"}, None),
        ("0::/a/b", {"a/cpu.max": "300000 100000", "a/b/cpu.max": "max 100000"}, 3),
        ("0::/a/b", {"a/cpu.max": "300000 100000", "a/b/cpu.max": "5000 100000"}, 1),
        ("0::/a", {"a/cpu.max": "max 100000", "b/cpu.max": "100000 100000"}, None),
        ("2:cpu,cpuacct:/", quota(".", -1), None),
        ("3:cpuset:/b\n2:cpuacct,cpu:/a:1\n0::/", quota("a:1", 400000) | quota("b", 1000), 4),
        ("2:cpu,cpuacct:/docker/id", quota(".", 200000), 2),
        ("2:cpu,cpuacct:/docker/id/job", quota(".", 800000) | quota("job", 200000), 2),
        ("", {}, None),
    ],
)
@pytest.mark.skipif(sys.platform != "linux", reason="control groups are Linux's")
def test_the_tightest_limit_of_the_control_groups_counts(groups, files, cores, tmp_path):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {"proc/self/cgroup": groups, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert min(cpu_limits(tmp_path), default=None) == cores


@pytest.mark.skipif(sys.platform != "linux", reason="the claim is about glibc")
def test_the_vector_exponential_is_the_c_librarys():
    expf = ctypes.CDLL(ctypes.util.find_library("m")).expf
    expf.restype, expf.argtypes = ctypes.c_float, [ctypes.c_float]
    rng = np.random.default_rng(0)
    margins = (rng.normal(size=200_001) * rng.choice([0.01, 3, 20], 200_001)).astype(np.float32)
    expected = 1 / (np.array([expf(min(-x, 88.7)) for x in margins.tolist()], np.float32) + 1)
    logistic = make_objective(ObjectiveParams(name="binary:logistic"), DIALECTS["3.4"])
    assert np.array_equal(logistic.predict(margins[:, None], 2).ravel(), expected)


def test_threads_that_compute_a_cached_value_at_once_get_one_object():
    """Kernels hold the address of a record's table, so no thread may replace it."""
    meeting = threading.Barrier(2, timeout=60)

    class Shared:
        @cached_property
        def table(self):
            return [meeting.wait()]

    shared = Shared()
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: shared.table, range(2))
    assert first is second is shared.table


def test_cached_values_may_wait_for_each_other():
    """The audit's do, when they pool sums between Dask workers that share a process."""
    meeting = threading.Barrier(2, timeout=60)

    class Share:
        @cached_property
        def turn(self):
            return meeting.wait()

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(lambda share: share.turn, [Share(), Share()])) == [0, 1]
