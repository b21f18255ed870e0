"""A dialect holds every rule on which the paper and the versions of xgboost disagree."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from typing import cast

from .extensions.categories import mean_step
from .extensions.constraints import Fit, bounded_gain
from .extensions.metrics import poisson_surprise, pseudo_huber
from .extensions.objectives import ALL_PAPER_OBJECTIVES
from .extensions.sampling import ExtendedSampler
from .library import bounded_gains, cuts, further_objectives, gains, growth, metrics, thresholds
from .library.decimals import parse_parameter
from .library.draws import Sampler32, Sampler34, Sampler35
from .library.float32 import Float32, f32, logf
from .library.losses import add_in_blocks, capped_sigmoid, label_mean
from .method.data import Dataset, add_up, weighted_mean
from .method.growing import Proposal, take_level
from .method.losses import sigmoid
from .method.objective import Sums, leaf_weight, split_gain, total
from .method.sketch import WeightedValue, weighted_quantiles
from .method.splits import Candidate, heavy_enough, midpoint
from .objectives import Objective
from .parameters import Parameters

Sketch = Callable[[Sequence[WeightedValue], int], list[float]]


@dataclass(frozen=True)
class Dialect:
    # Numbers
    read: Callable[[float], float]  # an input
    read_parameter: Callable[[float], float]
    rounded: Callable[[float], float]  # a result that is stored
    number: Callable[[float], float]  # the type in which losses, metrics and importances are worked
    log: Callable[[float], float]
    log_share: Callable[[float], float]  # of a class, for the intercept
    sigmoid: Callable[[float], float]
    long_sum: Callable[[Iterable[float]], float]  # of one term for each row
    mean: Callable[[Dataset], float]  # of the labels
    total: Callable[[Iterable[Sums]], Sums]  # of all rows, for an intercept
    objectives: Mapping[str, Objective]
    untrained_intercept: float | None  # kept by a model of no rounds, in place of an estimate
    # Weights and gains
    leaf_weight: Callable[[Sums, Parameters], float]
    split_gain: Callable[[Sums, Sums, Sums, Parameters], float]
    allows_child: Callable[[Sums, float], bool]  # given `min_child_weight`
    improves: Callable[[float, float], bool]  # is a gain worth anything, `gamma` aside?
    pays: Callable[[float, float], bool]  # is it worth `gamma`?
    # Growth
    accepts: Callable[[Candidate], bool]  # a node's best split, `gamma` aside
    take_level: Callable[[list[Proposal], Parameters], list[Proposal]]
    searches_children: Callable[[Candidate, Parameters], bool]
    # The exact method
    skips_upward_scan: Callable[[Sequence[float]], bool]
    threshold_between: Callable[[float, float], float]
    threshold_beyond: Callable[[float, bool], float]
    # Bins
    streaming_edges: Sketch  # made once
    sorted_edges: Sketch  # made for every tree
    sketch_weight: Callable[[float, float], float]  # from a row's hessian and sample weight
    query_sketch_weights: Callable[[Dataset], Sequence[float]]  # sample weights, in ranking
    routes_by_bin: Callable[[Dataset, Parameters], bool]
    # Samples
    sampler: Callable[[Parameters], ExtendedSampler]
    # Categories and constraints
    max_cat_to_onehot: int  # the default
    category_key: Callable[[Sums, Parameters], float]
    constrains: Callable[[Sequence[int]], bool]  # do these monotone constraints count as any?
    bounded_gain: Callable[[Fit, Fit, Fit, Parameters], float]
    weight_between: Callable[[float, float], float]
    counts_rows_as_features: bool  # at the root, under exact with interaction constraints
    # Metrics
    poisson_surprise: Callable[[float, float], float]
    pseudo_huber: Callable[[float, float, float], float]
    scores_weightless_rows: bool  # so that an infinite term times 0 spoils a metric
    weighs_hopeless_queries: bool  # those without a relevant row, under ndcg
    default_metric_forgets_scale: bool  # of survival:aft
    # The model file
    stored_gain: Callable[[float, float], float]  # from a split's gain and `gamma`
    shrinks_base_weights: bool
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
    number=lambda number: number,
    log=math.log,
    log_share=math.log,
    sigmoid=sigmoid,
    long_sum=add_up,
    mean=lambda data: weighted_mean(data.labels, data.weights),
    total=total,
    objectives=ALL_PAPER_OBJECTIVES,
    untrained_intercept=None,
    leaf_weight=lambda sums, params: leaf_weight(sums, params.penalty),
    split_gain=lambda left, right, parent, params: split_gain(left, right, parent, params.penalty),
    allows_child=heavy_enough,
    improves=lambda gain, gamma: gain + gamma > 0,
    pays=lambda gain, gamma: gain > 0,
    accepts=lambda best: True,
    take_level=take_level,
    searches_children=lambda best, params: True,
    skips_upward_scan=lambda column: False,
    threshold_between=midpoint,
    threshold_beyond=lambda last, upward: math.inf if upward else -math.inf,
    streaming_edges=quantile_edges,
    sorted_edges=quantile_edges,
    sketch_weight=lambda hessian, sample_weight: hessian,
    query_sketch_weights=lambda data: data.weights,
    routes_by_bin=lambda data, params: True,
    sampler=ExtendedSampler,
    max_cat_to_onehot=4,
    category_key=lambda sums, params: mean_step(sums),
    constrains=any,
    bounded_gain=lambda left, right, parent, params: bounded_gain(
        left, right, parent, params.penalty
    ),
    weight_between=midpoint,
    counts_rows_as_features=False,
    poisson_surprise=poisson_surprise,
    pseudo_huber=pseudo_huber,
    scores_weightless_rows=False,
    weighs_hopeless_queries=True,
    default_metric_forgets_scale=False,
    stored_gain=lambda gain, gamma: 2 * (gain + gamma),  # the bracket, as xgboost's readers expect
    shrinks_base_weights=True,
    version=(3, 4, 1),
    attributes={"veriboost_dialect": "paper"},
)

PAPER_IN_FRACTIONS = replace(PAPER, read=as_written, read_parameter=as_written, rounded=as_written)

XGBOOST_3_4 = Dialect(
    read=f32,
    read_parameter=parse_parameter,
    rounded=f32,
    number=Float32,
    log=logf,
    log_share=logf,
    sigmoid=capped_sigmoid,
    long_sum=add_up,
    mean=label_mean,
    total=total,
    objectives=further_objectives.XGBOOST_3_4,
    untrained_intercept=0.5,
    leaf_weight=gains.rounded_weight,
    split_gain=partial(gains.unhalved_gain, gains.score_from_weight),
    allows_child=gains.heavy_and_curved,
    improves=gains.above_noise,
    pays=gains.reaches_gamma,
    accepts=growth.both_children_curved,
    take_level=growth.take_batch_or_give_up,
    searches_children=lambda best, params: True,
    skips_upward_scan=thresholds.complete_or_constant,
    threshold_between=thresholds.rounded_midpoint,
    threshold_beyond=thresholds.step_beyond,
    streaming_edges=cuts.streaming_edges_3_4,
    sorted_edges=cuts.sorted_edges_3_4,
    sketch_weight=cuts.weighted_twice,
    query_sketch_weights=lambda data: data.weights,
    routes_by_bin=lambda data, params: True,
    sampler=Sampler34,
    max_cat_to_onehot=4,
    category_key=gains.rounded_weight,
    constrains=any,
    bounded_gain=bounded_gains.gain_3_4,
    weight_between=bounded_gains.half_the_sum,
    counts_rows_as_features=True,
    poisson_surprise=poisson_surprise,
    pseudo_huber=pseudo_huber,
    scores_weightless_rows=True,
    weighs_hopeless_queries=False,
    default_metric_forgets_scale=True,
    stored_gain=lambda gain, gamma: gain,
    shrinks_base_weights=True,
    version=(3, 4, 1),
)

XGBOOST_3_2 = replace(
    XGBOOST_3_4,
    routes_by_bin=thresholds.lone_tree,
    objectives=further_objectives.XGBOOST_3_2,
    leaf_weight=gains.weight_unless_light,
    split_gain=partial(gains.unhalved_gain, gains.score_from_quotient),
    allows_child=heavy_enough,
    streaming_edges=cuts.streaming_edges_3_2,
    sorted_edges=cuts.sorted_edges_3_2,
    query_sketch_weights=cuts.one_row_late,
    sampler=Sampler32,
    category_key=gains.weight_unless_light,
    constrains=bool,
    bounded_gain=bounded_gains.gain_3_2,
    version=(3, 2, 0),
)

XGBOOST_3_5 = replace(
    XGBOOST_3_4,
    log_share=math.log,
    long_sum=add_in_blocks,
    mean=partial(label_mean, add=add_in_blocks),
    objectives=further_objectives.XGBOOST_3_5,
    untrained_intercept=None,
    split_gain=gains.gain_3_5,
    improves=lambda gain, gamma: 0 < gain < math.inf,
    take_level=growth.take_batch,
    searches_children=growth.either_child_divisible,
    routes_by_bin=thresholds.without_base_margin,
    sampler=Sampler35,
    max_cat_to_onehot=2**32 - 1,
    category_key=lambda sums, params: f32(mean_step(sums)),
    bounded_gain=bounded_gains.gain_3_5,
    weight_between=bounded_gains.half_the_way,
    counts_rows_as_features=False,
    poisson_surprise=metrics.poisson_surprise_in_double,
    pseudo_huber=metrics.pseudo_huber_in_double,
    scores_weightless_rows=False,
    weighs_hopeless_queries=True,
    shrinks_base_weights=False,
    version=(3, 5, 0),
)

DIALECTS = {"3.2": XGBOOST_3_2, "3.4": XGBOOST_3_4, "3.5": XGBOOST_3_5, "paper": PAPER}
RELEASES = [name for name in DIALECTS if name != "paper"]
