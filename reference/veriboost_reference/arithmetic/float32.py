"""Single precision. xgboost keeps nearly every number in it; only sums are double."""

import ctypes
import math


def f32(number: float) -> float:
    """Round to the nearest float32, and return it as an ordinary float.

    >>> f32(0.1), f32(1e39)
    (0.10000000149011612, inf)
    """
    return ctypes.c_float(number).value


class Float32(float):
    """A number whose arithmetic stays in single precision. `float(x)` leaves it.

    >>> Float32(2**24) + 1, float(Float32(2**24)) + 1
    (16777216.0, 16777217.0)
    """

    def __new__(cls, number: float) -> "Float32":
        return super().__new__(cls, f32(number))

    def __add__(self, other: float) -> "Float32":
        return Float32(float(self) + f32(other))

    def __sub__(self, other: float) -> "Float32":
        return Float32(float(self) - f32(other))

    def __mul__(self, other: float) -> "Float32":
        return Float32(float(self) * f32(other))

    def __truediv__(self, other: float) -> "Float32":
        divisor = f32(other)
        if divisor == 0:  # C gives an infinity or NaN where Python would raise
            return self * math.copysign(math.inf, divisor)
        return Float32(float(self) / divisor)

    def __rsub__(self, other: float) -> "Float32":
        return Float32(other) - float(self)

    def __rtruediv__(self, other: float) -> "Float32":
        return Float32(other) / float(self)

    def __neg__(self) -> "Float32":
        return Float32(-float(self))

    def __abs__(self) -> "Float32":
        return Float32(abs(float(self)))

    __radd__ = __add__
    __rmul__ = __mul__


def widened(number: float) -> float:
    """Return a number whose arithmetic is no longer in single precision."""
    return float(number) if isinstance(number, Float32) else number
