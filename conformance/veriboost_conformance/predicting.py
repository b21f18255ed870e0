"""What a model predicts for the rows of an audit's inputs, which need no labels for this."""

import numpy as np

from .auditing.derivation.margins import starting_margins
from .auditing.derivation.rows import route
from .auditing.inputs import AuditInputs
from .auditing.objectives import OBJECTIVES
from .auditing.objectives.base import Link
from .auditing.relatives.replay import starting_margins as relative_margins
from .errors import InputError


def link_of(inputs: AuditInputs) -> Link:
    objective = OBJECTIVES[inputs.model.objective]
    is_refitted = objective.is_smoothed and not inputs.dialect.smooths_quantiles
    return Link() if is_refitted else objective.link


def first_margins(inputs: AuditInputs) -> np.ndarray:
    """Return the margins before any tree, by row and output, in the library's precision."""
    if inputs.model.objective not in OBJECTIVES:
        raise InputError(f"The objective {inputs.model.objective} is unknown, and so is its link.")
    if inputs.relative:
        return relative_margins(inputs)
    return starting_margins(inputs, bounded=False).value


def predictions(inputs: AuditInputs, n_rounds: int) -> np.ndarray:
    """Return what the first rounds predict, by row and output."""
    model, margins = inputs.model, first_margins(inputs)
    with np.errstate(all="ignore"):
        for tree in model.trees[: model.round_starts[n_rounds]]:
            leaves = route(model, tree, inputs.data.features, tree.threshold)
            for own in tree.components:
                margins[:, own.output] += (own.value * own.scale).astype(margins.dtype)[leaves]
        return link_of(inputs).predict(margins).astype(margins.dtype)
