"""What each release of xgboost changes in the further objectives."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ..extensions.gradients import weighed, weighing
from ..extensions.objectives import FURTHER, Objectives, every_objective
from ..extensions.targets import with_several_targets
from ..objectives import Objective, Rule, saved_scale
from . import curvatures, intercepts
from .float32 import Float32, logf
from .objectives import (
    XGBOOST_3_5_OBJECTIVES,
    XGBOOST_OBJECTIVES,
    mean_unless_scaled,
    newton_intercept,
)


def in_single_precision(objective: Objective) -> Objective:
    """Make the link and the transform compute in float32."""

    def single(function: Callable[[Sequence[float]], list[float]]) -> Callable[..., list[float]]:
        return lambda numbers: [float(x) for x in function([Float32(x) for x in numbers])]

    return replace(objective, link=single(objective.link), transform=single(objective.transform))


def amended(objectives: Objectives, changes: dict[str, dict[str, Any]]) -> Objectives:
    return {name: replace(old, **changes.get(name, {})) for name, old in objectives.items()}


def floored_log(scores: Sequence[float]) -> list[float]:
    """Keep the margin finite when every label is 0 (3.5).

    >>> round(floored_log([0])[0], 1)
    -13.8
    """
    return [float(logf(max(scores[0], 1e-6)))]


SINGLE = {name: in_single_precision(objective) for name, objective in FURTHER.items()}
HINGE_GRADIENTS = weighing(lambda y, m, u, _: curvatures.hinge_never_flat(y, m, u))

CHANGES_3_4: dict[str, dict[str, Any]] = {
    "binary:logitraw": {"intercept": mean_unless_scaled},  # a probability, used as a margin
    "count:poisson": {
        "gradients": weighed(curvatures.poisson_a_step_ahead),
        "defaults": {"max_delta_step": 0.7},
    },
    "reg:gamma": {"intercept": mean_unless_scaled, "scales_positives": True, "saved": saved_scale},
    "reg:squaredlogerror": {
        "gradients": weighed(lambda y, m, _: curvatures.squared_log_divided_in_double(y, m)),
        "intercept": newton_intercept,
    },
    "reg:pseudohubererror": {"intercept": newton_intercept},
    "binary:hinge": {
        "gradients": HINGE_GRADIENTS,
        "intercept": newton_intercept,
        "label_rule": Rule(),
    },
    "reg:absoluteerror": {"intercept": intercepts.step_from_mean},
    "reg:quantileerror": {
        "intercept": lambda data, p: [intercepts.quantile_3_4(data, a) for a in p.quantile_alpha]
    },
    "survival:cox": {"intercept": newton_intercept},
    # Pairs pull equally both ways, so these intercepts are nothing but rounding error.
    "rank:pairwise": {"intercept": newton_intercept},
    "rank:ndcg": {"intercept": newton_intercept},
    "rank:map": {"intercept": newton_intercept},
}

CHANGES_3_5: dict[str, dict[str, Any]] = {
    "count:poisson": {
        "gradients": weighing(lambda y, m, u, _: curvatures.poisson_blended(y, m, u)),
        "link": floored_log,
        "saved": lambda params: {},
    },
    "reg:gamma": {"gradients": weighed(lambda y, m, _: curvatures.gamma_blended(y, m))},
    "reg:tweedie": {
        "gradients": weighing(
            lambda y, m, u, p: curvatures.tweedie_blended(y, m, u, p.tweedie_variance_power)
        ),
        "link": floored_log,
    },
    "reg:pseudohubererror": {
        "gradients": weighed(
            lambda y, m, p: curvatures.pseudo_huber_from_above(y, m, p.huber_slope)
        ),
        "intercept": newton_intercept,
    },
    "binary:hinge": {"gradients": HINGE_GRADIENTS},
    "survival:cox": {"link": floored_log},
}

# 3.2 has no expectiles. For the other two it refits each leaf afterwards: another algorithm.
NOT_IN_3_2 = {"reg:absoluteerror", "reg:quantileerror", "reg:expectileerror"}

XGBOOST_3_4 = with_several_targets(
    amended(every_objective(XGBOOST_OBJECTIVES, SINGLE), CHANGES_3_4)
)
XGBOOST_3_2 = {name: loss for name, loss in XGBOOST_3_4.items() if name not in NOT_IN_3_2}
XGBOOST_3_5 = with_several_targets(
    amended(every_objective(XGBOOST_3_5_OBJECTIVES, SINGLE), CHANGES_3_5)
)
