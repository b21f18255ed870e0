"""Follow a relative's training with its own trees."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ..derivation.cuts import ABOVE_ALL, Cuts
from ..derivation.evidence import Evidence, Setting
from ..derivation.permissions import sampled_columns
from ..derivation.pruning import Regrowth
from ..derivation.replay import Diverged
from ..derivation.row_kernels import H
from ..derivation.rows import Columns
from ..derivation.sampling import Sampler
from ..gradients.objectives import objective_of
from ..inputs.case import Case
from . import losses
from .bins import bins_of
from .evidence import RelativeEvidence


def starting_margins(case: Case) -> np.ndarray:
    if case.data.base_margin is not None:
        return case.data.base_margin.copy()
    return np.tile(case.model.intercept, (len(case.data), 1))


def replay(case: Case, columns: Columns | None = None) -> Iterator[tuple[Evidence, Regrowth]]:
    """Yield the evidence on each tree in turn. Nothing is ever pruned."""
    model, data, settings = case.model, case.data, case.relative
    assert settings is not None
    objective_of(case)  # refuses labels that do not suit it
    columns = columns or Columns(data.features)
    sampler, bins = Sampler(case), bins_of(case, settings)
    cuts = Cuts([np.minimum(own.cuts, ABOVE_ALL) for own in bins], np.full(len(bins), np.nan))
    margins, every_row = starting_margins(case), np.ones(len(data), bool)
    intercept, margin_error = np.zeros(model.n_outputs), 0.0
    if settings.is_lightgbm and data.base_margin is None:
        intercept, margin_error = losses.intercept(model, data, settings)
    for first, end in pairwise(model.round_starts):
        with np.errstate(all="ignore"):
            terms = losses.terms(model, data, settings, margins, margin_error)
        if not np.isfinite(terms).all():
            raise Diverged(f"Tree {first} and those after it: their gradients are not finite.")
        for index, tree in enumerate(model.trees[first:end], start=first):
            setting = Setting(case, columns, terms[tree.output], every_row, cuts)
            placement = setting.place(tree)
            sampled = sampled_columns(case, tree, sampler, placement.totals[0][:, H])
            # A first tree that finds no split holds the intercept, whatever boost_from_average is.
            holds = settings.is_lightgbm and not len(tree.splits)
            held = intercept[tree.output] - model.intercept[tree.output] if holds else 0.0
            share = (held, margin_error) if first == 0 else (0.0, 0.0)
            evidence = RelativeEvidence(index, setting, placement, sampled, settings, bins, share)
            yield evidence, Regrowth()
            margins[:, tree.output] += tree.value[placement.leaves]
        margin_error += 2 * losses.DOUBLE * float(np.abs(margins).max())
