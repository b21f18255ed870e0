"""Workers that are separate processes: the same model from any number, and when one is killed."""

import os
import pickle
import time

import dask
import dask.array as da
import numpy as np
import psutil
import pytest
import veriboost as xgb
import veriboost.dask as dxgb
from veriboost.callback import TrainingCallback

PARAMS = {"subsample": 0.6, "colsample_bynode": 0.7, "max_depth": 4, "dialect": "3.2"}
SIZES = [700, 5200, 0, 2000, 1100]
N_ROUNDS = 4


@pytest.fixture(scope="module")
def processes(start_cluster):
    with start_cluster(3) as cluster:
        yield cluster


@pytest.fixture
def three(processes):
    """Nannies replace the workers that earlier tests killed."""
    processes.client.wait_for_workers(3)
    return processes


@pytest.fixture(scope="module")
def expected(table, alone):
    matrix = xgb.DMatrix(table.X, table.y)
    return alone(PARAMS, matrix, N_ROUNDS, evals=[(matrix, "a")], verbose_eval=False)


def assert_is_expected(booster, expected):
    assert booster.save_raw("json") == expected["booster"].save_raw("json")


@pytest.mark.parametrize("homes", [[1] * 5, [0, 2, 1, 0, 2], [2, 0, 0, 1, 2]], ids="123")
def test_any_number_of_workers_gives_the_model_of_one_process(three, table, expected, homes):
    matrix = three.matrix(SIZES, homes, table.X, label=table.y)
    assert_is_expected(dxgb.train(three.client, PARAMS, matrix, N_ROUNDS)["booster"], expected)


class Killer(TrainingCallback):
    """Kills, after two rounds, the worker that holds one partition."""

    def __init__(self, client, matrix, partition):
        self.client, self.future = client, matrix._partitions[partition]["data"]

    def after_iteration(self, model, epoch, evals_log):
        if epoch == 1:
            address = self.client.who_has(self.future)[self.future.key][0]
            psutil.Process(self.client.run(os.getpid, workers=[address])[address]).kill()
        return False


def recomputable(cluster, table, function=lambda part: part):
    """Each worker starts with a partition, and any may compute it again."""
    chunks = (3000, -1)
    X = da.from_array(table.X, chunks).map_blocks(function, meta=table.X[:0])
    parts = [
        cluster.client.compute(part, workers=[worker], allow_other_workers=True)
        for part, worker in zip(X.to_delayed().flat, cluster.workers, strict=True)
    ]
    X = da.concatenate([da.from_delayed(part, (3000, 6), meta=table.X[:0]) for part in parts])
    return dxgb.DaskDMatrix(cluster.client, X, da.from_array(table.y, 3000))


def test_a_worker_that_dies_in_the_middle_of_a_round_is_replaced(three, table, expected, tmp_path):
    """It dies while the others wait for its sums."""
    matrix, flag = recomputable(three, table), tmp_path / "has died"
    calls, doomed = [], table.y[3000]

    def squared_error(margins, shard):
        calls.append(None)
        if len(calls) == 3 and doomed in shard.get_label() and not flag.exists():
            flag.touch()
            time.sleep(0.1)
            psutil.Process().kill()
        return margins - shard.get_label(), np.ones_like(margins)

    params = PARAMS | {"base_score": expected["booster"]._learner.model.base_score[0]}
    options = {"obj": squared_error, "evals": [(matrix, "a")], "verbose_eval": False}
    result = dxgb.train(three.client, params, matrix, N_ROUNDS, **options)
    assert flag.exists()
    assert result["booster"].get_dump(with_stats=True) == expected["booster"].get_dump(
        with_stats=True
    )
    np.testing.assert_allclose(result["history"]["a"]["rmse"], expected["history"]["a"]["rmse"])


def test_rows_that_are_gone_leave_a_checkpoint(three, table, expected):
    matrix = three.matrix(SIZES, [0, 1, 2, 2, 1], table.X, label=table.y)
    killer = Killer(three.client, matrix, partition=0)  # the worker that searches
    message = "stopped after 2 rounds, because the worker .* cannot compute its partitions again"
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "5s"}),
        pytest.raises(dxgb.TrainingInterrupted, match=message) as caught,
    ):
        dxgb.train(three.client, PARAMS, matrix, N_ROUNDS, callbacks=[killer])
    checkpoint = pickle.loads(pickle.dumps(caught.value.booster))
    three.client.wait_for_workers(2)
    again = three.matrix([4000, 5000], [0, 1], table.X, label=table.y)
    resumed = dxgb.train(three.client, PARAMS, again, N_ROUNDS - 2, xgb_model=checkpoint)
    assert_is_expected(resumed["booster"], expected)


def test_rows_that_come_back_changed_are_not_trained_on(three, table):
    matrix = recomputable(three, table, lambda part: np.random.default_rng().permutation(part))
    killer = Killer(three.client, matrix, partition=2)
    with pytest.raises(dxgb.TrainingInterrupted, match="again with other rows") as caught:
        dxgb.train(three.client, PARAMS, matrix, N_ROUNDS, callbacks=[killer])
    assert caught.value.booster.num_boosted_rounds() == 2
