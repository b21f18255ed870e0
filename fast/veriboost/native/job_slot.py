"""The compiled side of a thread pool: the slot through which its threads share one job at a time.

The slot is an int64 array, whose words the constants below name. The pool's leader, which is the
calling thread, posts a job there. All threads then claim its tasks one by one, and the leader waits
only for tasks that were claimed. A worker that is asleep, or whose core was taken by another
process, therefore holds nobody up.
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

# Words of the slot. Those that different threads write at once lie on different cache lines.
_UNCLAIMED = 0  # the range of tasks left: its start in the high half, its end in the low
_ENTRY = 1
_ARGUMENTS = 2
_FINISHED = 8
LEADING = 16  # whether more jobs may come at any moment
FAILED = 17
YIELD = 18  # the address of the C function that offers the core to another thread
SIZE = 19
SHARED_JOBS = 24
N_WORDS = 32

_HALF = 32
_LOW_HALF = 2**_HALF - 1
_SPINS_BEFORE_YIELDING = 20_000  # some ten microseconds
_YIELDS_BEFORE_SLEEPING = 1_000  # enough to bridge the Python between two rounds


@compiled
def share(job_slot: np.ndarray, entry: int, arguments: int, n_tasks: int) -> None:
    """Run tasks 0 to n_tasks - 1 of a job on the pool, and return when all are done.

    Writes `job_slot`. The range of tasks is written last and atomically, so a worker that claims a
    task also sees the job that it belongs to.
    """
    if n_tasks <= 1 or job_slot[SIZE] == 1:
        for task in range(n_tasks):
            job_slot[FAILED] |= run_task(entry, arguments, task, 0)
        return
    job_slot[_ENTRY] = entry
    job_slot[_ARGUMENTS] = arguments
    job_slot[_FINISHED] = 0
    job_slot[SHARED_JOBS] += 1
    atomic_write(job_slot, _UNCLAIMED, n_tasks)
    _work(job_slot, 0)
    spins = 0
    while atomic_read(job_slot, _FINISHED) < n_tasks:
        spins += 1
        if spins > _SPINS_BEFORE_YIELDING:
            call_c(job_slot[YIELD])


@compiled
def _work(job_slot: np.ndarray, thread: int) -> bool:
    """Claim and run tasks until none is left, and return whether there were any.

    Writes `job_slot`.
    """
    finished = 0
    while True:
        unclaimed = atomic_read(job_slot, _UNCLAIMED)
        start, stop = unclaimed >> _HALF, unclaimed & _LOW_HALF
        if start == stop:
            break
        # Working from both ends keeps the same rows on the same core from job to job.
        task, rest = (stop - 1, unclaimed - 1) if thread & 1 else (start, unclaimed + 2**_HALF)
        if atomic_replace(job_slot, _UNCLAIMED, unclaimed, rest):
            if run_task(job_slot[_ENTRY], job_slot[_ARGUMENTS], task, thread):
                job_slot[FAILED] = 1
            finished += 1
    if finished:
        atomic_add(job_slot, _FINISHED, finished)
    return finished > 0


@kernel
def lead(n_tasks: int, _thread: int, job_slot: np.ndarray, posted: np.ndarray) -> None:
    """The leader's side: share the job whose entry and arguments are in `posted`.

    Writes `job_slot`.
    """
    share(job_slot, posted[0], posted[1], n_tasks)


@kernel
def serve(_task: int, thread: int, job_slot: np.ndarray) -> None:
    """A worker's side: run whatever is posted, until nothing has been for a while.

    Writes `job_slot`.
    """
    idle = 0
    while idle < _SPINS_BEFORE_YIELDING + _YIELDS_BEFORE_SLEEPING or atomic_read(job_slot, LEADING):
        idle = 0 if _work(job_slot, thread) else idle + 1
        if idle > _SPINS_BEFORE_YIELDING:
            call_c(job_slot[YIELD])
