"""The objectives, by name."""

from veriboost.boosting.objectives.base import Objective
from veriboost.boosting.objectives.core import Logistic, Softmax, Softprob, SquaredError
from veriboost.settings.dialects import Dialect
from veriboost.settings.errors import XGBoostError
from veriboost.settings.params import ObjectiveParams

__all__ = ["OBJECTIVES", "Objective", "make_objective"]

OBJECTIVES: dict[str, type[Objective]] = {
    "reg:squarederror": SquaredError,
    "binary:logistic": Logistic,
    "multi:softprob": Softprob,
    "multi:softmax": Softmax,
}


def make_objective(params: ObjectiveParams, dialect: Dialect) -> Objective:
    if params.name not in OBJECTIVES:
        raise XGBoostError(f"The objective {params.name!r} is not supported.")
    return OBJECTIVES[params.name](params, dialect)
