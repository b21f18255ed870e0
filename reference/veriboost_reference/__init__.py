"""XGBoost in plain Python, written to be read.

`method` is the textbook chapter. `library` holds each place where xgboost departs from it, and
`dialects` chooses between the two.

>>> areas, prices = [[50], [60], [90], [100]], [100, 140, 260, 300]
>>> model = train({"eta": 1, "lambda": 0, "max_depth": 1}, areas, prices, num_boost_round=1)
>>> model.predict([[55], [95]])
[120.0, 280.0]
"""

from .library.losses import DivergedError
from .method.data import Dataset
from .model import Model
from .training import train

__all__ = ["Dataset", "DivergedError", "Model", "train"]
