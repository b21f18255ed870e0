"""The compiled side of a team: a board on which the leader posts one job at a time.

Threads claim tasks one by one, and the leader waits only for tasks that were claimed. A worker
that is asleep, or whose core was taken by another process, therefore holds nobody up.
"""

import numpy as np

from veriboost.native.kernel import compiled, kernel
from veriboost.native.primitives import (
    atomic_add,
    atomic_read,
    atomic_replace,
    atomic_write,
    call_c,
    run_task,
)

# Slots of the board. Those that different threads write at once lie on different cache lines.
_UNCLAIMED = 0  # the range of tasks left: its start in the high half, its end in the low
_ENTRY = 1
_ARGUMENTS = 2
_FINISHED = 8
LEADING = 16  # whether more jobs may come at any moment
FAILED = 17
YIELD = 18  # the address of the C function that offers the core to another thread
SIZE = 19
SHARED_JOBS = 24
BOARD_SLOTS = 32

_HALF = 32
_LOW_HALF = 2**_HALF - 1
_SPINS_BEFORE_YIELDING = 20_000  # some ten microseconds
_YIELDS_BEFORE_SLEEPING = 1_000  # enough to bridge the Python between two rounds


@compiled
def share(board: np.ndarray, entry: int, arguments: int, n_tasks: int) -> None:
    """Run tasks 0 to n_tasks - 1 of a job on the team, and return when all are done."""
    if n_tasks <= 1 or board[SIZE] == 1:
        for task in range(n_tasks):
            board[FAILED] |= run_task(entry, arguments, task, 0)
        return
    board[_ENTRY] = entry
    board[_ARGUMENTS] = arguments
    board[_FINISHED] = 0
    board[SHARED_JOBS] += 1
    atomic_write(board, _UNCLAIMED, n_tasks)
    _work(board, 0)
    spins = 0
    while atomic_read(board, _FINISHED) < n_tasks:
        spins += 1
        if spins > _SPINS_BEFORE_YIELDING:
            call_c(board[YIELD])


@compiled
def _work(board: np.ndarray, thread: int) -> bool:
    """Run tasks until none is left, and return whether there were any."""
    finished = 0
    while True:
        unclaimed = atomic_read(board, _UNCLAIMED)
        start, stop = unclaimed >> _HALF, unclaimed & _LOW_HALF
        if start == stop:
            break
        # Working from both ends keeps the same rows on the same core from job to job.
        task, rest = (stop - 1, unclaimed - 1) if thread & 1 else (start, unclaimed + 2**_HALF)
        if atomic_replace(board, _UNCLAIMED, unclaimed, rest):
            if run_task(board[_ENTRY], board[_ARGUMENTS], task, thread):
                board[FAILED] = 1
            finished += 1
    if finished:
        atomic_add(board, _FINISHED, finished)
    return finished > 0


@kernel
def lead(n_tasks: int, _thread: int, board: np.ndarray, posted: np.ndarray) -> None:
    """Share the job whose entry and arguments are in `posted`."""
    share(board, posted[0], posted[1], n_tasks)


@kernel
def serve(_task: int, thread: int, board: np.ndarray) -> None:
    """Work on whatever is posted, until the board has been quiet for a while."""
    idle = 0
    while idle < _SPINS_BEFORE_YIELDING + _YIELDS_BEFORE_SLEEPING or atomic_read(board, LEADING):
        idle = 0 if _work(board, thread) else idle + 1
        if idle > _SPINS_BEFORE_YIELDING:
            call_c(board[YIELD])
