"""Allreduce among the actors of a group, over Dask's own connections between workers.

They form a tree. Each merges its children's parts with its own and hands the result to its parent,
and the root's conclusion comes back down as the replies.
"""

import asyncio
import queue
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import reduce
from typing import Any, NamedTuple

from distributed import Worker
from distributed.core import Status
from distributed.protocol import to_serialize

from veriboost.data.communicator import Communicator, Part

CHILDREN = 4
POLL_SECONDS = 0.2  # how soon a wait notices that it is in vain
KEY_PREFIX = "veriboost-"  # of the actors' tasks
HANDLER = "veriboost_receive"  # the workers' name for a message from a child


class WorkerLost(Exception):
    """An actor of the group is gone or cannot be reached, so the others must give up."""


class ActorAddress(NamedTuple):
    """Where an actor of the group can be reached."""

    address: str  # of the worker
    key: str  # of the actor's task


class _Message(NamedTuple):
    """A child's part of an allreduce, and the future on which it awaits the result."""

    rank: int
    part: Any
    reply: Future


class DaskCommunicator(Communicator):
    """The communicator of one Dask worker.

    Its coroutines run on the worker's event loop, and the rest on the actor's thread.
    """

    def __init__(self, worker: Worker, peers: list[ActorAddress], rank: int) -> None:
        self._worker, self._peers, self.rank = worker, peers, rank
        self._loop = worker.loop.asyncio_loop
        self._n_children = len(peers[CHILDREN * rank + 1 :][:CHILDREN])
        self._messages: queue.SimpleQueue[_Message] = queue.SimpleQueue()

    def allreduce(
        self,
        part: Part,
        merge: Callable[[Part, Part], Part],
        conclude: Callable[[Part], Any] = lambda whole: whole,
    ) -> Any:
        self._check_still_wanted()
        messages = [self.wait_for(self._messages.get) for _ in range(self._n_children)]
        messages.sort(key=lambda message: message.rank)
        merged = reduce(merge, (message.part for message in messages), part)
        if self.rank == 0:
            result = conclude(merged)
        else:
            asked = asyncio.run_coroutine_threadsafe(self._ask_parent(merged), self._loop)
            result = self.wait_for(asked.result)
        for message in messages:
            message.reply.set_result(result)
        return result

    async def receive(self, rank: int, part: Any) -> Any:
        message = _Message(rank, part, Future())
        self._messages.put(message)
        return await self.await_reply(message.reply)

    async def await_reply(self, reply: Future) -> Any:
        """Return what the actor's thread answers, unless the actor ends first."""
        pending = asyncio.wrap_future(reply)
        while not pending.done():
            await asyncio.wait([pending], timeout=POLL_SECONDS)
            self._check_still_wanted()
        return pending.result()

    def wait_for(self, get: Callable[..., Any]) -> Any:
        """Return `get(timeout=...)` once it has a value, unless the actor must end first."""
        while True:
            with suppress(queue.Empty, TimeoutError):
                return get(timeout=POLL_SECONDS)
            self._check_still_wanted()

    async def _ask_parent(self, part: Any) -> Any:
        parent = self._peers[(self.rank - 1) // CHILDREN]
        try:
            send = getattr(self._worker.rpc(parent.address), HANDLER)
            return (await send(key=parent.key, rank=self.rank, part=to_serialize(part)))["result"]
        except Exception as error:
            raise WorkerLost(f"the worker {parent.address} did not answer") from error

    def _check_still_wanted(self) -> None:
        """Dask marks the task as cancelled when the client releases it, or itself goes away."""
        worker = self._worker
        if worker.status in (Status.closing, Status.closed, Status.failed):
            raise WorkerLost(f"the worker {worker.address} is closing")
        task = worker.state.tasks.get(self._peers[self.rank].key)
        if task is None or task.state not in ("executing", "long-running"):
            raise WorkerLost(f"the worker {worker.address} was dismissed")
