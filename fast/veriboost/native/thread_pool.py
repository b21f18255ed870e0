"""Pools of ordinary Python threads that run kernels without the GIL.

Each calling thread has its own pool and a forked child starts with none, so fits are safe side by
side and after `fork`, which numba's own threading layers are not.
"""

import _thread
import ctypes
import os
import sys
import threading
import weakref
from contextlib import suppress
from functools import cache

import numpy as np

from veriboost.native import job_slot
from veriboost.native.cgroups import cpu_limits
from veriboost.native.kernel import OUT_OF_BOUNDS, Job
from veriboost.native.layout import aligned_empty

_pools = threading.local()


class ThreadPool:
    """A pool of `size` threads: the calling thread, which leads, and `size - 1` workers."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.job_slot = aligned_empty(job_slot.N_WORDS, np.int64)
        self.job_slot[:] = 0
        self.job_slot[job_slot.SIZE] = size
        self.job_slot[job_slot.YIELD] = _yield_address()
        self._posted = np.zeros(2, np.int64)
        self._lead = job_slot.lead(self.job_slot, self._posted)
        self._workers: list[_Worker] = []
        weakref.finalize(self, _stop, self._workers)

    def run(self, job: Job, n_tasks: int) -> None:
        """Run tasks 0 to n_tasks - 1 of the job."""
        if n_tasks == 1:
            job.run()
        else:
            self._posted[0], self._posted[1] = job.entry, job.arguments
            self.run_leader(self._lead, n_tasks)

    def line(self, job: Job, n_tasks: int) -> tuple[Job, int]:
        """Return what `run` does as a line, for a program that this pool's leader runs."""
        return job_slot.lead(self.job_slot, np.array([job.entry, job.arguments], np.int64)), n_tasks

    def run_leader(self, leader: Job, task: int = 0) -> None:
        """Run one task of a kernel that itself shares jobs through this pool's slot."""
        if len(self._workers) < self.size - 1:
            self._start_workers()
        try:
            self.job_slot[job_slot.LEADING] = 1
            for worker in self._workers:
                worker.wake()
            leader.run(task)
        finally:
            self.job_slot[job_slot.LEADING] = 0
        self.raise_if_failed()

    def _start_workers(self) -> None:
        serve = job_slot.serve(self.job_slot)
        with suppress(RuntimeError):  # where no more threads may start, the others do the work
            for thread in range(len(self._workers) + 1, self.size):
                self._workers.append(_Worker(serve, thread))

    def raise_if_failed(self) -> None:
        """Raise if a task of the latest job has failed a bounds check."""
        if self.job_slot[job_slot.FAILED]:
            self.job_slot[job_slot.FAILED] = 0
            raise IndexError(OUT_OF_BOUNDS)


class _Worker:
    """A thread that sleeps on a lock between jobs."""

    def __init__(self, serve: Job, thread: int) -> None:
        self.stopped = False
        self._wakeup = threading.Lock()
        # It starts asleep: if Ctrl-C keeps it off the pool, another will get its scratch arrays.
        self._wakeup.acquire()
        _thread.start_new_thread(self._loop, (serve, thread))

    def wake(self) -> None:
        if self._wakeup.locked():
            self._wakeup.release()

    def _loop(self, serve: Job, thread: int) -> None:
        while self._wakeup.acquire() and not self.stopped:
            serve.run(0, thread)


def _stop(workers: list[_Worker]) -> None:
    for worker in workers:
        worker.stopped = True
        worker.wake()


def get_pool(size: int) -> ThreadPool:
    """Return the calling thread's pool of this size."""
    pools = vars(_pools)
    key = f"{os.getpid()}:{size}"
    if key not in pools:
        pools[key] = ThreadPool(size)
    return pools[key]


def count_shared_jobs() -> int:
    """Return how many jobs the calling thread has offered to workers."""
    return sum(int(pool.job_slot[job_slot.SHARED_JOBS]) for pool in vars(_pools).values())


def resolve_threads(nthread: int | None) -> int:
    """Return the pool size for an `nthread` parameter, where None, 0 and -1 mean every core."""
    if nthread is None or nthread <= 0:
        # joblib sets this in its workers, so that they do not each take the whole machine.
        limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
        return min(int(limit) or _cores(), _cores()) if limit.isdecimal() else _cores()
    # More threads than cores only wait for each other; a few are allowed, for testing.
    return min(nthread, max(_cores(), 8))


@cache
def _cores() -> int:
    if sys.platform == "linux":
        return min([len(os.sched_getaffinity(0)), *cpu_limits()])
    return os.cpu_count() or 1


def _yield_address() -> int:
    if sys.platform == "win32":
        function = ctypes.windll.kernel32.SwitchToThread
    else:
        function = ctypes.CDLL(None).sched_yield
    return ctypes.cast(function, ctypes.c_void_p).value or 0
