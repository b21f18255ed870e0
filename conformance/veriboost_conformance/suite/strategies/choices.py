"""Single choices. They reuse a few strategies, since building one costs more than drawing."""

import functools
from collections.abc import Sequence
from typing import TypeVar

from hypothesis import strategies as st

T = TypeVar("T")


@functools.cache
def _indices(count: int) -> st.SearchStrategy[int]:
    return st.sampled_from(range(count))


def pick(draw: st.DrawFn, choices: Sequence[T]) -> T:
    """Shrinks towards the first choice."""
    return choices[draw(_indices(len(choices)))]


def seldom(draw: st.DrawFn, one_in: int) -> bool:
    """Shrinks towards False."""
    return draw(_indices(one_in)) == one_in - 1
