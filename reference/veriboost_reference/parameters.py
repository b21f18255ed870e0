"""All the parameters of a training run, under xgboost's names and with its defaults.

Those of the trees are inherited from `method.parameters` and `extensions.parameters`.
"""

from dataclasses import KW_ONLY, dataclass, field

from .extensions.dialect import Dialect
from .extensions.parameters import ExtendedParameters


@dataclass(frozen=True)
class Parameters(ExtendedParameters):
    """The parameters of the trees, the dialect, and the parameters of objectives and metrics."""

    dialect: Dialect = field(default_factory=Dialect, repr=False)
    _: KW_ONLY

    objective: str = "reg:squarederror"
    num_class: int = 0
    base_score: tuple[float, ...] | None = None
    eval_metric: tuple[str, ...] = ()

    scale_pos_weight: float = 1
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
    lambdarank_unbiased: bool = False
    lambdarank_bias_norm: float = 1
    ndcg_exp_gain: bool = True

    # These are not given, but follow from the rest or from the data.
    metric_by_default: bool = False
    num_label_column: int = 1
    num_target: int = 1  # one for each column of labels, or as many as share one column

    @property
    def num_output(self) -> int:
        """How many margins a row has."""
        return max(self.num_class, self.num_target)

    @property
    def has_vector_leaves(self) -> bool:
        """Whether one tree moves several outputs."""
        return self.multi_strategy == "multi_output_tree" and self.num_output > 1

    @property
    def is_dart_booster(self) -> bool:
        """Whether this is the booster of its own that dropout needs in 3.2."""
        return self.dialect.has_dart_booster and self.booster == "dart"
