"""Random forests: one round of many parallel trees."""

from typing import Any

from veriboost.api.estimators.base import XGBModel
from veriboost.api.estimators.classifier import XGBClassifier
from veriboost.api.estimators.parameters import with_parameter_docs
from veriboost.api.estimators.regressor import XGBRegressor
from veriboost.settings.errors import also


class _Forest(XGBModel):
    """What the random forests share: `n_estimators` counts the trees of their one round."""

    def __init__(
        self,
        *,
        learning_rate: float = 1.0,
        subsample: float = 0.8,
        colsample_bynode: float = 0.8,
        reg_lambda: float = 1e-5,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            learning_rate=learning_rate,
            subsample=subsample,
            colsample_bynode=colsample_bynode,
            reg_lambda=reg_lambda,
            **kwargs,
        )

    def get_xgb_params(self) -> dict[str, Any]:
        return super().get_xgb_params() | {"num_parallel_tree": super().get_num_boosting_rounds()}

    def get_num_boosting_rounds(self) -> int:
        if self.early_stopping_rounds or self.callbacks:
            raise also(
                NotImplementedError,
                "A forest is one round, so early stopping and callbacks cannot work.",
            )
        return 1


@with_parameter_docs
class XGBRFRegressor(_Forest, XGBRegressor):
    """A random forest of `n_estimators` regression trees."""

    __module__ = "veriboost.sklearn"


@with_parameter_docs
class XGBRFClassifier(_Forest, XGBClassifier):
    """A random forest of `n_estimators` trees for each class."""

    __module__ = "veriboost.sklearn"
