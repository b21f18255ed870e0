"""How xgboost on Windows, with Microsoft's libraries, differs from xgboost on Linux."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

from ..arithmetic.float32 import Float32, f32
from ..arithmetic.generators import WORD, MersenneTwister, MinimalStandard, congruential
from ..arithmetic.sorting import WeightedValue
from ..arithmetic.three_way_sorting import three_way_sort
from .linux import Linux, tabled_exp


class RemainderTwister(MersenneTwister):
    """The Mersenne Twister, from which Microsoft's shuffle takes remainders."""

    draws_for_lone_weight = True
    swaps_normals = False

    def index(self, count: int) -> int:
        """Outside the shuffle, scale a draw as GNU's newer library does."""
        return super().below(count)

    def below(self, bound: int) -> int:
        """Draw until a number falls short of the last, incomplete run of remainders."""
        while (word := self.draw()) >= WORD - WORD % bound:
            pass
        return word % bound

    def swap_partners(self, count: int) -> list[int]:
        """Choose for each position one at or before it, each from a draw of its own."""
        return [0] + [self.below(i + 1) for i in range(1, count)]


class ScalingStandard(MinimalStandard):
    """The generator of ranking's pairs, of whose draws Microsoft's library takes 30 bits."""

    def below(self, bound: int) -> int:
        """Scale a draw to the range, rejecting those that are larger or would bias the result."""
        while True:
            result, remainder = divmod(self.draw() * bound, 2**30)
            if result < bound and remainder >= 2**30 % bound:
                return result


def unbiased_coins(state: int) -> Iterator[float]:
    """Yield the numbers of `congruential` in 53 bits, discarding the one in 1,024 that is over."""
    while True:
        state = 16807 * state % 2**63
        if (coin := (state - 1) // 1023) < 2**53:
            yield coin / 2**53


def fused(a: float, b: float, c: float) -> Float32:
    """Return a·b + c in single precision, without rounding the product."""
    return Float32(f32(a) * f32(b) + f32(c))


def leading_bits(number: float, count: int) -> float:
    """Cut a number short after this many significant bits.

    >>> leading_bits(0b101111, 3) == 0b101000
    True
    """
    fraction, twos = math.frexp(number)
    return math.ldexp(math.trunc(fraction * 2**count), twos - count)


def log_in_two_parts(number: float) -> tuple[Float32, Float32]:
    """Return the first 12 bits of a logarithm, and the 24 that follow."""
    head = leading_bits(math.log(number), 12)
    return Float32(head), Float32(leading_bits(math.log(number) - head, 24))


@dataclass(frozen=True)
class Windows(Linux):
    """The rules of xgboost's Windows wheels, on a processor that can fuse a·b + c."""

    threads: int = 1  # of the training run

    name = "windows"
    float32_upper_edge = True
    pair_generator = ScalingStandard

    def shuffler(self, seed: int, by_division: bool) -> MersenneTwister:
        """Shuffle alike in every release."""
        return RemainderTwister(seed)

    def row_coins(self, seed: int, count: int) -> list[float]:
        """`samples_rows_by_thread`: each thread starts where it would be with nothing discarded.

        A discarded number shifts the rest of that thread's rows, so the threads change the sample:

        >>> Windows(threads=1).row_coins(1, 5000) == Windows(threads=2).row_coins(1, 5000)
        False
        """
        starts = [thread * (count // self.threads) for thread in range(self.threads)]
        coins: list[float] = []
        for start, stop in pairwise([*starts, count]):
            coins += islice(unbiased_coins((seed or 1) * pow(16807, start, 2**63)), stop - start)
        return coins

    def single_coins(self, seed: int) -> Iterator[float]:
        """Cut each number short at 24 bits. Only one in 2³⁹ is over, so none is discarded."""
        return (math.floor(coin * 2**24) / 2**24 for coin in congruential(seed))

    def sort(self, column: Sequence[WeightedValue]) -> list[WeightedValue]:
        """Gather the values that equal the pivot."""
        return three_way_sort(column, patience=len(column))

    def c_library(self) -> dict[str, Callable[[float], float]]:
        """Replace these even on Windows, where xgboost carries its own copy of them."""
        return {"expf": self.expf, "logf": self.logf, "log1pf": self.log1pf}

    def expf(self, x: float) -> float:
        """Use a table of 64, and Taylor's cubic."""
        return tabled_exp(x, 64, lambda r: r + r * r * (1 / 2 + r * (1 / 6)))

    def logf(self, x: float) -> float:
        """Work in single precision: by a series near 1, and else from the nearest of 129 points."""
        if abs(r := Float32(x) - 1) < 1 / 16:
            ratio = r / (2 + r)
            square = (2 * ratio) * (2 * ratio)
            return r + fused(2 * ratio * square, fused(square, 1 / 80, 1 / 12), -(r * ratio))
        half, exponent = math.frexp(x)
        fraction, twos = 2 * half, exponent - 1
        point = Float32(math.floor(128 * fraction + 0.5) / 128)
        r = (point - fraction) * (1 / point)
        series = fused(r * r, fused(r, 1 / 3, 1 / 2), r)
        (head, tail), (two_head, two_tail) = log_in_two_parts(point), log_in_two_parts(2)
        return (fused(twos, two_tail, -series) + tail) + (twos * two_head + head)

    def log1pf(self, x: float) -> float:
        """Take the logarithm of the rounded sum, and correct it for that rounding."""
        whole = Float32(x) + 1
        return self.logf(whole) - (whole - 1 - x) / whole
