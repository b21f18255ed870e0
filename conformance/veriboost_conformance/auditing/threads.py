"""Work on the items of a sequence on several threads, with the outcome of doing so in turn."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_WAITING = 3  # items that are made before a thread is free for them


def map_ahead(
    function: Callable[[Item], Result], items: Iterator[Item], n_threads: int
) -> Iterator[tuple[Item, Result]]:
    """Yield each item with its result, while the next few are made and worked on.

    `Executor.map` would make all the items at once. An error in making one is raised only after
    those before it have been yielded.
    """
    # The first item fills the caches that all share, and a caller may need no other.
    for item in islice(items, 1 if n_threads > 1 else None):
        yield item, function(item)
    pending: deque[tuple[Item, Future[Result]]] = deque()
    failure = None
    with ThreadPoolExecutor(n_threads) as pool:
        while True:
            try:
                for item in islice(items, n_threads + _WAITING - len(pending)):
                    pending.append((item, pool.submit(copy_context().run, function, item)))
            except Exception as error:
                failure = error
            if not pending:
                break
            item, future = pending.popleft()
            yield item, future.result()
    if failure:
        raise failure
