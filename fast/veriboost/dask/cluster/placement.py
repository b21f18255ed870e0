"""Where a table's partitions are, on a cluster whose workers come and go."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import dask.config
from dask.utils import parse_timedelta
from distributed import Client, Future

from veriboost.dask.cluster.communicator import KEY_PREFIX, POLL_SECONDS
from veriboost.settings.errors import XGBoostError

Table = Sequence[dict[str, Future]]  # each partition's "data", labels and so on
Holders = dict[Any, list[str]]  # the workers that have each key

_GLANCE_SECONDS = 0.005


def await_holders(client: Client, tables: Sequence[Table], waits_forever: bool) -> Holders:
    """Return the workers that hold each piece and are not leaving, once every piece has one.

    Unless it `waits_forever`, this gives up on pieces that the cluster is not working on.
    """
    needed = [piece for table in tables for partition in table for piece in partition.values()]
    timeout = parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
    last_busy = time.monotonic()
    while True:
        _wait_briefly(needed)
        for piece in needed:
            if piece.status == "cancelled":
                raise XGBoostError("Dask has lost partitions of the data; load the data again.")
            if piece.status == "error":
                piece.result()
        found, staying = client.who_has(needed), _staying_workers(client)
        holders = {piece.key: sorted(staying & set(found.get(piece.key, ()))) for piece in needed}
        if all(holders.values()):
            return holders
        is_moving = any(found.get(key) for key in holders if not holders[key])
        if waits_forever or is_moving or _is_busy(client):
            last_busy = time.monotonic()
        elif time.monotonic() - last_busy > timeout:
            raise TimeoutError(f"no worker has taken them on in {timeout:g} seconds")
        time.sleep(POLL_SECONDS)


def assign_workers(table: Table, holders: Holders) -> list[str]:
    """Return a worker for each partition: one that has its features, so that they do not move."""
    load: Counter[str] = Counter()
    assigned = []
    for partition in table:
        assigned.append(min(holders[partition["data"].key], key=load.__getitem__))
        load[assigned[-1]] += 1
    return assigned


def count_orderly_departures(client: Client, addresses: Iterable[str]) -> int:
    """Return how many of these workers were retired or closed, as opposed to dying."""
    return sum(
        any(event.get("action") in ("retired", "closing-worker") for _, event in events)
        for events in map(client.get_events, addresses)
    )


def _wait_briefly(pending: list[Future]) -> None:
    """Wait a little for the futures. `distributed.wait` needs their client to be the default."""
    deadline = time.monotonic() + POLL_SECONDS
    while not all(future.done() for future in pending) and time.monotonic() < deadline:
        time.sleep(_GLANCE_SECONDS)


def _staying_workers(client: Client) -> set[str]:
    workers = client.scheduler_info(n_workers=-1)["workers"]
    return {address for address in workers if workers[address]["status"] in ("running", "paused")}


def _is_busy(client: Client) -> bool:
    """Tell whether workers are on their way, or at a task other than serving in a group."""
    cluster = client.cluster
    if hasattr(cluster, "requested") and cluster.requested - cluster.observed:
        return True
    keys = (key for keys in client.processing().values() for key in keys)
    return any(not str(key).startswith(KEY_PREFIX) for key in keys)
