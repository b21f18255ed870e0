"""The statistics that the data gives for the nodes of one tree, each with its rounding bound."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from veriboost.probe import cached_property

from ...models import Tree
from ..inputs import AuditInputs
from ..rounded import PARSING, TINY, UNIT, summation_error
from . import search_kernels, search_order
from . import split_kernels as kernels
from .allowed_features import interacting_columns
from .cuts import EVERY_GAP, Cuts
from .dropout import Scales
from .row_kernels import H_ERROR, UNSAMPLED, H, Histograms
from .rows import RowPartition, category_sets, route
from .search_order import Earlier
from .split_kernels import Feature, Rivals, Rules


class Derived(NamedTuple):
    """One number for each node as the data gives it, and how far a stored one may be from it."""

    value: np.ndarray
    bound: np.ndarray

    @property
    def least(self) -> np.ndarray:
        return self.value - self.bound

    @property
    def most(self) -> np.ndarray:
        return self.value + self.bound

    def at(self, node: int) -> tuple[float, float]:
        return float(self.value[node]), float(self.bound[node])


class Round(NamedTuple):
    """A round's state beside its trees. A model stores the last round's weights and biases."""

    scales: Scales
    basis: np.ndarray | None  # of a projection
    position_biases: np.ndarray | None  # `ti+` and `tj-`; the last of each holds for all later ones


@dataclass(frozen=True, eq=False)
class GrowthInputs:
    """What a tree was grown from: its gradients, its sample of rows and its cuts."""

    inputs: AuditInputs
    terms: np.ndarray  # g, h and their errors, float32; 0 where a row was not kept
    kept: np.ndarray
    cuts: Cuts
    held_to_exact_sums: bool = False  # make no allowance for the order of additions
    row_seed: int = 0  # from which `kept` was drawn
    round: Round | None = None  # of an xgboost model
    # The terms by output. With vector leaves, `terms` is only the sum of those for the splits.
    split_terms: list[np.ndarray] = field(default_factory=list)
    leaf_terms: list[np.ndarray] = field(default_factory=list)  # the same, without a projection

    @cached_property
    def summation_errors(self) -> tuple[float, float]:
        """How far the order of additions can move any sum of g, and any of h."""
        if self.held_to_exact_sums:
            return 0.0, 0.0
        g, h, g_error, h_error = self.terms.T
        how = self.inputs.data.allreduce, self.inputs.dialect.float32_sums
        return summation_error(g, g_error > 0, *how), summation_error(h, h_error > 0, *how)

    def partition_rows(self, tree: Tree) -> RowPartition:
        """Send the rows down a tree, as training does."""
        model, data = self.inputs.model, self.inputs.data
        leaves = route(model, tree, data.features, self.cuts.training_thresholds(tree))
        sampled = leaves if self.kept.all() else np.where(self.kept, leaves, UNSAMPLED)
        return RowPartition(data, tree, self.terms, leaves, sampled)

    def feature(self, index: int) -> Feature:
        """Return what the split search needs to know of a feature."""
        inputs, distinct = self.inputs, self.inputs.data.columns[index].distinct
        n_codes = inputs.n_codes.get(index, 0)
        scan = inputs.method != "exact", self.scans_upward(index)
        if not inputs.params["monotone_constraints"] or not inputs.directions[index]:
            return Feature(int(index), n_codes, 0, False, True, *scan)
        # Missing values alone on the left or on the right are one split, unless a monotone
        # constraint tells the two apart. exact only tries the left if there is a single value.
        single = inputs.method == "exact" and len(distinct) == 1
        direction = int(inputs.directions[index])
        return Feature(int(index), n_codes, direction, bool(inputs.knows_cuts), not single, *scan)

    def scans_upward(self, index: int) -> bool:
        """exact scans a feature upward only if it has missing values, and is not constant."""
        column = self.inputs.data.columns[index]
        has_missing = column.rank_starts[-1] > column.rank_starts[-2]
        return self.inputs.method != "exact" or bool(has_missing and len(column.distinct) > 1)


@dataclass(frozen=True)
class Candidate:
    """One way to split a node, with its gain and the bound on that."""

    feature: int
    test: float | tuple[int, ...]  # a threshold, or the codes that go right
    default_left: bool
    gain: float
    error: float
    status: int  # as in split_kernels
    left_sums: tuple[float, float]


@dataclass
class PrunedSplits:
    """What was found by growing back the splits that exact pruned, by leaf of the stored tree."""

    gains_below: dict[int, float] = field(default_factory=dict)  # which reach gamma
    tied: set[int] = field(default_factory=set)  # a tie hides what lay below
    failed_midpoints: set[int] = field(default_factory=set)  # which may have misled xgboost


class Search(NamedTuple):
    """What the search of a tree found. The sums are G and H left of a split, by node and output."""

    rivals: Rivals
    earlier: Earlier
    rival_sums: np.ndarray
    earlier_sums: np.ndarray


@dataclass(eq=False)
class TreeStatistics:
    """What the data says about each node of one tree.

    Arrays are indexed by node id. Most are worked out when they are first asked for.
    """

    index: int  # of the tree in its model
    grown_from: GrowthInputs
    partition: RowPartition
    sampled: np.ndarray  # by node and feature: the column samples
    pruned: PrunedSplits = field(default_factory=PrunedSplits, kw_only=True)

    def __post_init__(self) -> None:
        self.inputs, self.tree = self.grown_from.inputs, self.partition.tree

    @property
    def split_parts(self) -> list["TreeStatistics"]:
        """The statistics of each gradient that the splits go by. A scalar tree has one."""
        return [self]

    @property
    def leaf_parts(self) -> list["TreeStatistics"]:
        """The statistics of each output that the leaves add to."""
        return [self]

    @cached_property
    def sums_by_part(self) -> np.ndarray:
        return np.stack([part.sums for part in self.split_parts], axis=1)

    @property
    def sums_are_exact(self) -> bool:
        return not any(any(part.grown_from.summation_errors) for part in self.split_parts)

    @cached_property
    def _limits_by_part(self) -> np.ndarray:
        return np.stack([part.limits for part in self.split_parts], axis=1)

    @property
    def sums(self) -> np.ndarray:
        """G, H and the errors that their terms carry."""
        return self.partition.totals[0]

    @property
    def counts(self) -> np.ndarray:
        """The number of sampled rows."""
        return self.partition.totals[1]

    @cached_property
    def rules(self) -> Rules:
        params, dialect = self.inputs.params, self.inputs.dialect
        alpha = params.real("alpha")
        clipped = params["max_delta_step"] or params["monotone_constraints"]
        # A sum found by subtraction uses a row up to twice per level; ours uses it twice more.
        uses = 2 * len(self.tree.levels) + 4
        g_slack, h_slack = (uses * error for error in self.grown_from.summation_errors)
        drifted = params.may_have_drifted("min_child_weight")
        return Rules(
            params.real("lambda"),
            alpha,
            0.0 if clipped and dialect.clipped_score_omits_l1 else alpha,
            params.real("min_child_weight"),
            params.real("max_delta_step") or np.inf,
            g_slack + PARSING * alpha,
            h_slack + PARSING * drifted * params["min_child_weight"],
            float(params["max_cat_to_onehot"]),
            float(params["max_cat_threshold"]),
            float(dialect.zeroes_light_nodes),
            float(dialect.sorts_categories_by_ratio),
        )

    @cached_property
    def _stored(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        tree = self.tree
        directions = np.zeros(len(tree.left), np.int64)
        directions[tree.splits] = self.inputs.directions[tree.feature[tree.splits]]
        return kernels.stored_nodes(self.sums, tree.children, tree.nodes, directions, self.rules)

    @property
    def limits(self) -> np.ndarray:
        """The least and greatest weight that each node may take, and their error."""
        return self._stored[0]

    @property
    def status(self) -> np.ndarray:
        """Whether each stored split is legal, as in `split_kernels`."""
        return self._stored[2][:, kernels.STATUS]

    @cached_property
    def gains(self) -> Derived:
        """The gain of each stored split."""
        return Derived(*self._stored[2].T[: kernels.STATUS])

    @cached_property
    def covers(self) -> Derived:
        h = self.sums[:, H]
        return Derived(h, self.sums[:, H_ERROR] + self.rules.h_slack + UNIT * np.abs(h) + TINY)

    @cached_property
    def weights(self) -> Derived:
        w, error = self._stored[1].T
        return Derived(w, error + (UNIT + PARSING) * (np.abs(w) + error) + TINY)

    @cached_property
    def values(self) -> Derived:
        """What each node would add to the margin as a leaf."""
        (w, error), step = self.weights, self.inputs.step
        if step == 0:  # the leaves are 0, even where a weight has no finite bound
            return Derived(np.zeros(len(w)), np.full(len(w), TINY))
        bound = step * (error + (2 * UNIT + PARSING) * (np.abs(w) + error)) + TINY
        return Derived(step * w, bound)

    def derived(self, name: str) -> Derived:
        """Return the counterpart of `Tree.stored(name)`."""
        return getattr(self, "values" if name == "leaf" else f"{name}s")

    @cached_property
    def allowed(self) -> np.ndarray:
        """By node and feature: where a split could have been made."""
        shallow = self.tree.depths < self.inputs.max_depth
        return self.sampled & interacting_columns(self.inputs, self.tree) & shallow[:, None]

    @property
    def rivals(self) -> Rivals:
        """Each node's best legal split, which the stored one must match."""
        return self.search.rivals

    @property
    def earlier(self) -> Earlier:
        return self.search.earlier

    @cached_property
    def search(self) -> Search:
        tree, cuts, rules = self.tree, self.grown_from.cuts, self.rules
        best, searched = kernels.no_rivals(len(tree.left)), np.ascontiguousarray(self.allowed.T)
        earlier = np.zeros((len(best), len(Earlier._fields)))
        earlier[:, kernels.GAIN] = -np.inf
        found = best, earlier, *np.zeros((2, len(best), len(self.split_parts), 2))
        splits = tree.threshold, self._stored_turns(), *category_sets(tree)
        stored = tree.children, tree.post_order, splits
        features = set(np.flatnonzero(self.allowed[tree.nodes].any(axis=0)).tolist())
        partitions = [part.partition for part in self.split_parts]
        tables = cuts.tables(self.partition.data) if features else []
        for by_part in zip(
            *(own.all_histograms(features, tables) for own in partitions), strict=True
        ):
            (index, *_), histograms = zip(*by_part, strict=True)
            sums = self.sums_by_part, self._limits_by_part
            nodes = searched[index], *sums, self.inputs.prunes_afterwards
            about = found, self.grown_from.feature(index), stored, nodes, rules
            search_kernels.search_feature(_stacked(histograms), None, *about)
            if index in cuts.fair_edges:
                by_value = _stacked([own.histograms(index, EVERY_GAP) for own in partitions])
                search_kernels.search_feature(by_value, cuts.fair_edges[index], *about)
        return Search(Rivals(*best.T), Earlier(*earlier.T), *found[2:])

    def _stored_turns(self) -> np.ndarray:
        """Return each split's feature, its turn in xgboost's search, and its constraint."""
        tree, turns = self.tree, np.zeros((len(self.tree.left), 4))
        turns[:, 0] = tree.feature
        turns[tree.splits, 3] = self.inputs.directions[tree.feature[tree.splits]]
        for node in tree.splits.tolist() if self.inputs.ties_are_known else ():
            feature, goes_left = tree.feature[node], bool(tree.default_left[node])
            if codes := tree.categories.get(node):
                one_hot = self.inputs.n_codes[feature] < self.rules.max_cat_to_onehot
                turn = search_order.category_turn(codes[0], len(codes), goes_left, one_hot)
            else:
                cuts = self.grown_from.cuts.of_feature[feature]
                turn = search_order.stored_numeric_turn(tree.threshold[node], goes_left, cuts)
            turns[node, 1:3] = turn
        return turns

    @cached_property
    def rival_gains(self) -> Derived:
        return Derived(self.rivals.gain, self.rivals.error)

    def threshold(self, feature: int, below: float, above: float) -> float:
        """Return a threshold that lies between two keys of a feature."""
        if len(self.grown_from.cuts.of_feature[feature]):
            return below
        with np.errstate(over="ignore"):
            middle = float(np.float32((below + above) / 2))
        return middle if below < middle < above else above

    def gap(self, node: int, split: Candidate) -> tuple[float, float]:
        """Return the node's values on either side of a numeric split, or ±inf if there is none."""
        values = self.inputs.data.features[self.partition.rows_at(node), split.feature]
        below = values[values < split.test].max(initial=-np.inf)
        above = values[values >= split.test].min(initial=np.inf)
        return float(below), float(above)

    def candidates(self, node: int, feature: int) -> list[Candidate]:
        """List every split of one node on one feature, legal or not, in the order of the keys."""
        about, totals = self.grown_from.feature(feature), self.sums_by_part[node]
        groups = np.stack([part._histogram(node, feature) for part in self.split_parts])
        span, size = (0, groups.shape[1]), 2 * max(groups.shape[1], about.n_codes)
        ordering = kernels.category_order(groups, span, totals, about.n_codes, self.rules)
        tables, order = np.empty((len(groups), size, kernels.FEATURE)), ordering[0].tolist()
        own = span, totals, self._limits_by_part[node], ordering
        count = kernels.list_joint_candidates(tables, groups, about, own, self.rules, -np.inf)
        table = tables[0, :count]
        table[:, kernels.G_LEFT :] = sum(tables[:, :count, kernels.G_LEFT :])

        def test(below: float, above: float) -> float | tuple[int, ...]:
            if about.n_codes:
                return tuple(sorted(order[int(below) : int(above)]))
            return self.threshold(feature, below, above)

        return [
            Candidate(feature, test(below, above), bool(left), gain, error, int(status), (g, h))
            for gain, error, status, below, above, left, g, h in table.tolist()
        ]

    def _histogram(self, node: int, feature: int) -> np.ndarray:
        """Return one node's groups, by putting all its rows into one leaf and no others in any."""
        rows = self.partition.rows_at(node)
        inside = np.full(len(self.inputs.data), UNSAMPLED, np.int32)
        inside[rows] = self.partition.leaves[rows][:1]
        alone = replace(self.partition, sampled_leaves=inside)
        groups, starts, ends = alone.histograms(feature, self.grown_from.cuts.of_feature[feature])
        leaf = (ends - starts).argmax()
        return groups[starts[leaf] : ends[leaf]]


def _stacked(histograms: Sequence[Histograms]) -> Histograms:
    """Put the groups of several outputs, which all have the same rows, one after another."""
    (first, starts, ends), *others = histograms
    return np.stack([own[0] for own in histograms]) if others else first[None], starts, ends
