"""Follow a relative's training with its own trees."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ..derivation.allowed_features import sampled_columns
from ..derivation.cuts import ABOVE_ALL, Cuts
from ..derivation.replay import require_finite
from ..derivation.sampling import Sampler
from ..derivation.statistics import GrowthInputs
from ..inputs import AuditInputs
from ..objectives import objective_of
from . import losses
from .bins import bins_of
from .statistics import RelativeStatistics


def starting_margins(inputs: AuditInputs) -> np.ndarray:
    if inputs.data.base_margin is not None:
        return inputs.data.base_margin.copy()
    return np.tile(inputs.model.intercept, (len(inputs.data), 1))


def replay_relative(inputs: AuditInputs) -> Iterator[RelativeStatistics]:
    """Yield the statistics of each tree in turn. Nothing is ever pruned."""
    model, data, settings = inputs.model, inputs.data, inputs.relative
    assert settings is not None
    objective_of(inputs)  # refuses labels that do not suit it
    sampler, bins = Sampler(inputs), bins_of(inputs, settings)
    cuts = Cuts([np.minimum(own.cuts, ABOVE_ALL) for own in bins], np.full(len(bins), np.nan))
    margins, every_row = starting_margins(inputs), np.ones(len(data), bool)
    intercept, margin_error = np.zeros(model.n_outputs), 0.0
    if settings.is_lightgbm and data.base_margin is None:
        intercept, margin_error = losses.intercept(model, data, settings)
    for first, end in pairwise(model.round_starts):
        with np.errstate(all="ignore"):
            terms = losses.terms(model, data, settings, margins, margin_error)
        require_finite(terms, data, first)
        for index, tree in enumerate(model.trees[first:end], start=first):
            grown_from = GrowthInputs(inputs, terms[tree.output], every_row, cuts)
            partition = grown_from.partition_rows(tree)
            sampled = sampled_columns(tree, tree.cover, sampler)
            # A first tree that finds no split holds the intercept, whatever boost_from_average is.
            holds = settings.is_lightgbm and not len(tree.splits)
            held = intercept[tree.output] - model.intercept[tree.output] if holds else 0.0
            share = (held, margin_error) if first == 0 else (0.0, 0.0)
            yield RelativeStatistics(index, grown_from, partition, sampled, settings, bins, share)
            margins[:, tree.output] += tree.value[partition.leaves]
        margin_error += 2 * losses.DOUBLE * float(np.abs(margins).max())
