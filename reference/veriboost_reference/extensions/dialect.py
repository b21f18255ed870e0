"""A dialect: every rule on which the paper and the releases of xgboost disagree.

This class has the paper's answers. Those of xgboost, with their reasons, are in `releases`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

from ..method.data import Dataset, add_up, weighted_mean
from ..method.losses import sigmoid
from ..method.objective import Sums
from ..method.parameters import TreeParameters
from ..method.rules import Rules
from ..method.sketch import WeightedValue, bin_edges
from ..platforms import HOST, Linux
from .categories import mean_step
from .constraints import Fit, SplitFit, bounded_gain
from .parameters import ExtendedParameters
from .sampling import ExtendedSampler


@dataclass(frozen=True)
class Dialect(Rules):
    """The textbook's rules, and those of the extensions, the objectives and the model file."""

    name = "paper"
    is_release = False  # if so, each objective is replaced by xgboost's version of it
    platform: Linux = field(default_factory=HOST)

    def on(self, platform: Linux) -> Self:
        """Return these rules, with the C and C++ libraries of a platform."""
        return replace(self, platform=platform)

    # Numbers

    def read(self, number: float) -> float:
        """Return a feature, label or weight as training sees it."""
        return float(number)

    def read_parameter(self, number: float) -> float:
        """Return a real parameter as training sees it."""
        return self.read(number)

    def number(self, number: float) -> float:
        """Return a number in the type in which losses, metrics and importances are worked out."""
        return number

    def sigmoid(self, margin: float) -> float:
        """Return the probability that a margin stands for."""
        return sigmoid(margin)

    def long_sum(self, terms: Sequence[float]) -> float:
        """Add up one term for each row."""
        return add_up(terms)

    def mean_label(self, data: Dataset) -> float:
        """Return the weighted mean of the labels."""
        return weighted_mean(data.labels, data.weights)

    # Bins and samples

    def streaming_edges(self, column: Sequence[WeightedValue], max_bin: int) -> list[float]:
        """Return the edges of a column's bins, if they are made once."""
        return bin_edges(column, max_bin)

    def sorted_edges(self, column: Sequence[WeightedValue], max_bin: int) -> list[float]:
        """Return the edges of a column's bins, if they are made for every tree."""
        return bin_edges(column, max_bin)

    def sketch_weight(self, hessian: float, sample_weight: float) -> float:
        """Return a row's weight in approx's sketch. Its hessian holds the sample weight already."""
        return hessian

    def query_sketch_weights(self, data: Dataset) -> Sequence[float]:
        """Return the sample weights that the sketch uses in ranking: those of the rows' queries."""
        return data.weights

    def repredicts(self, data: Dataset, params: ExtendedParameters) -> bool:
        """Say whether margins are moved by the rows' values, and not by their bins.

        The two differ only for a row beyond the outer edges, which the paper puts at infinity.
        """
        return False

    reseeds_by_iteration = False
    skips_certain_rows = False

    def sampler(self, params: ExtendedParameters) -> ExtendedSampler:
        """Return the source of a training run's random choices."""
        return ExtendedSampler(params)

    # Categories and constraints

    default_max_cat_to_onehot = 4
    zero_constraints_count = False
    root_features_limited_by_rows = False

    def category_key(self, sums: Sums, params: TreeParameters) -> float:
        """Return the number by which categories are sorted."""
        return mean_step(sums)

    def bounded_gain(self, left: Fit, right: Fit, parent: Fit, params: TreeParameters) -> float:
        """Return the gain of a split whose weights are held within monotone bounds."""
        return bounded_gain(left, right, parent, params.penalty)

    def weight_between(self, left_weight: float, right_weight: float) -> float:
        """Return the bound that keeps the descendants of two children apart."""
        return (left_weight + right_weight) / 2

    # Dropout and updating

    has_dart_booster = False
    refresh_ignores_monotone = False

    def refreshed_gain(
        self, left: Sums, right: Sums, parent: Sums, params: TreeParameters
    ) -> float:
        """Return the gain of a split that is kept, from the sums of new rows."""
        return self.split_gain(left, right, parent, params)

    # Vector leaves

    limits_vector_leaves = False
    has_multi_projection = True

    def vector_gain(self, outputs: Sequence[SplitFit], params: ExtendedParameters) -> float:
        """Return the fall in the objectives of all the outputs. The new leaf costs γ only once."""
        free = replace(params.penalty, gamma=0)
        return add_up(bounded_gain(*fits, free) for fits in outputs) - params.gamma

    def child_cover(self, hessians: Sequence[float]) -> float:
        """Return the cover of one side of a split, given each output's H."""
        return add_up(hessians)

    def projected_gamma(self, gamma: float, num_mixture: int, num_output: int) -> float:
        """Return the price of a leaf for a search that sees only some mixtures of the outputs."""
        return gamma

    # Objectives and metrics. These are read in `objectives`, beside the formulas that they change.

    untrained_intercept: ClassVar[float | None] = None
    poisson_max_delta_step = 0.0
    smooths_quantiles = True
    has_log1p_and_normal = True
    reweights_only_logistic = False
    softmax_hessian_is_error = False
    bounds_newton_steps = False
    fits_intercepts_to_losses = True
    floors_log_scores = False
    float32_squared_log = False
    float64_class_logs = False
    float64_losses = False
    skips_weightless_rows = True
    weighs_empty_queries = True
    default_top_ranks = 32
    minimises_ams_and_intervals = False

    # The model file

    version = (3, 4, 1)
    attributes: ClassVar[dict[str, str]] = {"veriboost_dialect": "paper"}
    shrinks_base_weights = True

    def stored_gain(self, gain: float, params: TreeParameters) -> float:
        """Return the bracket of equation 7 alone, which is what readers of the file expect."""
        return 2 * (gain + params.gamma)
