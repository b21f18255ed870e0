"""XGBoost in plain Python, written to be read.

>>> areas, prices = [[50], [60], [90], [100]], [100, 140, 260, 300]
>>> model = train({"eta": 1, "lambda": 0, "max_depth": 1}, areas, prices, num_boost_round=1)
>>> model.predict([[55], [95]])
[120.0, 280.0]

Start with `method`, which is the textbook and needs nothing else. Each of the other parts uses only
those listed before it:

    method        gradient boosted trees, as the paper has them
    arithmetic    single precision, and the parts of C and C++ that shape xgboost's numbers
    extensions    what xgboost adds: categories, constraints, dropout, vector leaves and more
    parameters    all the parameters, with their defaults
    objectives    a file for each family of losses, with its intercept and its metrics
    releases      where each release of xgboost departs from the paper; `dialects` names them
    booster       one round of boosting, with all of the above
    inputs        checks on what the caller passes in
    model_file, model, training       what `train` returns, and `train` itself
    relatives     four other tree methods, built from the same parts
"""

from .arithmetic.overflow import DivergedError
from .method.data import Dataset
from .model import Model
from .training import train

__all__ = ["Dataset", "DivergedError", "Model", "train"]
