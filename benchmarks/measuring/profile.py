"""Timing every task of every kernel, by running them one by one from Python."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise, repeat
from time import perf_counter
from typing import Any, NamedTuple
from unittest.mock import patch

from veriboost.native import job_slot
from veriboost.native.kernel import Job, Kernel
from veriboost.native.programs import SAME_TASK
from veriboost.native.thread_pool import ThreadPool

_run_task = Job.run


class JobRun(NamedTuple):
    """One run of a job: its kernel, the seconds of its tasks, and the threads that could help."""

    name: str
    seconds: list[float]
    n_threads: int


@dataclass
class Profile:
    runs: list[JobRun] = field(default_factory=list)
    python: float = 0  # seconds outside kernels

    def seconds(self, *names: str) -> float:
        """Return the time of these kernels, or of everything."""
        total = sum(sum(run.seconds) for run in self.runs if run.name in names or not names)
        return total if names else total + self.python

    def count_barriers(self) -> int:
        """Return how often the leading thread had to wait for others."""
        return sum(run.n_threads > 1 for run in self.runs)

    def serial_share(self) -> float:
        """Return the share of the time spent in Python, or in jobs that one thread does alone."""
        alone = sum(sum(run.seconds) for run in self.runs if run.n_threads == 1)
        return (self.python + alone) / self.seconds()

    def greatest_speedup(self) -> float:
        """Return what the division into tasks allows, if memory and hand-offs cost nothing."""
        shortest = sum(max(sum(run.seconds) / run.n_threads, *run.seconds) for run in self.runs)
        return self.seconds() / (self.python + shortest)


class _Interpreter:
    """A stand-in for the kernels that only run other jobs, which times the jobs instead."""

    def __init__(self) -> None:
        self.profile, self.seconds = Profile(), 0.0
        self.jobs: dict[int, Job] = {}  # by the address of their arguments

    def run_from_python(self, job: Job, task: int = 0, thread: int = 0) -> None:
        if job.name == "serve":  # a worker that is left from an earlier fit
            return
        start = perf_counter()
        self._run(job, task)
        self.seconds += perf_counter() - start

    def _run(self, job: Job, task: int) -> None:
        match job.name, job.table.values:
            case "lead", (slot, posted):
                self._time(self.jobs[posted[1]], range(task), slot[job_slot.SIZE])
            case "_run_lines", (lines,):
                for _, arguments, own in lines[0].tolist():
                    self._run(self.jobs[arguments], task if own == SAME_TASK else own)
            case "run_rounds", (count, gradients, _, trees):
                for count[0] in range(task):
                    self._run(self.jobs[gradients.arguments], 0)
                    self._run(self.jobs[trees.arguments], 0)
            case "run_steps", (slot, tree, phases):
                for _, arguments, kind in chain.from_iterable(repeat(phases.tolist(), task)):
                    if tree.progress[0]["finished"]:
                        break
                    tasks = range(tree.task_counts[kind])
                    self._time(self.jobs[arguments], tasks, slot[job_slot.SIZE])
            case _:
                self._time(job, [task], 1)

    def _time(self, job: Job, tasks: Sequence[int], n_threads: int) -> None:
        marks = [perf_counter()]
        for task in tasks:
            _run_task(job, task)
            marks.append(perf_counter())
        if tasks:
            seconds = [after - before for before, after in pairwise(marks)]
            self.profile.runs.append(JobRun(job.name, seconds, min(int(n_threads), len(tasks))))


def profile(work: Callable[[], Any]) -> Profile:
    interpreter, bind = _Interpreter(), Kernel.__call__

    def bind_and_note(kernel: Kernel, *arguments: Any) -> Job:
        job = bind(kernel, *arguments)
        interpreter.jobs[job.arguments] = job
        return job

    with (
        patch.object(Kernel, "__call__", bind_and_note),
        patch.object(Job, "run", lambda job, *at: interpreter.run_from_python(job, *at)),
        patch.object(ThreadPool, "run_leader", lambda _, job, task=0: job.run(task)),
    ):
        start = perf_counter()
        work()
        interpreter.profile.python = perf_counter() - start - interpreter.seconds
    return interpreter.profile
