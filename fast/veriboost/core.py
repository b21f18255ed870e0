"""Boosters, their data and defaults, and the error that bad input raises."""

from veriboost.api.booster.booster import Booster
from veriboost.api.matrices.categories import Categories
from veriboost.api.matrices.data_iter import DataIter
from veriboost.api.matrices.dmatrix import DMatrix
from veriboost.api.matrices.quantile_dmatrix import ExtMemQuantileDMatrix, QuantileDMatrix
from veriboost.settings.build import build_info
from veriboost.settings.config import config_context, get_config, set_config
from veriboost.settings.errors import XGBoostError

__all__ = [
    "Booster",
    "Categories",
    "DMatrix",
    "DataIter",
    "ExtMemQuantileDMatrix",
    "QuantileDMatrix",
    "XGBoostError",
    "build_info",
    "config_context",
    "get_config",
    "set_config",
]
