"""Follow a relative's training with its own trees."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ..derivation.allowed_features import sampled_columns
from ..derivation.cuts import ABOVE_ALL, Cuts
from ..derivation.pruning import PrunedSplits
from ..derivation.replay import Diverged
from ..derivation.row_kernels import H
from ..derivation.rows import Columns
from ..derivation.sampling import Sampler
from ..derivation.statistics import GrowthInputs, TreeStatistics
from ..inputs.audit_inputs import AuditInputs
from ..objectives.table import objective_of
from . import losses
from .bins import bins_of
from .statistics import RelativeStatistics


def starting_margins(inputs: AuditInputs) -> np.ndarray:
    if inputs.data.base_margin is not None:
        return inputs.data.base_margin.copy()
    return np.tile(inputs.model.intercept, (len(inputs.data), 1))


def replay(
    inputs: AuditInputs, columns: Columns | None = None
) -> Iterator[tuple[TreeStatistics, PrunedSplits]]:
    """Yield the evidence on each tree in turn. Nothing is ever pruned."""
    model, data, settings = inputs.model, inputs.data, inputs.relative
    assert settings is not None
    objective_of(inputs)  # refuses labels that do not suit it
    columns = columns or Columns(data.features)
    sampler, bins = Sampler(inputs), bins_of(inputs, settings)
    cuts = Cuts([np.minimum(own.cuts, ABOVE_ALL) for own in bins], np.full(len(bins), np.nan))
    margins, every_row = starting_margins(inputs), np.ones(len(data), bool)
    intercept, margin_error = np.zeros(model.n_outputs), 0.0
    if settings.is_lightgbm and data.base_margin is None:
        intercept, margin_error = losses.intercept(model, data, settings)
    for first, end in pairwise(model.round_starts):
        with np.errstate(all="ignore"):
            terms = losses.terms(model, data, settings, margins, margin_error)
        if not np.isfinite(terms).all():
            raise Diverged(f"Tree {first} and those after it: their gradients are not finite.")
        for index, tree in enumerate(model.trees[first:end], start=first):
            grown_from = GrowthInputs(inputs, columns, terms[tree.output], every_row, cuts)
            partition = grown_from.partition_rows(tree)
            sampled = sampled_columns(inputs, tree, sampler, partition.totals[0][:, H])
            # A first tree that finds no split holds the intercept, whatever boost_from_average is.
            holds = settings.is_lightgbm and not len(tree.splits)
            held = intercept[tree.output] - model.intercept[tree.output] if holds else 0.0
            share = (held, margin_error) if first == 0 else (0.0, 0.0)
            stats = RelativeStatistics(index, grown_from, partition, sampled, settings, bins, share)
            yield stats, PrunedSplits()
            margins[:, tree.output] += tree.value[partition.leaves]
        margin_error += 2 * losses.DOUBLE * float(np.abs(margins).max())
