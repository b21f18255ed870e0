"""Boosters, their data and defaults, and the error that bad input raises."""

from veriboost.api.booster import Booster
from veriboost.api.data_iter import DataIter
from veriboost.api.dmatrix import DMatrix
from veriboost.api.quantile_dmatrix import QuantileDMatrix
from veriboost.settings.config import config_context, get_config, set_config
from veriboost.settings.errors import XGBoostError

__all__ = [
    "Booster",
    "DMatrix",
    "DataIter",
    "QuantileDMatrix",
    "XGBoostError",
    "config_context",
    "get_config",
    "set_config",
]
