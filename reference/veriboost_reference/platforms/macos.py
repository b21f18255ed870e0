"""How xgboost on macOS, with LLVM's C++ library, differs from xgboost on Linux.

Apple's `expf` and `logf`, and the order in which LLVM's sort leaves ties, are not described here.
"""

from collections.abc import Callable

from ..arithmetic.generators import WORD, MersenneTwister, MinimalStandard
from .linux import Linux


def low_bits_below(bound: int, draw: Callable[[], int], values_of_draw: int) -> int:
    """Take as many of a draw's low bits as the bound needs, until they are unbiased and below it.

    >>> low_bits_below(5, iter([0b1110, 0b1011]).__next__, values_of_draw=16)
    3
    """
    span = 2 ** (bound - 1).bit_length()
    while bound > 1:
        word = draw()
        if word < values_of_draw - values_of_draw % span and word % span < bound:
            return word % span
    return 0


class LowBitsTwister(MersenneTwister):
    """The Mersenne Twister, as LLVM's library draws from it."""

    draws_for_lone_weight = True
    swaps_normals = False

    def below(self, bound: int) -> int:
        return low_bits_below(bound, self.draw, WORD)

    def swap_partners(self, count: int) -> list[int]:
        """Choose for each position one at or after it."""
        return [i + self.below(count - i) for i in range(count)]


class LowBitsStandard(MinimalStandard):
    """The generator of ranking's pairs, as LLVM's library draws from it."""

    def below(self, bound: int) -> int:
        return low_bits_below(bound, self.draw, self.MODULUS - 1)


class MacOS(Linux):
    """The rules of xgboost's macOS wheels, as far as they are known."""

    name = "macos"
    float32_upper_edge = True
    pair_generator = LowBitsStandard

    def shuffler(self, seed: int, by_division: bool) -> MersenneTwister:
        """Shuffle alike in every release."""
        return LowBitsTwister(seed)

    def c_library(self) -> dict[str, Callable[[float], float]]:
        """Use this machine's, which is right on macOS and close elsewhere."""
        return {}
