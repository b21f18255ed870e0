"""Clusters of the tests' own, on loopback, and a table that has a little of everything."""

from typing import NamedTuple
from uuid import uuid4

import dask.array as da
import numpy as np
import pytest
import veriboost as xgb
import veriboost.dask as dxgb
from distributed import Client, LocalCluster


def start_client(n_workers, threads_per_worker=1, **options):
    cluster = LocalCluster(
        n_workers=n_workers,
        threads_per_worker=threads_per_worker,
        host="127.0.0.1",
        protocol="tcp://",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        memory_limit=0,
        **options,
    )
    return Client(cluster, set_as_default=False)


class Table(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    weight: np.ndarray


class Cluster:
    def __init__(self, client):
        self.client = client

    def __enter__(self):
        return self

    def __exit__(self, *_):
        cluster = self.client.cluster
        self.client.close()
        cluster.close()

    @property
    def workers(self):
        return sorted(self.client.nthreads())

    def place(self, array, sizes, homes):
        """Scatter stretches of these sizes to these workers, whence Dask cannot recompute them."""
        workers, parts, name = self.workers, np.split(array, np.cumsum(sizes)[:-1]), uuid4().hex
        graph = {  # written out, because `concatenate` would drop the empty ones
            (name, index, 0)[: array.ndim + 1]: self.client.scatter(
                part, [workers[home]], hash=False
            )
            for index, (part, home) in enumerate(zip(parts, homes, strict=True))
        }
        return da.Array(
            graph, name, (tuple(sizes), *array.shape[1:]), array.dtype, shape=array.shape
        )

    def matrix(self, sizes, homes, data, **rows):
        placed = {name: self.place(values, sizes, homes) for name, values in rows.items()}
        return dxgb.DaskDMatrix(self.client, self.place(data, sizes, homes), **placed)


@pytest.fixture(scope="session")
def start_cluster():
    return lambda *arguments, **options: Cluster(start_client(*arguments, **options))


@pytest.fixture(scope="module")
def threads(start_cluster):
    """Workers in this process, and enough of them that one must pass messages on."""
    with start_cluster(6, threads_per_worker=2, processes=False) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def table():
    """Its labels span many orders of magnitude, so plain float64 sums would be inexact."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(9000, 6)).astype(np.float32)
    X[:, 1] = rng.integers(0, 5, len(X))
    X[rng.random(len(X)) < 0.7, 2] = 0
    y = (np.sin(3 * X[:, 0]) + X[:, 1] * X[:, 2] + X[:, 3]) * 10 ** rng.uniform(-6, 2, len(X))
    X[:1000][rng.random(1000) < 0.5, 3] = np.nan  # so that some workers see no missing value
    X[:, 5] = np.sort(X[:, 5])  # and none the whole range
    weight = rng.exponential(size=len(X)) * (rng.random(len(X)) < 0.9)
    return Table(X, y.astype(np.float32), weight.astype(np.float32))


@pytest.fixture(scope="session")
def alone():
    """Train in this process, as `veriboost.dask.train` must, and return the same dictionary."""

    def train(params, dtrain, *arguments, **keywords):
        history = {}
        params = params | {"order_free": True}
        booster = xgb.train(params, dtrain, *arguments, evals_result=history, **keywords)
        return {"booster": booster, "history": history}

    return train
