"""Name the cause of a failure, and say whether the model is to blame for it."""

from dataclasses import dataclass, replace

import numpy as np

from ...report import Cause
from ..checks import CheckResults, check_any_build, check_model, tree_findings
from ..checks.model import MOST_LEVELS
from ..checks.numbers import covers_agree
from ..derivation.cuts import coarse_features
from ..derivation.statistics import PrunedSplits, TreeStatistics
from ..inputs import AuditInputs
from ..objectives import objective_of
from . import relatives
from .cuts import cuts_at_absent_values, other_values
from .defects import CHOICES, known_defect
from .hypotheses import Hypothesis, claimed_intercept, hypotheses, solved_from_leaves
from .platforms import unmeasured_platform

EARLY_ROUNDS = 3  # within which another library's rounding shows
MOST_CHANGES = 8  # to the inputs, that are tried together
SAMPLE_DEVIATIONS = 6  # by which another sample's cover may differ


@dataclass(frozen=True)
class Diagnosis:
    """The cause of a failure, if one was found."""

    cause: Cause | None
    excused: bool = False  # the failure may lie in what the audit was not told or cannot know
    fitting: AuditInputs | None = None  # changed inputs under which the model has no findings


def diagnose(failed: CheckResults) -> Diagnosis:
    """Look for the cause of a model's findings, from the surest explanation to mere suspicion."""
    stats = failed.first_failure
    if stats is None:
        is_intercept = failed.findings[0].check == "intercept"
        return _other_intercept(failed.inputs) if is_intercept else Diagnosis(None)
    if len(stats.tree.levels) > MOST_LEVELS:
        return Diagnosis(None)
    if failed.inputs.relative:
        excuse = relatives.excuse(failed)
        return Diagnosis(excuse or _other_data(failed, stats), excused=excuse is not None)
    if defect := known_defect(failed, stats):
        return Diagnosis(defect)
    changes, last = _search(failed)
    clauses = ", and ".join(change.cause.message for change in changes)
    if changes and not last.findings:
        cause = Cause(changes[0].cause.name, f"The model conforms with {clauses}.")
        return Diagnosis(cause, all(change.unstated for change in changes), last.inputs)
    found = _unknown_release(failed) or _other_columns(failed) or _other_cuts(failed)
    if not found and (excuse := unmeasured_platform(failed, stats)):
        return Diagnosis(excuse, excused=True)
    if found := found or _other_rows(failed, stats) or _other_rounding(failed, stats):
        return found
    fails_widely = len(failed.first_findings) > max(len(stats.tree.leaves) / 2, 1)
    if changes and last.reach[0] > stats.index and fails_widely:
        message = f"Tree {stats.index} conforms with {clauses}, but not the whole model."
        return Diagnosis(Cause(changes[0].cause.name, message), any(c.unstated for c in changes))
    suspicion = _other_data(failed, stats)
    # Other weights would move the cuts too, but only to other values of the same column.
    saw_other_values = _covers_fit(stats)[0] and cuts_at_absent_values(failed)
    if suspicion is None or suspicion.name == "labels" or saw_other_values:
        suspicion = other_values(failed) or suspicion
    return Diagnosis(suspicion or _later_change(failed, stats))


def _other_intercept(inputs: AuditInputs) -> Diagnosis:
    """Diagnose a model whose trees follow from its own intercept, which is not the expected one."""
    if claimed := claimed_intercept(inputs):
        message = f"The model conforms with {claimed.cause}."
        return Diagnosis(Cause("base_score", message), excused=True, fitting=claimed.inputs)
    message = "The trees follow from the stored intercept, which is another one."
    return Diagnosis(Cause("intercept", message))


def _search(failed: CheckResults) -> tuple[list[Hypothesis], CheckResults]:
    """Keep making the change that gets furthest, as several things can be wrong at once."""
    changes: list[Hypothesis] = []
    if failed.findings[0].check == "intercept" and (claimed := claimed_intercept(failed.inputs)):
        changes, failed = [claimed], check_model(claimed.inputs)
    # Some parameter can be bent to fit any single node, which would explain nothing.
    if len({(finding.tree, finding.node) for finding in failed.findings}) < 2:
        return changes, failed
    while failed.first_failure and len(changes) < MOST_CHANGES:
        best, furthest = None, failed
        for hypothesis in hypotheses(failed.first_failure, failed.first_checks):
            attempt = check_any_build(hypothesis.inputs, to_first_failure=True)
            if not attempt.gaps and attempt.reach > furthest.reach:
                best, furthest = hypothesis, attempt
                if not attempt.findings:
                    break
        if best is None:
            break
        changes.append(best)
        failed = furthest
    return changes, failed


