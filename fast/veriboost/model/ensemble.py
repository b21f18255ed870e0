"""A whole model: everything that its file holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from veriboost.model.schema import UNKNOWN, Schema
from veriboost.model.tree import AnyTree
from veriboost.settings.dialects import Dialect
from veriboost.settings.params import ObjectiveParams

DEFAULT_BASE_SCORE = 0.5
EARLY_STOPPING_ATTRIBUTES = ("best_iteration", "best_score")


@dataclass
class Model:
    """A boosted ensemble: its trees in rounds, its intercept, its objective and its columns."""

    dialect: Dialect
    objective: ObjectiveParams = field(default_factory=ObjectiveParams)
    n_features: int = 0  # 0 until the model has met data
    n_targets: int = 1
    base_score: tuple[float, ...] = (DEFAULT_BASE_SCORE,)  # one for all outputs, or one for each
    boost_from_average: bool = True  # whether the first round is to estimate base_score
    num_parallel_tree: int = 1
    trees: list[AnyTree] = field(default_factory=list)
    round_starts: list[int] = field(default_factory=lambda: [0])  # one more than there are rounds
    tree_weights: np.ndarray | None = None  # DART's, float32
    objective_state: Mapping[str, np.ndarray] = field(default_factory=dict)  # by its key in a file
    schema: Schema = UNKNOWN
    attributes: dict[str, str] = field(default_factory=dict)

    @property
    def n_outputs(self) -> int:
        return max(self.objective.num_class, self.n_targets)

    @property
    def n_rounds(self) -> int:
        return len(self.round_starts) - 1

    def intercepts(self) -> np.ndarray:
        """The base score of each output, before the objective's link."""
        return np.full(self.n_outputs, self.base_score, np.float32)

    def add_round(self, trees: list[AnyTree]) -> None:
        self.trees += trees
        self.round_starts.append(len(self.trees))

    def with_rounds(self, rounds: list[list[AnyTree]]) -> "Model":
        """A longer model that shares this one's attributes. `replace` would slow a small round."""
        longer = object.__new__(Model)
        longer.__dict__ = self.__dict__.copy()
        longer.trees, longer.round_starts = self.trees.copy(), self.round_starts.copy()
        for trees in rounds:
            longer.add_round(trees)
        return longer

    def copy(self) -> "Model":
        """An independent model. Trees never change, so they are shared."""
        return replace(
            self,
            trees=self.trees.copy(),
            round_starts=self.round_starts.copy(),
            attributes=self.attributes.copy(),
        )

    def keep_rounds(self, rounds: range) -> "Model":
        kept: list[int] = []
        starts = [0]
        for index in rounds:
            kept += range(self.round_starts[index], self.round_starts[index + 1])
            starts.append(len(kept))
        return replace(
            self,
            trees=[self.trees[index] for index in kept],
            round_starts=starts,
            tree_weights=None if self.tree_weights is None else self.tree_weights[kept],
            attributes={
                key: value
                for key, value in self.attributes.copy().items()
                if key not in EARLY_STOPPING_ATTRIBUTES
            },
        )
