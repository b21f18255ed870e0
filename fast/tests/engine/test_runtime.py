"""The engine as a guest in someone's program: threads, forks, interrupts and its disk cache."""

import _thread
import ctypes
import ctypes.util
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import veriboost
from joblib import Parallel, delayed
from veriboost.boosting.objectives.core import Logistic
from veriboost.native.caching import cached_property
from veriboost.settings.dialects import DIALECTS
from veriboost.settings.params import ObjectiveParams

X = np.random.default_rng(0).normal(size=(20_000, 6))
Y = X[:, 0] * X[:, 1]
ONE_KERNEL = """
import sys, numpy as np
from veriboost.kernels.readers import count_infinite
counts = np.zeros(1, np.int64)
count_infinite(np.array([1, np.inf, -np.inf], np.float32), counts).run()
print(counts[0], "compiled" if "numba" in sys.modules else "loaded")
"""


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


def run_one_kernel(cache):
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(cache)}
    command = [sys.executable, "-c", ONE_KERNEL]
    return subprocess.check_output(command, env=environment, text=True).strip()


def test_a_kernel_compiles_once_and_again_if_its_file_is_damaged(tmp_path):
    assert run_one_kernel(tmp_path) == "2 compiled"
    assert run_one_kernel(tmp_path) == "2 loaded"
    (stored,) = (tmp_path / "veriboost").iterdir()
    stored.write_bytes(stored.read_bytes()[:-9])
    assert run_one_kernel(tmp_path) == "2 compiled"


def test_kernels_run_where_nothing_can_be_written(tmp_path):
    (tmp_path / "a file").touch()
    assert run_one_kernel(tmp_path / "a file") == "2 compiled"


@pytest.mark.skipif(sys.platform != "linux", reason="the claim is about glibc")
def test_the_vector_exponential_is_the_c_librarys():
    expf = ctypes.CDLL(ctypes.util.find_library("m")).expf
    expf.restype, expf.argtypes = ctypes.c_float, [ctypes.c_float]
    rng = np.random.default_rng(0)
    margins = (rng.normal(size=200_001) * rng.choice([0.01, 3, 20], 200_001)).astype(np.float32)
    expected = 1 / (np.array([expf(min(-x, 88.7)) for x in margins.tolist()], np.float32) + 1)
    logistic = Logistic(ObjectiveParams(name="binary:logistic"), DIALECTS["3.4"])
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
