"""The objectives that the audit can follow."""

from dataclasses import replace

import numpy as np

from ...errors import InputError
from ..inputs.audit_inputs import AuditInputs
from ..inputs.data import refuse_rows
from ..rounded import exp
from . import intercepts, pointwise, ranking, survival
from .objective import Objective

_SCALED = ("scale_pos_weight",)
_PROBABILITY = (lambda y: (y >= 0) & (y <= 1), "from 0 to 1")
_NOT_NEGATIVE = (lambda y: y >= 0, "at least 0")

_LOGISTIC = Objective(
    pointwise.logistic,
    intercepts.positive_share,
    intercepts.logit,
    pointwise.sigmoid,
    _PROBABILITY,
    _SCALED,
)
_SOFTMAX = Objective(pointwise.softmax, intercepts.class_log_shares, parameters=("num_class",))
_COUNTS = Objective(pointwise.poisson, intercepts.mean, intercepts.log, exp, _NOT_NEGATIVE)
_RANKING = Objective(
    ranking.lambda_rank,
    ranking.cancelling_sum,
    parameters=(
        "lambdarank_pair_method",
        "lambdarank_num_pair_per_sample",
        "lambdarank_normalization",
        "lambdarank_score_normalization",
        "ndcg_exp_gain",
    ),
    has_bound=False,
)

OBJECTIVES = {
    "reg:squarederror": Objective(
        pointwise.squared_error, intercepts.mean_unless_scaled, parameters=_SCALED
    ),
    "binary:logistic": _LOGISTIC,
    "reg:logistic": _LOGISTIC,
    "binary:logitraw": Objective(
        pointwise.logistic, intercepts.raw_logit, labels=_PROBABILITY, parameters=_SCALED
    ),
    "binary:hinge": Objective(pointwise.hinge, intercepts.majority),
    "multi:softprob": _SOFTMAX,
    "multi:softmax": _SOFTMAX,
    "count:poisson": replace(_COUNTS, parameters=("max_delta_step",)),
    "reg:gamma": replace(
        _COUNTS,
        gradients=pointwise.gamma,
        intercept=intercepts.mean_unless_scaled,
        labels=(lambda y: y > 0, "above 0"),
        parameters=_SCALED,
    ),
    "reg:tweedie": replace(
        _COUNTS, gradients=pointwise.tweedie, parameters=("tweedie_variance_power",)
    ),
    "reg:squaredlogerror": Objective(
        pointwise.squared_log, intercepts.squared_log_mean, labels=(lambda y: y > -1, "above -1")
    ),
    "reg:pseudohubererror": Objective(
        pointwise.pseudo_huber, intercepts.newton, parameters=("huber_slope",)
    ),
    "reg:absoluteerror": Objective(pointwise.absolute_error, intercepts.median),
    "reg:quantileerror": Objective(
        pointwise.quantile_error, intercepts.quantiles, parameters=("quantile_alpha",)
    ),
    "reg:expectileerror": Objective(
        pointwise.expectile_error,
        intercepts.expectiles,
        intercepts.expectile_link,
        parameters=("expectile_alpha",),
    ),
    "survival:cox": Objective(
        survival.cox, intercepts.cox_step, intercepts.log, exp, has_bound=False
    ),
    "survival:aft": Objective(
        survival.accelerated_failure_time,
        intercepts.half,
        intercepts.log,
        labels=_NOT_NEGATIVE,
        parameters=("aft_loss_distribution", "aft_loss_distribution_scale"),
        has_bound=False,
    ),
    "rank:pairwise": _RANKING,
    "rank:ndcg": replace(_RANKING, labels=_NOT_NEGATIVE),
    "rank:map": replace(_RANKING, labels=(lambda y: (y == 0) | (y == 1), "0 or 1")),
}


def objective_of(inputs: AuditInputs) -> Objective:
    """Return the model's objective, once the labels and outputs are known to suit it."""
    name, n_outputs = inputs.model.objective, inputs.model.n_outputs
    objective = OBJECTIVES[name]
    accepts, requirement = objective.labels
    labels = inputs.data.labels.astype(np.float32)
    refuse_rows(~accepts(labels), labels, "The label", f"{requirement} under {name}")
    if objective is _SOFTMAX:
        strays = ~np.isin(labels, np.arange(n_outputs))
        refuse_rows(strays, labels, "The label", f"a class from 0 to {n_outputs - 1}")
    alphas = [inputs.params[p] for p in objective.parameters if p.endswith("_alpha")]
    needed = len(alphas[0]) if alphas else n_outputs if objective.has_bound else 1
    if needed != n_outputs:
        raise InputError(f"The model has {n_outputs} outputs, but its objective has {needed}.")
    if inputs.dialect.revised_objectives and objective.link is intercepts.log:
        return replace(objective, link=intercepts.floored_log)
    return objective
