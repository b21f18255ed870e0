"""What the API can describe but the growers cannot train yet."""

from veriboost.data.dataset import Dataset
from veriboost.settings.errors import XGBoostError
from veriboost.settings.params import TreeParams


def refuse_pending(data: Dataset, params: TreeParams) -> None:
    asked = {
        "order_free": params.order_free,
    }
    for feature, is_asked in asked.items():
        if is_asked:
            raise XGBoostError(f"{feature} is not supported yet.")
