"""The parameters of a training run, under xgboost's names and with its defaults."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from .method.objective import Penalty

if TYPE_CHECKING:
    from .dialects import Dialect
    from .objectives import Objective


@dataclass(frozen=True)
class Parameters:
    dialect: "Dialect"

    objective: str = "reg:squarederror"
    num_class: int = 0
    scale_pos_weight: float = 1
    base_score: tuple[float, ...] | None = None
    eval_metric: tuple[str, ...] = ()

    eta: float = 0.3
    reg_lambda: float = 1
    reg_alpha: float = 0
    gamma: float = 0
    max_delta_step: float = 0
    min_child_weight: float = 1

    tree_method: str = "hist"
    max_bin: int = 256
    grow_policy: str = "depthwise"
    max_depth: int = 6
    max_leaves: int = 0
    num_parallel_tree: int = 1

    subsample: float = 1
    colsample_bytree: float = 1
    colsample_bylevel: float = 1
    colsample_bynode: float = 1
    seed: int = 0
    seed_per_iteration: bool = False

    @property
    def penalty(self) -> Penalty:
        return Penalty(self.reg_lambda, self.reg_alpha, self.gamma, self.max_delta_step)

    @property
    def loss(self) -> "Objective":
        """The definition that `objective` names, in this dialect."""
        return self.dialect.objectives[self.objective]

    @property
    def num_output(self) -> int:
        return max(self.num_class, 1)
