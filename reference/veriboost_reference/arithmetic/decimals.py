"""How xgboost reads a real parameter: from its text, by a routine that rounds at every step."""

import re

from .float32 import Float32, f32


def power_of_ten(exponent: int) -> Float32:
    """Multiply up by 10⁸ and then by 10, stopping at the largest power that a float32 holds."""
    eights, ones = divmod(min(exponent, 38), 8)
    power = Float32(1)
    for factor in [1e8] * eights + [10] * ones:
        power *= factor
    return power


def parse_parameter(value: float) -> float:
    """Round the whole part and the fraction separately. Their sum can miss the nearest float32.

    >>> parse_parameter(0.61) == f32(0.61), parse_parameter(3.61) == f32(3.61)
    (True, False)
    >>> parse_parameter(-3.61) == -parse_parameter(3.61)
    True
    """
    if value < 0:
        return -parse_parameter(-value)
    parts = re.fullmatch(r"(\d+)\.?(\d{0,19})\d*(?:e([+-]?\d+))?", str(value))
    if parts is None:  # not a decimal
        return f32(value)
    whole, fraction, exponent = int(parts[1]), parts[2], int(parts[3] or 0)
    mantissa = Float32(whole) + float(fraction or 0) / 10 ** len(fraction)
    scale = power_of_ten(abs(exponent))
    return float(mantissa / scale if exponent < 0 else mantissa * scale)
