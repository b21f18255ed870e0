"""xgboost on Linux, with GNU's libraries. Their generators and their sort are in `arithmetic`."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import ClassVar

from ..arithmetic.float32 import f32
from ..arithmetic.generators import DividingTwister, MersenneTwister, MinimalStandard, congruential
from ..arithmetic.sorting import WeightedValue, introsort

LOG_2 = math.log(2)
RECIPROCALS = (
    *(1.398907162146528, 1.3403141896637998, 1.286432210124115, 1.2367150214269895),
    *(1.1906977166711752, 1.1479821020556429, 1.1082251448272158, 1.0711297413057381),
    *(1.036437278977283, 1.0, 0.9492859795739057, 0.8951049428609004),
    *(0.8476821620351103, 0.8050314851692001, 0.7664671008843108, 0.731428603316328),
)


def tabled_exp(x: float, steps_per_doubling: int, series: Callable[[float], float]) -> float:
    """Return eˣ as a power of two from a table, times eʳ for the small r that remains.

    `series` stands for eʳ − 1. Libraries differ in it, and in the size of their table.

    >>> round(tabled_exp(1, 64, lambda r: r), 4)
    2.7183
    """
    steps = round(x * (steps_per_doubling / LOG_2))
    doublings, place = divmod(steps, steps_per_doubling)
    power, rest = 2 ** (place / steps_per_doubling), x - steps * (LOG_2 / steps_per_doubling)
    return math.ldexp(power + power * series(rest), doublings)


@dataclass(frozen=True)
class Linux:
    """The rules of xgboost's Linux wheels."""

    name: ClassVar[str] = "linux"
    float32_upper_edge: ClassVar[bool] = False  # 3.2 calls an `fabs` that is double here
    pair_generator: ClassVar[type[MinimalStandard]] = MinimalStandard

    def shuffler(self, seed: int, by_division: bool) -> MersenneTwister:
        """Return a generator that shuffles as this platform's `cpp_library` does."""
        return DividingTwister(seed) if by_division else MersenneTwister(seed)

    def row_coins(self, seed: int, count: int) -> list[float]:
        """Return a number between 0 and 1 for each row, under hist and approx."""
        return list(islice(congruential(seed), count))

    def single_coins(self, seed: int) -> Iterator[float]:
        """Yield those numbers in single precision, as gradient-based sampling takes them."""
        return map(f32, congruential(seed))

    def sort(self, column: Sequence[WeightedValue]) -> list[WeightedValue]:
        """Sort by value, and leave the ties as `std::sort` does."""
        return introsort(column)

    def c_library(self) -> dict[str, Callable[[float], float]]:
        """Return the functions that take the place of this machine's."""
        return {} if sys.platform == "linux" else {"expf": self.expf, "logf": self.logf}

    def expf(self, x: float) -> float:
        """Use a table of 32, and a cubic that was fitted in units of log 2."""

        def series(rest: float) -> float:
            r = rest / LOG_2
            return r * (0.6931471806916203 + r * (0.2402284522445722 + r * 0.05550361559341535))

        return tabled_exp(x, 32, series)

    def logf(self, x: float) -> float:
        """Take out powers of two and a factor from a table, which leaves log(1 + r) for a small r.

        The table has 16 ranges from 0.69921875 on. Those above 1 are twice as wide as those below.
        """
        fraction, twos = math.frexp(x)
        if fraction < 0.69921875:
            fraction, twos = 2 * fraction, twos - 1
        width = 1 / 32 if fraction < 1 else 1 / 16
        reciprocal = RECIPROCALS[math.floor(9.625 + (fraction - 1) / width)]
        r = fraction * reciprocal - 1
        curvature = -0.4999997485802103 + 0.333456765744066 * r - 0.25089342214237154 * (r * r)
        return curvature * (r * r) + (twos * LOG_2 - math.log(reciprocal) + r)
