"""Draws of a single choice. They share a few strategies, as building one costs more than a draw."""

import functools
from collections.abc import Sequence
from typing import Any, TypeVar

from hypothesis import strategies as st

T = TypeVar("T")


@functools.cache
def _indices(count: int) -> st.SearchStrategy[int]:
    return st.sampled_from(range(count))


def pick(draw: st.DrawFn, choices: Sequence[T]) -> T:
    """Draw one of the choices. It shrinks towards the first."""
    return choices[draw(_indices(len(choices)))]


def seldom(draw: st.DrawFn, one_in: int) -> bool:
    """Draw True about once in `one_in` times. It shrinks towards False."""
    return draw(_indices(one_in)) == one_in - 1


def optionally(**choices: Sequence[Any]) -> st.SearchStrategy[dict[str, Any]]:
    """Return a strategy for some of these parameters, each with one of its choices."""
    optional = {name: st.sampled_from(values) for name, values in choices.items()}
    return st.fixed_dictionaries({}, optional=optional)
