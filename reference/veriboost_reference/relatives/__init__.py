"""XGBoost's relatives, each a small variation on the parts in `method`.

Each takes its own library's parameter names and returns an ordinary `Model`.
"""

from .bagging import random_forest
from .first_order import gradient_boosting
from .leaf_wise import leaf_wise_boosting
from .single_tree import cart

__all__ = ["cart", "gradient_boosting", "leaf_wise_boosting", "random_forest"]
