"""Dividing a range of work into tasks, which threads claim one at a time."""

from veriboost.native.kernel import inlined
from veriboost.settings.thresholds import ONE_TASK_ROWS

# Fewer rows than this are done sooner than they are handed to another thread.
MIN_TASK_ROWS = (ONE_TASK_ROWS.limit + 1) // 2
# Enough tasks to balance 64 cores; more would only add overhead.
MAX_TASKS = 128


@inlined
def ceil_divide(total: int, size: int) -> int:
    """Return how many parts of this size cover `total`."""
    return (total + size - 1) // size


@inlined
def count_row_tasks(n_rows: int) -> int:
    """Return how many tasks share these rows. It never depends on the number of threads."""
    return max(1, min(n_rows // MIN_TASK_ROWS, MAX_TASKS))


@inlined
def part(total: int, n_parts: int, index: int) -> tuple[int, int]:
    """Return the start and stop of one of `n_parts` nearly equal parts of `range(total)`."""
    return total * index // n_parts, total * (index + 1) // n_parts


@inlined
def task_rows(n_rows: int, task: int) -> tuple[int, int]:
    """Return the start and stop of the rows of one of the `count_row_tasks` tasks."""
    return part(n_rows, count_row_tasks(n_rows), task)
