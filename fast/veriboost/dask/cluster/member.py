"""A worker's part in a crew: an actor that holds partitions, and works on a thread of its own."""

import asyncio
import pickle
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from distributed import Worker, get_worker

from veriboost.dask.cluster.links import Link, Seat, WorkerLost

Partitions = dict[int, dict[str, Any]]  # by their number in the table


@dataclass
class Desk:
    """What every function that a crew runs is given."""

    tables: list[Partitions]
    link: Link
    n_threads: int
    work: Any = None  # whatever those functions keep from one call to the next


@dataclass
class Failure:
    error: Exception


class Member:
    def __init__(self, tables: list[Partitions], seats: list[Seat], rank: int) -> None:
        worker = get_worker()
        self._desk = Desk(tables, Link(worker, seats, rank), worker.state.nthreads)
        # Two crews that shared Dask's threads could each wait for the other to let go of one.
        self._thread = ThreadPoolExecutor(1, "veriboost")

    async def receive(self, rank: int, part: Any) -> Any:
        return await self._desk.link.receive(rank, part)

    async def run(self, order: bytes) -> Any:
        return await asyncio.wrap_future(self._thread.submit(_carry_out, self._desk, order))


async def run_on_member(key: str, order: bytes, dask_worker: Worker) -> Any:
    member = dask_worker.state.actors.get(key)
    if not isinstance(member, Member):
        return Failure(WorkerLost(f"the worker {dask_worker.address} has been restarted"))
    return await member.run(order)


def _carry_out(desk: Desk, order: bytes) -> Any:
    try:
        function: Callable[..., Any]
        function, arguments = pickle.loads(order)
        return function(desk, *arguments)
    except Exception as error:
        if not type(error).__module__.startswith("veriboost"):
            error.add_note(f"On the worker:\n{traceback.format_exc()}")
        return Failure(error)
