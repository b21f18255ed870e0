"""How xgboost 3.5 differs from 3.4."""

from collections.abc import Sequence

from ..arithmetic.float32 import Float32, f32
from ..extensions.categories import mean_step
from ..extensions.constraints import Fit, SplitFit
from ..extensions.parameters import ExtendedParameters
from ..extensions.sampling import ExtendedSampler
from ..method.data import Dataset, add_up
from ..method.objective import Candidate, Sums
from ..method.parameters import TreeParameters
from .common import XGBoost
from .draws import SamplerV35
from .gains import DOUBLE_PRECISION, SINGLE_PRECISION, score_in_double, score_of_fit, unless_noise
from .v3_4 import XGBoostV34


class XGBoostV35(XGBoostV34):
    """The rules of xgboost 3.5. It rounds gains less, and revises most objectives."""

    name = "3.5"
    version = (3, 5, 0)

    default_max_cat_to_onehot = 2**32 - 1  # categories are tried one by one, however many
    root_features_limited_by_rows = False  # a constrained root may use every feature
    shrinks_base_weights = False  # the file has w at every node, where leaves used to have η·w
    has_multi_projection = True  # `multi_projection_ratio` is new

    untrained_intercept = None  # even a model of no rounds estimates its intercept
    fits_intercepts_to_losses = True  # most intercepts are now the best constant
    floors_log_scores = True  # so labels that are all 0 have a finite margin
    bounds_newton_steps = True  # four losses get hessians under which no step can overshoot far
    poisson_max_delta_step = 0.0  # which makes this limit needless
    softmax_hessian_is_error = True  # |p − y|, under which no leaf's weight exceeds 1
    reweights_only_logistic = True  # `scale_pos_weight` no longer reaches regression
    float32_squared_log = True  # its hessian is divided in single precision, like the others
    float64_class_logs = True  # the softmax intercept takes its logarithms in double precision
    has_log1p_and_normal = True  # `reg:squaredlog1perror` and `reg:normal` are new
    mean_block_rows = 2048  # long sums go by blocks, so that threads do not change them

    float64_losses = True  # mphe and poisson-nloglik round each term only once
    skips_weightless_rows = True  # so an infinite term of weight 0 does not spoil a metric
    weighs_empty_queries = True  # under ndcg, a query with no relevant row counts by its weight
    default_top_ranks = 2**31  # a ranking metric without "@k" takes the whole query
    minimises_ams_and_intervals = False  # early stopping knows that higher is better

    def split_gain(self, left: Sums, right: Sums, parent: Sums, params: TreeParameters) -> float:
        """`float64_scores`: round only the finished gain. The exact method still rounds as 3.4."""
        if params.tree_method == "exact":
            gain = super().split_gain(left, right, parent, params)
            return unless_noise(gain, self.leaf_score(parent, params), SINGLE_PRECISION)
        before = score_in_double(parent, params)
        after = score_in_double(left, params) + score_in_double(right, params)
        return unless_noise(f32(after - before), before, DOUBLE_PRECISION)

    def bounded_gain(self, left: Fit, right: Fit, parent: Fit, params: TreeParameters) -> float:
        """`float64_scores` under constraints, where children of equal weight now gain nothing."""
        before = score_of_fit(parent, params)
        if params.tree_method == "exact":
            gain = super().bounded_gain(left, right, parent, params)
            return unless_noise(gain, f32(before), SINGLE_PRECISION)
        if left[1] == right[1]:
            return 0
        after = score_of_fit(left, params) + score_of_fit(right, params)
        return unless_noise(f32(after - before), before, DOUBLE_PRECISION)

    def vector_gain(self, outputs: Sequence[SplitFit], params: ExtendedParameters) -> float:
        """`float64_scores`: score a parent as its children are scored, and ignore mere noise.

        It also `sums_vector_roots_by_bins`, which changes only sums that are not exact.
        """
        scores = [[self.child_score(fit, params) for fit in fits] for fits in outputs]
        before = add_up(parent for _, _, parent in scores)
        after = add_up(left + right for left, right, _ in scores)
        return unless_noise(f32(after - before), before, len(outputs) * DOUBLE_PRECISION)

    def projected_gamma(self, gamma: float, num_mixture: int, num_output: int) -> float:
        """Lower `gamma` in step with the gains, which add up over fewer terms."""
        return float(gamma * (Float32(num_mixture) / num_output))

    def improves(self, gain: float, params: TreeParameters) -> bool:
        """`relative_gain_floor`: `unless_noise` replaces 1e-6, so that tiny labels can be fit."""
        return XGBoost.improves(self, gain, params)

    def batch_size(self, level: Sequence[Candidate], params: TreeParameters) -> int:
        """No longer `stops_at_empty_step`: go on to the children that wait."""
        return XGBoost.batch_size(self, level, params)

    def searches_children(self, best: Candidate, params: TreeParameters) -> bool:
        """`skips_light_siblings`: two children too light to split draw no column samples."""
        heavier = max(best.left.hessian, best.right.hessian)
        return params.tree_method == "exact" or heavier >= 2 * params.min_child_weight

    def category_key(self, sums: Sums, params: TreeParameters) -> float:
        """`sorts_categories_by_ratio`: by −G/H, the order in which the best set is a run."""
        return f32(mean_step(sums))

    def weight_between(self, left_weight: float, right_weight: float) -> float:
        """`midpoint_by_difference`: go half the way from one weight, which can round otherwise.

        >>> [rules.weight_between(-1, 1 + 2**-23) for rules in (XGBoostV34(), XGBoostV35())]
        [5.960464477539063e-08, 0.0]
        """
        return float(left_weight + (Float32(right_weight) - left_weight) / 2)

    def long_sum(self, terms: Sequence[float]) -> float:
        """Add up each block of `mean_block_rows` terms, and then the blocks.

        >>> terms = [2.0**53] + [1.0] * 2049
        >>> add_up(terms) - 2**53, XGBoostV35().long_sum(terms) - 2**53
        (0.0, 2.0)
        """
        size = self.mean_block_rows
        return add_up(add_up(terms[start : start + size]) for start in range(0, len(terms), size))

    def repredicts(self, data: Dataset, params: ExtendedParameters) -> bool:
        """`repredicts_with_base_margin`: margins that were given follow the rows' values."""
        return data.base_margin is not None

    def sampler(self, params: ExtendedParameters) -> ExtendedSampler:
        """No longer `draws_by_division`: it is built with a newer C++ library."""
        return SamplerV35(params, self.platform)
