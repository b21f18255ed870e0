"""The table of what to draw for each objective: labels, intercepts, metrics and parameters.

An entry here is all that a new objective needs in the suite. The groups at the end follow from it,
and from what the reference says of the objective.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hypothesis import strategies as st
from veriboost_reference.dialects import DIALECTS
from veriboost_reference.objectives.registry import objectives_of

from ... import oracle
from ..capabilities import CORE_OBJECTIVES
from .choices import optionally


@dataclass(frozen=True)
class Objective:
    """The values that an objective's examples are drawn from.

    An example takes all its labels from one list in `labels`. The first list and the first two
    `base_scores` must be moderate, as they serve the portable examples.
    """

    labels: list[Sequence[Any]]
    base_scores: Sequence[float]
    metrics: Sequence[str]
    params: st.SearchStrategy[dict[str, Any]]


def _alphas(name: str) -> st.SearchStrategy[dict[str, Any]]:
    return st.fixed_dictionaries({name: st.sampled_from([[0.5], [0.3], [0.1, 0.5, 0.9], [0, 1]])})


REALS: list[Sequence[float]] = [
    [0, 1, 2, -3, 5, 8, -1.5, 0.25, 13],
    [0, 1],
    [0, 1, 2, 3],
    [-1, 1],
    [0.1, 0.2, 0.3, -0.7],
    [0, 1e-3, 2e-3, -1e-3],  # gains near the floor of 1e-6
    [1e6, 1e6 + 1, 1e6 + 3],
    [0, 1e12, -3e12],
    [1e-6, 1, -1e3, 1e6],  # float64 cannot add these exactly
]
_COUNTS: list[Sequence[float]] = [[1, 0, 2, 3, 7], [0, 0, 0, 1], [400, 500, 700]]
_SIZES: list[Sequence[float]] = [[1, 2, 0.5, 3.5, 8], [0.01, 1, 100]]
_POSITIVE_SCORES = [1, 2.5, 0.5, 100]
_BITS: list[Sequence[float]] = [[0, 1], [0, 0, 0, 1]]
_GRADES: list[Sequence[float]] = [[0, 1, 2, 3], [0, 0, 0, 1]]
_PLAIN = optionally()
_PAIRS = optionally(
    lambdarank_pair_method=["mean"],
    lambdarank_num_pair_per_sample=[1, 3],
    lambdarank_normalization=[False],
    lambdarank_score_normalization=[False],
    ndcg_exp_gain=[False],
    lambdarank_unbiased=[False, True],
    lambdarank_bias_norm=[0, 0.5, 3.61],
)
_SCALED = optionally(scale_pos_weight=[1, 3, 0.5, 6.72])
_CLASSES = Objective(
    [range(3)],
    [0.5, 0, -2],
    ["mlogloss", "merror", "auc", "aucpr"],
    st.fixed_dictionaries({"num_class": st.sampled_from([3, 2, 4])}),
)

OBJECTIVES = {
    "reg:squarederror": Objective(REALS, [0, 0.5, -3, 1e3], ["rmse", "mae", "mape"], _SCALED),
    "binary:logistic": Objective(
        [[0, 1], [0, 1], [0, 0, 0, 1], [0, 0.25, 0.5, 1], [0.1, 0.3, 0.9], [1]],
        [0.5, 0.3, 0.9, 1e-7],
        ["logloss", "error", "error@0.7", "rmse", "auc", "aucpr"],
        _SCALED,
    ),
    "multi:softprob": _CLASSES,
    "multi:softmax": _CLASSES,
    "count:poisson": Objective(_COUNTS, _POSITIVE_SCORES, ["poisson-nloglik", "rmse"], _PLAIN),
    "reg:gamma": Objective(_SIZES, _POSITIVE_SCORES, ["gamma-deviance", "gamma-nloglik"], _SCALED),
    "reg:tweedie": Objective(
        _COUNTS + _SIZES,
        _POSITIVE_SCORES,
        ["tweedie-nloglik@1.5", "tweedie-nloglik@1.2"],
        optionally(tweedie_variance_power=[1.2, 1.9, 1.01]),
    ),
    "reg:absoluteerror": Objective(REALS, [0, 0.5], ["mae"], _PLAIN),
    "reg:quantileerror": Objective(REALS, [0, 0.5], ["quantile"], _alphas("quantile_alpha")),
    "reg:expectileerror": Objective(REALS, [0, 0.5], ["expectile"], _alphas("expectile_alpha")),
    "reg:logistic": Objective(
        [[0, 0.25, 0.5, 1], [0, 1]], [0.5, 0.3], ["rmse", "logloss"], _SCALED
    ),
    "binary:logitraw": Objective(_BITS, [0.5, 0.3], ["auc", "error"], _SCALED),
    "binary:hinge": Objective(_BITS, [0.5, 0, 1], ["error"], _PLAIN),
    "reg:squaredlogerror": Objective([*_SIZES, [-0.5, 0, 9]], [1, 0.5], ["rmsle"], _PLAIN),
    "reg:squaredlog1perror": Objective(
        [*_SIZES, [-0.5, 0, 9]], [1, 0.5, -0.9], ["rmsle", "rmse"], _PLAIN
    ),
    "reg:normal": Objective(REALS, [0, 0.5, -3], ["normal-nloglik"], _PLAIN),
    "reg:pseudohubererror": Objective(
        REALS, [0, 0.5], ["mphe"], optionally(huber_slope=[0.5, 3.61])
    ),
    # A negative time is a censored one.
    "survival:cox": Objective(
        [[1, 2, -2, 3, -5, 8, 0.5], [1, 2]], [1, 0.5], ["cox-nloglik"], _PLAIN
    ),
    "survival:aft": Objective(
        [[(1, 1), (2.5, 2.5), (0, 2), (3, math.inf), (1, 4)], [(0.01, 0.01), (100, math.inf)]],
        _POSITIVE_SCORES,
        ["aft-nloglik", "interval-regression-accuracy"],
        optionally(
            aft_loss_distribution=["logistic", "extreme"],
            aft_loss_distribution_scale=[0.5, 2, 0.02],
        ),
    ),
    "rank:ndcg": Objective(_GRADES, [0.5, 0], ["ndcg", "ndcg@2", "ndcg@3-"], _PAIRS),
    "rank:pairwise": Objective(_GRADES, [0.5, 0], ["ndcg@3", "ndcg-", "auc"], _PAIRS),
    "rank:map": Objective(_BITS, [0.5, 0], ["map", "map@2-", "pre@2", "pre@30"], _PAIRS),
}

# The reference's class for each objective that veriboost has in the installed release's dialect.
IN_REFERENCE = objectives_of(DIALECTS[oracle.DIALECT])

AVAILABLE = [name for name in OBJECTIVES if name in IN_REFERENCE]
# xgboost had these two before the dialects did.
IN_XGBOOST = list(dict.fromkeys([*AVAILABLE, "reg:absoluteerror", "reg:quantileerror"]))
NON_CORE = [name for name in AVAILABLE if name not in CORE_OBJECTIVES]
RANKING = [name for name in NON_CORE if name.startswith("rank:")]
SURVIVAL = [name for name in NON_CORE if name.startswith("survival:")]
POINTWISE = [name for name in NON_CORE if name not in RANKING + SURVIVAL]


def count_outputs(params: dict[str, Any]) -> int:
    """Return how many margins a row has for each target."""
    objective = IN_REFERENCE[params["objective"]]
    alphas = params.get(objective.alphas)
    return len(alphas) if alphas else params.get("num_class", objective.outputs)
