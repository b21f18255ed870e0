"""What an audit covered and what it left out, in words."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..document import counted
from ..platforms import LINUX
from ..report import Parameter
from .checks import CheckResults
from .derivation.cuts import coarse_features
from .inputs import AuditInputs
from .objectives import OBJECTIVES, objective_of
from .parameter_table import (
    RARE_PARAMETERS,
    TRAINING_PARAMETERS,
    TREE_PARAMETERS,
    UNAUDITABLE_PARAMETERS,
    UPDATERS,
)
from .reading.features import BY_POSITION, CODES_GIVEN


def unsupported(inputs: AuditInputs) -> list[str]:
    """Return the reasons why the audit cannot follow this training at all."""
    model, method, on_dask = inputs.model, inputs.method, inputs.data.shard
    reasons = [
        f"{name} = {inputs.params[name]} is beyond the audit"
        for name, (default, _, _) in UNAUDITABLE_PARAMETERS.items()
        if inputs.params[name] != default
    ]
    reasons += inputs.relative.unsupported if inputs.relative else []
    objective = OBJECTIVES.get(model.objective)
    if objective is None:
        reasons.append(f"the audit does not know the objective {model.objective}")
    elif objective.is_smoothed and not inputs.dialect.smooths_quantiles:
        reasons.append(f"before xgboost 3.4, {model.objective} was another algorithm")
    elif objective.is_new_in_3_5 and not inputs.dialect.has_log1p_and_normal:
        reasons.append(f"before xgboost 3.5, there was no {model.objective}")
    reasons += _of_other_trainings(inputs)
    if on_dask and objective and objective.needs_all_rows:
        reasons.append(f"the gradients of {model.objective} need all the rows in one process")
    draws_like_exact = method == "approx" and inputs.dialect.approx_like_exact
    if (
        on_dask
        and not inputs.updates
        and (method == "exact" or (draws_like_exact and inputs.samples_rows))
    ):
        reasons.append(f"tree_method {method} needs all the rows in one process")
    if not model.trees:
        reasons.append("the model has no trees")
    return reasons


def _of_other_trainings(inputs: AuditInputs) -> Iterator[str]:
    """Yield the reasons that lie in dropout, sampling, an update or vector leaves."""
    params, dialect = inputs.params, inputs.dialect
    if params["booster"] not in ("gbtree", "dart"):
        yield f"booster = {params['booster']} is beyond the audit"
    if params["updater"] and not (inputs.updates and set(inputs.updaters) <= UPDATERS):
        yield f"updater = {params['updater']} is beyond the audit"
    if inputs.updates and not inputs.earlier:
        yield "the model was updated, so give the earlier model as xgb_model (--xgb-model)"
    if inputs.has_dropout and not inputs.knows_samples:
        yield "the trees were dropped by an unknown generator"
    if inputs.samples_by_gradient and not dialect.certain:
        yield "gradient-based sampling can only be replayed bit for bit, for a known release"
    if inputs.samples_by_gradient and inputs.data.shard:
        yield "gradient-based sampling needs all the rows in one process"
    if inputs.has_vector_leaves and not (dialect.certain or dialect.foreign):
        yield "the scores of vector leaves are known only for xgboost 3.2, 3.4 and 3.5"
    if inputs.projects and not inputs.knows_samples:
        yield "the gradients were projected by an unknown generator"
    if inputs.model.has_reduced_gradients and not dialect.has_multi_projection:
        yield "the splits were chosen by the reduced gradients of a custom objective"


def rounds_are_fixed(inputs: AuditInputs) -> bool:
    """Say whether the parameters state a number of rounds, and nothing that could stop sooner."""
    may_stop = inputs.params["early_stopping_rounds"] or inputs.params["callbacks"]
    return inputs.params["num_boost_round"] is not None and not may_stop


def parameters_used(inputs: AuditInputs) -> list[Parameter]:
    """Return the parameters that bear on this model, for its report."""
    if inputs.relative:
        return list(inputs.relative.entries.values())
    objective = OBJECTIVES.get(inputs.model.objective)
    names = [*TREE_PARAMETERS, *(objective.parameters if objective else ())]
    names += [name for name, spec in RARE_PARAMETERS.items() if inputs.params[name] != spec[0]]
    names += [name for name in TRAINING_PARAMETERS if inputs.params[name]]
    if not inputs.model.categorical:
        names = [name for name in names if not name.startswith("max_cat")]
    return [inputs.params.entries[name] for name in dict.fromkeys(names)]


def _assumed(inputs: AuditInputs) -> str:
    used = parameters_used(inputs)
    return ", ".join(p.name for p in used if p.source == "default" and p.value is not None)


def assumed_defaults(inputs: AuditInputs) -> str:
    return (
        "Nobody stated the training parameters, and a model file does not hold them. "
        f"Defaults were assumed for {_assumed(inputs)}."
    )


def build(inputs: AuditInputs) -> dict[str, Any]:
    """Return the report's `platform` and `threads`, for a model that is held to xgboost's bits."""
    dialect = inputs.dialect
    by_thread = inputs.samples_rows_by_thread()
    found = {"platform": dialect.platform.name, "threads": dialect.threads if by_thread else None}
    return {} if dialect.foreign else found


def _build_notes(inputs: AuditInputs) -> Iterator[str]:
    if inputs.dialect.bins_earlier_trees:
        yield "The trees of xgb_model saw only the bins of this data, as on a QuantileDMatrix."
    platform, threads = inputs.dialect.platform, build(inputs).get("threads")
    if (platform is not LINUX or threads) and build(inputs):
        sampled = f", with rows sampled as on {counted(threads, 'thread')}" if threads else ""
        yield f"The model was held to the rules of xgboost on {platform.title}{sampled}."


def notes(results: CheckResults) -> list[str]:
    """Return the report's notes: how the data was read, how tight the bounds are, and so on."""
    inputs, dialect = results.inputs, results.inputs.dialect
    found = [*_build_notes(inputs), *inputs.data.notes]
    stamp = ".".join(map(str, inputs.model.version))
    if inputs.is_restamped and results.reach[0]:
        found.append(
            f"The model bears the version {stamp}, which loading stamps on it. Its trees follow "
            f"xgboost {dialect}, so they come from that release or from one that trains them alike."
        )
    if not dialect.certain and not dialect.foreign:
        release = stamp or "of an unknown release"
        found.append(
            f"xgboost {release} is not known bit for bit here: the nearest dialect, "
            f"{dialect.name}, was used with a wider bound."
        )
    if not inputs.has_dropout and (inputs.params["rate_drop"] or inputs.params["one_drop"]):
        found.append(f"No tree was dropped: xgboost {dialect} does that only under booster = dart.")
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
    """Return the sentences on what this audit did not check."""
    inputs = results.inputs
    found = list(results.gaps)
    if (reached := inputs.first_tree + results.trees) < len(inputs.model.trees) and not found:
        found.append(f"The trees from {reached} on: the audit stopped at its findings.")
    if inputs.has_vector_leaves and inputs.directions.any():
        found.append(
            "Rivals that gain more only within rounding: constrained vectors may be pooled."
        )
    if inputs.earlier:
        found.append("What was taken over from xgb_model: audit that model on its own data.")
    if BY_POSITION in inputs.data.notes:
        found.append("The names of the features: the data does not have them.")
    if CODES_GIVEN in inputs.data.notes:
        found.append("The names of the categories: codes cannot show which name each stands for.")
    if inputs.relative:
        found.append("The values that are stored at nodes other than leaves.")
    if inputs.model.cuts is not None:
        found.append("How the bins were chosen: they are taken from the model.")
    if not inputs.knows_cuts and not inputs.updates:
        found.append("Where in its gap a threshold lies, and the stored weights before eta.")
        if coarse := coarse_features(inputs):
            found.append(
                "Thresholds that the model never uses and that a fair binning could lack, in the "
                f"{len(coarse)} features that have more than max_bin values."
            )
    if inputs.dialect.unknown_c_library and objective_of(inputs).calls_c_library:
        found.append("The last bits of the gradients: this platform's rounding is only bounded.")
    if inputs.model.categorical and not inputs.updates:
        found.append("Rival sets of categories that part two whose order is within rounding.")
    if results.tied_prunings:
        found.append(f"What was pruned below {results.tied_prunings:,} leaves, past a tie.")
    if inputs.model.steps is not None:
        found.append("The pipeline's other steps: the data went through them as they were fitted.")
    if inputs.held_out and inputs.model.best_score is None:
        found.append("The held-out rows: the model records no best round.")
    if inputs.model.n_rounds_used != inputs.model.n_rounds and not inputs.held_out:
        found.append(
            f"best_iteration, by which an estimator predicts with {inputs.model.n_rounds_used} of "
            f"the {inputs.model.n_rounds} rounds. To check it, give eval_set (--eval-set)."
        )
    if not rounds_are_fixed(inputs):
        found.append("The number of rounds.")
    if not inputs.ties_are_known and not inputs.updates:
        found.append(
            "Which of several splits that tie was taken, and where a missing value goes at a split "
            "that met none."
        )
    elif results.open_ties:
        found.append(f"Which of the splits that tie was taken, at {results.open_ties:,} nodes.")
    return [*found, "Whether this data is what the model ought to be trained on."]
