"""Reading and spelling single parameter values, which come as numbers or as xgboost's strings.

A reader takes the parameter's name and what the user gave. It returns a value of built-in types, so
that parameters can be pickled as they are.
"""

import json
import math
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import numpy as np

from veriboost.settings.decimals import read_decimal
from veriboost.settings.errors import XGBoostError, invalid, mistyped, unknown_choice

Reader = Callable[[str, Any], Any]

INT32_MAX = 2**31 - 1
FLOAT32_MAX = float(np.finfo(np.float32).max)
_FLAGS = {"0": False, "false": False, "1": True, "true": True}


def is_pair(value: Any) -> bool:
    return isinstance(value, tuple | list) and len(value) == 2


def listed(name: str, items: str, value: Any) -> list[Any]:
    """An argument that holds several items, or None for no items."""
    if value is not None and not np.iterable(value):
        raise mistyped(name, f"a list of {items}", value)
    return [] if value is None else list(value)


def pick(arguments: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Return some of a function's `locals()`, to pass them on under the same names."""
    return {name: arguments[name] for name in names}


def check_functions(**arguments: Any) -> None:
    for name, value in arguments.items():
        if value is not None and not callable(value):
            raise mistyped(name, "a function", value)


def as_float(value: Any) -> float:
    """NaN for anything that is not a number, so that every range check then fails."""
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def real(wanted: str, allows: Callable[[float], bool], *, nearest: bool = False) -> Reader:
    """A reader of float32 values. xgboost rounds to the `nearest` only the items of a list."""

    def read(name: str, value: Any) -> float:
        number = as_float(value)
        if abs(number) <= FLOAT32_MAX:
            parsed = None if nearest else read_decimal(str(value))
            number = float(np.float32(number)) if parsed is None else parsed
        if not (abs(number) <= FLOAT32_MAX and allows(number)):
            raise invalid(name, wanted, value)
        return number

    return read


def non_negative_double(name: str, value: Any) -> float:
    """The reader of the one parameter that xgboost keeps as a float64."""
    non_negative(name, value)
    return read_decimal(str(value), np.float64) or as_float(value)


def whole(low: int, high: int = INT32_MAX) -> Reader:
    def read(name: str, value: Any) -> int:
        number = as_float(value)
        if not (number.is_integer() and low <= number <= high):
            raise invalid(name, f"a whole number from {low} to {high}", value)
        try:
            return int(value)  # exact beyond 2**53, which a seed may be
        except ValueError:
            return int(number)

    return read


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if str(value) not in choices:
        raise unknown_choice(name, value, choices)
    return str(value)


def choice(*choices: str) -> Reader:
    return lambda name, value: one_of(name, value, choices)


def text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise mistyped(name, "a string", value)
    return str(value)


def flag(name: str, value: Any) -> bool:
    if str(value).lower() not in _FLAGS:
        raise invalid(name, "true or false", value)
    return _FLAGS[str(value).lower()]


def _items(value: Any) -> list[Any]:
    """The items of a sequence, of its spelling such as "(1, 0)", or of a lone value."""
    if isinstance(value, str):
        return [item for item in value.strip("()[] ").split(",") if item.strip()]
    if isinstance(value, np.ndarray):
        return value.ravel().tolist()
    return list(value) if np.iterable(value) else [value]


def several(read_item: Reader) -> Reader:
    def read(name: str, value: Any) -> tuple[Any, ...]:
        return tuple(read_item(name, item) for item in _items(value))

    return read


def names(name: str, value: Any) -> tuple[str, ...]:
    items = value if isinstance(value, list | tuple | set) else [value]
    return tuple(text(name, item) for item in items)


def booster(name: str, value: Any) -> str:
    if str(value) == "gblinear":
        raise XGBoostError("booster='gblinear' is not supported; veriboost trains only trees.")
    return one_of(name, value, ("gbtree", "dart"))


def updaters(name: str, value: Any) -> tuple[str, ...]:
    given = tuple(str(item).strip() for item in _items(value))
    if not given or not set(given) <= {"refresh", "prune"}:
        wanted = "'refresh', 'prune' or both, since tree_method says how new trees grow"
        raise invalid(name, wanted, value)
    return given


def directions(name: str, value: Any) -> tuple[int, ...] | dict[str, int]:
    """Monotone constraints: -1, 0 or 1, by position or by feature name."""
    direction = whole(-1, 1)
    if isinstance(value, Mapping):
        return {str(key): direction(f"{name}[{key!r}]", item) for key, item in value.items()}
    return several(direction)(f"Each entry of {name}", value)


def feature_groups(name: str, value: Any) -> tuple[tuple[int | str, ...], ...]:
    """Interaction constraints: lists of feature names or positions."""
    try:
        groups = list(json.loads(value or "[]") if isinstance(value, str) else value)
    except (TypeError, ValueError, RecursionError):
        groups = [None]
    if not all(np.iterable(group) and not isinstance(group, str) for group in groups):
        raise invalid(name, "a list of lists of features", value)
    if not groups and isinstance(value, list | str) and value != "":
        groups = [[]]  # to xgboost, an empty list lets no two features share a path
    position = whole(0)
    return tuple(
        tuple(
            str(item) if isinstance(item, str) else position(f"A feature in {name}", item)
            for item in group
        )
        for group in groups
    )


finite_numbers = several(real("a finite number", lambda x: True, nearest=True))
fractions = several(real("from 0 to 1", lambda x: 0 <= x <= 1, nearest=True))
non_negative = real("a finite number, 0 or more", lambda x: x >= 0)
positive = real("a finite number above 0", lambda x: x > 0)
fraction = real("from 0 to 1", lambda x: 0 <= x <= 1)
positive_fraction = real("above 0 and at most 1", lambda x: 0 < x <= 1)


def spell(value: Any) -> str:
    """A parameter's value as the string that xgboost would store."""
    if isinstance(value, bool):
        return str(int(value))
    if isinstance(value, float):
        # Without an exponent, a small number comes back exactly through `read_decimal`.
        small = 1e-10 < value < 1e-4
        return f"{value:.19f}" if small else f"{float(np.float32(value)):.9g}"
    if isinstance(value, tuple):
        return f"[{','.join(map(shortest, value))}]"
    return str(value)


def shortest(number: float) -> str:
    """Return the fewest digits that give this float32, in xgboost's scientific notation."""
    digits = np.format_float_scientific(np.float32(number), trim="-", exp_digits=1)
    return digits.replace("e+", "E").replace("e", "E")
