"""Training and prediction on a Dask cluster, shaped like `xgboost.dask`.

The model is the one that a single process gives with `order_free=True`, however the rows are split.
"""

from importlib.util import find_spec

if not find_spec("distributed"):
    raise ImportError("veriboost.dask needs Dask; install it with: pip install 'veriboost[dask]'")

from typing import TYPE_CHECKING, Any

from veriboost.dask.matrix import DaskDMatrix, DaskQuantileDMatrix
from veriboost.dask.prediction import inplace_predict, predict
from veriboost.dask.training import TrainingInterrupted, train

if TYPE_CHECKING:
    from veriboost.dask.estimators import DaskXGBClassifier, DaskXGBRegressor

__all__ = [
    "DaskDMatrix",
    "DaskQuantileDMatrix",
    "DaskXGBClassifier",
    "DaskXGBRegressor",
    "TrainingInterrupted",
    "inplace_predict",
    "predict",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'veriboost.dask' has no attribute {name!r}")
    from veriboost.dask import estimators  # workers have no use for scikit-learn

    return getattr(estimators, name)
