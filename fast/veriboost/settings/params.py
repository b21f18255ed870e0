"""Training parameters, after aliases are resolved and values checked."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TreeParams:
    """How trees are grown. None of this is stored in a model file."""

    tree_method: str = "hist"  # hist, approx or exact
    eta: float = 0.3
    reg_lambda: float = 1.0
    reg_alpha: float = 0.0
    gamma: float = 0.0
    min_child_weight: float = 1.0
    max_delta_step: float = 0.0
    max_depth: int = 6
    max_leaves: int = 0
    grow_policy: str = "depthwise"
    max_bin: int = 256
    subsample: float = 1.0
    colsample_bytree: float = 1.0
    colsample_bylevel: float = 1.0
    colsample_bynode: float = 1.0
    monotone_constraints: tuple[int, ...] = ()  # empty, or -1, 0 or 1 for every feature
    interaction_constraints: tuple[tuple[int, ...], ...] = ()
    max_cat_to_onehot: int = 4
    max_cat_threshold: int = 64
    order_free: bool = False


@dataclass(frozen=True)
class ObjectiveParams:
    """The loss and its own parameters, which a model file does store."""

    name: str = "reg:squarederror"
    num_class: int = 0
    scale_pos_weight: float = 1.0
    max_delta_step: float = 0.7  # Poisson's, which enlarges its hessian
    tweedie_variance_power: float = 1.5
    huber_slope: float = 1.0
    quantile_alpha: tuple[float, ...] = ()
    expectile_alpha: tuple[float, ...] = ()
    aft_loss_distribution: str = "normal"
    aft_loss_distribution_scale: float = 1.0
    lambdarank_pair_method: str = "topk"
    lambdarank_num_pair_per_sample: int | None = None
    lambdarank_normalization: bool = True
    lambdarank_score_normalization: bool = True
    ndcg_exp_gain: bool = True
