"""Programs: lists of jobs that a kernel runs in turn, with no return to Python between them."""

import numpy as np

from veriboost.native.kernel import Job, inlined, kernel
from veriboost.native.layout import Record
from veriboost.native.primitives import run_task

Line = tuple[Job, int]  # a job, and the one task of it to run
SAME_TASK = -1  # in a line: the task that the program itself was given


class Call(Record):
    """A job whose tasks another kernel runs itself. The job must be kept alive elsewhere."""

    def __init__(self, job: Job) -> None:
        self.entry, self.arguments = job.entry, job.arguments

    @inlined
    def run(self, task: int, thread: int) -> None:
        """Run one task, and pass on a failed bounds check."""
        if run_task(self.entry, self.arguments, task, thread):
            raise IndexError


class Program:
    """Lines that run as one job. If that is shared, each thread needs lines of its own."""

    def __init__(self, *lines_by_thread: list[Line]) -> None:
        self._lines = lines_by_thread  # keeps the jobs alive
        table = [[(job.entry, job.arguments, task) for job, task in each] for each in self._lines]
        self.job = _run_lines(np.array(table, np.int64).reshape(len(table), -1, 3))


@kernel
def _run_lines(task: int, thread: int, lines_by_thread: np.ndarray) -> None:
    """Run a thread's own list of jobs, one after another. Writes all that they write."""
    lines = lines_by_thread[thread]
    for i in range(len(lines)):
        if run_task(lines[i, 0], lines[i, 1], task if lines[i, 2] == SAME_TASK else lines[i, 2], 0):
            raise IndexError
