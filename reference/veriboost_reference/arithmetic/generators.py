"""Random numbers as xgboost's Linux builds get them from the C++ standard library."""

import math
import random
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate

from ..method.data import add_up
from .float32 import Float32

WORD = 2**32


class MersenneTwister:
    """Python's own generator, seeded as C++ seeds it.

    >>> MersenneTwister(42).draw()
    1608637542
    """

    draws_for_lone_weight = False
    swaps_normals = True

    def __init__(self, seed: int) -> None:
        state = [seed % WORD]
        for i in range(1, 624):
            state.append((1812433253 * (state[-1] ^ (state[-1] >> 30)) + i) % WORD)
        self.twister = random.Random()
        self.twister.setstate((3, (*state, len(state)), None))

    def draw(self) -> int:
        return self.twister.getrandbits(32)

    def uniform(self) -> float:
        """Return a number between 0 and 1, made of two draws."""
        low, high = self.draw(), self.draw()
        return (low + high * WORD) / WORD**2

    def uniform_single(self) -> Float32:
        """Return a number between 0 and 1, made of one draw and never rounded up to 1."""
        return Float32(min(self.draw() / WORD, 1 - 2**-24))

    def below(self, bound: int) -> int:
        """Scale a draw to the range, rejecting the few draws that would bias the result."""
        while True:
            result, remainder = divmod(self.draw() * bound, WORD)
            if remainder >= WORD % bound:
                return result

    def index(self, count: int) -> int:
        """Return one of the first `count` whole numbers, each as likely as any other."""
        return self.below(count)

    def weighted_index(self, weights: Sequence[float]) -> int:
        """Lay the weights end to end, and return the one that a random point falls on."""
        whole = add_up(weights)
        ends = list(accumulate(weight / whole for weight in weights))[:-1]
        return bisect_left(ends, self.uniform()) if ends or self.draws_for_lone_weight else 0

    def normal_pair(self) -> tuple[float, float]:
        """Turn a random point of the unit disc into two normal numbers (Marsaglia's method)."""
        while True:
            x, y = 2 * self.uniform() - 1, 2 * self.uniform() - 1
            if 0 < (square := x * x + y * y) <= 1:
                stretch = math.sqrt(-2 * math.log(square) / square)
                first, second = (y, x) if self.swaps_normals else (x, y)
                return first * stretch, second * stretch

    def swap_partners(self, count: int) -> list[int]:
        """Choose for each position one at or before it; two from one draw, if they fit in it."""
        if count * count >= WORD:
            return [0] + [self.below(i + 1) for i in range(1, count)]
        partners = [0] if count % 2 else [0, self.below(2)]
        for i in range(len(partners), count, 2):
            partners += divmod(self.below((i + 1) * (i + 2)), i + 2)
        return partners

    def shuffled(self, items: Sequence[int]) -> list[int]:
        """Return the items in random order.

        >>> MersenneTwister(42).shuffled(range(10))
        [1, 6, 7, 0, 5, 9, 8, 2, 3, 4]
        """
        result = list(items)
        for i, j in enumerate(self.swap_partners(len(result))):
            result[i], result[j] = result[j], result[i]
        return result


class DividingTwister(MersenneTwister):
    """The same generator under the older C++ library that xgboost 3.2 and 3.4 are built with.

    Its integers seldom differ unless the bound is large, as in a shuffle of many features.
    """

    def below(self, bound: int) -> int:
        """Cut the range into `bound` equal parts, and draw until a number falls into one."""
        while True:
            result = self.draw() // ((WORD - 1) // bound)
            if result < bound:
                return result


class MinimalStandard:
    """The generator x ← 48271·x mod (2³¹ − 1), from which ranking draws its pairs.

    >>> MinimalStandard(1).below(10**9)
    24135
    """

    MODULUS = 2**31 - 1

    def __init__(self, seed: int) -> None:
        self.state = seed % WORD % self.MODULUS or 1

    def draw(self) -> int:
        """Step the generator, and return its state counted from 0."""
        self.state = 48271 * self.state % self.MODULUS
        return self.state - 1

    def below(self, bound: int) -> int:
        """Cut the range into `bound` equal parts, and draw until a number falls into one."""
        while True:
            result = self.draw() // ((self.MODULUS - 2) // bound)
            if result < bound:
                return result


def congruential(seed: int) -> Iterator[float]:
    """Yield the numbers between 0 and 1 by which hist and approx sample rows.

    The seed has 32 bits and the modulus 63, so the first two are always small: rows 0 and 1 are
    in every sample at a rate above 0.14.

    >>> next(congruential(1)) == 16807 / 2**63
    True
    """
    state = seed or 1
    while True:
        state = 16807 * state % 2**63
        yield state / 2**63
