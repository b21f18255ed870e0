"""What an audit covered and what it left out, in words."""

import numpy as np

from ..report import Parameter
from .checks.numbers import intercept_is_taken_as_given
from .checks.results import CheckResults
from .checks.rounds import rounds_are_fixed
from .derivation.cuts import coarse_features
from .inputs.audit_inputs import AuditInputs
from .inputs.parameter_table import ROUND_PARAMETERS, TREE_PARAMETERS, UNAUDITABLE_PARAMETERS
from .objectives.table import OBJECTIVES

_BEYOND_THE_ROW = ("reg:absolute", "reg:quantile", "survival:cox", "rank:")


def obstacles(inputs: AuditInputs) -> list[str]:
    """Return the reasons why the audit cannot follow this training at all."""
    model, objective = inputs.model, inputs.model.objective
    reasons = [
        f"{name} = {inputs.params[name]} is beyond the audit"
        for name, (default, _, _) in UNAUDITABLE_PARAMETERS.items()
        if inputs.params[name] != default
    ]
    reasons += inputs.relative.obstacles if inputs.relative else []
    if objective not in OBJECTIVES:
        reasons.append(f"the audit does not know the objective {objective}")
    if (
        objective.startswith(("reg:absolute", "reg:quantile"))
        and inputs.dialect.refits_quantile_leaves
    ):
        reasons.append(f"before xgboost 3.4, {objective} was another algorithm")
    if any(tree.scale != 1 for tree in model.trees):
        reasons.append("DART's trees were fitted to margins that the model does not record")
    if inputs.data.shard and objective.startswith(_BEYOND_THE_ROW):
        reasons.append(f"the gradients of {objective} need all the rows in one process")
    draws_like_exact = inputs.method == "approx" and inputs.dialect.approx_like_exact
    if inputs.data.shard and (
        inputs.method == "exact" or (draws_like_exact and inputs.samples_rows)
    ):
        reasons.append(f"tree_method {inputs.method} needs all the rows in one process")
    if not model.trees:
        reasons.append("the model has no trees")
    return reasons


def parameters_used(inputs: AuditInputs) -> list[Parameter]:
    if inputs.relative:
        return list(inputs.relative.entries.values())
    objective = OBJECTIVES.get(inputs.model.objective)
    names = [*TREE_PARAMETERS, *(objective.parameters if objective else ())]
    names += [name for name in ("order_free", *ROUND_PARAMETERS) if inputs.params[name]]
    if not inputs.model.categorical:
        names = [name for name in names if not name.startswith("max_cat")]
    return [inputs.params.entries[name] for name in dict.fromkeys(names)]


def _assumed(inputs: AuditInputs) -> str:
    return ", ".join(
        p.name for p in parameters_used(inputs) if p.source == "default" and p.value is not None
    )


def assumed_defaults(inputs: AuditInputs) -> str:
    return (
        "Nobody stated the training parameters, and a model file does not hold them. "
        f"Defaults were assumed for {_assumed(inputs)}."
    )


def notes(results: CheckResults) -> list[str]:
    inputs, dialect = results.inputs, results.inputs.dialect
    found = list(inputs.data.notes)
    if not dialect.certain and not dialect.foreign:
        release = ".".join(map(str, inputs.model.version)) or "of an unknown release"
        found.append(
            f"xgboost {release} is not known bit for bit here: the nearest dialect, "
            f"{dialect.name}, was used with a wider bound."
        )
    bounds = np.concatenate([[], *results.leaf_bounds])
    if len(bounds):
        found.append(
            f"A relative error of {np.sort(bounds)[len(bounds) // 2]:.1e} would have been seen in "
            f"half of the leaves, and one of {bounds.max():.1e} in any that is not 0."
        )
    if len({finding.tree for finding in results.findings} - {None}) > 1:
        found.append("Each tree builds on those before it, so later findings may be consequences.")
    if not inputs.params.stated:
        found.append(assumed_defaults(inputs))
    elif results.findings and (names := _assumed(inputs)):
        found.append(f"These parameters were not stated, and taken at their defaults: {names}.")
    return found


def not_checked(results: CheckResults) -> list[str]:
    inputs = results.inputs
    found = list(results.gaps)
    if results.trees < len(inputs.model.trees) and not found:
        found.append(f"The trees from {results.trees} on: the audit stopped at its findings.")
    if intercept_is_taken_as_given(inputs):
        found.append("The intercept: the model says that it was given, and base_score is unstated.")
    if inputs.relative:
        found.append("The values that are stored at nodes other than leaves.")
    if inputs.model.cuts is not None:
        found.append("How the bins were chosen: they are taken from the model.")
    if not inputs.knows_cuts:
        found.append("Where in its gap a threshold lies, and the stored weights before eta.")
        if coarse := coarse_features(inputs, results.columns):
            found.append(
                f"Rival thresholds that the model never uses, in the {len(coarse)} features that "
                "have more than max_bin values."
            )
    if inputs.model.categorical:
        found.append("Rival sets of categories that part two whose order is within rounding.")
    if results.tied_prunings:
        found.append(f"What was pruned below {results.tied_prunings:,} leaves, past a tie.")
    if inputs.model.n_rounds_used != inputs.model.n_rounds:
        found.append(
            f"best_iteration, by which an estimator predicts with {inputs.model.n_rounds_used} of "
            f"the {inputs.model.n_rounds} rounds."
        )
    if not rounds_are_fixed(inputs):
        found.append("The number of rounds.")
    return [
        *found,
        "Which of several splits that tie was taken, and where a missing value goes at a split "
        "that met none.",
        "Whether this data is what the model ought to be trained on.",
    ]
