"""Where xgboost puts a threshold, and which of several tied ones it finds first."""

import math
from collections.abc import Sequence

from ..method.data import Dataset, is_missing
from ..method.splits import midpoint
from ..parameters import Parameters
from .float32 import Float32, f32


def rounded_midpoint(passed: float, following: float) -> float:
    """Return the midpoint, or the value just passed if it rounds to the following one.

    Between adjacent floats that is right going down. Going up it sends both values right.

    >>> rounded_midpoint(60, 90), rounded_midpoint(2**24 + 2, 2**24 + 4) == 2**24 + 2
    (75.0, True)
    """
    middle = float(midpoint(Float32(passed), following))
    return passed if middle == following else middle


def step_beyond(last: float, upward: bool) -> float:
    """Return a threshold past the last value of a scan, by that value's own size.

    >>> step_beyond(100, upward=True), step_beyond(100, upward=False)
    (200.0, 0.0)
    """
    step = abs(Float32(last)) + 1e-6
    return float(last + step if upward else last - step)


def complete_or_constant(column: Sequence[float]) -> bool:
    """Say whether one scan is enough, judging by the whole training column.

    The exact method then scans only downward. So it takes the highest of tied thresholds and
    sends missing values left, where hist takes the lowest and sends them right.

    >>> [complete_or_constant(c) for c in ([1, 2], [1, 1, math.nan], [1, 2, math.nan])]
    [True, True, False]
    """
    values = [value for value in column if not is_missing(value)]
    return len(values) == len(column) or len(set(values)) == 1


def outer_edges_3_2(smallest: float, largest: float) -> tuple[float, float]:
    """Return finite edges around a column, each worked out in double precision.

    >>> outer_edges_3_2(-1000, 1000)
    (-2000.0, 2000.0)

    Above a hugely negative column the gap is lost in rounding:

    >>> outer_edges_3_2(-1e30, -1e30)[1]
    0.0
    """
    gap = f32(1e-5)
    return f32(smallest - abs(smallest) - gap), f32(largest + (abs(largest) + gap))


def outer_edges_3_4(largest: float) -> tuple[float, float]:
    """Return −∞ and an upper edge worked out in single precision.

    >>> outer_edges_3_4(1000)
    (-inf, 2000.0)
    """
    return -math.inf, float(largest + (abs(Float32(largest)) + 1e-5))


def lone_tree(data: Dataset, params: Parameters) -> bool:
    """Say whether margins follow the rows' bins. For a forest in 3.2 they follow the values."""
    return params.num_parallel_tree == 1


def without_base_margin(data: Dataset, params: Parameters) -> bool:
    """In 3.5 they follow the values if there is a base margin."""
    return data.base_margin is None
