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


class WorkerLost(Exception):
    """A member of the crew is gone or cannot be reached, so the others must give up."""


class Seat(NamedTuple):
    address: str  # of the worker
    key: str  # of the member, which is an actor there


class _Letter(NamedTuple):
    rank: int
    part: Any
    reply: Future


class Link(Peers):
    """`receive` runs on the worker's event loop, and `agree` on the member's own thread."""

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
        letters = [self._wait_for(self._letters.get) for _ in range(self._n_children)]
        letters.sort(key=lambda letter: letter.rank)
        merged = reduce(merge, (letter.part for letter in letters), part)
        if self.rank == 0:
            result = conclude(merged)
        else:
            asked = asyncio.run_coroutine_threadsafe(self._ask_parent(merged), self._loop)
            result = self._wait_for(asked.result)
        for letter in letters:
            letter.reply.set_result(result)
        return result

    async def receive(self, rank: int, part: Any) -> Any:
        letter = _Letter(rank, part, Future())
        self._letters.put(letter)
        reply = asyncio.wrap_future(letter.reply)
        while not reply.done():
            self._check_still_wanted()
            await asyncio.wait([reply], timeout=POLL_SECONDS)
        return reply.result()

    async def _ask_parent(self, part: Any) -> Any:
        parent = self._seats[(self.rank - 1) // CHILDREN]
        try:
            # The message that an Actor sends. Holding an Actor would start a Client in each worker.
            reply = await self._worker.rpc(parent.address).actor_execute(
                actor=parent.key, function="receive", args=[self.rank, to_serialize(part)]
            )
        except Exception as error:
            raise WorkerLost(f"the worker {parent.address} did not answer") from error
        return reply["result"]

    def _wait_for(self, get: Callable[..., Any]) -> Any:
        while True:
            with suppress(queue.Empty, TimeoutError):
                return get(timeout=POLL_SECONDS)
            self._check_still_wanted()

    def _check_still_wanted(self) -> None:
        """Dask drops the actor when the client releases it, or itself goes away."""
        worker = self._worker
        closing = worker.status in (Status.closing, Status.closed, Status.failed)
        if closing or self._seats[self.rank].key not in worker.state.actors:
            raise WorkerLost(f"the worker {worker.address} was dismissed")
