"""How xgboost 3.4 differs from 3.2."""

from collections.abc import Sequence

from ..arithmetic.float32 import Float32, f32
from ..extensions.constraints import Fit, SplitFit
from ..extensions.parameters import ExtendedParameters
from ..extensions.sampling import ExtendedSampler
from ..method.data import Dataset, add_up
from ..method.objective import Sums, leaf_weight
from ..method.parameters import TreeParameters
from ..method.sketch import WeightedValue
from . import cuts
from .draws import SamplerV34
from .gains import score_in_double, score_of_fit
from .v3_2 import XGBoostV32


class XGBoostV34(XGBoostV32):
    """The rules of xgboost 3.4. It has a new sketch, and mends several slips of 3.2."""

    name = "3.4"
    version = (3, 4, 1)

    zero_constraints_count = False  # constraints of all zeros are now no constraints
    smooths_quantiles = True  # quantile losses get a rounded corner, and expectiles are new
    reseeds_by_iteration = False  # a continued model counts on from its last round
    skips_certain_rows = False  # every row takes a coin, so threads change no sample
    has_dart_booster = False  # any parameter of dropout switches it on
    refresh_ignores_monotone = False  # it refuses them
    limits_vector_leaves = False

    def leaf_weight(self, sums: Sums, params: TreeParameters) -> float:
        """No longer `zeroes_light_nodes`: a light root gets the textbook's weight, rounded."""
        return f32(leaf_weight(sums, params.penalty))

    def leaf_score(self, sums: Sums, params: TreeParameters) -> float:
        """No longer `float32_scores`: score the rounded weight in double precision, with α."""
        return f32(score_of_fit((sums, self.leaf_weight(sums, params)), params))

    def bounded_gain(self, left: Fit, right: Fit, parent: Fit, params: TreeParameters) -> float:
        """Score clamped weights in that same way."""
        children = Float32(score_of_fit(left, params)) + score_of_fit(right, params)
        return float(children - score_of_fit(parent, params))

    def refreshed_gain(
        self, left: Sums, right: Sums, parent: Sums, params: TreeParameters
    ) -> float:
        """Take the textbook's scores, and round only the finished gain."""
        after = score_in_double(left, params) + score_in_double(right, params)
        return f32(after - score_in_double(parent, params))

    def child_score(self, fit: Fit, params: ExtendedParameters) -> float:
        """Return one output's score in a vector leaf. Only constraints call for its rounded w."""
        sums, _ = fit
        is_constrained = any(params.monotone_constraints)
        return score_of_fit(fit, params) if is_constrained else score_in_double(sums, params)

    def vector_gain(self, outputs: Sequence[SplitFit], params: ExtendedParameters) -> float:
        """No longer `limits_vector_leaves`: add up true scores, the parent's at its rounded w."""
        after = add_up(
            self.child_score(fit, params) for *children, _ in outputs for fit in children
        )
        return f32(after - add_up(score_of_fit(parent, params) for *_, parent in outputs))

    def child_cover(self, hessians: Sequence[float]) -> float:
        """Add in double precision."""
        return add_up(hessians)

    def allows_child(self, child: Sums, params: TreeParameters) -> bool:
        """No longer `allows_weightless_child`: refuse one at once, so that a runner-up can win.

        >>> XGBoostV34().allows_child(Sums(1, 0), TreeParameters(min_child_weight=0))
        False
        """
        return child.hessian > 0 and super().allows_child(child, params)

    def streaming_edges(self, column: Sequence[WeightedValue], max_bin: int) -> list[float]:
        """No longer `cuts_by_pruning`: ask a smaller summary for the value at each rank."""
        return cuts.streaming_edges_by_rank(column, max_bin, self.platform)

    def sorted_edges(self, column: Sequence[WeightedValue], max_bin: int) -> list[float]:
        """Likewise, from the sorted column."""
        return cuts.sorted_edges_by_rank(column, max_bin)

    def query_sketch_weights(self, data: Dataset) -> Sequence[float]:
        """No longer `late_query_weights`: every row has its own query's weight."""
        return data.weights

    def repredicts(self, data: Dataset, params: ExtendedParameters) -> bool:
        """No longer `repredicts_forests`: all trees move the margins by the rows' bins."""
        return False

    def sampler(self, params: ExtendedParameters) -> ExtendedSampler:
        """Seed every sample from one master generator, so that all follow `seed`."""
        return SamplerV34(params, self.platform)
