"""The workers that hold the other rows of a table. One process on its own has none."""

import operator
from collections.abc import Callable
from typing import Any, TypeVar

Part = TypeVar("Part")


class Communicator:
    """The collective operations of one training. This class serves a single process.

    Every worker must make the same calls in the same order.
    """

    def allreduce(
        self,
        part: Part,
        merge: Callable[[Part, Part], Part],
        conclude: Callable[[Part], Any] = lambda whole: whole,
    ) -> Any:
        """Merge every worker's part, let one worker draw a conclusion, and give that to all.

        `merge` must not change its arguments, nor the caller the result.
        """
        return conclude(part)

    def sum(self, part: Part) -> Part:
        return self.allreduce(part, operator.add)


SINGLE_PROCESS = Communicator()
