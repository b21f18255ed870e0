"""The rules by which a tree is grown, as the paper has them.

They are methods of one class so that a variant of the method can change one and keep the rest.
"""

import math
from collections.abc import Sequence

from .objective import Candidate, Sums, leaf_weight, split_gain
from .parameters import TreeParameters


class Rules:
    """The paper's answer to each question that comes up while a tree grows."""

    # What is a leaf worth, and what does a split gain?

    def leaf_weight(self, sums: Sums, params: TreeParameters) -> float:
        """Return w* = −G / (H + λ) (equation 5)."""
        return leaf_weight(sums, params.penalty)

    def split_gain(self, left: Sums, right: Sums, parent: Sums, params: TreeParameters) -> float:
        """Return the fall in the objective when a leaf becomes two, γ included (equation 7)."""
        return split_gain(left, right, parent, params.penalty)

    def rounded(self, number: float) -> float:
        """Return a number as the model keeps it. The paper rounds nothing."""
        return number

    # Which splits count?

    def allows_child(self, child: Sums, params: TreeParameters) -> bool:
        """Say whether a child has the hessian that it needs. Rows are not counted.

        Three rows under log loss weigh at most 3 · ¼, too little for the default of 1:

        >>> Rules().allows_child(Sums(0, 0.75), TreeParameters(min_child_weight=1))
        False
        """
        return child.hessian >= params.min_child_weight

    def improves(self, gain: float, params: TreeParameters) -> bool:
        """Say whether a split would lower the objective if its extra leaf were free."""
        return gain + params.gamma > 0  # the gain has had γ taken off, so add it back

    def pays(self, gain: float, params: TreeParameters) -> bool:
        """Say whether a split lowers the objective by more than its extra leaf costs."""
        return gain > 0

    def is_worth_making(self, best: Candidate, params: TreeParameters) -> bool:
        """Say whether to make a node's best split. The exact method makes all, and prunes later."""
        return params.tree_method == "exact" or self.pays(best.gain, params)

    # Where does the exact method put a threshold?

    def scan_directions(self, column: Sequence[float]) -> list[bool]:
        """Return whether each scan of a column goes upward. Algorithm 3 scans both ways."""
        return [True, False]

    def threshold_between(self, passed: float, following: float) -> float:
        """Return the threshold halfway across a gap. Any other in the gap parts the same rows.

        >>> Rules().threshold_between(60, 90)
        75.0
        """
        return (passed + following) / 2

    def threshold_beyond(self, last: float, upward: bool) -> float:
        """Return a threshold past all the values, which parts them from the missing ones."""
        return math.inf if upward else -math.inf

    # In what order does the tree grow?

    def batch_size(self, level: Sequence[Candidate], params: TreeParameters) -> int:
        """Return how many of a level's splits are dealt with before any child is searched: all."""
        return len(level)

    def searches_children(self, best: Candidate, params: TreeParameters) -> bool:
        """Say whether the children of a split get to look for splits of their own: always."""
        return True
