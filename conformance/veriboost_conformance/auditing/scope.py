"""What an audit covered and what it left out, in words."""

import numpy as np

from ..report import Parameter
from .derivation.cuts import coarse_features
from .gradients.objectives import OBJECTIVES
from .inputs.case import Case
from .inputs.vocabulary import ROUND_PARAMETERS, TREE_PARAMETERS, UNAUDITABLE_PARAMETERS
from .judging.claims import rounds_are_fixed
from .judging.examination import Examination
from .judging.numbers import intercept_is_taken_as_given

_BEYOND_THE_ROW = ("reg:absolute", "reg:quantile", "survival:cox", "rank:")


def obstacles(case: Case) -> list[str]:
    """Return the reasons why the audit cannot follow this training at all."""
    model, objective = case.model, case.model.objective
    reasons = [
        f"{name} = {case.params[name]} is beyond the audit"
        for name, (default, _, _) in UNAUDITABLE_PARAMETERS.items()
        if case.params[name] != default
    ]
    reasons += case.relative.obstacles if case.relative else []
    if objective not in OBJECTIVES:
        reasons.append(f"the audit does not know the objective {objective}")
    if (
        objective.startswith(("reg:absolute", "reg:quantile"))
        and case.dialect.refits_quantile_leaves
    ):
        reasons.append(f"before xgboost 3.4, {objective} was another algorithm")
    if any(tree.scale != 1 for tree in model.trees):
        reasons.append("DART's trees were fitted to margins that the model does not record")
    if case.data.spread and objective.startswith(_BEYOND_THE_ROW):
        reasons.append(f"the gradients of {objective} need all the rows in one process")
    draws_like_exact = case.method == "approx" and case.dialect.approx_like_exact
    if case.data.spread and (case.method == "exact" or (draws_like_exact and case.samples_rows)):
        reasons.append(f"tree_method {case.method} needs all the rows in one process")
    if not model.trees:
        reasons.append("the model has no trees")
    return reasons


def parameters_used(case: Case) -> list[Parameter]:
    if case.relative:
        return list(case.relative.entries.values())
    objective = OBJECTIVES.get(case.model.objective)
    names = [*TREE_PARAMETERS, *(objective.parameters if objective else ())]
    names += [name for name in ("order_free", *ROUND_PARAMETERS) if case.params[name]]
    if not case.model.categorical:
        names = [name for name in names if not name.startswith("max_cat")]
    return [case.params.entries[name] for name in dict.fromkeys(names)]


def _assumed(case: Case) -> str:
    return ", ".join(
        p.name for p in parameters_used(case) if p.source == "default" and p.value is not None
    )


def assumed_defaults(case: Case) -> str:
    return (
        "Nobody stated the training parameters, and a model file does not hold them. "
        f"Defaults were assumed for {_assumed(case)}."
    )


def notes(examination: Examination) -> list[str]:
    case, dialect = examination.case, examination.case.dialect
    found = list(case.data.notes)
    if not dialect.certain and not dialect.foreign:
        release = ".".join(map(str, case.model.version)) or "of an unknown release"
        found.append(
            f"xgboost {release} is not known bit for bit here: the nearest dialect, "
            f"{dialect.name}, was used with a wider bound."
        )
    bounds = np.concatenate([[], *examination.leaf_bounds])
    if len(bounds):
        found.append(
            f"A relative error of {np.sort(bounds)[len(bounds) // 2]:.1e} would have been seen in "
            f"half of the leaves, and one of {bounds.max():.1e} in any that is not 0."
        )
    if len({finding.tree for finding in examination.findings} - {None}) > 1:
        found.append("Each tree builds on those before it, so later findings may be consequences.")
    if not case.params.stated:
        found.append(assumed_defaults(case))
    elif examination.findings and (names := _assumed(case)):
        found.append(f"These parameters were not stated, and taken at their defaults: {names}.")
    return found


def not_checked(examination: Examination) -> list[str]:
    case = examination.case
    found = list(examination.gaps)
    if examination.trees < len(case.model.trees) and not found:
        found.append(f"The trees from {examination.trees} on: the audit stopped at its findings.")
    if intercept_is_taken_as_given(case):
        found.append("The intercept: the model says that it was given, and base_score is unstated.")
    if case.relative:
        found.append("The values that are stored at nodes other than leaves.")
    if case.model.cuts is not None:
        found.append("How the bins were chosen: they are taken from the model.")
    if not case.knows_cuts:
        found.append("Where in its gap a threshold lies, and the stored weights before eta.")
        if coarse := coarse_features(case, examination.columns):
            found.append(
                f"Rival thresholds that the model never uses, in the {len(coarse)} features that "
                "have more than max_bin values."
            )
    if case.model.categorical:
        found.append("Rival sets of categories that part two whose order is within rounding.")
    if examination.tied_prunings:
        found.append(f"What was pruned below {examination.tied_prunings:,} leaves, past a tie.")
    if case.model.n_rounds_used != case.model.n_rounds:
        found.append(
            f"best_iteration, by which an estimator predicts with {case.model.n_rounds_used} of "
            f"the {case.model.n_rounds} rounds."
        )
    if not rounds_are_fixed(case):
        found.append("The number of rounds.")
    return [
        *found,
        "Which of several splits that tie was taken, and where a missing value goes at a split "
        "that met none.",
        "Whether this data is what the model ought to be trained on.",
    ]
