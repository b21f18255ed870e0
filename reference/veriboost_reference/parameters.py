"""The parameters of a training run, under xgboost's names and with its defaults."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from .method.objective import Penalty

if TYPE_CHECKING:
    from .dialects import Dialect
    from .objectives import Objective


@dataclass(frozen=True)
class Parameters:
    dialect: "Dialect" = field(repr=False)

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

    # The rest belong to `extensions`.

    max_cat_to_onehot: int = 4
    max_cat_threshold: int = 64
    monotone_constraints: tuple[int, ...] = ()
    interaction_constraints: tuple[tuple[int, ...], ...] | None = None

    tweedie_variance_power: float = 1.5
    huber_slope: float = 1
    quantile_alpha: tuple[float, ...] = ()
    expectile_alpha: tuple[float, ...] = ()
    aft_loss_distribution: str = "normal"
    aft_loss_distribution_scale: float = 1

    lambdarank_pair_method: str = "topk"
    lambdarank_num_pair_per_sample: int | None = None
    lambdarank_normalization: bool = True
    lambdarank_score_normalization: bool = True
    ndcg_exp_gain: bool = True

    order_free: bool = False

    # These are not given, but follow from the rest, from the data or from the booster.
    metric_by_default: bool = False
    feature_types: tuple[str, ...] = ()
    feature_weights: tuple[float, ...] | None = None
    num_label_column: int = 1
    pair_seed: Callable[[], int] = field(default=lambda: 0, compare=False)

    @property
    def penalty(self) -> Penalty:
        return Penalty(self.reg_lambda, self.reg_alpha, self.gamma, self.max_delta_step)

    @property
    def loss(self) -> "Objective":
        """The definition that `objective` names, in this dialect."""
        return self.dialect.objectives[self.objective]

    @property
    def num_output(self) -> int:
        return max(self.num_class, self.num_target)

    @property
    def num_target(self) -> int:
        """One for each column of labels, or for each quantile or expectile."""
        return len(getattr(self, self.loss.alphas)) if self.loss.alphas else self.num_label_column

    @property
    def categorical_features(self) -> list[int]:
        return [feature for feature, kind in enumerate(self.feature_types) if kind == "c"]

    @property
    def num_pair(self) -> int:
        """How many top rows are paired under "topk"; how many partners a row draws under "mean"."""
        default = 32 if self.lambdarank_pair_method == "topk" else 1
        return self.lambdarank_num_pair_per_sample or default
