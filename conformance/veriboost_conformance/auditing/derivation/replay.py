"""Follow a model's training with its own trees: margins, gradients, samples, then each tree."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..inputs.audit_inputs import AuditInputs
from ..objectives.objective import LossInfo
from ..objectives.ranking import samples_pairs
from ..objectives.table import objective_of
from ..rounded import TINY, UNIT, Rounded, bound, given, size
from .allowed_features import sampled_columns
from .cuts import Binning
from .pruning import PrunedSplits, regrow
from .quantizing import quantize
from .row_kernels import H
from .rows import Columns
from .sampling import Sampler
from .statistics import GrowthInputs, TreeStatistics


class Diverged(Exception):
    """The gradients for a tree are not finite, so nothing can be derived from there on."""


def replay(
    inputs: AuditInputs, columns: Columns | None = None
) -> Iterator[tuple[TreeStatistics, PrunedSplits]]:
    """Yield the evidence on each tree in turn."""
    model, objective = inputs.model, objective_of(inputs)
    unsure = not inputs.dialect.certain or any(
        map(inputs.params.may_have_drifted, objective.parameters)
    )
    info = LossInfo.of(inputs, bounded=unsure and objective.has_bound)
    columns = columns or Columns(inputs.data.features)
    sampler, binning = Sampler(inputs), Binning(inputs, columns)
    margins = starting_margins(info)
    for round_index, (first, end) in enumerate(pairwise(model.round_starts)):
        sampler.start_round(round_index)
        if samples_pairs(inputs):
            info = replace(info, pair_seed=_pair_seed(inputs, sampler, round_index))
        with np.errstate(all="ignore"):
            g, h = objective.gradients(margins, info)
            parts = np.broadcast_arrays(g.value, h.value, bound(g), bound(h))
        for index in range(first, end):
            tree = model.trees[index]
            # The parallel trees of approx share one sample and one sketch.
            if (
                inputs.method != "approx"
                or (index - first) % inputs.params["num_parallel_tree"] == 0
            ):
                terms = _terms(inputs, parts, tree.output, index)
                if inputs.params["order_free"]:
                    quantize(terms, inputs.data, info.bounded)
                kept = sampler.start_tree(terms[:, H])
                terms[~kept] = 0
                cuts = binning.cuts_for(tree, np.ascontiguousarray(terms[:, H]))
                grown_from = GrowthInputs(inputs, columns, terms, kept, cuts)
            partition = grown_from.partition_rows(tree)
            sampled = sampled_columns(inputs, tree, sampler, partition.totals[0][:, H])
            stats = TreeStatistics(index, grown_from, partition, sampled)
            yield stats, regrow(stats, sampler)
            _add_tree(margins, stats)


def starting_margins(info: LossInfo) -> Rounded:
    inputs = info.inputs
    if inputs.data.base_margin is not None:
        return given(inputs.data.base_margin, info.bounded)
    stored = inputs.model.intercept[None]
    error = UNIT * size(stored) * inputs.dialect.foreign if info.bounded else None
    with np.errstate(all="ignore"):
        start = objective_of(inputs).link(Rounded(stored.astype(np.float32), error))
    rows = len(inputs.data), 1
    return Rounded(
        np.tile(start.value, rows), None if error is None else np.tile(bound(start), rows)
    )


def _pair_seed(inputs: AuditInputs, sampler: Sampler, round_index: int) -> int:
    dialect = inputs.dialect
    if dialect.seeds_pairs_by_round:
        return (round_index + 1) * (len(inputs.data.query_starts) - 1)
    estimated = not (inputs.model.intercept_was_given or dialect.revised_objectives)
    if round_index == 0 and estimated and not inputs.params["seed_per_iteration"]:
        sampler.master.word()  # spent on the pairs for the intercept
    return sampler.master.word()


def _terms(
    inputs: AuditInputs, parts: tuple[np.ndarray, ...], output: int, index: int
) -> np.ndarray:
    with np.errstate(over="ignore"):
        terms = np.stack([part[:, output] for part in parts], axis=1, dtype=np.float32)
    if inputs.data.allreduce(not np.isfinite(terms).all()):
        raise Diverged(f"Tree {index} and those after it: their gradients are not finite.")
    return terms


def _add_tree(margins: Rounded, stats: TreeStatistics) -> None:
    """Add a tree's leaves to the margins, in place and in float32."""
    inputs, tree, leaves = stats.inputs, stats.tree, stats.partition.leaves
    predicted_afresh = (
        inputs.dialect.repredicts_forests and inputs.params["num_parallel_tree"] > 1
    ) or (inputs.dialect.repredicts_with_base_margin and inputs.data.base_margin is not None)
    if predicted_afresh:
        leaves = stats.partition.layout.route(inputs, tree.threshold)
    with np.errstate(all="ignore"):
        steps = tree.value.astype(np.float32)[leaves]
        margins.value[:, tree.output] += steps
    if margins.error is not None and inputs.dialect.foreign:
        # Every xgboost makes these same additions. Another library may have rounded the leaf
        # only to store it, and both it and we round the sum.
        rounded = size(steps) + 2 * size(margins.value[:, tree.output])
        margins.error[:, tree.output] += UNIT * rounded + TINY
