"""Workers that leave in good order, schedulers that look for work, and trainings that are stopped.

Each change is tied to a step of the training, and each wait is for a state, never for a time.
"""

import asyncio
import itertools
import os
import signal
import threading
import time

import dask
import dask.array as da
import numpy as np
import pytest
import veriboost as xgb
import veriboost.dask as dxgb
from distributed import WorkerPlugin
from veriboost.callback import TrainingCallback
from veriboost.dask.cluster import actor, placement
from veriboost.dask.cluster.communicator import DaskCommunicator

PARAMS = {"subsample": 0.7, "max_depth": 2}
N_ROUNDS = 3


class AfterRound(TrainingCallback):
    def __init__(self, action, only=None):
        self.action, self.only = action, only

    def after_iteration(self, model, epoch, evals_log):
        if self.only in (None, epoch):
            self.action()
        return False


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def three(start_cluster):
    with start_cluster(3, processes=False) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def check(table, alone):
    """Train on a matrix of the whole table, and require the model of one process."""
    expected = alone(PARAMS, xgb.DMatrix(table.X, table.y), N_ROUNDS)["booster"].save_raw()

    def train(cluster, matrix, *callbacks):
        result = dxgb.train(cluster.client, PARAMS, matrix, N_ROUNDS, callbacks=callbacks)
        assert result["booster"].save_raw() == expected

    return train


