"""XGBRegressor."""

from collections.abc import Callable
from typing import Any

from sklearn.base import RegressorMixin

from veriboost.api.estimators.base import XGBModel
from veriboost.api.estimators.parameters import with_parameter_docs


@with_parameter_docs
class XGBRegressor(RegressorMixin, XGBModel):
    """Gradient-boosted trees for one numeric target or several. See `XGBModel` for parameters."""

    __module__ = "veriboost.sklearn"
    _kind = "regressor"

    def __init__(
        self, *, objective: str | Callable[..., Any] | None = "reg:squarederror", **kwargs: Any
    ) -> None:
        super().__init__(objective=objective, **kwargs)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
