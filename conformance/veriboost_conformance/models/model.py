"""Trees and models as the harness sees them, whichever library made them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from veriboost.probe import cached_property

LEAF = -1
MOST_CATEGORIES = 2**24  # codes travel as float32


@dataclass(frozen=True, eq=False)
class Tree:
    """Arrays indexed by the library's own node ids, root 0. Real numbers are float64.

    The arrays may hold pruned nodes that nothing points to, so iterate over `nodes`.
    """

    left: np.ndarray  # LEAF at a leaf
    right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    default_left: np.ndarray
    value: np.ndarray  # what a leaf adds to the margin, the learning rate included
    gain: np.ndarray
    cover: np.ndarray
    weight: np.ndarray | None = None  # a split node's weight before the learning rate
    counts: np.ndarray | None = None  # of rows, where they are stored beside the covers
    categories: Mapping[int, tuple[int, ...]] = field(default_factory=dict)  # codes sent right
    output: int = 0
    scale: float = 1.0  # DART's weight for this tree
    depth_before_pruning: int | None = None  # known if pruned nodes remain in the arrays

    @cached_property
    def levels(self) -> list[np.ndarray]:
        """The ids of the nodes at each depth, left to right."""
        levels = []
        level = np.zeros(1, np.int64)
        while level.size:
            levels.append(level)
            splits = level[self.left[level] != LEAF]
            level = np.column_stack([self.left[splits], self.right[splits]]).ravel()
        return levels

    @cached_property
    def nodes(self) -> np.ndarray:
        """The ids of the nodes that the root reaches, parents before children."""
        return np.concatenate(self.levels)

    @cached_property
    def depths(self) -> np.ndarray:
        depths = np.zeros(len(self.left), np.int64)
        for depth, level in enumerate(self.levels):
            depths[level] = depth
        return depths

    @cached_property
    def splits(self) -> np.ndarray:
        return self.nodes[self.left[self.nodes] != LEAF]

    @cached_property
    def leaves(self) -> np.ndarray:
        return self.nodes[self.left[self.nodes] == LEAF]

    def line_to(self, node: int) -> list[int]:
        """Return the ids from the root down to a node."""
        parents = {int(side[n]): int(n) for n in self.splits for side in (self.left, self.right)}
        line = [node]
        while line[-1] in parents:
            line.append(parents[line[-1]])
        return line[::-1]


@dataclass(frozen=True, eq=False)
class Model:
    """A boosted ensemble, with whatever its source knew about how it was trained."""

    trees: list[Tree]
    round_starts: list[int]  # round r owns trees[round_starts[r] : round_starts[r + 1]]
    objective: str  # under xgboost's name
    intercept: np.ndarray  # one per output: xgboost's is before the link function, others' after
    n_features: int
    library: str = "xgboost"
    version: tuple[int, ...] = ()
    declared_dialect: str | None = None
    equal_goes_left: bool = False  # whether a split tests <= rather than <
    intercept_was_given: bool = False
    best_iteration: int | None = None  # the last round that an estimator predicts with
    feature_names: list[str] = field(default_factory=list)
    categorical: frozenset[int] = frozenset()
    category_names: Mapping[int, list[Any]] = field(default_factory=dict)  # by feature, then code
    stored_params: Mapping[str, Any] = field(default_factory=dict)  # those that the file holds
    config: Mapping[str, Any] | None = None  # a live booster's save_config()
    missing: float | None = None  # an estimator's marker for missing values
    feature_weights: Any = None  # an estimator's
    classes: tuple = ()  # an estimator's labels, unless they are 0, 1, 2, ...
    rates: tuple[float, ...] = ()  # LightGBM's learning rate for each tree
    cuts: list[np.ndarray] | None = None  # scikit-learn's, by feature

    @property
    def n_outputs(self) -> int:
        return len(self.intercept)

    @property
    def n_rounds(self) -> int:
        return len(self.round_starts) - 1

    @property
    def n_rounds_used(self) -> int:
        """How many rounds an estimator predicts with. A booster takes them all."""
        return self.n_rounds if self.best_iteration is None else self.best_iteration + 1

    def feature_label(self, feature: int) -> str:
        return repr(self.feature_names[feature]) if self.feature_names else f"f{feature}"

    def categories(self, feature: int, codes: Iterable[int]) -> list[Any]:
        """Return the names of some of a feature's categories, or their codes if it has none."""
        names = dict(enumerate(self.category_names.get(feature, [])))
        return [names.get(code, code) for code in codes]

    def describe_node(self, tree: Tree, node: int) -> str:
        """Say in a few words what a node does."""
        if tree.left[node] == LEAF:
            return f"a leaf of value {number(tree.value[node])}"
        test = tree.categories.get(node, tree.threshold[node])
        return self.describe_split(tree.feature[node], test, tree.default_left[node])

    def describe_split(
        self, feature: int, test: float | tuple[int, ...], default_left: bool
    ) -> str:
        """Spell the condition for going left. `test` is a threshold, or the codes sent right."""
        if isinstance(test, tuple):
            condition = f"not in {self.categories(feature, test)}"
        else:
            condition = f"{'<=' if self.equal_goes_left else '<'} {number(test)}"
        side = "left" if default_left else "right"
        return f"{self.feature_label(feature)} {condition} (missing {side})"


def number(value: float) -> str:
    """Print the fewest digits that identify a value, as a float32 if it is one."""
    with np.errstate(over="ignore"):
        narrow = np.float32(value)
    return str(narrow) if float(narrow) == float(value) else str(float(value))


def listed(values: Iterable[float]) -> str:
    return ", ".join(map(number, values))
