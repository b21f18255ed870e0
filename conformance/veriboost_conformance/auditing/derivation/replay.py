"""Follow a model's training with its own trees: margins, gradients, samples, then each tree."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ..inputs import AuditInputs, Data
from ..objectives import loss_info, objective_of
from ..objectives.ranking import samples_pairs
from ..rounded import TINY, UNIT, Rounded, bound, given, size
from .allowed_features import sampled_columns
from .cuts import Binning
from .pruning import regrow
from .row_kernels import G_ERROR, H_ERROR, G, H, leaf_values
from .rows import route
from .sampling import Sampler
from .statistics import GrowthInputs, TreeStatistics


class Diverged(Exception):
    """The gradients for a tree are not finite, so nothing can be derived from there on."""


def require_finite(terms: np.ndarray, data: Data, index: int) -> None:
    if data.allreduce(not np.isfinite(terms).all()):
        raise Diverged(f"Tree {index} and those after it: their gradients are not finite.")


def replay(inputs: AuditInputs, keeps_all_rows: bool = False) -> Iterator[TreeStatistics]:
    """Yield the statistics of each tree of an xgboost model in turn.

    With `keeps_all_rows`, each sample of rows is drawn but not applied.
    """
    model, params, objective = inputs.model, inputs.params, objective_of(inputs)
    unsure = not inputs.dialect.certain or any(map(params.may_have_drifted, objective.parameters))
    rounds_otherwise = inputs.dialect.unknown_c_library and objective.calls_c_library
    info = loss_info(inputs, bounded=(unsure and objective.has_bound) or rounds_otherwise)
    sampler, binning = Sampler(inputs), Binning(inputs)
    margins = starting_margins(inputs, info.bounded)
    for round_index, (first, end) in enumerate(pairwise(model.round_starts)):
        sampler.start_round(round_index)
        if samples_pairs(inputs):
            info.pair_seed = sampler.pair_seed(round_index)
        with np.errstate(all="ignore"):
            g, h = objective.gradients(margins, info)
            parts = np.broadcast_arrays(g.value, h.value, bound(g), bound(h))
        for index, tree in enumerate(model.trees[first:end], start=first):
            # The parallel trees of approx share one sample and one sketch.
            if inputs.method != "approx" or (index - first) % params["num_parallel_tree"] == 0:
                with np.errstate(over="ignore"):
                    terms = np.stack([p[:, tree.output] for p in parts], dtype=np.float32).T
                require_finite(terms, inputs.data, index)
                if params["order_free"]:
                    _quantize(terms, inputs.data, info.bounded)
                kept = sampler.start_tree(terms[:, H]) | keeps_all_rows
                terms[~kept] = 0
                cuts = binning.cuts_for(tree, np.ascontiguousarray(terms[:, H]))
                grown_from = GrowthInputs(inputs, terms, kept, cuts, row_seed=sampler.row_seed)
            partition = grown_from.partition_rows(tree)
            stats = TreeStatistics(
                index, grown_from, partition, sampled_columns(partition, sampler)
            )
            regrow(stats, sampler)
            yield stats
            _add_tree(margins, stats)


def starting_margins(inputs: AuditInputs, bounded: bool) -> Rounded:
    """Return each row's margins before the first tree."""
    if inputs.data.base_margin is not None:
        return given(inputs.data.base_margin, bounded)
    stored, rows = inputs.model.intercept[None], (len(inputs.data), 1)
    error = UNIT * size(stored) * inputs.dialect.foreign if bounded else None
    with np.errstate(all="ignore"):
        intercept = Rounded(stored.astype(np.float32), error)
        start = objective_of(inputs).link.to_margin(intercept, inputs.dialect)
    return Rounded(np.tile(start.value, rows), np.tile(bound(start), rows) if bounded else None)


def _quantize(terms: np.ndarray, data: Data, bounded: bool) -> None:
    """Round g and h in place as `order_free` does: to a step of which no sum reaches 2**52."""
    largest = data.allreduce(np.abs(terms[:, [G, H]]).max(axis=0), np.maximum)
    steps = 2.0 ** (np.frexp(largest)[1] + data.n_rows_in_all.bit_length() - 52)
    counts = np.round(terms[:, [G, H]] / steps)
    counts[(terms[:, H] > 0) & (counts[:, H] == 0), H] = 1  # a hessian does not vanish
    terms[:, [G, H]] = counts * steps
    if bounded:  # we moved a term by up to a step, and training by one up to twice as long
        terms[:, [G_ERROR, H_ERROR]] += 3 * steps


def _add_tree(margins: Rounded, stats: TreeStatistics) -> None:
    """Add a tree's leaves to the margins, in place and in float32."""
    inputs, tree, leaves = stats.inputs, stats.tree, stats.partition.leaves
    dialect, data = inputs.dialect, inputs.data
    in_forest = dialect.repredicts_forests and inputs.params["num_parallel_tree"] > 1
    if in_forest or (dialect.repredicts_with_base_margin and data.base_margin is not None):
        leaves = route(inputs.model, tree, data.features, tree.threshold)
    with np.errstate(all="ignore"):
        steps = leaf_values(tree.value.astype(np.float32), leaves)
        margins.value[:, tree.output] += steps
    if margins.error is not None and dialect.foreign:
        # Every xgboost makes these same additions. Another library may have rounded the leaf
        # only to store it, and both it and we round the sum.
        rounded = size(steps) + 2 * size(margins.value[:, tree.output])
        margins.error[:, tree.output] += UNIT * rounded + TINY