def _if_it_fits(inputs: AuditInputs, cause: Cause, excused: bool) -> Diagnosis | None:
    attempt = check_model(inputs, to_first_failure=True)
    return None if attempt.findings or attempt.gaps else Diagnosis(cause, excused, inputs)


def _unknown_release(failed: CheckResults) -> Diagnosis | None:
    """See whether a release that is not known bit for bit could account for the findings."""
    inputs = failed.inputs
    if inputs.dialect.certain:
        return None
    if not objective_of(inputs).has_bound:
        message = f"{inputs.model.objective} can only be replayed bit for bit, for a known release."
        return Diagnosis(Cause("release", message), excused=True)
    if inputs.dialect.foreign:
        return None
    if inputs.samples_rows and _root_sums_fail(failed):
        message = "This release may sample rows in another way, so its trees' rows are unknown."
        return Diagnosis(Cause("sample", message), excused=True)
    if not failed.first_checks <= CHOICES:
        return None
    cause = Cause("cuts", "The stored numbers follow; this release may have other candidates.")
    unsure = replace(inputs, knows_cuts=False, knows_samples=inputs.samples_rows)
    # Which columns were drawn, or which values approx's sketch kept, cannot be tried out.
    untried = inputs.samples_columns or inputs.method == "approx"
    return _if_it_fits(unsure, cause, excused=True) or (Diagnosis(cause, True) if untried else None)


def _root_sums_fail(failed: CheckResults) -> bool:
    at_root = {finding.check for finding in failed.first_findings if finding.node == 0}
    return bool(at_root & {"cover", "weight", "leaf"})


def _other_columns(failed: CheckResults) -> Diagnosis | None:
    """Try the model without the column samples that the seed draws."""
    inputs = failed.inputs
    strays = sum(finding.check == "column" for finding in failed.findings)
    if strays < 2 or not inputs.knows_samples or inputs.samples_rows:
        return None
    seed, unsure = inputs.params["seed"], replace(inputs, knows_samples=False)
    message = f"Every stored number follows, but not from the columns of seed {seed}."
    return _if_it_fits(unsure, Cause("seed", message), inputs.params.is_assumed("seed"))


def _other_cuts(failed: CheckResults) -> Diagnosis | None:
    """Try other cuts. A sketch of many values depends on their order, but cuts at some of them."""
    inputs, trees, columns = failed.inputs, failed.inputs.model.trees, failed.inputs.data.columns
    strays = [
        (int(trees[finding.tree].feature[finding.node]), finding.stored)
        for finding in failed.findings
        if finding.check == "threshold" and finding.tree is not None
    ]
    coarse = coarse_features(inputs)
    merges = len(inputs.data) > 4 * inputs.params["max_bin"]  # a sketch of fewer rows does not
    if inputs.params["order_free"] or not strays or not merges:
        return None
    if not all(f in coarse and value in columns[f].distinct for f, value in strays):
        return None
    message = (
        "Every stored number follows, but the cuts are other ones: the rows were probably in "
        "another order, or max_bin was another. Give them as they were in training."
    )
    return _if_it_fits(replace(inputs, knows_cuts=False), Cause("row_order", message), excused=True)


def _covers_fit(stats: TreeStatistics) -> np.ndarray:
    """Say of each node, root first, whether its cover follows from the data."""
    return covers_agree(stats)[stats.tree.nodes]


def _other_rows(failed: CheckResults, stats: TreeStatistics) -> Diagnosis | None:
    """See whether, from the very first root on, the sums suit another sample of a likely size."""
    inputs, data, fits = failed.inputs, failed.inputs.data, _covers_fit(stats)
    if stats.index > 0 or not inputs.samples_rows or not inputs.knows_samples:
        return None
    if not _root_sums_fail(failed) or (len(fits) > 1 and fits[1:].all()):
        return None
    h = stats.grown_from.terms[:, 1].astype(np.float64)
    squares = data.allreduce(h @ h) + data.allreduce(h.max(), max) ** 2
    deviation = np.sqrt(2 * (1 - inputs.params["subsample"]) * squares)
    is_likely = abs(stats.tree.cover[0] - data.allreduce(h.sum())) <= SAMPLE_DEVIATIONS * deviation
    if failed.findings[0].check == "intercept" or not is_likely:
        return None
    message = (
        f"The first tree saw other rows than seed {inputs.params['seed']} draws: either the seed "
        "was another, or the rows were in another order. Give both as they were in training."
    )
    return Diagnosis(Cause("row_order", message), excused=True)


