"""The parameters of the method, under xgboost's names and with its defaults."""

from dataclasses import dataclass

from .objective import Penalty


@dataclass(frozen=True, kw_only=True)
class TreeParameters:
    """How trees are found and added up. A limit of 0 is no limit."""

    eta: float = 0.3  # η, the learning rate
    reg_lambda: float = 1  # λ, the penalty on the squares of the leaf weights
    reg_alpha: float = 0  # α, the penalty on their absolute values
    gamma: float = 0  # γ, the price of a leaf
    max_delta_step: float = 0  # δ, the limit on a leaf weight
    min_child_weight: float = 1  # the least hessian that a child must have

    tree_method: str = "hist"  # "exact" tries every threshold; "hist" and "approx" only bin edges
    max_bin: int = 256
    grow_policy: str = "depthwise"  # level by level, or "lossguide": the best leaf first
    max_depth: int = 6
    max_leaves: int = 0

    subsample: float = 1  # the chance that a tree sees a row
    colsample_bytree: float = 1  # the share of the columns that a tree sees,
    colsample_bylevel: float = 1  # the share of those that a level sees,
    colsample_bynode: float = 1  # and the share of those that a node sees
    seed: int = 0

    @property
    def penalty(self) -> Penalty:
        """The parameters that appear in the objective."""
        return Penalty(self.reg_lambda, self.reg_alpha, self.gamma, self.max_delta_step)
