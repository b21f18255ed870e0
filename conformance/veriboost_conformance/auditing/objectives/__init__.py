"""The objectives that the audit can follow, written apart from the engine's and the reference's.

Each family has one module, with its gradients, its intercepts and a table `OBJECTIVES`. An entry
in that table is all that the audit, `explain` and the commands need to know of an objective.
Formulas keep xgboost's order of operations. In them m is the margin, y the label, u the row's
weight, g the gradient and h the hessian.
"""

import numpy as np

from ...errors import InputError
from ..inputs import AuditInputs, refuse_rows
from . import classification, log_link, normal, quantiles, ranking, regression, survival
from .base import LossInfo, Objective

_FAMILIES = (regression, classification, log_link, quantiles, normal, survival, ranking)
OBJECTIVES = {name: entry for family in _FAMILIES for name, entry in family.OBJECTIVES.items()}


def objective_of(inputs: AuditInputs) -> Objective:
    """Return the model's objective, once the labels and outputs are known to suit it."""
    name, n_outputs = inputs.model.objective, inputs.model.n_outputs
    objective = OBJECTIVES[name]
    accepts, requirement = objective.labels
    labels = inputs.data.labels.astype(np.float32)
    refuse_rows(~accepts(labels), labels, "The label", f"{requirement} under {name}")
    if "num_class" in objective.parameters:
        strays = ~np.isin(labels, np.arange(n_outputs))
        refuse_rows(strays, labels, "The label", f"a class from 0 to {n_outputs - 1}")
    alphas = [inputs.params[p] for p in objective.parameters if p.endswith("_alpha")]
    usual = objective.n_outputs or (n_outputs if objective.has_bound else 1)
    needed = len(alphas[0]) if alphas else usual
    if needed != n_outputs:
        raise InputError(f"The model has {n_outputs} outputs, but its objective has {needed}.")
    return objective


def loss_info(inputs: AuditInputs, bounded: bool) -> LossInfo:
    """Return what the model's objective computes from, with error bounds if `bounded`."""
    return LossInfo(inputs, objective_of(inputs), bounded)
