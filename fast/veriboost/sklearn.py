"""The scikit-learn estimators."""

from veriboost.api.estimators.base import XGBModel
from veriboost.api.estimators.classifier import XGBClassifier
from veriboost.api.estimators.forests import XGBRFClassifier, XGBRFRegressor
from veriboost.api.estimators.ranker import XGBRanker
from veriboost.api.estimators.regressor import XGBRegressor

__all__ = [
    "XGBClassifier",
    "XGBModel",
    "XGBRFClassifier",
    "XGBRFRegressor",
    "XGBRanker",
    "XGBRegressor",
]
