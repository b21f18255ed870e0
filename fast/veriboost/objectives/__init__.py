"""The objectives, by name."""

from veriboost.objectives import core, pointwise, quantiles, ranking, survival
from veriboost.objectives.base import Objective
from veriboost.settings.dialects import Dialect
from veriboost.settings.errors import unknown_choice
from veriboost.settings.params import ObjectiveParams

__all__ = ["OBJECTIVES", "Objective", "make_objective"]

OBJECTIVES: dict[str, type[Objective]] = {
    "reg:squarederror": core.SquaredError,
    "reg:logistic": core.LogisticRegression,
    "binary:logistic": core.Logistic,
    "binary:logitraw": core.LogitRaw,
    "multi:softprob": core.Softprob,
    "multi:softmax": core.Softmax,
    "count:poisson": pointwise.Poisson,
    "reg:gamma": pointwise.Gamma,
    "reg:tweedie": pointwise.Tweedie,
    "reg:squaredlogerror": pointwise.SquaredLog,
    "reg:pseudohubererror": pointwise.PseudoHuber,
    "binary:hinge": pointwise.Hinge,
    "reg:absoluteerror": quantiles.Absolute,
    "reg:quantileerror": quantiles.Quantile,
    "reg:expectileerror": quantiles.Expectile,
    "survival:cox": survival.Cox,
    "survival:aft": survival.FailureTime,
    "rank:pairwise": ranking.Pairwise,
    "rank:ndcg": ranking.Ndcg,
    "rank:map": ranking.MeanAveragePrecision,
}


def make_objective(params: ObjectiveParams, dialect: Dialect) -> Objective:
    if params.name not in OBJECTIVES:
        raise unknown_choice("The objective", params.name, OBJECTIVES)
    return OBJECTIVES[params.name](params, dialect)
