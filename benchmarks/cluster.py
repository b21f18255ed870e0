"""The figures of docs/dask-cluster.md. Run `python -m benchmarks.cluster --help`."""

import argparse
import resource
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import dask.array as da
import numpy as np
import veriboost
import veriboost.dask
import xgboost
import xgboost.dask
from distributed import Client, LocalCluster, wait
from distributed.comm.tcp import TCP
from sklearn.metrics import log_loss

from .measuring.racing import Contender
from .work import jobs, tables

N_COLUMNS, N_WORKERS, PARTITIONS_EACH = 28, 2, 4
PARAMS = jobs.SETTINGS | tables.LOGISTIC
LOOPBACK = "127.0.0.1"


def cost_of_order_free(n_threads: int, repeats: int) -> None:
    run = jobs.DENSE.at("full", n_threads)

    def fit(order_free: bool) -> Contender:
        params, table = run.params | {"order_free": order_free}, run.table
        return Contender(
            lambda: veriboost.train(
                params, veriboost.DMatrix(table.features, table.labels), run.rounds
            )
        )

    contenders = {"default": fit(False), "order_free": fit(True)}
    for _ in range(repeats):
        for contender in contenders.values():
            contender()
    for name, contender in contenders.items():
        predictions = contender.result.inplace_predict(run.held_out.features)
        loss = log_loss(run.held_out.labels, predictions)
        print(f"{name:13} {contender.seconds:6.2f} s   held-out log loss {loss:.4f}")


def make_table(client: Client, n_rows: int) -> tuple[da.Array, da.Array]:
    """Let the workers draw the rows, so that the client never has them."""

    def draw(seed: int, size: int) -> np.ndarray:
        return np.random.default_rng(seed).standard_normal((size, N_COLUMNS), np.float32)

    def label(features: np.ndarray) -> np.ndarray:
        return (tables.signal(features, np.random.default_rng(0)) > 0).astype(np.float32)

    homes = list(client.nthreads()) * PARTITIONS_EACH
    size = n_rows // len(homes)
    X = [client.submit(draw, seed, size, workers=[home]) for seed, home in enumerate(homes)]
    y = [client.submit(label, part, workers=[home]) for part, home in zip(X, homes, strict=True)]
    wait(y)
    return (
        da.concatenate([da.from_delayed(part, (size, N_COLUMNS), np.float32) for part in X]),
        da.concatenate([da.from_delayed(part, (size,), np.float32) for part in y]),
    )


def train_ours(client: Client, X: da.Array, y: da.Array, rounds: int) -> Any:
    return veriboost.dask.train(client, PARAMS, veriboost.dask.DaskDMatrix(client, X, y), rounds)


def train_xgboost(client: Client, X: da.Array, y: da.Array, rounds: int) -> Any:
    matrix = xgboost.dask.DaskQuantileDMatrix(client, X, y)
    config = xgboost.collective.Config(tracker_host_ip=LOOPBACK)
    return xgboost.dask.train(client, PARAMS, matrix, rounds, coll_cfg=config)


def race_on_cluster(client: Client, n_rows: int, rounds: int) -> None:
    libraries: dict[str, Callable[..., Any]] = {"veriboost": train_ours, "xgboost": train_xgboost}
    for train in libraries.values():  # so that the workers have imported and compiled all
        train(client, *make_table(client, 10_000), 1)
    held_out = np.random.default_rng(99).standard_normal((50_000, N_COLUMNS), np.float32)
    labels = tables.signal(held_out, np.random.default_rng(0)) > 0
    before = peak_megabytes()
    X, y = make_table(client, n_rows)
    for name, train in libraries.items():
        start = time.perf_counter()
        booster = train(client, X, y, rounds)["booster"]
        seconds, grown = time.perf_counter() - start, peak_megabytes() - before
        loss = log_loss(labels, booster.inplace_predict(held_out))
        print(f"{name:13} {seconds:6.2f} s   held-out log loss {loss:.4f}   client +{grown:.0f} MB")
    print(f"The table has {X.nbytes / 1e6:.0f} MB.")


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3  # Linux counts kilobytes


def measure_traffic(client: Client, n_rows: int, rounds: int) -> None:
    """Count what goes into Dask's sockets in a run of one round, and in a longer one."""

    def start_counting() -> None:
        write, TCP.written = TCP.write, Counter()

        async def counting(comm: TCP, message: Any, *arguments: Any, **keywords: Any) -> int:
            size = await write(comm, message, *arguments, **keywords)
            if isinstance(message, dict) and (message.get("op") or "result" in message):
                kind = message.get("op", "reply")
                TCP.written.update({f"{kind} bytes": size, f"{kind} messages": 1})
            return size

        TCP.write = counting

    def totals() -> Counter:
        return sum(client.run(lambda: TCP.written).values(), TCP.written.copy())

    X, y = make_table(client, n_rows)
    client.run(start_counting)
    start_counting()  # for the scheduler, which is in this process
    train_ours(client, X, y, 1)
    short = totals()
    train_ours(client, X, y, 1 + rounds)
    long = totals() - short
    kinds = {"actor_execute": "worker to worker", "run": "to the workers", "reply": "replies"}
    for kind, name in kinds.items():
        for unit in ("messages", "bytes"):
            each = (long[f"{kind} {unit}"] - short[f"{kind} {unit}"]) / rounds
            once = short[f"{kind} {unit}"] - each
            print(f"{name:17} {unit:9} {each:12,.1f} a tree {once:14,.0f} before the first")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["order-free", "race", "traffic"])
    parser.add_argument("--rows", type=int, default=4_000_000, help="on the cluster")
    parser.add_argument("--rounds", type=int, default=100, help="on the cluster")
    parser.add_argument("--threads", type=int, default=2, help="for order-free")
    parser.add_argument("--repeats", type=int, default=3, help="for order-free")
    options = parser.parse_args()
    if options.what == "order-free":
        cost_of_order_free(options.threads, options.repeats)
        return
    cluster = LocalCluster(
        n_workers=N_WORKERS,
        threads_per_worker=1,
        host=LOOPBACK,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": f"{LOOPBACK}:0"},
    )
    with cluster, Client(cluster) as client:
        measure = race_on_cluster if options.what == "race" else measure_traffic
        measure(client, options.rows, options.rounds)


if __name__ == "__main__":
    main()
