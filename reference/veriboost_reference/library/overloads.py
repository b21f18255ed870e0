"""Mathematical functions as C++ has them: in single precision for a `Float32`, else in double.

Where Python would raise an error, they return an infinity or NaN.
"""

import math
from collections.abc import Callable

from .float32 import Float32, call_c, call_c_double


def overloaded(name: str) -> Callable[..., float]:
    """Return the C library's function of this name, in the precision of its arguments.

    >>> exp(1), exp(Float32(1)), exp(1000)
    (2.718281828459045, 2.7182817459106445, inf)
    """

    def function(*arguments: float) -> float:
        if any(isinstance(argument, Float32) for argument in arguments):
            return call_c(name + "f", *arguments)
        return call_c_double(name, *arguments)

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
