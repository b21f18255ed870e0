"""The client's side of a group: one actor on each worker that holds partitions."""

import asyncio
import logging
import time
import uuid
from collections.abc import Callable, Iterable, Sequence
from concurrent import futures
from contextlib import suppress
from typing import Any, Self, TypeVar

import cloudpickle
from distributed import Client, Future

from veriboost.dask.cluster import actor
from veriboost.dask.cluster.communicator import KEY_PREFIX, POLL_SECONDS, ActorAddress, WorkerLost
from veriboost.dask.cluster.placement import (
    Holders,
    Table,
    assign_workers,
    await_holders,
    count_orderly_departures,
)
from veriboost.settings.config import get_config

Result = TypeVar("Result")

_MOST_ATTEMPTS = 4  # at one action; work that kills its workers would otherwise go on for ever


class WorkerGroupLost(Exception):
    """Workers were lost, and no new group can take over."""


class WorkerGroup:
    """The workers that hold some tables. It runs functions on them until its `with` block ends."""

    def __init__(self, client: Client, tables: Sequence[Table]) -> None:
        self._client, self._tables = client, tables
        self._loop = client.loop
        self._peers: list[ActorAddress] = []
        self._actors: list[Future] = []
        self._n_commands = 0  # that these actors have been given
        self._holders: set[str] = set()
        self._loss: str | None = None  # what the latest one was
        self._checksums: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_actors()

    def with_retries(self, prepare: Callable[[], None], action: Callable[[], Result]) -> Result:
        """Return `action()`, beginning it again with new actors whenever a worker is lost.

        `prepare` is called first whenever the actors are new.
        """
        n_failures, involved = 0, set[str]()
        while True:
            try:
                if not self._peers:
                    self._start_actors()
                    prepare()
                return action()
            except WorkerLost as loss:
                self._stop_actors()
                self._loss = str(loss)
                loss.__traceback__ = None  # its cycle would keep the caller's partitions
            n_failures, involved = n_failures + 1, involved | self._holders
            if self._is_hopeless(n_failures, involved):
                raise WorkerGroupLost(f"{n_failures} attempts failed; in the last, {self._loss}")
            logging.getLogger("veriboost.dask").warning("Trying again, because %s.", self._loss)
            time.sleep(min(n_failures, _MOST_ATTEMPTS) * POLL_SECONDS)  # the scheduler learns too

    def run(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Return `function(context, *arguments)` of each actor. The first draws the conclusions.

        After any error the actors are out of step, so it must end the action.
        """
        command = cloudpickle.dumps((function, arguments, get_config()["dialect"]))
        self._n_commands += 1
        return self._call_all(actor.send_command, self._n_commands, command)

    def require_same_rows(self, checksums: Any) -> None:
        """Give up if earlier actors had other checksums."""
        if self._checksums not in (None, checksums):
            raise WorkerGroupLost(
                f"{self._loss}, and Dask computed its partitions again with other rows"
            )
        self._checksums = checksums

    def _start_actors(self) -> None:
        holders = self._find_holders()
        self._holders = {address for places in holders.values() for address in places}
        assigned = [assign_workers(table, holders) for table in self._tables]
        addresses = dict.fromkeys(address for table in assigned for address in table)
        self._peers = [
            ActorAddress(address, KEY_PREFIX + uuid.uuid4().hex) for address in addresses
        ]
        self._actors, self._n_commands = [], 0
        self._client.sync(self._submit, assigned, self._peers, self._actors)
        while not all(self._call_all(actor.has_started)):
            self._check_present(self._holders)
            if any(task.done() for task in self._actors):
                raise WorkerLost("a worker was lost while it was given its partitions")

    def _find_holders(self) -> Holders:
        try:
            return await_holders(self._client, self._tables, waits_forever=self._loss is None)
        except Exception as error:
            if self._loss is None:
                raise
            raise WorkerGroupLost(
                f"{self._loss}, and Dask cannot compute its partitions again"
            ) from error

    async def _submit(
        self, assigned: list[list[str]], peers: list[ActorAddress], tasks: list[Future]
    ) -> None:
        """Start the actors. This runs on the event loop, where Ctrl-C cannot orphan a future."""
        for rank, peer in enumerate(peers if peers is self._peers else ()):  # unless dismissed
            own = [
                {
                    index: table[index]
                    for index, worker in enumerate(places)
                    if worker == peer.address
                }
                for table, places in zip(self._tables, assigned, strict=True)
            ]
            place = {"key": peer.key, "workers": [peer.address]}
            tasks.append(self._client.submit(actor.serve, own, peers, rank, **place))

    def _stop_actors(self) -> None:
        """Let go of the actors, which ends any wait of theirs and frees their memory."""
        self._peers = []
        self._loop.add_callback(_release, self._actors)

    def _is_hopeless(self, n_failures: int, involved: set[str]) -> bool:
        """As in Dask, a worker that leaves in good order is not held against the work."""
        if n_failures >= _MOST_ATTEMPTS:
            with suppress(OSError):
                n_failures -= count_orderly_departures(self._client, involved)
        return n_failures >= _MOST_ATTEMPTS

    def _call_all(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        loop = self._loop.asyncio_loop
        calls = [
            asyncio.run_coroutine_threadsafe(self._call(peer, function, arguments), loop)
            for peer in self._peers
        ]
        waiting = set(calls)
        try:
            while waiting:
                done, waiting = futures.wait(waiting, POLL_SECONDS, futures.FIRST_COMPLETED)
                for call in done:
                    if isinstance(result := call.result(), actor.Failure):
                        raise result.error
                if not done:
                    self._check_present(peer.address for peer in self._peers)
            return [call.result() for call in calls]
        finally:
            for call in calls:
                call.cancel()

    async def _call(self, peer: ActorAddress, function: Callable[..., Any], arguments: Any) -> Any:
        self._check_connected()
        try:
            results = await self._client.run(function, peer.key, *arguments, workers=[peer.address])
        except OSError as error:
            raise WorkerLost(f"the worker {peer.address} did not answer") from error
        return results[peer.address]

    def _check_present(self, addresses: Iterable[str]) -> None:
        self._check_connected()
        try:
            present = self._client.nthreads()
        except OSError as error:
            raise WorkerLost("the scheduler did not answer") from error
        for address in addresses:
            if address not in present:
                raise WorkerLost(f"the worker {address} has left the cluster")

    def _check_connected(self) -> None:
        if self._client.status != "running":
            raise WorkerLost("the client has lost its scheduler")


def _release(tasks: list[Future]) -> None:
    for task in tasks:
        task.release()
