"""How xgboost turns the text of a real parameter into a float32.

It rounds several times, so about one value in twenty above 1 ends up a unit in the last place
from the nearest float32. `reg_lambda=3.61` is one, and the model differs with it.
"""

import re
from typing import Any

import numpy as np

_DECIMAL = re.compile(r"\+?(\d{0,19})(?:\.(\d*))?(?:[eE]([-+]?)(\d{1,9}))?", re.ASCII)
_FRACTION_DIGITS = 19
_LARGEST_EXPONENT = 38


def read_decimal(text: str, real: Any = np.float32) -> float | None:
    """xgboost's value for a plain non-negative decimal, or None for any other text."""
    parts = _DECIMAL.fullmatch(text)
    if parts is None or int(parts[4] or 0) > _LARGEST_EXPONENT:
        return None
    digits = (parts[2] or "0")[:_FRACTION_DIGITS]
    value = real(int(parts[1] or 0)) + real(float(digits) / 10.0 ** len(digits))
    if parts[4] is None:
        return float(value)
    eights, ones = divmod(int(parts[4]), 8)
    scale = real(1)
    for factor in [1e8] * eights + [10] * ones:
        scale *= real(factor)
    with np.errstate(over="ignore"):
        return float(value / scale if parts[3] == "-" else value * scale)
