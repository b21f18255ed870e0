"""Properties of xgboost's Python API, beyond `train` and `predict`.

laws                                what holds of any module that has that API
prediction, training, estimators    the engine answers each call as xgboost does
same_answers                        how those make one set of calls to both libraries
"""

from . import estimators, laws, prediction, training  # noqa: F401
