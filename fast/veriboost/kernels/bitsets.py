"""Sets of small numbers, as the bits of int64 words."""

import numpy as np

from veriboost.native.kernel import inlined


@inlined
def count_words(size: int) -> int:
    return (size + 63) >> 6


@inlined
def contains(words: np.ndarray, number: int) -> bool:
    return (words[number >> 6] >> (number & 63)) & 1 == 1


@inlined
def include(words: np.ndarray, number: int) -> None:
    words[number >> 6] |= 1 << (number & 63)


@inlined
def exclude(words: np.ndarray, number: int) -> None:
    words[number >> 6] &= ~(1 << (number & 63))
