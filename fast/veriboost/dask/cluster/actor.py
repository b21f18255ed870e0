"""A worker's part in a group: a task that holds partitions and carries out the client's commands.

Because it is a running task, the scheduler is not idle and an adaptive cluster keeps the worker.
One of Dask's own actors would do neither, and would stop its worker from being retired.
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

from veriboost.dask.cluster.communicator import HANDLER, ActorAddress, DaskCommunicator, WorkerLost
from veriboost.settings.config import config_context

Partitions = dict[int, dict[str, Any]]  # by their number in the table


@dataclass
class WorkerContext:
    """What every function that a group runs is given."""

    tables: list[Partitions]
    communicator: DaskCommunicator
    n_threads: int
    state: Any = None  # whatever those functions keep from one call to the next


@dataclass
class Failure:
    """An error that a command raised, on its way to the client."""

    error: BaseException


@dataclass
class WorkerActor:
    """The handle by which a worker's event loop passes commands to the running task."""

    communicator: DaskCommunicator
    commands: queue.SimpleQueue[tuple[bytes, Future]] = field(default_factory=queue.SimpleQueue)
    n_commands: int = 0


_actors: dict[str, WorkerActor] = {}  # those in this process, by their tasks' keys


def serve(tables: list[Partitions], peers: list[ActorAddress], rank: int) -> None:
    """Carry out commands until the client releases this task or the worker closes."""
    worker, key = get_worker(), peers[rank].key
    secede()  # other tasks, and other groups, may have the worker's threads
    context = WorkerContext(tables, DaskCommunicator(worker, peers, rank), worker.state.nthreads)
    worker.handlers[HANDLER] = _receive
    actor = _actors[key] = WorkerActor(context.communicator)
    try:
        with suppress(WorkerLost):
            while True:
                command, reply = context.communicator.wait_for(actor.commands.get)
                reply.set_result(_execute(context, command))
    finally:
        _actors.pop(key, None)
        context.tables, context.state = [], None  # a traceback may keep the context


async def has_started(key: str) -> bool:
    """Wait up to a second for the actor, whose task needs its partitions and a free thread."""
    deadline = time.monotonic() + 1
    while key not in _actors and time.monotonic() < deadline:
        await asyncio.sleep(0.005)
    return key in _actors


async def send_command(key: str, number: int, command: bytes, dask_worker: Any) -> Any:
    """Return the result of the actor's command of this number, or a Failure."""
    actor = _actors.get(key)
    # If a worker comes back at the same address, Dask starts the task afresh.
    if actor is None or actor.n_commands != number - 1:
        return Failure(WorkerLost(f"the worker {dask_worker.address} has closed or restarted"))
    reply: Future = Future()
    actor.n_commands = number
    actor.commands.put((command, reply))
    try:
        return await actor.communicator.await_reply(reply)
    except WorkerLost as loss:
        return Failure(loss)


async def _receive(key: str, rank: int, part: Any) -> dict[str, Any]:
    """Answer a child. There is no "result" if the actor has gone."""
    if actor := _actors.get(key):
        with suppress(WorkerLost):
            return {"result": to_serialize(await actor.communicator.receive(rank, part))}
    return {}


def _execute(context: WorkerContext, command: bytes) -> Any:
    try:
        function, arguments, dialect = pickle.loads(command)
        with config_context(dialect=dialect):  # the client's, whatever xgboost is installed here
            return function(context, *arguments)
    except BaseException as error:
        if not type(error).__module__.startswith("veriboost"):
            error.add_note(f"On the worker:\n{traceback.format_exc()}")
        return Failure(error)
