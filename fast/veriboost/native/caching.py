"""A `functools.cached_property` that has no lock, and yet gives every thread the same object.

In Python 3.11 all instances share one lock. A value that waits for another Dask worker in the same
process then waits for ever, and so does a child that was forked while some thread held the lock.
From 3.12 the last thread to finish replaces the value, and frees one that a kernel may be reading.
"""

import functools
from typing import Any, Self, TypeVar, overload

Value = TypeVar("Value")


class cached_property(functools.cached_property[Value]):  # noqa: TID251
    """A cached property that several threads may compute at once. All get the first result."""

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> Self: ...
    @overload
    def __get__(self, instance: object, owner: type | None = None) -> Value: ...
    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            return self
        return vars(instance).setdefault(self.attrname, self.func(instance))
