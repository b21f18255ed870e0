"""What the API can describe but the growers cannot train yet."""

from veriboost.data.dataset import Dataset
from veriboost.settings.errors import XGBoostError
from veriboost.settings.params import TreeParams


def refuse_pending(data: Dataset, params: TreeParams) -> None:
    asked = {
        "Training on categorical features": data.categorical is not None,
        "monotone_constraints": bool(params.monotone_constraints),
        "interaction_constraints": bool(params.interaction_constraints),
        "feature_weights": data.feature_weights is not None,
        "order_free": params.order_free,
    }
    for feature, is_asked in asked.items():
        if is_asked:
            raise XGBoostError(f"{feature} is not supported yet.")
