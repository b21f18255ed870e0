"""Sets of small numbers, held as the bits of int64 words.

Number n is bit n % 64 of word n // 64.
"""

import numpy as np

from veriboost.native.kernel import inlined


@inlined
def count_words(size: int) -> int:
    """Return how many words a set of the numbers below `size` takes."""
    return (size + 63) >> 6


@inlined
def contains(words: np.ndarray, number: int) -> bool:
    """Say whether the number is in the set."""
    return (words[number >> 6] >> (number & 63)) & 1 == 1


@inlined
def include(words: np.ndarray, number: int) -> None:
    """Add the number to the set. Writes `words`."""
    words[number >> 6] |= 1 << (number & 63)


@inlined
def exclude(words: np.ndarray, number: int) -> None:
    """Take the number out of the set. Writes `words`."""
    words[number >> 6] &= ~(1 << (number & 63))
