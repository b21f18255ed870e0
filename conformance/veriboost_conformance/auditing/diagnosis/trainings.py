"""What to try for an update or a projection, and the draws that the audit cannot be sure of."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ...report import Cause
from ..checks import CheckResults
from ..derivation import TreeStatistics
from ..derivation.sampling import saved_generator
from ..derivation.updating import UpdatedStatistics
from ..inputs import AuditInputs
from ..objectives.ranking import samples_pairs
from .changes import Change, with_each
from .cuts import absent_thresholds
from .defects import CHOICES
from .parameters import other_weights_of_leaves, rounded_down, stored_in_the_file, tidy

KINDS = ("process_type", "multi_strategy", "multi_projection_ratio")
USUAL_UPDATERS = ("refresh", "refresh,prune", "prune", "prune,refresh")


def other_kinds(inputs: AuditInputs) -> list[Change]:
    """Return the kinds of training that could give a model its number and its kind of trees."""
    model, tried = inputs.model, list[dict[str, Any]]()
    if inputs.earlier and model.n_rounds <= inputs.earlier.n_rounds:
        tried += [{"process_type": "update", "updater": name} for name in USUAL_UPDATERS]
    weights = model.trees[-1].weight_vectors
    if weights is not None and inputs.dialect.has_multi_projection:
        share = weights.shape[1] / model.n_outputs  # of which any ratio just above is the same
        ratios = (np.ceil(share * scale).item() / scale for scale in (10, 100, 10_000))
        tried += [{"multi_projection_ratio": ratio} for ratio in ratios]
    strategy = "one_output_per_tree" if weights is None else "multi_output_tree"
    return with_each(inputs, *tried, {"multi_strategy": strategy})


def other_updates(stats: UpdatedStatistics) -> Iterator[Change]:
    """Yield the other updaters, and the parameters that the updated trees point to."""
    inputs, tree = stats.inputs, stats.tree
    yield from with_each(inputs, {"refresh_leaf": not inputs.params["refresh_leaf"]})
    yield from with_each(inputs, *({"updater": name} for name in USUAL_UPDATERS))
    yield from stored_in_the_file(inputs)
    with np.errstate(all="ignore"):
        weights = tree.stored("weight")
        renewed = tree.leaves[
            (tree.value != np.append(stats.original.value, 0)[stats.origins])[tree.leaves]
        ]
        steps = (tree.value / weights)[renewed]
    if len(steps := steps[(steps > 0) & (steps < 1e6)]):
        eta = np.median(steps).item() * inputs.params["num_parallel_tree"]
        yield from with_each(inputs, {"eta": tidy(eta, 6)})
    if stats.refreshes:  # the weights show the penalties, even where the leaves are kept
        shrunk = replace(stats.partition, tree=replace(tree, value=weights * inputs.step))
        yield from other_weights_of_leaves(replace(stats, partition=shrunk))
    yield from with_each(inputs, *_limits_of_pruning(inputs))


def _limits_of_pruning(inputs: AuditInputs) -> Iterator[dict[str, Any]]:
    """Every last split that was kept reaches gamma, and no tree exceeds max_depth."""
    trees = inputs.model.trees
    lasts = (t.gain[t.splits[(t.left[t.children[t.splits]] < 0).all(axis=1)]] for t in trees)
    weakest = np.concatenate([[np.inf], *lasts]).min()
    updaters = inputs.updaters + ["prune"] * ("prune" not in inputs.updaters)
    depth = max(max(len(tree.levels) for tree in trees) - 1, 1)
    yield {"max_depth": depth, "updater": ",".join(updaters)}
    for digits in (1, 2, 6) if 0 < weakest < np.inf else ():
        yield {"gamma": rounded_down(weakest, digits), "updater": ",".join(updaters)}


def unstated_refresh(failed: CheckResults) -> Cause | None:
    """See whether the numbers all follow, while the splits were plainly chosen on other data."""
    stats, checks = failed.first_failure, {finding.check for finding in failed.findings}
    if stats is None or failed.inputs.earlier or checks & {"cover", "gain", "leaf", "weight"}:
        return None
    beaten = {f.node for f in failed.first_findings if f.check == "best_split"}
    if 2 * len(beaten) <= max(len(stats.tree.splits), 2):
        return None
    loses = any((tree.gain[tree.splits] < 0).any() for tree in failed.inputs.model.trees)
    if not loses and not absent_thresholds(failed.inputs):
        return None
    message = (
        "Every number at the nodes follows from this data, but the splits were not chosen on it, "
        "as in a model that was refreshed."
    )
    step = "If it was, state process_type and updater, and give the earlier model as xgb_model."
    return Cause("refresh", message, step)


def unknown_draws(failed: CheckResults) -> Cause | None:
    """Name what leaves this training's draws open, if a failure is wide enough to be theirs."""
    inputs, dialect, stats = failed.inputs, failed.inputs.dialect, failed.first_failure
    places = {(f.tree, f.node) for f in failed.first_findings or failed.findings}
    if len(places) < 2 and (stats is None or not _could_be_a_draw(failed, stats)):
        return None
    if inputs.earlier and _draws(inputs) and not _generator_is_known(inputs):
        message = (
            "Training may have gone on with the generator of a live booster, which is unknown."
        )
        step = (
            f"If it went on from a file, state --resumed-at {inputs.first_round}. "
            "Otherwise give that booster itself as xgb_model, which needs xgboost 3.4 or later."
        )
        return Cause("generator", message, step if inputs.first_round else "")
    if inputs.has_dropout and not dialect.certain:
        return Cause("sample", "This release may drop trees in another way.")
    if inputs.samples_by_gradient and stats and stats.sums[0, 2:].any():
        return Cause("sample", "The sample depends on the gradients' last bits, which are unknown.")
    return None


def _could_be_a_draw(failed: CheckResults, stats: TreeStatistics) -> bool:
    """Say whether other draws could upset just one node: a lone root, or one choice of a split."""
    return len(stats.tree.nodes) == 1 or failed.first_checks <= CHOICES


def _draws(inputs: AuditInputs) -> bool:
    samples = inputs.samples_rows or inputs.samples_columns or samples_pairs(inputs)
    return samples or inputs.has_dropout or inputs.projects


def _generator_is_known(inputs: AuditInputs) -> bool:
    is_stated = inputs.first_round in (inputs.params["resumed_at"] or ())
    return is_stated or inputs.params["seed_per_iteration"] or bool(saved_generator(inputs))