def _other_rounding(failed: CheckResults, stats: TreeStatistics) -> Diagnosis | None:
    """Try wider bounds. Another library's rounding shows early, another platform's maybe late.

    Rounding is named only if the bounds alone make the difference, with the same cuts and choices.
    """
    inputs, name = stats.inputs, stats.inputs.dialect.name
    if inputs.dialect.foreign:
        return None
    is_early = stats.index < inputs.model.round_starts[min(EARLY_ROUNDS, inputs.model.n_rounds)]
    wider = inputs.dialect.as_foreign() if is_early else replace(inputs.dialect, certain=False)
    message = (
        f"The model is not what xgboost {name} computes on Linux, but lies within the wider bound "
        "that the dialect 'foreign' allows other implementations and platforms."
    )
    has_ties = any(finding.check == "tie" for finding in failed.findings)
    cause = Cause("rounding", message)
    if not has_ties and (found := _if_it_fits(replace(inputs, dialect=wider), cause, False)):
        return found
    message = (
        f"The model does not place its thresholds or break its ties as xgboost {name} does. If "
        "another implementation trained it, state the dialect 'foreign', under which it conforms."
    )
    foreign = replace(inputs, dialect=inputs.dialect.as_foreign(), knows_cuts=False)
    return _if_it_fits(foreign, Cause("foreign", message), False) if is_early else None


def _later_change(failed: CheckResults, stats: TreeStatistics) -> Cause | None:
    """See whether training changed course at a whole tree that fails after trees that follow."""
    inputs = failed.inputs
    if stats.index == 0 or sum(finding.check == "leaf" for finding in failed.first_findings) < 2:
        return None
    for change in solved_from_leaves(stats):
        grown_from = replace(stats.grown_from, inputs=inputs.with_params(change))
        if not tree_findings(replace(stats, grown_from=grown_from, pruned=PrunedSplits())):
            values = " and ".join(f"{name} = {value}" for name, value in change.items())
            message = f"Tree {stats.index} conforms with {values}, unlike those before it."
            return Cause("schedule", message)
    if inputs.samples_rows and _root_sums_fail(failed):
        message = f"Tree {stats.index} saw other rows than the seed draws. Was training resumed?"
        return Cause("sample", message)
    return None


def _other_data(failed: CheckResults, stats: TreeStatistics) -> Cause | None:
    """Say which input is suspect when most of the first tree fails. This cannot be tried out."""
    inputs = failed.inputs
    if stats.index > 0:
        return None
    one_query = inputs.model.objective.startswith("rank:") and len(inputs.data.query_starts) == 2
    if one_query and _root_sums_fail(failed):
        return Cause("qid", "The rows were taken as one query: give the qid of each.")
    fits, leaves = _covers_fit(stats), stats.tree.leaves
    if not fits[0] and fits.mean() < 0.5:
        given = "other weights" if inputs.data.weights is not None else "sample weights"
        ratio = stats.tree.cover[0] / stats.covers.value[0] if stats.covers.value[0] else np.inf
        if ratio < 1 and inputs.params.is_assumed("subsample"):
            given = f"a subsample, {given}"
        return Cause(
            "weights",
            f"The first root's cover is {ratio:.4g} times what these rows give: the model was "
            f"probably trained with {given}, a base margin, a custom loss or other rows.",
        )
    wrong_leaves = sum(finding.check == "leaf" for finding in failed.first_findings)
    if wrong_leaves < 2 or 2 * wrong_leaves <= len(leaves):
        return None
    if fits.all():
        message = "The covers follow but the leaves do not: suspect the labels, margins or loss."
        return Cause("labels", message)
    if fits.mean() < 0.5 and any(f.check == "weight" and f.node == 0 for f in failed.findings):
        message = "Only the first root's cover follows: suspect sample weights that average 1."
        return Cause("weights", message)
    return None
