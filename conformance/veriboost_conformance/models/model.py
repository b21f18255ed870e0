"""Trees and models as the harness sees them, whichever library made them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from veriboost.probe import cached_property

from ..errors import InputError

LEAF = -1
BIAS_KEYS = ("ti+", "tj-")  # by position: the biases of a pair's better and of its worse row
MOST_CATEGORIES = 2**24  # codes travel as float32


@dataclass(frozen=True, eq=False)
class Tree:
    """One tree, as arrays indexed by the library's own node ids. The root is 0.

    Real numbers are float64. The arrays may hold pruned nodes that nothing points to, so iterate
    over `nodes`.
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
    # With vector leaves, these two take the place of `value` and `weight`. See `components`.
    vectors: np.ndarray | None = None  # by node and output
    weight_vectors: np.ndarray | None = None  # which are shorter if the gradients were projected
    categories: Mapping[int, tuple[int, ...]] = field(default_factory=dict)  # codes sent right
    output: int = 0
    scale: float = 1.0  # DART's weight for this tree
    depth_before_pruning: int | None = None  # known if pruned nodes remain in the arrays

    def check_links(self, place: str, n_features: int) -> None:
        """Make sure that a walk from the root stays in the arrays and ends."""
        children, feature = self.children.tolist(), self.feature.tolist()
        seen, waiting, size = {0}, [0], len(feature)
        while waiting:
            if children[node := waiting.pop()][0] == LEAF:
                continue
            here = f"{place}, node {node}"
            for child in children[node]:
                if not 0 <= child < size:
                    raise InputError(f"{here} has child {child}, but there are {size} nodes")
                if child in seen:
                    raise InputError(f"{here} has child {child}, which is already in the tree")
                seen.add(child)
                waiting.append(child)
            if not 0 <= feature[node] < n_features:
                raise InputError(f"{here} splits on feature {feature[node]} of {n_features}")

    @cached_property
    def children(self) -> np.ndarray:
        """`left` and `right` side by side."""
        return np.column_stack([self.left, self.right])

    @cached_property
    def levels(self) -> list[np.ndarray]:
        """The ids of the nodes at each depth, left to right."""
        levels = []
        level = np.zeros(1, np.int64)
        while level.size:
            levels.append(level)
            level = self.children[level[self.left[level] != LEAF]].ravel()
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

    @cached_property
    def post_order(self) -> np.ndarray:
        """The ids of the nodes, each after its left side and then its right."""
        children, waiting, reverse = self.children.tolist(), [0], []
        while waiting:
            reverse.append(node := waiting.pop())
            if children[node][0] != LEAF:
                waiting += children[node]
        return np.array(reverse[::-1])

    @cached_property
    def leaf_order(self) -> np.ndarray:
        """The ids of the leaves, from left to right."""
        return self.post_order[self.left[self.post_order] == LEAF]

    @property
    def values(self) -> np.ndarray:
        """What each leaf adds, by node and component."""
        return self.value[:, None] if self.vectors is None else self.vectors

    @property
    def components(self) -> list["Tree"]:
        """A scalar tree for each output that this one adds to: itself, without vector leaves."""
        return [self] if self.vectors is None else self._components

    @cached_property
    def _components(self) -> list["Tree"]:
        values, weights = self.vectors, self.weight_vectors
        assert values is not None and weights is not None
        own = weights.T if weights.shape == values.shape else [None] * values.shape[1]
        pairs = enumerate(zip(values.T, own, strict=True))
        return [self.scalar(output, value, weight) for output, (value, weight) in pairs]

    def scalar(self, output: int, value: np.ndarray, weight: np.ndarray | None) -> "Tree":
        """Return the same splits, with one number in place of each vector."""
        vectors: dict[str, Any] = {"vectors": None, "weight_vectors": None}
        return replace(self, output=output, value=value, weight=weight, **vectors)

    def is_leaf(self, node: int) -> bool:
        return self.left[node] == LEAF

    def stored(self, name: str) -> np.ndarray:
        """Return a field under the name that reports use, in which `value` is "leaf"."""
        return getattr(self, "value" if name == "leaf" else name)

    def test(self, node: int) -> float | tuple[int, ...]:
        """Return a split's threshold, or the category codes that it sends right."""
        return self.categories.get(node, float(self.threshold[node]))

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
    best_score: str | None = None  # that round's score on the held-out rows, as the file has it
    feature_names: list[str] = field(default_factory=list)
    categorical: frozenset[int] = frozenset()
    category_names: Mapping[int, list[Any]] = field(default_factory=dict)  # by feature, then code
    stored_params: Mapping[str, Any] = field(default_factory=dict)  # those that the file holds
    config: Mapping[str, Any] | None = None  # a live booster's save_config()
    missing: float | None = None  # a live estimator's marker for missing values
    declared_missing: float | None = None  # the marker that a file names, which xgboost ignores
    load_fault: str | None = None  # why xgboost would refuse the file
    estimator_params: Mapping[str, Any] = field(default_factory=dict)  # a live one's get_params()
    steps: Any = None  # a Pipeline of the fitted steps that turn raw data into the features
    classes: tuple = ()  # an estimator's labels, unless they are 0, 1, 2, ...
    weighs_trees: bool = False  # whether it stores DART's weights, which may all be 1
    position_biases: tuple[np.ndarray, ...] = ()  # by BIAS_KEYS, of an unbiased ranking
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

    @property
    def scales(self) -> np.ndarray:
        """DART's weight for each tree."""
        return np.array([tree.scale for tree in self.trees], np.float32)

    @property
    def has_reduced_gradients(self) -> bool:
        """Whether the last tree's splits were chosen by fewer gradients than it has outputs."""
        weights = self.trees[-1].weight_vectors if self.trees else None
        return weights is not None and weights.shape[1] < self.n_outputs

    @property
    def was_trained_here(self) -> bool:
        """Whether this is a live booster that was trained. One that was loaded has no metric."""
        return bool(self.config and self.config.get("learner", {}).get("metrics"))

    @cached_property
    def has_shrunk_weights(self) -> bool:
        """Whether each leaf's stored weight is its value, as hist and approx wrote it up to 3.4."""
        trees = (tree.components[0] for tree in self.trees)
        pairs = ((t.weight[t.leaves], t.value[t.leaves]) for t in trees if t.weight is not None)
        return 2 * sum(np.array_equal(*pair) and pair[1].any() for pair in pairs) > len(self.trees)

    @cached_property
    def thresholds(self) -> dict[int, np.ndarray]:
        """The distinct finite thresholds of each numeric feature that has any, in rising order."""
        features = np.concatenate([[], *(tree.feature[tree.splits] for tree in self.trees)])
        values = np.concatenate([[], *(tree.threshold[tree.splits] for tree in self.trees)])
        used = sorted({*features.astype(int).tolist()} - self.categorical)
        return {f: np.unique(values[(features == f) & np.isfinite(values)]) for f in used}

    def feature_label(self, feature: int) -> str:
        return repr(self.feature_names[feature]) if self.feature_names else f"f{feature}"

    def categories(self, feature: int, codes: Iterable[int]) -> list[Any]:
        """Return the names of some of a feature's categories, or their codes if it has none."""
        names = dict(enumerate(self.category_names.get(feature, [])))
        return [names.get(code, code) for code in codes]

    def describe_node(self, tree: Tree, node: int) -> str:
        """Say in a few words what a node does."""
        if tree.is_leaf(node) and tree.vectors is not None:
            return f"a leaf of values {listed(tree.vectors[node])}"
        if tree.is_leaf(node):
            return f"a leaf of value {number(tree.value[node])}"
        return self.describe_split(tree.feature[node], tree.test(node), tree.default_left[node])

    def describe_split(self, feature: int, test: float | tuple, default_left: bool) -> str:
        side = "left" if default_left else "right"
        return f"{self.condition(feature, test)} (missing {side})"

    def condition(self, feature: int, test: float | tuple, left: bool = True) -> str:
        """Spell what a value needs to go left, or else right. `test` is as from `Tree.test`."""
        label = self.feature_label(feature)
        if isinstance(test, tuple):
            return f"{label} {'not in' if left else 'in'} {self.categories(feature, test)}"
        signs = ("<=", ">") if self.equal_goes_left else ("<", ">=")
        return f"{label} {signs[not left]} {number(test)}"


def number(value: float) -> str:
    """Print the fewest digits that identify a value, as a float32 if it is one."""
    with np.errstate(over="ignore"):
        narrow = np.float32(value)
    return str(narrow) if float(narrow) == float(value) else str(float(value))


def listed(values: Iterable[float]) -> str:
    return ", ".join(map(number, values))
