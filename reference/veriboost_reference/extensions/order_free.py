"""`order_free`: a model that does not depend on the order of the rows. xgboost has no such mode.

Order enters xgboost's models twice: its sketch is an approximation, and each addition rounds. Here
cuts are the true quantiles, and no sum rounds before its end.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..library.float32 import f32
from ..library.losses import centred_logs
from ..library.thresholds import outer_edges_3_4
from ..method.boosting import Edges, sketch_weights
from ..method.data import Dataset, column
from ..method.objective import Sums
from ..method.sketch import WeightedValue, present, summarise
from ..method.tree import Node
from ..parameters import Parameters
from .booster import ExtendedBooster
from .categories import category_edges

LARGEST_FLOAT32 = (2 - 2**-23) * 2**127
# Their gradients look beyond their own row: at the spread of all residuals, or at ranks.
NOT_ROW_BY_ROW = ("reg:absoluteerror", "reg:quantileerror", "survival:cox", "rank:")


def grid_step(terms: Sequence[float]) -> float:
    """Return a power of two of which no sum of these terms can reach 2⁵² times.

    Double precision holds every such multiple, so terms on this grid add up without rounding.

    >>> grid_step([-3, 1, 0.1]) == 4 * 4 / 2**52  # the terms are under 4, and fewer than 4
    True
    """
    if not all(map(math.isfinite, terms)):
        raise ValueError("A gradient is not finite, so no sum can be exact.")
    _, exponent = math.frexp(max(map(abs, terms)))
    return 2.0 ** (exponent + len(terms).bit_length() - 52)


def on_grid(terms: Sequence[float]) -> list[float]:
    """Round each term to the nearest multiple of the step. Only the very small ones move.

    >>> on_grid([2.0**40, 0.5, 0.001])
    [1099511627776.0, 0.5, 0.001953125]
    """
    step = grid_step(terms)
    return [round(term / step) * step for term in terms]


def weights_on_grid(weights: Sequence[float]) -> list[float]:
    """Round likewise, but leave every row that has any weight at least one step of it.

    >>> on_grid([1, 1e-30])[1], weights_on_grid([1, 1e-30])[1] == grid_step([1, 1e-30])
    (0.0, True)
    """
    step, pairs = grid_step(weights), zip(weights, on_grid(weights), strict=True)
    return [max(rounded, step) if weight > 0 else rounded for weight, rounded in pairs]


def true_quantiles(column: Sequence[WeightedValue], max_bin: int) -> list[float]:
    """Cut at the value that takes the running weight past k/`max_bin` of the whole, for each k.

    A value that does so twice gets a bin to itself, as does every value if there is room.
    Weights must be whole numbers.

    >>> true_quantiles([(value, 1) for value in range(20)], max_bin=4)
    [5, 10, 15]
    >>> true_quantiles(list(zip(range(6), [1, 1, 20, 1, 1, 1])), max_bin=4)
    [2, 3]
    """
    summary = summarise((value, weight) for value, weight in column if weight > 0)
    if len(summary) <= max_bin:
        return [entry.value for entry in summary[1:]]
    whole = summary[-1].high
    places = [
        next(i for i, entry in enumerate(summary) if entry.high * max_bin > k * whole)
        for k in range(max_bin)
    ]
    chosen = {*places, *(place + 1 for place in places if places.count(place) > 1)}
    return [entry.value for i, entry in enumerate(summary) if i in chosen and i > 0]


def true_edges(column: Sequence[WeightedValue], max_bin: int) -> list[float]:
    """Put the outer edges around every value, even one of no weight."""
    lower, upper = outer_edges_3_4(max((value for value, _ in column), default=0))
    return [lower, *true_quantiles(column, max_bin), upper]


class OrderFreeBooster(ExtendedBooster):
    def fit_forest(self, gradients: Sequence[Sums]) -> list[Node]:
        """Give each output one grid for its gradients, and one for its hessians."""
        slopes = on_grid([pair.gradient for pair in gradients])
        curvatures = weights_on_grid([pair.hessian for pair in gradients])
        return super().fit_forest(list(map(Sums, slopes, curvatures)))

    def sketch(self, data: Dataset, gradients: Sequence[Sums], members: Sequence[int]) -> Edges:
        """Count the weights in steps of their own grid."""
        params = self.params
        weights = [
            min(w, LARGEST_FLOAT32) for w in sketch_weights(data, gradients, members, params)
        ]
        step = grid_step(weights)
        steps = [int(weight / step) for weight in weights_on_grid(weights)]
        return [
            category_edges(column(data.rows, feature))
            if feature in params.categorical_features
            else true_edges(present(column(data.rows, feature), steps), params.max_bin)
            for feature in range(data.num_feature)
        ]


# The intercepts keep their formulas. `math.fsum` adds exactly, and rounds once.


def exact_mean(data: Dataset) -> float:
    """Return Σ weight·label / Σ weight.

    >>> exact_mean(Dataset([[0]] * 3, labels=[2.0**60, 3, -(2.0**60)]))
    1.0
    """
    products = [label * weight for label, weight in zip(data.labels, data.weights, strict=True)]
    return f32(math.fsum(products) / math.fsum(data.weights))


def exact_total(parts: Iterable[Sums]) -> Sums:
    pairs = list(parts)
    return Sums(math.fsum(s.gradient for s in pairs), math.fsum(s.hessian for s in pairs))


def exact_log_shares(data: Dataset, params: Parameters) -> list[float]:
    rows = list(zip(data.labels, data.weights, strict=True))
    class_weights = [math.fsum(w for y, w in rows if y == k) for k in range(params.num_class)]
    return centred_logs(class_weights, math.fsum(data.weights), params.dialect.log_share)


def with_exact_intercept(params: Parameters) -> Parameters:
    if params.objective.startswith(NOT_ROW_BY_ROW):
        raise ValueError(f"objective {params.objective!r} is not supported with order_free.")
    loss = (
        replace(params.loss, intercept=exact_log_shares) if params.loss.multiclass else params.loss
    )
    dialect = replace(
        params.dialect, mean=exact_mean, total=exact_total, objectives={params.objective: loss}
    )
    return replace(params, dialect=dialect)
