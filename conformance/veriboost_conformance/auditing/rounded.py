"""Arrays that carry a bound on their own rounding error through a formula.

An objective is written once, over `Rounded` values. Without errors attached, that replays
xgboost's float32 operations. With them, each operation also passes on what it inherits and
adds its own rounding, which bounds the distance to any other evaluation of the same formula.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..platforms import HOST, Platform
from .c_library import evaluate
from .compiling import compiled

UNIT = 2.0**-24  # the largest relative error of one float32 rounding
PARSING = 4 * UNIT  # xgboost reads a parameter's digits to within two ulps
TINY = 2.0**-149  # the spacing of float32 near zero
FLOAT32_MAX = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Rounded:
    """An array, and for each entry a bound on how far rounding may have moved it."""

    value: Any
    error: Any = None  # None if it is not tracked

    def __getitem__(self, index: Any) -> "Rounded":
        return Rounded(self.value[index], None if self.error is None else self.error[index])

    def __neg__(self) -> "Rounded":
        return Rounded(-self.value, self.error)

    def __abs__(self) -> "Rounded":
        return Rounded(abs(self.value), self.error)

    def __add__(self, other: "Operand") -> "Rounded":
        b = lift(other)
        return _result(self.value + b.value, (self, b), lambda ea, eb: ea + eb)

    def __mul__(self, other: "Operand") -> "Rounded":
        b = lift(other)
        return _result(
            self.value * b.value,
            (self, b),
            lambda ea, eb: ea * size(b.value) + eb * size(self.value) + ea * eb,
        )

    def __truediv__(self, other: "Operand") -> "Rounded":
        b = lift(other)
        value = self.value / b.value
        return _result(
            value,
            (self, b),
            lambda ea, eb: (ea + eb * size(value)) / np.maximum(size(b.value) - eb, 0),
        )

    def __sub__(self, other: "Operand") -> "Rounded":
        return self + -lift(other)

    def __rsub__(self, other: float) -> "Rounded":
        return -self + other

    def __rtruediv__(self, other: float) -> "Rounded":
        return lift(other) / self

    __radd__ = __add__
    __rmul__ = __mul__

    def wide(self) -> "Rounded":
        """Continue in float64."""
        return Rounded(np.asarray(self.value, np.float64), self.error)

    def narrow(self) -> "Rounded":
        """Round to float32."""
        return _result(np.asarray(self.value, np.float32), (self,), lambda error: error)


Operand = Rounded | float


def lift(operand: Operand) -> Rounded:
    """Wrap a Python number, which takes on the precision of the array that it meets."""
    return operand if isinstance(operand, Rounded) else Rounded(operand)


@np.errstate(invalid="ignore")  # an open interval ends at infinity
def given(values: Any, bounded: bool) -> Rounded:
    """Round input to float32. Another implementation may have kept the rest."""
    narrow = np.asarray(values, np.float32)
    return Rounded(narrow, size(np.asarray(values, np.float64) - narrow) if bounded else None)


def size(values: Any) -> Any:
    """Return the magnitudes, in float64."""
    return np.abs(values, dtype=np.float64)


def _result(value: Any, operands: tuple[Rounded, ...], inherit: Any, roundings: int = 2) -> Rounded:
    """Attach to an operation's value the error that it inherits, and that of its own roundings.

    There are two by default: ours, and that of the implementation being audited.
    """
    if all(operand.error is None for operand in operands):
        return Rounded(value)
    errors = (0.0 if operand.error is None else operand.error for operand in operands)
    return Rounded(value, inherit(*errors) + roundings * (UNIT * size(value) + TINY))


def _apply(function: int, x: Rounded, platform: Platform = HOST) -> Rounded:
    """Apply a rising function. A C library is within two ulps, or four roundings, on each side."""

    def at(points: Any) -> np.ndarray:
        return evaluate(function, np.ravel(points), platform).reshape(np.shape(points))

    def inherit(error: Any) -> np.ndarray:
        middle = x.wide().value
        # Below its domain a function is NaN, which fmax passes over.
        return np.fmax(at(middle + error) - at(middle), at(middle) - at(middle - error))

    return _result(at(x.value), (x,), inherit, roundings=8)


exp, expm1, log, log1p, tanh, sqrt = (partial(_apply, function) for function in range(6))


def hypot(a: Rounded, b: Rounded) -> Rounded:
    return _result(np.hypot(a.value, b.value), (a, b), lambda ea, eb: ea + eb, roundings=8)


def maximum(a: Rounded, other: Operand) -> Rounded:
    b = lift(other)
    return _result(np.maximum(a.value, b.value), (a, b), np.maximum)


def where(condition: Any, chosen: Operand, other: Operand) -> Rounded:
    a, b = lift(chosen), lift(other)
    value = np.where(condition, a.value, b.value)
    return _result(value, (a, b), lambda ea, eb: np.where(condition, ea, eb), roundings=0)


def where_negative(test: Rounded, chosen: Rounded, other: Rounded) -> Rounded:
    """Choose by a sign. Where rounding could turn the sign, either outcome is allowed."""
    result = where(test.value < 0, chosen, other)
    if test.error is None:
        return result
    gap = abs(chosen - other)
    doubt = np.where(size(test.value) <= test.error, gap.value + bound(gap), 0.0)
    return Rounded(result.value, bound(result) + doubt)


def total(terms: Rounded, axis: int) -> Rounded:
    """Add in order, in float64."""
    value = np.cumsum(terms.value, axis, np.float64).take([-1], axis)
    if terms.error is None:
        return Rounded(value)
    additions = 2.0**-52 * terms.value.shape[axis] * size(terms.value)
    return Rounded(value, (terms.error + additions).sum(axis, keepdims=True))


def bound(x: Rounded) -> np.ndarray:
    """Return the error in full shape: 0 if none is tracked, infinite if it is undefined."""
    error = 0.0 if x.error is None else np.where(np.isnan(x.error), np.inf, x.error)
    return np.broadcast_to(error, np.shape(x.value))


def side_by_side(columns: list[Rounded]) -> Rounded:
    value = np.hstack([column.value for column in columns])
    tracked = any(column.error is not None for column in columns)
    return Rounded(value, np.hstack([bound(column) for column in columns]) if tracked else None)


def summation_error(
    terms: np.ndarray,
    inexact: np.ndarray | bool = False,
    allreduce: Callable[[Any], Any] = lambda own: own,
    in_float32: bool = False,
) -> float:
    """Bound the error of a float64 sum of any of these terms, each used once, in any order.

    No partial sum exceeds A, the sum of magnitudes. Let q be float64's spacing at A: multiples
    of q add up exactly. Only a term off that grid brings bits that can be lost. Joining two
    sums that both hold such bits loses at most q/2. Adding multiples of q to one loses at most
    q in all, as each rounding moves its lowest bit up. So each such term costs at most 3q.
    Terms marked `inexact` stand for float64 numbers, and count as off the grid.
    `allreduce` adds what other workers find in their terms. If the sum is made `in_float32`, q is
    that type's spacing, and nothing else changes.

    >>> summation_error(np.float32([0.1, 0.2, 1000.0]))
    0.0
    >>> summation_error(np.float32([1e-6, 1e6])) > 0
    True
    """
    magnitude = allreduce(float(np.abs(terms).sum(dtype=np.float64)))
    if not math.isfinite(magnitude):
        return math.inf
    spacing = math.ulp(max(magnitude, 2.0**-149)) * (2**29 if in_float32 else 1)
    return 3 * spacing * allreduce(int(np.count_nonzero(_are_off_grid(terms, spacing) | inexact)))


@compiled()
def _are_off_grid(terms: np.ndarray, spacing: float) -> np.ndarray:
    """Say of each term whether it is no multiple of `spacing`, a power of two."""
    are_off, per_step = np.empty(len(terms), np.bool_), 1 / spacing
    for i in range(len(terms)):
        steps = np.float64(terms[i]) * per_step
        are_off[i] = steps != np.rint(steps)
    return are_off
