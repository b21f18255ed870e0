"""The objectives and the metrics, by xgboost's names for them."""

import re

from ..extensions.dialect import Dialect
from ..extensions.sampling import ExtendedSampler
from ..parameters import Parameters
from . import (
    aft,
    areas,
    binary,
    cox,
    expectiles,
    log_link,
    multiclass,
    normal,
    quantiles,
    ranking,
    regression,
)
from .base import Objective
from .metric import Metric

# The textbook's class, and then xgboost's if it has one of its own.
OBJECTIVES: dict[str, list[type[Objective]]] = {
    "reg:squarederror": [regression.SquaredError, regression.XGBoostSquaredError],
    "reg:squaredlogerror": [regression.SquaredLogError, regression.XGBoostSquaredLogError],
    "reg:squaredlog1perror": [regression.SquaredLog1pError, regression.XGBoostSquaredLog1pError],
    "reg:pseudohubererror": [regression.PseudoHuber, regression.XGBoostPseudoHuber],
    "reg:logistic": [binary.Logistic, binary.XGBoostLogistic],
    "binary:logistic": [binary.Logistic, binary.XGBoostLogistic],
    "binary:logitraw": [binary.LogisticRaw, binary.XGBoostLogisticRaw],
    "binary:hinge": [binary.Hinge, binary.XGBoostHinge],
    "multi:softprob": [multiclass.Softmax, multiclass.XGBoostSoftmax],
    "multi:softmax": [multiclass.Softmax, multiclass.XGBoostSoftmax],
    "count:poisson": [log_link.Poisson, log_link.XGBoostPoisson],
    "reg:gamma": [log_link.Gamma, log_link.XGBoostGamma],
    "reg:tweedie": [log_link.Tweedie, log_link.XGBoostTweedie],
    "reg:absoluteerror": [quantiles.AbsoluteError, quantiles.XGBoostAbsoluteError],
    "reg:quantileerror": [quantiles.QuantileError, quantiles.XGBoostQuantileError],
    "reg:expectileerror": [expectiles.ExpectileError],
    "reg:normal": [normal.Normal],
    "survival:cox": [cox.Cox, cox.XGBoostCox],
    "survival:aft": [aft.AFT],
    "rank:pairwise": [ranking.PairwiseRanking],
    "rank:ndcg": [ranking.NDCGRanking],
    "rank:map": [ranking.MAPRanking],
}

METRICS: dict[str, type[Metric]] = {
    "rmse": regression.RootMeanSquaredError,
    "mae": quantiles.MeanAbsoluteError,
    "rmsle": regression.RootMeanSquaredLogError,
    "mape": regression.MeanAbsolutePercentageError,
    "mphe": regression.MeanPseudoHuberError,
    "logloss": binary.LogLoss,
    "error": binary.ClassificationError,
    "mlogloss": multiclass.MulticlassLogLoss,
    "merror": multiclass.MulticlassError,
    "auc": areas.AUC,
    "aucpr": areas.AUCPR,
    "poisson-nloglik": log_link.PoissonNegLogLik,
    "gamma-nloglik": log_link.GammaNegLogLik,
    "gamma-deviance": log_link.GammaDeviance,
    "quantile": quantiles.PinballLoss,
    "expectile": expectiles.ExpectileLoss,
    "normal-nloglik": normal.NormalNegLogLik,
    "cox-nloglik": cox.CoxNegLogLik,
    "aft-nloglik": aft.AFTNegLogLik,
    "interval-regression-accuracy": aft.IntervalAccuracy,
    "tweedie-nloglik": log_link.TweedieNegLogLik,
    "ndcg": ranking.NDCG,
    "map": ranking.MeanAveragePrecision,
    "pre": ranking.Precision,
}


def objectives_of(dialect: Dialect) -> dict[str, type[Objective]]:
    """Return the objectives that a dialect has, each in that dialect's version."""
    return {
        name: versions[-1] if dialect.is_release else versions[0]
        for name, versions in OBJECTIVES.items()
        if not versions[0].needs_rule or getattr(dialect, versions[0].needs_rule)
    }


def find_objective(params: Parameters, sampler: ExtendedSampler | None = None) -> Objective:
    """Return the objective that the parameters name."""
    return objectives_of(params.dialect)[params.objective](params, sampler)


def find_metric(name: str, params: Parameters) -> Metric:
    """Return the metric of this name. An "@" or a final "-" starts the metric's argument."""
    family = re.split("@|-$", name)[0]
    argument = name.removeprefix(family)
    try:
        if METRICS[family].suffix or not argument:
            return METRICS[family](params, argument)
    except (KeyError, ValueError):
        pass
    known = ", ".join(family + metric.suffix for family, metric in METRICS.items())
    raise ValueError(f"eval_metric {name!r} is not supported; choose from {known}.")
