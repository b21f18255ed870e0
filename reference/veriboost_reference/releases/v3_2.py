"""xgboost 3.2: the departures from the paper that a later release has changed."""

from collections.abc import Sequence
from functools import reduce
from typing import ClassVar

from ..arithmetic.float32 import Float32, f32
from ..extensions.constraints import Fit, SplitFit
from ..extensions.parameters import ExtendedParameters
from ..extensions.sampling import ExtendedSampler
from ..method.data import Dataset, add_up
from ..method.objective import Candidate, Sums, leaf_weight, soft_threshold
from ..method.parameters import TreeParameters
from ..method.sketch import WeightedValue
from . import cuts
from .common import XGBoost
from .draws import SamplerV32
from .gains import score_if_best, score_with_half_alpha, score_without_alpha

SMALLEST_GAIN = f32(1e-6)


class XGBoostV32(XGBoost):
    """The rules of xgboost 3.2."""

    name = "3.2"
    version = (3, 2, 0)

    zero_constraints_count = True  # even monotone constraints of all zeros call for `bounded_gain`
    root_features_limited_by_rows = True  # exact opens to a constrained root a feature for each row

    reseeds_by_iteration = True  # a continued model counts its rounds from 0 again
    skips_certain_rows = True  # gradient-based sampling tosses no coin for a row that is sure
    has_dart_booster = True  # dropout needs booster="dart", whose new trees share η
    refresh_ignores_monotone = True  # so refreshing can break a monotone constraint
    limits_vector_leaves = True  # to trees without categories, constraints and dropout
    has_multi_projection = False  # it lacks `multi_projection_ratio`

    untrained_intercept: ClassVar[float | None] = 0.5  # a model of no rounds never estimates it
    fits_intercepts_to_losses = False  # several intercepts are just one Newton step from 0
    poisson_max_delta_step = 0.7  # to hold back Poisson's first steps
    smooths_quantiles = False  # it refits the leaves of quantile losses, which is another method
    has_log1p_and_normal = False  # it lacks `reg:squaredlog1perror` and `reg:normal`

    skips_weightless_rows = False  # so an infinite term times 0 spoils a metric
    weighs_empty_queries = False  # under ndcg, a query with no relevant row scores 1 at any weight
    minimises_ams_and_intervals = True  # early stopping takes the worst round by these metrics

    def leaf_weight(self, sums: Sums, params: TreeParameters) -> float:
        """`zeroes_light_nodes`: a node under `min_child_weight`, which must be a root, gets 0."""
        is_light = sums.hessian < params.min_child_weight
        return 0 if is_light else f32(leaf_weight(sums, params.penalty))

    def leaf_score(self, sums: Sums, params: TreeParameters) -> float:
        """`float32_scores`: round both G² and H + λ before the division."""
        if sums.hessian <= 0:
            return 0
        if params.max_delta_step > 0:
            return score_without_alpha(sums, self.leaf_weight(sums, params), params.reg_lambda)
        gradient = soft_threshold(sums.gradient, params.reg_alpha)
        return float(Float32(gradient * gradient) / (sums.hessian + params.reg_lambda))

    def bounded_gain(self, left: Fit, right: Fit, parent: Fit, params: TreeParameters) -> float:
        """`float32_scores`: score the clamped weights in single precision, without the L1 term."""
        left_score, right_score, parent_score = (
            Float32(score_without_alpha(sums, weight, params.reg_lambda) if sums.hessian > 0 else 0)
            for sums, weight in (left, right, parent)
        )
        return float(left_score + right_score - parent_score)

    def refreshed_gain(
        self, left: Sums, right: Sums, parent: Sums, params: TreeParameters
    ) -> float:
        """Round only the finished gain. It `zeroes_light_nodes`, which now need not be roots."""
        after = score_with_half_alpha(left, params) + score_with_half_alpha(right, params)
        return f32(after - score_with_half_alpha(parent, params))

    def vector_gain(self, outputs: Sequence[SplitFit], params: ExtendedParameters) -> float:
        """`limits_vector_leaves`: score each node by −Σ w·G, with its weights rounded."""
        left, right, parent = (
            add_up(score_if_best(fit, params) for fit in node)
            for node in zip(*outputs, strict=True)
        )
        return f32(left + right - parent)

    def child_cover(self, hessians: Sequence[float]) -> float:
        """Round after each output."""
        return reduce(lambda cover, hessian: f32(cover + hessian), hessians, 0.0)

    def improves(self, gain: float, params: TreeParameters) -> bool:
        """Demand a gain above 1e-6, whatever the scale of the labels."""
        return super().improves(gain, params) and gain > SMALLEST_GAIN

    def is_worth_making(self, best: Candidate, params: TreeParameters) -> bool:
        """`allows_weightless_child`: a child of no hessian can win. Then the node is not split."""
        both_have_hessian = best.left.hessian != 0 and best.right.hessian != 0
        return params.tree_method == "exact" or (self.pays(best.gain, params) and both_have_hessian)

    def batch_size(self, level: Sequence[Candidate], params: TreeParameters) -> int:
        """`stops_at_empty_step`: end the tree if the rest of a level fails, while children wait."""
        makes_any = any(self.is_worth_making(best, params) for best in level)
        return super().batch_size(level, params) if makes_any else 0

    def category_key(self, sums: Sums, params: TreeParameters) -> float:
        """Sort categories by their leaf weight, penalties and all."""
        return self.leaf_weight(sums, params)

    def weight_between(self, left_weight: float, right_weight: float) -> float:
        """Halve the sum of the weights, in single precision."""
        return float((Float32(left_weight) + right_weight) / 2)

    def streaming_edges(self, column: Sequence[WeightedValue], max_bin: int) -> list[float]:
        """`cuts_by_pruning`: the cuts are the entries of a summary that is pruned to size."""
        return cuts.streaming_edges_by_pruning(column, max_bin, self.platform)

    def sorted_edges(self, column: Sequence[WeightedValue], max_bin: int) -> list[float]:
        """`cuts_by_pruning`, from the sorted column."""
        return cuts.sorted_edges_by_pruning(column, max_bin, self.platform)

    def query_sketch_weights(self, data: Dataset) -> Sequence[float]:
        """`late_query_weights`: a query's first row gets the weight of the query before.

        >>> data = Dataset([[0]] * 4, [0] * 4, sample_weight=[1, 1, 5, 5], qid=[0, 0, 1, 1])
        >>> XGBoostV32().query_sketch_weights(data)
        [1, 1, 1, 5]
        """
        one_row_each = len(set(data.qid or ())) == len(data.rows)
        return data.weights if one_row_each else [data.weights[0], *data.weights[:-1]]

    def repredicts(self, data: Dataset, params: ExtendedParameters) -> bool:
        """`repredicts_forests`: only a lone tree moves the margins by the rows' bins."""
        return params.num_parallel_tree > 1

    def sampler(self, params: ExtendedParameters) -> ExtendedSampler:
        """`lasting_column_generator` and `seeds_pairs_by_round`: see the sampler."""
        return SamplerV32(params, self.platform)
