"""Follow a model's training with its own trees: margins, gradients, samples, then each tree."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from itertools import islice

import numpy as np

from ...models import Tree
from ..inputs import AuditInputs, Data
from ..objectives import loss_info, objective_of
from ..objectives.base import LossInfo
from ..rounded import bound
from .allowed_features import sampled_columns
from .cuts import Binning
from .gradient_sampling import GradientSample
from .margins import Margins
from .projection import projected
from .pruning import regrow
from .row_kernels import G_ERROR, H_ERROR, G, H
from .rows import route
from .sampling import Sampler
from .statistics import GrowthInputs, Round, TreeStatistics
from .updating import UpdatedStatistics
from .vectors import VectorStatistics


class Diverged(Exception):
    """The gradients for a tree are not finite, so nothing can be derived from there on."""


def require_finite(terms: np.ndarray, data: Data, index: int) -> None:
    if data.allreduce(not np.isfinite(terms).all()):
        raise Diverged(f"Tree {index} and those after it: their gradients are not finite.")


def replay(inputs: AuditInputs, keeps_all_rows: bool = False) -> Iterator[TreeStatistics]:
    """Yield the statistics of each tree of an xgboost model in turn, from `first_tree` on.

    With `keeps_all_rows`, each sample of rows is drawn but not applied.
    """
    return _Replay(inputs, keeps_all_rows).trees()


def statistics_of(inputs: AuditInputs, index: int) -> TreeStatistics:
    """Replay training as far as one tree."""
    return next(islice(replay(inputs), index - inputs.first_tree, None))


class _Replay:
    """The state that a training carries from tree to tree."""

    def __init__(self, inputs: AuditInputs, keeps_all_rows: bool) -> None:
        self.inputs, self.keeps_all_rows, self.info = inputs, keeps_all_rows, _loss_info(inputs)
        self.sampler, self.binning = Sampler(inputs), Binning(inputs)
        self.margins = Margins(inputs, self.info.bounded)

    def trees(self) -> Iterator[TreeStatistics]:
        inputs, model = self.inputs, self.inputs.model
        self._add_earlier_trees()
        for round_index in range(inputs.first_round, model.n_rounds):
            first, end = model.round_starts[round_index : round_index + 2]
            state, gradients = self._start_round(round_index)
            for index, tree in enumerate(model.trees[first:end], start=first):
                # The parallel trees of approx share one sample and one sketch.
                is_first = (index - first) % inputs.params["num_parallel_tree"] == 0
                if is_first or inputs.method != "approx":
                    grown_from = self._growth_inputs(index, tree, gradients, state)
                stats = self._statistics(index, tree, grown_from)
                yield stats
                self.margins.append(tree, None if self._repredicts else stats.partition.leaves)

    def _add_earlier_trees(self) -> None:
        inputs, model = self.inputs, self.inputs.model
        scales = (inputs.earlier or model).scales
        for count, tree in enumerate(model.trees[: inputs.first_tree], start=1):
            thresholds = tree.threshold
            if inputs.dialect.bins_earlier_trees and inputs.method == "hist":
                thresholds = self.binning.cuts_for(tree, np.empty(0)).rounded_thresholds(tree)
            self.margins.append(tree, route(model, tree, inputs.data.features, thresholds))
            self.margins.under(scales[:count])  # which lets go of the tree's leaves

    def _start_round(self, index: int) -> tuple[Round, tuple[np.ndarray, ...]]:
        """Return the round's state, and its g, h and their errors, each by row and output."""
        draws, info = self.sampler.start_round(index), self.info
        info.pair_seed = draws.pair_seed
        if index in (self.inputs.params["resumed_at"] or ()):
            info.position_biases = None
        with np.errstate(all="ignore"):
            g, h = info.objective.gradients(self.margins.under(draws.scales.during), info)
            gradients = np.broadcast_arrays(g.value, h.value, bound(g), bound(h))
        return Round(draws.scales, draws.basis, info.position_biases), gradients

    @np.errstate(over="ignore", invalid="ignore")
    def _growth_inputs(
        self, index: int, tree: Tree, gradients: tuple[np.ndarray, ...], state: Round
    ) -> GrowthInputs:
        inputs = self.inputs
        for_leaves = [self._terms(index, gradients, own.output) for own in tree.components]
        for_splits = for_leaves if state.basis is None else projected(for_leaves, state.basis)
        kept = self._sample_rows(for_splits, [] if state.basis is None else for_leaves)
        terms = reduce(np.add, for_splits)
        cuts = self.binning.cuts_for(tree, np.ascontiguousarray(terms[:, H]))
        grown_from = GrowthInputs(inputs, terms, kept, cuts, row_seed=self.sampler.row_seed)
        return replace(grown_from, round=state, split_terms=for_splits, leaf_terms=for_leaves)

    def _terms(self, index: int, gradients: tuple[np.ndarray, ...], output: int) -> np.ndarray:
        terms = np.stack([part[:, output] for part in gradients], dtype=np.float32).T
        require_finite(terms, self.inputs.data, index)
        if self.inputs.params["order_free"]:
            _quantize(terms, self.inputs.data, self.info.bounded)
        return terms

    def _sample_rows(self, for_splits: list[np.ndarray], others: list[np.ndarray]) -> np.ndarray:
        """Draw a tree's rows, apply that to all these terms in place, and return the rows kept."""
        inputs, sampler = self.inputs, self.sampler
        kept = sampler.start_tree(for_splits[0][:, H]) | self.keeps_all_rows
        if inputs.samples_by_gradient and not self.keeps_all_rows:
            sample = GradientSample(inputs, for_splits)
            factors = sample.factors(sampler.row_seed, inputs.dialect.threads)
            kept = factors > 0
            for terms in for_splits + others:
                terms *= factors[:, None]
        for terms in for_splits + others:
            terms[~kept] = 0
        return kept

    def _statistics(self, index: int, tree: Tree, grown_from: GrowthInputs) -> TreeStatistics:
        kind = TreeStatistics if tree.vectors is None else VectorStatistics
        kind = UpdatedStatistics if self.inputs.updates else kind
        stats = kind(index, grown_from, grown_from.partition_rows(tree), np.empty(0))
        stats.sampled = sampled_columns(tree, stats.sums[:, H], self.sampler)
        regrow(stats, self.sampler)
        return stats

    @property
    def _repredicts(self) -> bool:
        """Whether the margins follow the rows' values, rather than their bins."""
        inputs, dialect = self.inputs, self.inputs.dialect
        in_forest = dialect.repredicts_forests and inputs.params["num_parallel_tree"] > 1
        has_margin = dialect.repredicts_with_base_margin and inputs.data.base_margin is not None
        return bool(in_forest or has_margin or inputs.weighs_trees)


def _loss_info(inputs: AuditInputs) -> LossInfo:
    """Bound the gradients where their bits cannot be replayed."""
    objective, dialect = objective_of(inputs), inputs.dialect
    unsure = not dialect.certain or any(map(inputs.params.may_have_drifted, objective.parameters))
    rounds_otherwise = dialect.unknown_c_library and objective.calls_c_library
    return loss_info(inputs, bounded=(unsure and objective.has_bound) or rounds_otherwise)


def _quantize(terms: np.ndarray, data: Data, bounded: bool) -> None:
    """Round g and h in place as `order_free` does: to a step of which no sum reaches 2**52."""
    largest = data.allreduce(np.abs(terms[:, [G, H]]).max(axis=0), np.maximum)
    steps = 2.0 ** (np.frexp(largest)[1] + data.n_rows_in_all.bit_length() - 52)
    counts = np.round(terms[:, [G, H]] / steps)
    counts[(terms[:, H] > 0) & (counts[:, H] == 0), H] = 1  # a hessian does not vanish
    terms[:, [G, H]] = counts * steps
    if bounded:  # we moved a term by up to a step, and training by one up to twice as long
        terms[:, [G_ERROR, H_ERROR]] += 3 * steps
