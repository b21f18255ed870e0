"""Single precision. xgboost keeps nearly every number in it; only sums are double.

This is the one module that reaches the C library, because `expf` and `logf` do not always give
the rounded result of `exp` and `log`.
"""

import ctypes
import ctypes.util
import math
import sys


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


C_MATH = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else ctypes.util.find_library("m"))

C_NAMES = {"hypotf": "_hypotf"} if sys.platform == "win32" else {}


def call_c(name: str, *arguments: float) -> Float32:
    """Call one of the C library's functions in single precision."""
    function = getattr(C_MATH, C_NAMES.get(name, name))
    function.restype = ctypes.c_float
    return Float32(function(*map(ctypes.c_float, arguments)))


def call_c_double(name: str, *arguments: float) -> float:
    function = getattr(C_MATH, name)
    function.restype = ctypes.c_double
    return function(*map(ctypes.c_double, arguments))


def expf(number: float) -> Float32:
    return call_c("expf", number)


def logf(number: float) -> Float32:
    return call_c("logf", number)
