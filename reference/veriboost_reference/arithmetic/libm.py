"""The C library's mathematical functions, in single precision for a `Float32` and else in double.

So one formula serves the paper in double precision and xgboost in single. Python's `math` would
not do: `expf` does not always give the rounded result of `exp`, and where C returns an infinity or
NaN, Python raises an error.

The library is this machine's, except for the functions that another platform's are `linked` over.
"""

import ctypes
import ctypes.util
import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from .float32 import Float32

ON_WINDOWS = sys.platform == "win32"
LIBM = ctypes.CDLL("ucrtbase" if ON_WINDOWS else ctypes.util.find_library("m"))
OTHER_NAMES = {"hypotf": "_hypotf"} if ON_WINDOWS else {}
LINKED: ContextVar[Mapping[str, Callable[[float], float]]] = ContextVar("linked functions")


@contextmanager
def linked(functions: Mapping[str, Callable[[float], float]]) -> Iterator[None]:
    """Within this block, call these functions in place of the library's of the same names.

    >>> with linked({"expf": lambda x: 1 + x}):
    ...     exp(Float32(1))
    2.0
    """
    token = LINKED.set(functions)
    try:
        yield
    finally:
        LINKED.reset(token)


def call(name: str, c_type: Any, arguments: Sequence[float]) -> float:
    """Call a function whose arguments and result are all of one C type."""
    function = getattr(LIBM, OTHER_NAMES.get(name, name))
    function.restype = c_type
    result = function(*map(c_type, arguments))
    # All libraries agree on what is 0, infinite or undefined.
    if name in LINKED.get({}) and 0 < abs(result) < math.inf:
        return LINKED.get()[name](*map(float, arguments))
    return result


def overloaded(name: str) -> Callable[..., float]:
    """Return the C library's function of this name, in the precision of its arguments.

    >>> exp(1), exp(Float32(1)), exp(1000)
    (2.718281828459045, 2.7182817459106445, inf)
    """

    def function(*arguments: float) -> float:
        if any(isinstance(argument, Float32) for argument in arguments):
            return Float32(call(name + "f", ctypes.c_float, arguments))
        return call(name, ctypes.c_double, arguments)

    return function


exp = overloaded("exp")
expm1 = overloaded("expm1")
fmax = overloaded("fmax")
hypot = overloaded("hypot")
lgamma = overloaded("lgamma")
log = overloaded("log")
log1p = overloaded("log1p")
sqrt = overloaded("sqrt")
tanh = overloaded("tanh")


def divide(dividend: float, divisor: float) -> float:
    """Divide, by 0 too.

    >>> divide(1, 4), divide(-1, 0), divide(0, 0)
    (0.25, -inf, nan)
    """
    return dividend / divisor if divisor else dividend * math.copysign(math.inf, divisor)
