"""`functools.cached_property` as it is from Python 3.12: without a lock.

In 3.11 all instances share one. A value that waits for another Dask worker in the same process
then waits for ever, and so does a child that was forked while some thread held the lock.
"""

import functools
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar

Value = TypeVar("Value")


class cached_property(functools.cached_property[Value]):  # noqa: TID251
    def __init__(self, function: Callable[[Any], Value]) -> None:
        super().__init__(function)
        self.lock = nullcontext()
