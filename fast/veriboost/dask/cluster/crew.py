"""The client's side of a crew: one member on each worker that holds partitions."""

import asyncio
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent import futures
from typing import Any

import cloudpickle
import dask.config
from dask.utils import parse_timedelta
from distributed import Client, Future

from veriboost.dask.cluster.links import POLL_SECONDS, Seat, WorkerLost
from veriboost.dask.cluster.member import Failure, Member, run_on_member

Table = Sequence[dict[str, Future]]  # each partition's "data", labels and so on

_GLANCE_SECONDS = 0.005


class Crew:
    """Unless it is `patient`, it gives up on partitions that the cluster is not working on."""

    def __init__(self, client: Client, tables: Sequence[Table], patient: bool = True) -> None:
        self._client, self._members = client, list[Future]()
        needed = [piece for table in tables for partition in table for piece in partition.values()]
        holders = _await_data(client, needed, patient)
        homes = [_homes(table, holders) for table in tables]
        addresses = list(dict.fromkeys(address for table in homes for address in table))
        self._seats = [Seat(address, f"veriboost-{uuid.uuid4().hex}") for address in addresses]
        for rank, seat in enumerate(self._seats):
            own = [
                {index: table[index] for index, home in enumerate(places) if home == seat.address}
                for table, places in zip(tables, homes, strict=True)
            ]
            self._members.append(
                client.submit(
                    Member, own, self._seats, rank, actor=True, key=seat.key, workers=[seat.address]
                )
            )
        try:
            while not _are_done(self._members):
                self._check_present({address for places in holders.values() for address in places})
            if any(member.status != "finished" for member in self._members):
                raise WorkerLost("a worker was lost while it was given its partitions")
        except BaseException:
            self.dismiss()
            raise

    def run(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Return `function(desk, *arguments)` of each member. The first draws the conclusions.

        After any error the members are out of step, and the crew can only be dismissed.
        """
        order, loop = cloudpickle.dumps((function, arguments)), self._client.loop.asyncio_loop
        calls = [
            asyncio.run_coroutine_threadsafe(self._call(seat, order), loop) for seat in self._seats
        ]
        try:
            while True:
                done, waiting = futures.wait(calls, POLL_SECONDS, futures.FIRST_EXCEPTION)
                results = [call.result() for call in calls if call in done]
                if not waiting:
                    return results
                self._check_present(seat.address for seat in self._seats)
        finally:
            for call in calls:
                call.cancel()

    def dismiss(self) -> None:
        """Let go of the members, which ends any wait of theirs and frees their memory."""
        while self._members:
            self._members.pop().release()

    async def _call(self, seat: Seat, order: bytes) -> Any:
        try:
            results = await self._client.run(run_on_member, seat.key, order, workers=[seat.address])
        except OSError as error:
            raise WorkerLost(f"the worker {seat.address} did not answer") from error
        result = results[seat.address]
        if isinstance(result, Failure):
            raise result.error
        return result

    def _check_present(self, addresses: Iterable[str]) -> None:
        try:
            present = self._client.nthreads()
        except OSError as error:
            raise WorkerLost("the scheduler did not answer") from error
        for address in addresses:
            if address not in present:
                raise WorkerLost(f"the worker {address} has left the cluster")


def _are_done(pending: list[Future]) -> bool:
    """Wait a little for the futures. `distributed.wait` needs their client to be the default."""
    deadline = time.monotonic() + POLL_SECONDS
    while not all(future.done() for future in pending):
        if time.monotonic() > deadline:
            return False
        time.sleep(_GLANCE_SECONDS)
    return True


def _await_data(client: Client, needed: list[Future], patient: bool) -> dict[Any, list[str]]:
    """Return the workers that hold each piece, once Dask has computed them all."""
    patience = parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
    last_busy = time.monotonic()
    while True:
        _are_done(needed)
        for piece in needed:
            if piece.status in ("error", "cancelled"):
                piece.result()
        holders = client.who_has(needed)
        if all(holders.get(piece.key) for piece in needed):
            return holders
        if patient or any(client.processing().values()):
            last_busy = time.monotonic()
        elif time.monotonic() - last_busy > patience:
            raise TimeoutError(f"no worker has taken them on in {patience:g} seconds")
        time.sleep(_GLANCE_SECONDS)


def _homes(table: Table, holders: dict[Any, list[str]]) -> list[str]:
    """Return a worker for each partition: one that has its features, so that they do not move."""
    load: Counter[str] = Counter()
    homes = []
    for partition in table:
        homes.append(min(sorted(holders[partition["data"].key]), key=load.__getitem__))
        load[homes[-1]] += 1
    return homes
