"""Timing every task of every kernel, by running them one by one from Python."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any
from unittest.mock import patch

from veriboost.growers.grower import Steps
from veriboost.native.kernel import Job
from veriboost.native.thread_pool import ThreadPool


@dataclass
class Profile:
    # For each kernel and each time that it ran, the seconds of its tasks.
    kernels: dict[str, list[list[float]]] = field(default_factory=lambda: defaultdict(list))
    python: float = 0  # seconds outside kernels

    def seconds(self, *names: str) -> float:
        """Return the time of these kernels, or of everything."""
        total = sum(sum(map(sum, self.kernels[name])) for name in names or list(self.kernels))
        return total if names else total + self.python

    def serial_share(self) -> float:
        """Return the share of the time spent in Python, or in jobs of a single task."""
        lone = sum(tasks[0] for runs in self.kernels.values() for tasks in runs if len(tasks) == 1)
        return (self.python + lone) / self.seconds()

    def greatest_speedup(self, n_cores: int) -> float:
        """Return what the division into tasks allows, if memory and hand-offs cost nothing."""
        jobs = [tasks for runs in self.kernels.values() for tasks in runs if tasks]
        shortest = sum(max(sum(tasks) / n_cores, *tasks) for tasks in jobs)
        return self.seconds() / (self.python + shortest)


def profile(work: Callable[[], Any]) -> Profile:
    result, run_task, inside = Profile(), Job.run, 0.0

    def run_job(job: Job, n_tasks: int) -> None:
        marks = [perf_counter()]
        for task in range(n_tasks):
            run_task(job, task)
            marks.append(perf_counter())
        result.kernels[job.name].append([marks[i + 1] - marks[i] for i in range(n_tasks)])

    def run_steps(steps: Steps, n_steps: int = 1) -> None:
        for job, kind in steps.phases:
            if not steps.tree.progress[0]["finished"]:
                run_job(job, steps.tree.task_counts[kind])

    def not_python(function: Callable[..., None]) -> Callable[..., None]:
        def timed(*arguments: Any) -> None:
            nonlocal inside
            start = perf_counter()
            function(*arguments)
            inside += perf_counter() - start

        return timed

    run_alone = not_python(lambda job: run_job(job, 1))
    with (
        # Only workers left from an earlier fit name their task and thread.
        patch.object(Job, "run", lambda job, *at: run_task(job, *at) if at else run_alone(job)),
        patch.object(
            ThreadPool, "run", not_python(lambda pool, job, n_tasks: run_job(job, n_tasks))
        ),
        patch.object(Steps, "run", not_python(run_steps)),
    ):
        start = perf_counter()
        work()
        result.python = perf_counter() - start - inside
    return result
