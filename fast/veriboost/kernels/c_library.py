"""`expf`, `logf` and `log1pf` as each platform rounds them.

A kernel is compiled for the class of its `CLibrary`, so it never chooses while it runs. Functions
that are not here, and all those in float64, are this machine's.
"""

import math
from functools import cache

import numpy as np

from veriboost.native.kernel import compiled, inlined
from veriboost.native.layout import Record
from veriboost.native.primitives import Real, reinterpret
from veriboost.settings.platforms import HOST, LINUX, Platform

_LOG_2 = math.log(2)
_ONE, _TWO = np.float32(1), np.float32(2)
_MANTISSA_BITS = 23
_GNU_LEAST = 0x3F330000  # the bits of 0.69921875, where glibc's 16 ranges begin
_GNU_RECIPROCALS = (
    *(1.398907162146528, 1.3403141896637998, 1.286432210124115, 1.2367150214269895),
    *(1.1906977166711752, 1.1479821020556429, 1.1082251448272158, 1.0711297413057381),
    *(1.036437278977283, 1.0, 0.9492859795739057, 0.8951049428609004),
    *(0.8476821620351103, 0.8050314851692001, 0.7664671008843108, 0.731428603316328),
)


class CLibrary(Record):
    """This machine's library, on float32. Reference: `arithmetic.libm.overloaded`."""

    @inlined
    def exp(self, x: Real) -> Real:
        return math.exp(x)

    @inlined
    def log(self, x: Real) -> Real:
        return math.log(x)

    @inlined
    def log1p(self, x: Real) -> Real:
        return math.log1p(x)


class _Imitation(CLibrary):
    """A library whose `expf` is a power of two from a table, times a cubic in what remains."""

    def __init__(self, n_powers: int, cubic: tuple[float, float, float]) -> None:
        self.powers = np.array([2 ** (step / n_powers) for step in range(n_powers)])
        self.linear, self.square, self.cube = cubic

    @compiled
    def exp(self, x: Real) -> Real:
        """Reference: `platforms.linux.tabled_exp`."""
        if not abs(x) < 128:
            return math.exp(x)
        size = len(self.powers)
        steps = int(np.floor(x * (size / _LOG_2) + 0.5))
        rest, power = x - steps * (_LOG_2 / size), self.powers[steps % size]
        excess = rest * self.linear + rest * rest * (self.square + rest * self.cube)
        scale = reinterpret((steps // size + 1023) << 52, np.float64)
        return np.float32((power + power * excess) * scale)


class GnuLibrary(_Imitation):
    """glibc, for a machine that lacks it."""

    def __init__(self) -> None:
        in_twos = 0.6931471806916203, 0.2402284522445722, 0.05550361559341535
        super().__init__(32, (in_twos[0] / _LOG_2, in_twos[1] / _LOG_2**2, in_twos[2] / _LOG_2**3))
        self.reciprocals = np.array(_GNU_RECIPROCALS)
        self.logs = -np.log(self.reciprocals)

    @compiled
    def log(self, x: Real) -> Real:
        """Reference: `platforms.linux.Linux.logf`."""
        if not 2.0**-126 <= x < math.inf:
            return math.log(x)
        above = np.int64(reinterpret(x, np.int32)) - _GNU_LEAST
        twos, place = above >> _MANTISSA_BITS, above >> (_MANTISSA_BITS - 4) & 15
        fraction = reinterpret(np.int32(_GNU_LEAST + above % 2**_MANTISSA_BITS), np.float32)
        r = fraction * self.reciprocals[place] - 1
        curvature = -0.4999997485802103 + 0.333456765744066 * r - 0.25089342214237154 * (r * r)
        return np.float32(curvature * (r * r) + (twos * _LOG_2 + self.logs[place] + r))


class MicrosoftLibrary(_Imitation):
    """The library that is linked into xgboost on Windows, as it rounds on a CPU with FMA."""

    def __init__(self) -> None:
        super().__init__(64, (1.0, 1 / 2, 1 / 6))
        logs = np.log(np.arange(128, 257) / 128)
        self.heads = _leading_bits(logs, 12)
        self.tails = _leading_bits(logs - self.heads, 24)

    @compiled
    def log(self, x: Real) -> Real:
        """Reference: `platforms.windows.Windows.logf`."""
        if not 2.0**-126 <= x < math.inf:
            return math.log(x)
        if abs(x - _ONE) < 1 / 16:
            ratio = (x - _ONE) / (_TWO + (x - _ONE))
            square = (_TWO * ratio) * (_TWO * ratio)
            series = _fused(square, np.float32(1 / 80), np.float32(1 / 12))
            return (x - _ONE) + _fused(_TWO * ratio * square, series, -((x - _ONE) * ratio))
        above = np.int64(reinterpret(x, np.int32)) - (127 << _MANTISSA_BITS)
        twos, mantissa = np.float32(above >> _MANTISSA_BITS), above % 2**_MANTISSA_BITS
        place = (mantissa + 2**15) >> 16
        point, fraction = np.float32(1 + place / 128), np.float32(1 + mantissa / 2**_MANTISSA_BITS)
        r = (point - fraction) * (_ONE / point)
        series = _fused(r * r, _fused(r, np.float32(1 / 3), np.float32(1 / 2)), r)
        small = _fused(twos, self.tails[128], -series) + self.tails[place]
        return small + (twos * self.heads[128] + self.heads[place])

    @compiled
    def log1p(self, x: Real) -> Real:
        """Reference: `platforms.windows.Windows.log1pf`."""
        if not -1 < x < math.inf:
            return math.log1p(x)
        return self.log(_ONE + x) - (((_ONE + x) - _ONE) - x) / (_ONE + x)


def _leading_bits(values: np.ndarray, count: int) -> np.ndarray:
    fractions, exponents = np.frexp(values)
    return np.ldexp(np.trunc(fractions * 2**count), exponents - count).astype(np.float32)


@inlined
def _fused(a: Real, b: Real, c: Real) -> Real:
    """Return a·b + c in float32, without rounding the product."""
    return np.float32(np.float64(a) * b + c)


@cache
def c_library(platform: Platform) -> CLibrary:
    """Return a platform's library, or this machine's if that is the same or the nearest."""
    if platform.c_library is None or platform == HOST == LINUX:
        return CLibrary()
    return {"gnu": GnuLibrary, "microsoft": MicrosoftLibrary}[platform.c_library]()
