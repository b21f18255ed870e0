"""How xgboost 3.4 differs from 3.2."""

from collections.abc import Sequence

from ..arithmetic.float32 import Float32, f32
from ..extensions.constraints import Fit
from ..extensions.parameters import ExtendedParameters
from ..extensions.sampling import ExtendedSampler
from ..method.data import Dataset
from ..method.objective import Sums, leaf_weight
from ..method.parameters import TreeParameters
from ..method.sketch import WeightedValue
from . import cuts
from .draws import SamplerV34
from .gains import score_of_fit
from .v3_2 import XGBoostV32


class XGBoostV34(XGBoostV32):
    """The rules of xgboost 3.4. It has a new sketch, and mends several slips of 3.2."""

    name = "3.4"
    version = (3, 4, 1)

    zero_constraints_count = False  # constraints of all zeros are now no constraints
    smooths_quantiles = True  # quantile losses get a rounded corner, and expectiles are new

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
