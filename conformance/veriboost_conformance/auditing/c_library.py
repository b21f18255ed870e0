"""The C library's functions as each platform rounds them. numpy's float32 ones differ from all.

`expf` and `logf` are known for Linux and Windows, and `log1pf` for Windows. Any other function is
this machine's.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..platforms import GNU, HOST, LINUX, MICROSOFT, Platform
from .compiling import compiled

EXP, EXPM1, LOG, LOG1P, TANH, SQRT = range(6)
LN_2 = math.log(2)


class ExpFormula(NamedTuple):
    """exp(x) in float64, as a power of two from a table times a cubic in what remains of x."""

    powers: np.ndarray  # from 1 up to 2, in equal ratios
    linear: float
    square: float
    cube: float


_EXP_FORMULAS: dict[int | None, ExpFormula] = {
    GNU: ExpFormula(
        np.array([2 ** (step / 32) for step in range(32)]),
        0.6931471806916203 / LN_2,
        0.2402284522445722 / LN_2**2,
        0.05550361559341535 / LN_2**3,
    ),
    MICROSOFT: ExpFormula(np.array([2 ** (step / 64) for step in range(64)]), 1.0, 1 / 2, 1 / 6),
}


def _library(platform: Platform) -> int | None:
    """Return the library to imitate. Microsoft's is linked into xgboost, so is never at hand."""
    return None if platform is HOST is LINUX else platform.c_library


def exp_formula(platform: Platform) -> ExpFormula | None:
    """Return the second argument of `expf`."""
    return _EXP_FORMULAS.get(_library(platform))


@compiled()
def expf(x: np.float32, formula: ExpFormula | None) -> np.float32:
    if formula is None:
        return np.float32(math.exp(x))
    if not abs(x) < 128:
        return np.float32(math.exp(x))
    size = len(formula.powers)
    steps = int(np.rint(x * (size / LN_2)))
    r, power = x - steps * (LN_2 / size), formula.powers[steps % size]
    excess = r * formula.linear + r * r * (formula.square + r * formula.cube)
    return np.float32(math.ldexp(power + power * excess, steps // size))


@compiled()
def _exp_by_formula(values: np.ndarray, formula: ExpFormula) -> np.ndarray:
    return np.array([expf(x, formula) for x in values])


@compiled()
def _from_this_machine(function: int, values: np.ndarray) -> np.ndarray:
    results = np.empty_like(values)
    for i, x in enumerate(values):
        if function == EXP:
            results[i] = math.exp(x)
        elif function == EXPM1:
            results[i] = math.expm1(x)
        elif function == LOG:
            results[i] = math.log(x)
        elif function == LOG1P:
            results[i] = math.log1p(x)
        elif function == TANH:
            results[i] = math.tanh(x)
        else:
            results[i] = math.sqrt(x)
    return results


# glibc divides [0.69921875, 1.3984375) into 16 ranges, and has the reciprocal of a point in each.
_GNU_RECIPROCALS = np.array(
    [
        *(1.398907162146528, 1.3403141896637998, 1.286432210124115, 1.2367150214269895),
        *(1.1906977166711752, 1.1479821020556429, 1.1082251448272158, 1.0711297413057381),
        *(1.036437278977283, 1.0, 0.9492859795739057, 0.8951049428609004),
        *(0.8476821620351103, 0.8050314851692001, 0.7664671008843108, 0.731428603316328),
    ]
)


def _gnu_log(x: np.ndarray) -> np.ndarray:
    fraction, exponent = np.frexp(x.astype(np.float64))
    is_low = fraction < 0.69921875
    fraction, exponent = fraction * (1 + is_low), exponent - is_low
    reciprocal = _GNU_RECIPROCALS[(fraction.astype("f4").view("i4") - 0x3F330000) >> 19]
    r = fraction * reciprocal - 1
    curvature = -0.4999997485802103 + 0.333456765744066 * r - 0.25089342214237154 * (r * r)
    return (curvature * (r * r) + (exponent * LN_2 - np.log(reciprocal) + r)).astype(np.float32)


def _fused(a: Any, b: Any, c: Any) -> Any:
    """Return a·b + c in float32, without rounding the product."""
    return (np.float64(np.float32(a)) * np.float32(b) + np.float32(c)).astype(np.float32)


def _head_and_tail(points: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the first 12 bits of each point's logarithm, and the next 24 that are significant."""

    def cut(values: np.ndarray, bits: int) -> np.ndarray:
        fraction, exponent = np.frexp(values)
        return np.ldexp(np.trunc(fraction * 2**bits), exponent - bits).astype(np.float32)

    logs = np.log(points, dtype=np.float64)
    return cut(logs, 12), cut(logs - cut(logs, 12), 24)


def _microsoft_log(x: np.ndarray) -> np.ndarray:
    ratio = (x - 1) / (2 + (x - 1))
    u, v = 2 * ratio, (2 * ratio) ** 2
    near_one = (x - 1) + _fused(u * v, _fused(v, 1 / 80, 1 / 12), -((x - 1) * ratio))
    fraction, exponent = np.frexp(x)
    point, twos = (np.floor(fraction.astype("f8") * 256 + 0.5) / 128).astype("f4"), exponent - 1
    r = (point - 2 * fraction) * (1 / point)
    series = _fused(r * r, _fused(r, 1 / 3, 1 / 2), r)
    (head, tail), (two_head, two_tail) = _head_and_tail(point), _head_and_tail(2)
    elsewhere = (_fused(twos, two_tail, -series) + tail) + (twos.astype("f4") * two_head + head)
    return np.where(abs(x - 1) < 1 / 16, near_one, elsewhere)


def _microsoft_log1p(x: np.ndarray) -> np.ndarray:
    return _microsoft_log(1 + x) - (((1 + x) - 1) - x) / (1 + x)


_LOGARITHMS: dict[tuple[int | None, int], Any] = {
    (GNU, LOG): _gnu_log,
    (MICROSOFT, LOG): _microsoft_log,
    (MICROSOFT, LOG1P): _microsoft_log1p,
}


def evaluate(function: int, values: np.ndarray, platform: Platform) -> np.ndarray:
    """Apply a function to a flat array, in its precision."""
    library = _library(platform) if values.dtype == np.float32 else None
    if function == EXP and library is not None:
        return _exp_by_formula(values, _EXP_FORMULAS[library])
    results = _from_this_machine(function, values)
    if logarithm := _LOGARITHMS.get((library, function)):
        results[np.isfinite(results)] = logarithm(values[np.isfinite(results)])
    return results
