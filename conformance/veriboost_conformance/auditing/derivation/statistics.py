"""What the data says about one tree."""

from dataclasses import dataclass, replace

import numpy as np
from veriboost.probe import cached_property

from ...models import Tree
from ..exactness import summation_error
from ..inputs.audit_inputs import AuditInputs
from ..rounded import PARSING, TINY, UNIT
from . import split_kernels as kernels
from .allowed_features import interacting_columns
from .cuts import Cuts
from .row_kernels import G_ERROR, H_ERROR, UNSAMPLED, G, H
from .rows import Columns, Layout, RowPartition
from .split_kernels import CEILING, GAIN, RUNNER_UP, STORED_ABOVE, STORED_BELOW, WEIGHTLESS, Rules


@dataclass(frozen=True, eq=False)
class GrowthInputs:
    """What a tree was grown from."""

    inputs: AuditInputs
    columns: Columns
    terms: np.ndarray  # g, h and their errors, float32; 0 where a row was not kept
    kept: np.ndarray
    cuts: Cuts
    held_to_exact_sums: bool = False

    @cached_property
    def summation_errors(self) -> tuple[float, float]:
        if self.held_to_exact_sums:
            return 0.0, 0.0
        g, h, g_error, h_error = self.terms.T
        allreduce = self.inputs.data.allreduce
        return summation_error(g, g_error > 0, allreduce), summation_error(
            h, h_error > 0, allreduce
        )

    def partition_rows(self, tree: Tree) -> RowPartition:
        layout = Layout(tree)
        leaves = layout.route(self.inputs, self.cuts.training_thresholds(tree))
        sampled = np.where(self.kept, leaves, UNSAMPLED)
        return RowPartition(self.inputs.data, layout, self.columns, self.terms, leaves, sampled)

    def missing_apart(self, feature: int) -> tuple[bool, bool]:
        """Say whether the search puts the missing values alone on the left, and on the right.

        The two are one split, unless a monotone constraint tells them apart. exact only tries
        the left if the feature has a single value.
        """
        if not self.inputs.params["monotone_constraints"] or not self.inputs.directions[feature]:
            return False, True
        single = self.inputs.method == "exact" and len(self.columns[feature].distinct) == 1
        return self.inputs.knows_cuts, not single

    def n_codes(self, feature: int) -> int:
        """Return a categorical feature's number of bins, or 0."""
        if feature not in self.inputs.model.categorical:
            return 0
        return (
            self.inputs.data.allreduce(int(self.columns[feature].distinct.max(initial=0)), max) + 1
        )


@dataclass(frozen=True)
class Candidate:
    """A way to split a node. `test` is a threshold, or the codes that go right."""

    feature: int
    test: float | tuple[int, ...]
    default_left: bool
    gain: float
    error: float
    status: int  # as in split_kernels
    left_sums: tuple[float, float]


@dataclass(frozen=True, eq=False)
class TreeStatistics:
    """Arrays are indexed by node id. Each part is worked out when it is first asked for."""

    index: int
    grown_from: GrowthInputs
    partition: RowPartition
    sampled: np.ndarray  # by node and feature: the column samples

    @property
    def inputs(self) -> AuditInputs:
        return self.grown_from.inputs

    @property
    def tree(self) -> Tree:
        return self.partition.layout.tree

    @property
    def sums(self) -> np.ndarray:
        """G, H and the errors that their terms carry."""
        return self.partition.totals[0]

    @property
    def counts(self) -> np.ndarray:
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
        children = self.partition.layout.children
        return kernels.stored_nodes(self.sums, children, tree.nodes, directions, self.rules)

    @property
    def limits(self) -> np.ndarray:
        """The least and greatest weight that each node may take, and their error."""
        return self._stored[0]

    @property
    def splits(self) -> np.ndarray:
        """GAIN, ERROR and STATUS of each stored split."""
        return self._stored[2]

    @cached_property
    def covers(self) -> tuple[np.ndarray, np.ndarray]:
        """Like `weights` and `values`: the derived numbers, and how far a stored one may be."""
        h = self.sums[:, H]
        return h, self.sums[:, H_ERROR] + self.rules.h_slack + UNIT * np.abs(h) + TINY

    @cached_property
    def weights(self) -> tuple[np.ndarray, np.ndarray]:
        w, error = self._stored[1].T
        return w, error + (UNIT + PARSING) * (np.abs(w) + error) + TINY

    @cached_property
    def values(self) -> tuple[np.ndarray, np.ndarray]:
        (w, error), step = self.weights, self.inputs.step
        if step == 0:  # the leaves are 0, even where a weight has no finite bound
            return np.zeros(len(w)), np.full(len(w), TINY)
        return step * w, step * (error + (2 * UNIT + PARSING) * (np.abs(w) + error)) + TINY

    @cached_property
    def interacting(self) -> np.ndarray:
        return interacting_columns(self.inputs, self.tree)

    @cached_property
    def allowed(self) -> np.ndarray:
        """By node and feature: where a split could have been made."""
        shallow = self.tree.depths < self.inputs.max_depth
        return self.sampled & self.interacting & shallow[:, None]

    @cached_property
    def rivals(self) -> np.ndarray:
        """Each node's best legal split, in the columns that `split_kernels` names."""
        tree, layout, directions = self.tree, self.partition.layout, self.inputs.directions
        best = np.zeros((len(tree.left), STORED_ABOVE + 1))
        best[:, [GAIN, RUNNER_UP, CEILING, WEIGHTLESS]] = -np.inf
        best[:, [STORED_BELOW, STORED_ABOVE]] = np.nan
        shape = layout.children, layout.post_order, tree.feature, tree.threshold
        searched = np.ascontiguousarray(self.allowed.T)
        for feature in np.flatnonzero(self.allowed[tree.nodes].any(axis=0)).tolist():
            kernels.search_feature(
                best,
                self.partition.histograms(feature, self.grown_from.cuts.of_feature[feature]),
                feature,
                self.grown_from.n_codes(feature),
                directions[feature],
                searched[feature],
                shape,
                self.sums,
                self.limits,
                self.rules,
                self.inputs.prunes_afterwards,
                self.grown_from.missing_apart(feature),
            )
        return best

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
        inside = np.full(len(self.inputs.data), UNSAMPLED, np.int32)
        leaf = self.partition.leaves[rows := self.partition.rows_at(node)][:1]
        inside[rows] = leaf  # pooled into one leaf, the node's rows give its histogram
        groups, starts, ends = replace(self.partition, sampled_leaves=inside).histograms(
            feature, self.grown_from.cuts.of_feature[feature]
        )
        leaf = (ends - starts).argmax()
        groups, n_codes = groups[starts[leaf] : ends[leaf]], self.grown_from.n_codes(feature)
        table = np.empty((2 * max(len(groups), n_codes), kernels.FEATURE))
        total = tuple(self.sums[node, [G, H, G_ERROR, H_ERROR]])
        direction, limits = self.inputs.directions[feature], tuple(self.limits[node])
        count = kernels.list_candidates(
            table,
            groups,
            n_codes,
            total,
            direction,
            limits,
            self.rules,
            -np.inf,
            self.grown_from.missing_apart(feature),
        )
        order = kernels.category_order(groups, n_codes, self.rules)[0].tolist() if n_codes else []
        found = []
        for gain, error, status, below, above, missing_left, g, h in table[:count].tolist():
            test: float | tuple[int, ...] = (
                tuple(sorted(order[int(below) : int(above)]))
                if n_codes
                else self.threshold(feature, below, above)
            )
            found.append(
                Candidate(feature, test, bool(missing_left), gain, error, int(status), (g, h))
            )
        return found
