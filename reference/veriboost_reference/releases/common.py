"""What every release of xgboost does in place of the paper's rule."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from ..arithmetic.decimals import parse_parameter
from ..arithmetic.float32 import Float32, f32
from ..arithmetic.libm import exp
from ..extensions.dialect import Dialect
from ..method.data import Dataset, add_up, is_missing
from ..method.objective import Candidate, Sums
from ..method.parameters import TreeParameters

LARGEST_EXPONENT = 88.7  # a little more and single precision overflows
LARGEST_BATCH = 256


class XGBoost(Dialect, ABC):
    """The rules that all releases share. Most follow from working in single precision."""

    is_release = True
    attributes: ClassVar[dict[str, str]] = {}

    # Numbers

    def read(self, number: float) -> float:
        """Round the data to single precision."""
        return f32(number)

    def read_parameter(self, number: float) -> float:
        """Parse a parameter from its text, which can miss the nearest float32."""
        return parse_parameter(number)

    def rounded(self, number: float) -> float:
        """Keep every result in single precision."""
        return f32(number)

    def number(self, number: float) -> float:
        """Work in single precision."""
        return Float32(number)

    def sigmoid(self, margin: float) -> float:
        """Return the sigmoid, capped so that it never quite reaches 0."""
        return float(1 / (exp(Float32(min(-margin, LARGEST_EXPONENT))) + 1))

    def mean_label(self, data: Dataset) -> float:
        """Divide each label by the total weight before it is added."""
        total_weight = add_up(data.weights)
        pairs = zip(data.labels, data.weights, strict=True)
        return f32(self.long_sum([label / total_weight * weight for label, weight in pairs]))

    # Gains. They are compared in single precision, so the order of rounding decides which tie.

    @abstractmethod
    def leaf_score(self, sums: Sums, params: TreeParameters) -> float:
        """Return G² / (H + λ), rounded as the release rounds it."""

    def split_gain(self, left: Sums, right: Sums, parent: Sums, params: TreeParameters) -> float:
        """Return the bracket of equation 7 alone. So xgboost's `gamma` is twice the paper's γ."""
        children = f32(self.leaf_score(left, params) + self.leaf_score(right, params))
        return f32(children - self.leaf_score(parent, params))

    def pays(self, gain: float, params: TreeParameters) -> bool:
        """Keep a split whose gain reaches `gamma`, even if only just."""
        return gain >= params.gamma

    def stored_gain(self, gain: float, params: TreeParameters) -> float:
        """Store the gain as it is."""
        return gain

    # Thresholds of the exact method

    def scan_directions(self, column: Sequence[float]) -> list[bool]:
        """Scan only downward if the whole training column is complete, or constant.

        So the exact method takes the highest of tied thresholds and sends missing values left,
        where hist takes the lowest and sends them right.
        """
        values = [value for value in column if not is_missing(value)]
        one_scan_is_enough = len(values) == len(column) or len(set(values)) == 1
        return [False] if one_scan_is_enough else [True, False]

    def threshold_between(self, passed: float, following: float) -> float:
        """Return the midpoint, or the value just passed if it rounds to the following one.

        Between adjacent floats that is right going down. Going up it sends both values right.
        """
        middle = float(super().threshold_between(Float32(passed), following))
        return passed if middle == following else middle

    def threshold_beyond(self, last: float, upward: bool) -> float:
        """Step past the last value by its own size: from 100 up to 200, or down to 0."""
        step = abs(Float32(last)) + 1e-6
        return float(last + step if upward else last - step)

    # Bins and growth

    def sketch_weight(self, hessian: float, sample_weight: float) -> float:
        """Count the sample weight twice, since the hessian holds it already."""
        return f32(hessian * sample_weight)

    def batch_size(self, level: Sequence[Candidate], params: TreeParameters) -> int:
        """Make a wide level's splits 256 at a time. Their children queue up behind the rest."""
        made = 0
        for size, best in enumerate(level, start=1):
            made += self.is_worth_making(best, params)
            if made == LARGEST_BATCH:
                return size
        return len(level)

    def improves(self, gain: float, params: TreeParameters) -> bool:
        """Demand a gain that is finite, and above 0 whatever `gamma` is."""
        return 0 < gain < math.inf
