"""A quick test of which rows the first tree saw.

Its hessians depend on the intercept alone, so each row brings the same cover to the same leaf
whichever other rows were there. The test only proposes: the checks decide.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from veriboost.probe import cached_property

from ...models import Tree
from ..derivation import TreeStatistics, replay
from ..derivation.allowed_features import sampled_columns
from ..derivation.dropout import Scales
from ..derivation.gradient_sampling import GradientSample
from ..derivation.row_kernels import H
from ..derivation.sampling import Sampler
from ..inputs import AuditInputs, Data
from ..rounded import UNIT

NEARLY = 64 * UNIT  # relative; it leaves room for another platform's hessians


def leaf_covers_fit(tree: Tree, leaves: np.ndarray, h: np.ndarray, data: Data) -> bool:
    """Say whether rows with these leaves and hessians give each leaf its stored cover."""
    derived = data.allreduce(np.bincount(leaves, h, len(tree.left)))[tree.leaves]
    return bool((np.abs(tree.cover[tree.leaves] - derived) <= NEARLY * derived).all())


@dataclass(frozen=True, eq=False)
class FirstTree:
    """The leaf and the hessian of every row in a model's first tree, before any is sampled."""

    inputs: AuditInputs
    leaves: np.ndarray
    h: np.ndarray
    terms: list[np.ndarray]  # by output, for a sample that goes by the gradients

    @classmethod
    def of(cls, stats: TreeStatistics) -> "FirstTree":
        inputs = stats.inputs
        whole = next(replay(inputs, keeps_all_rows=True)) if inputs.samples_rows else stats
        h = whole.grown_from.terms[:, H].astype(np.float64)
        return cls(inputs, stats.partition.leaves, h, whole.grown_from.split_terms)

    @property
    def tree(self) -> Tree:
        return self.inputs.model.trees[self.inputs.first_tree]

    @cached_property
    def share(self) -> float:
        """The root's stored cover, as a share of what all the rows give."""
        with np.errstate(all="ignore"):
            return float(self.tree.cover[0] / self.inputs.data.allreduce(self.h.sum()))

    @cached_property
    def rows_weigh_alike(self) -> bool:
        merged = self.inputs.data.allreduce
        return bool(0 < merged(self.h.min(), min) == merged(self.h.max(), max))

    @cached_property
    def saw_whole_rows(self) -> bool | None:
        """Whether covers are whole numbers of rows, in any leaves whose rows all weigh alike."""
        by_leaf = [np.bincount(self.leaves, self.h**n, len(self.tree.left)) for n in range(3)]
        count, total, squares = self.inputs.data.allreduce(np.array(by_leaf))
        is_even = (total > 0) & (count * squares <= total**2 * (1 + NEARLY))
        rows = self.tree.cover[is_even] * count[is_even] / total[is_even]
        with np.errstate(invalid="ignore"):
            is_whole = np.abs(rows - rows.round()) <= NEARLY * rows
        return bool(is_whole.all()) if len(rows) else None

    @property
    def n_rows_seen(self) -> int | None:
        """The number of rows in the root, if its cover shows it."""
        is_shown = self.rows_weigh_alike and self.saw_whole_rows and np.isfinite(self.share)
        return round(self.tree.cover[0] / self.h[0]) if is_shown else None

    def take(self, rows: np.ndarray) -> "FirstTree":
        terms = [own[rows] for own in self.terms]
        return FirstTree(self.inputs.take(rows), self.leaves[rows], self.h[rows], terms)

    def fits(self, inputs: AuditInputs, rows: np.ndarray | slice = slice(None)) -> bool:
        """Say whether the covers follow from the sample that these inputs draw from these rows."""
        terms = [own[rows] for own in self.terms] if inputs.samples_by_gradient else []
        h = sampled(inputs, self.h[rows], terms)
        return leaf_covers_fit(self.tree, self.leaves[rows], h, inputs.data)


def sampled(inputs: AuditInputs, h: np.ndarray, terms: list[np.ndarray]) -> np.ndarray:
    """Return the hessians of a table's rows, as the first sample weighs them."""
    if not inputs.samples_rows:
        return h
    sampler = _sampler_for(inputs, len(h))
    sampler.start_round(inputs.first_round)
    kept = sampler.start_tree(h)
    if inputs.samples_by_gradient:
        return h * GradientSample(inputs, terms).factors(sampler.row_seed, inputs.dialect.threads)
    return h * kept


def _sampler_for(inputs: AuditInputs, n_rows: int) -> Sampler:
    return Sampler(inputs.with_data(features=inputs.data.features[:n_rows]))


def draws_alone(inputs: AuditInputs) -> Iterator[tuple[Tree, np.ndarray, Scales]]:
    """Yield each tree with its column samples and its round's weights, and compute no gradient."""
    model, parallel = inputs.model, inputs.params["num_parallel_tree"]
    # Under hist, a sample of rows takes one draw however many rows there are.
    quick = inputs.samples_rows_by_range or not inputs.samples_rows
    hessians = np.ones(1 if quick and not inputs.data.shard else len(inputs.data))
    sampler = _sampler_for(inputs, len(hessians))
    for index in range(inputs.first_round, model.n_rounds):
        scales = sampler.start_round(index).scales
        for place, tree in enumerate(model.trees[slice(*model.round_starts[index : index + 2])]):
            if inputs.method != "approx" or place % parallel == 0:
                sampler.start_tree(hessians)
            yield tree, sampled_columns(tree, tree.cover, sampler), scales
