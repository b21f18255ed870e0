"""How the members of a crew agree: over Dask's own connections between workers.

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

from veriboost.data.peers import Part, Peers

CHILDREN = 4
POLL_SECONDS = 0.2  # how soon a wait notices that it is in vain
KEY_PREFIX = "veriboost-"  # of the members' tasks
HANDLER = "veriboost_receive"  # the workers' name for a message from a child


class WorkerLost(Exception):
    """A member of the crew is gone or cannot be reached, so the others must give up."""


class Seat(NamedTuple):
    address: str  # of the worker
    key: str  # of the member's task


class _Letter(NamedTuple):
    rank: int
    part: Any
    reply: Future


class Link(Peers):
    """Its coroutines run on the worker's event loop, and the rest on the member's thread."""

    def __init__(self, worker: Worker, seats: list[Seat], rank: int) -> None:
        self._worker, self._seats, self.rank = worker, seats, rank
        self._loop = worker.loop.asyncio_loop
        self._n_children = len(seats[CHILDREN * rank + 1 :][:CHILDREN])
        self._letters: queue.SimpleQueue[_Letter] = queue.SimpleQueue()

    def agree(
        self,
        part: Part,
        merge: Callable[[Part, Part], Part],
        conclude: Callable[[Part], Any] = lambda whole: whole,
    ) -> Any:
        self._check_still_wanted()
        letters = [self.wait_for(self._letters.get) for _ in range(self._n_children)]
        letters.sort(key=lambda letter: letter.rank)
        merged = reduce(merge, (letter.part for letter in letters), part)
        if self.rank == 0:
            result = conclude(merged)
        else:
            asked = asyncio.run_coroutine_threadsafe(self._ask_parent(merged), self._loop)
            result = self.wait_for(asked.result)
        for letter in letters:
            letter.reply.set_result(result)
        return result

    async def receive(self, rank: int, part: Any) -> Any:
        letter = _Letter(rank, part, Future())
        self._letters.put(letter)
        return await self.await_reply(letter.reply)

    async def await_reply(self, reply: Future) -> Any:
        """Return what the member's thread answers, unless the member ends first."""
        pending = asyncio.wrap_future(reply)
        while not pending.done():
            await asyncio.wait([pending], timeout=POLL_SECONDS)
            self._check_still_wanted()
        return pending.result()

    def wait_for(self, get: Callable[..., Any]) -> Any:
        """Return `get(timeout=...)` once it has a value, unless the member must end first."""
        while True:
            with suppress(queue.Empty, TimeoutError):
                return get(timeout=POLL_SECONDS)
            self._check_still_wanted()

    async def _ask_parent(self, part: Any) -> Any:
        parent = self._seats[(self.rank - 1) // CHILDREN]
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
        task = worker.state.tasks.get(self._seats[self.rank].key)
        if task is None or task.state not in ("executing", "long-running"):
            raise WorkerLost(f"the worker {worker.address} was dismissed")
