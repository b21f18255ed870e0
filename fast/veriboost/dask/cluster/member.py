"""A worker's part in a crew: a task that holds partitions and carries out the client's orders.

Because it is a running task, the scheduler is not idle and an adaptive cluster keeps the worker.
An actor would do neither, and would stop its worker from being retired.
"""

import asyncio
import pickle
import queue
import time
import traceback
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from distributed import get_worker, secede
from distributed.protocol import to_serialize

from veriboost.dask.cluster.links import HANDLER, Link, Seat, WorkerLost
from veriboost.settings.config import config_context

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
    error: BaseException


@dataclass
class _Member:
    link: Link
    orders: queue.SimpleQueue[tuple[bytes, Future]] = field(default_factory=queue.SimpleQueue)
    n_orders: int = 0


_members: dict[str, _Member] = {}  # those in this process, by their tasks' keys


def serve(tables: list[Partitions], seats: list[Seat], rank: int) -> None:
    """Carry out orders until the client releases this task or the worker closes."""
    worker, key = get_worker(), seats[rank].key
    secede()  # other tasks, and other crews, may have the worker's threads
    desk = Desk(tables, Link(worker, seats, rank), worker.state.nthreads)
    worker.handlers[HANDLER] = _receive
    member = _members[key] = _Member(desk.link)
    try:
        with suppress(WorkerLost):
            while True:
                order, reply = desk.link.wait_for(member.orders.get)
                reply.set_result(_carry_out(desk, order))
    finally:
        _members.pop(key, None)
        desk.tables, desk.work = [], None  # a traceback may keep the desk


async def has_started(key: str) -> bool:
    """Wait up to a second for the member, whose task needs its partitions and a free thread."""
    deadline = time.monotonic() + 1
    while key not in _members and time.monotonic() < deadline:
        await asyncio.sleep(0.005)
    return key in _members


async def give_order(key: str, number: int, order: bytes, dask_worker: Any) -> Any:
    """Return the result of the member's order of this number, or a Failure."""
    member = _members.get(key)
    # If a worker comes back at the same address, Dask starts the task afresh.
    if member is None or member.n_orders != number - 1:
        return Failure(WorkerLost(f"the worker {dask_worker.address} has closed or restarted"))
    reply: Future = Future()
    member.n_orders = number
    member.orders.put((order, reply))
    try:
        return await member.link.await_reply(reply)
    except WorkerLost as loss:
        return Failure(loss)


async def _receive(key: str, rank: int, part: Any) -> dict[str, Any]:
    """Answer a child. There is no "result" if the member has gone."""
    if member := _members.get(key):
        with suppress(WorkerLost):
            return {"result": to_serialize(await member.link.receive(rank, part))}
    return {}


def _carry_out(desk: Desk, order: bytes) -> Any:
    try:
        function, arguments, dialect = pickle.loads(order)
        with config_context(dialect=dialect):  # the client's, whatever xgboost is installed here
            return function(desk, *arguments)
    except BaseException as error:
        if not type(error).__module__.startswith("veriboost"):
            error.add_note(f"On the worker:\n{traceback.format_exc()}")
        return Failure(error)
