"""A dialect holds every rule on which the paper and the versions of xgboost disagree."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from typing import cast

from .library import cuts, gains, thresholds
from .library.decimals import parse_parameter
from .library.draws import Sampler32, Sampler34
from .library.float32 import Float32, f32, logf
from .method.objective import Sums, leaf_weight, split_gain
from .method.sampling import Sampler
from .method.sketch import WeightedValue, weighted_quantiles
from .method.splits import heavy_enough, midpoint
from .objectives import PAPER_OBJECTIVES, XGBOOST_OBJECTIVES, Objective
from .parameters import Parameters

Sketch = Callable[[Sequence[WeightedValue], int], list[float]]


@dataclass(frozen=True)
class Dialect:
    # Numbers
    read: Callable[[float], float]  # an input
    read_parameter: Callable[[float], float]
    rounded: Callable[[float], float]  # a result that is stored
    reported: Callable[[float], float]  # the type of metrics' terms and of importances
    log: Callable[[float], float]
    objectives: Mapping[str, Objective]
    untrained_intercept: float | None  # kept by a model of no rounds, in place of an estimate
    # Weights and gains
    leaf_weight: Callable[[Sums, Parameters], float]
    split_gain: Callable[[Sums, Sums, Sums, Parameters], float]
    allows_child: Callable[[Sums, float], bool]  # given `min_child_weight`
    improves: Callable[[float, float], bool]  # is a gain worth anything, `gamma` aside?
    pays: Callable[[float, float], bool]  # is it worth `gamma`?
    largest_step: int  # the most splits made at a time; 0 for a whole level
    # The exact method
    skips_upward_scan: Callable[[Sequence[float]], bool]
    threshold_between: Callable[[float, float], float]
    threshold_beyond: Callable[[float, bool], float]
    # Bins
    streaming_edges: Sketch  # made once
    sorted_edges: Sketch  # made for every tree
    sketch_weight: Callable[[float, float], float]  # from a row's hessian and sample weight
    # Samples
    sampler: Callable[[Parameters], Sampler]
    # The model file
    version: tuple[int, int, int]
    attributes: Mapping[str, str] = field(default_factory=dict)


def quantile_edges(column: Sequence[WeightedValue], max_bin: int) -> list[float]:
    return [-math.inf, *weighted_quantiles(column, max_bin), math.inf]


def as_written(number: float) -> float:
    """Return the fraction that a number's digits spell.

    >>> as_written(0.3)
    Fraction(3, 10)
    """
    return cast(float, Fraction(str(number))) if math.isfinite(number) else number


PAPER = Dialect(
    read=float,
    read_parameter=float,
    rounded=lambda number: number,
    reported=lambda number: number,
    log=math.log,
    objectives=PAPER_OBJECTIVES,
    untrained_intercept=None,
    leaf_weight=lambda sums, params: leaf_weight(sums, params.penalty),
    split_gain=lambda left, right, parent, params: split_gain(left, right, parent, params.penalty),
    allows_child=heavy_enough,
    improves=lambda gain, gamma: gain + gamma > 0,
    pays=lambda gain, gamma: gain > 0,
    largest_step=0,
    skips_upward_scan=lambda column: False,
    threshold_between=midpoint,
    threshold_beyond=lambda last, upward: math.inf if upward else -math.inf,
    streaming_edges=quantile_edges,
    sorted_edges=quantile_edges,
    sketch_weight=lambda hessian, sample_weight: hessian,
    sampler=Sampler,
    version=(3, 4, 1),
    attributes={"veriboost_dialect": "paper"},
)

PAPER_IN_FRACTIONS = replace(PAPER, read=as_written, read_parameter=as_written, rounded=as_written)

XGBOOST_3_4 = Dialect(
    read=f32,
    read_parameter=parse_parameter,
    rounded=f32,
    reported=Float32,
    log=logf,
    objectives=XGBOOST_OBJECTIVES,
    untrained_intercept=0.5,
    leaf_weight=gains.rounded_weight,
    split_gain=partial(gains.unhalved_gain, gains.score_from_weight),
    allows_child=gains.heavy_and_curved,
    improves=gains.above_noise,
    pays=gains.reaches_gamma,
    largest_step=gains.LARGEST_STEP,
    skips_upward_scan=thresholds.complete_or_constant,
    threshold_between=thresholds.rounded_midpoint,
    threshold_beyond=thresholds.step_beyond,
    streaming_edges=cuts.streaming_edges_3_4,
    sorted_edges=cuts.sorted_edges_3_4,
    sketch_weight=cuts.weighted_twice,
    sampler=Sampler34,
    version=(3, 4, 1),
)

XGBOOST_3_2 = replace(
    XGBOOST_3_4,
    leaf_weight=gains.weight_unless_light,
    split_gain=partial(gains.unhalved_gain, gains.score_from_quotient),
    allows_child=heavy_enough,
    streaming_edges=cuts.streaming_edges_3_2,
    sorted_edges=cuts.sorted_edges_3_2,
    sampler=Sampler32,
    version=(3, 2, 0),
)

DIALECTS = {"3.4": XGBOOST_3_4, "3.2": XGBOOST_3_2, "paper": PAPER}