def scattered(cluster, table):
    n = len(cluster.workers)
    return cluster.matrix([9000 // n] * n, range(n), table.X, label=table.y)


def recomputable(cluster, table):
    parts = [
        cluster.client.submit(np.copy, part, workers=[worker], allow_other_workers=True)
        for part, worker in zip(np.split(table.X, 3), itertools.cycle(cluster.workers))
    ]
    wait_until(lambda: all(part.done() for part in parts))
    X = da.concatenate([da.from_delayed(part, (3000, 6), meta=table.X[:0]) for part in parts])
    return dxgb.DaskDMatrix(cluster.client, X, da.from_array(table.y, 3000))


def ask_scheduler(cluster, question):
    return cluster.client.run_on_scheduler(lambda dask_scheduler: question(dask_scheduler))


def has_no_actors(cluster):
    at_work = ask_scheduler(cluster, lambda s: [key for key in s.tasks if "veriboost-" in str(key)])
    return not at_work and not actor._actors


def at_exchange(monkeypatch, rank, number, action):
    """Call `action(worker)` on an actor's thread, before its exchange of this number."""
    allreduce, count = DaskCommunicator.allreduce, itertools.count()

    def allreduce_later(communicator, *arguments, **keywords):
        if communicator.rank == rank and next(count) == number:
            action(communicator._worker)
        return allreduce(communicator, *arguments, **keywords)

    monkeypatch.setattr(DaskCommunicator, "allreduce", allreduce_later)


def test_the_scheduler_sees_work_until_training_ends(three, table, check):
    def look():
        wait_until(lambda: ask_scheduler(three, lambda s: s.workers_to_close(n=3)) == [])
        assert ask_scheduler(three, lambda s: [s.check_idle(), s.check_idle()]) == [None, None]
        assert ask_scheduler(three, lambda s: s.adaptive_target()) == 3

    check(three, scattered(three, table), AfterRound(look))
    wait_until(lambda: has_no_actors(three))
    wait_until(lambda: ask_scheduler(three, lambda s: s.check_idle()))
    wait_until(lambda: ask_scheduler(three, lambda s: s.adaptive_target()) == 0)


def test_workers_with_one_thread_run_other_tasks_and_trainings_meanwhile(three, table, check):
    matrix = scattered(three, table)

    def use_the_workers():
        tasks = [three.client.submit(abs, -1, workers=[w], pure=False) for w in three.workers]
        assert three.client.gather(tasks) == [1, 1, 1]
        check(three, matrix)

    check(three, matrix, AfterRound(use_the_workers, only=0))


# Exchanges 0 to 3 come before the first tree, and each tree has four.
@pytest.mark.parametrize(("rank", "number"), [(0, 1), (2, 2), (0, 9), (1, 10)])
@pytest.mark.parametrize("way", ["close", "close_gracefully"])
def test_a_worker_may_leave_at_any_point(three, table, check, monkeypatch, way, rank, number):
    """A worker closes gracefully at the end of its lifetime, and hands over scattered rows too."""

    def leave(worker):
        worker.loop.add_callback(getattr(worker, way))
        wait_until(lambda: worker.status.name in ("closing", "closed"))

    matrix = (recomputable if way == "close" else scattered)(three, table)
    at_exchange(monkeypatch, rank, number, leave)
    check(three, matrix)
    wait_until(lambda: len(three.workers) == 2 and has_no_actors(three))


def test_a_worker_that_is_slow_to_close_is_waited_for(three, table, check, monkeypatch):
    class SlowToClose(WorkerPlugin):
        async def teardown(self, worker):
            while len(looks) < 6:  # more than there are attempts
                await asyncio.sleep(0.01)

    def close():
        worker = three.client.cluster.workers[0]
        looks.clear()
        worker.plugins["slow"] = SlowToClose()
        worker.loop.add_callback(worker.close)
        wait_until(lambda: worker.status.name == "closing")

    looks, staying = [], placement._staying_workers
    matrix = recomputable(three, table)
    monkeypatch.setattr(placement, "_staying_workers", lambda c: looks.append(c) or staying(c))
    check(three, matrix, AfterRound(close, only=0))
    assert len(three.workers) == 2


def test_any_number_of_workers_may_be_retired_within_one_round(
    start_cluster, table, check, monkeypatch
):
    allreduce = DaskCommunicator.allreduce

    def retire_the_root(communicator, *arguments, **keywords):
        if communicator.rank == 0 and len(cluster.workers) > 1:
            assert cluster.client.retire_workers([communicator._worker.address])
            wait_until(lambda: communicator._worker.status.name in ("closing", "closed"))
        return allreduce(communicator, *arguments, **keywords)

    with start_cluster(6, processes=False) as cluster:
        matrix = scattered(cluster, table)
        begin = AfterRound(
            lambda: monkeypatch.setattr(DaskCommunicator, "allreduce", retire_the_root), only=0
        )
        check(cluster, matrix, begin)
        assert len(cluster.workers) == 1


def test_a_cluster_may_scale_to_nothing_and_back(three, table, check):
    def rescale():
        three.client.cluster.scale(0)
        wait_until(lambda: not three.workers and not three.client.cluster.workers)
        three.client.cluster.scale(2)

    X, y = da.from_array(table.X, (3000, -1)), da.from_array(table.y, 3000)
    check(three, dxgb.DaskDMatrix(three.client, X, y), AfterRound(rescale, only=0))


def test_an_actor_that_is_started_afresh_takes_no_later_order(three, table, check, caplog):
    """So it is when a worker comes back at the same address."""

    def forget():
        # The newest, as an earlier test's actors may not have ended yet.
        next(reversed(actor._actors.values())).n_commands = 0

    check(three, scattered(three, table), AfterRound(forget, only=0))
    assert "has closed or restarted" in caplog.text


def test_another_training_is_no_reason_to_wait_for_rows_that_are_gone(three, table, check):
    lasting = three.matrix([9000], [0], table.X, label=table.y)
    pinned = three.client.submit(np.copy, table.X, workers=three.workers[1:2])
    X = da.from_delayed(pinned, table.X.shape, meta=table.X[:0])
    doomed = dxgb.DaskDMatrix(three.client, X, da.from_array(table.y))
    (worker,) = (w for w in three.client.cluster.workers.values() if w.address == three.workers[1])

    def train_another():
        close = AfterRound(lambda: three.client.sync(worker.close), only=0)
        with (
            dask.config.set({"distributed.comm.timeouts.connect": "2s"}),
            pytest.raises(dxgb.TrainingInterrupted, match="after 1 rounds"),
        ):
            check(three, doomed, close)

    check(three, lasting, AfterRound(train_another, only=N_ROUNDS - 1))


def test_rows_that_were_lost_before_training_are_named(three, table, check):
    matrix = scattered(three, table)
    check(three, matrix)
    three.client.sync(three.client.cluster.workers[0].close)
    wait_until(lambda: len(three.workers) == 2)
    with pytest.raises(xgb.core.XGBoostError, match="Dask has lost partitions"):
        check(three, matrix)


@pytest.mark.parametrize("number", [1, 9])
def test_ctrl_c_leaves_nothing_on_the_cluster(three, table, monkeypatch, number):
    def interrupt(worker):
        signal.raise_signal(signal.SIGINT)
        assert interrupted.wait(120)

    interrupted = threading.Event()
    at_exchange(monkeypatch, 0, number, interrupt)
    estimator = dxgb.DaskXGBRegressor(**PARAMS)
    estimator.client = three.client
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt) as caught:  # keeps the traceback, as a notebook does
            estimator.fit(da.from_array(table.X, (3000, -1)), da.from_array(table.y, 3000))
    finally:
        signal.signal(signal.SIGINT, handler)
        interrupted.set()
    wait_until(lambda: has_no_actors(three) and not ask_scheduler(three, lambda s: len(s.tasks)))
    assert caught.traceback


def test_processes_follow_the_clients_dialect_and_may_be_retired(start_cluster, table, alone):
    def squared_error(margins, shard):
        assert os.environ["VERIBOOST_DIALECT"] == "3.5"
        assert xgb.get_config()["dialect"] == "3.2"
        return margins - shard.get_label(), np.ones_like(margins)

    def train(**keywords):
        return dxgb.train(cluster.client, PARAMS, matrix, N_ROUNDS, **keywords)["booster"]

    with (
        start_cluster(2, env={"VERIBOOST_DIALECT": "3.5"}) as cluster,
        xgb.config_context(dialect="3.2"),
    ):
        matrix = scattered(cluster, table)
        train(obj=squared_error)
        retire = AfterRound(lambda: cluster.client.retire_workers(cluster.workers[:1]), only=0)
        found = train(callbacks=[retire])
        assert len(cluster.workers) == 1
        expected = alone(PARAMS, xgb.DMatrix(table.X, table.y), N_ROUNDS)["booster"]
        assert found.save_raw() == expected.save_raw()
        predictions = dxgb.predict(cluster.client, found, matrix).compute(scheduler=cluster.client)
        np.testing.assert_array_equal(predictions, expected.inplace_predict(table.X))
        there = cluster.client.submit(lambda booster: booster._dialect, found).result()
        assert there == expected._dialect
