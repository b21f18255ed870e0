"""Name the cause of a failure, and say whether the model is to blame for it."""

from dataclasses import dataclass, replace

import numpy as np

from ...report import Cause
from ..checks.numbers import agrees
from ..checks.results import MOST_LEVELS, CheckResults, check_model, tree_findings
from ..derivation.cuts import coarse_features
from ..derivation.pruning import PrunedSplits
from ..derivation.rows import Columns
from ..inputs.audit_inputs import AuditInputs
from ..objectives.table import objective_of
from ..relatives import checks as relative_checks
from .defects import CHOICES, known_defect
from .hypotheses import Hypothesis, hypotheses, solved_from_leaves

EARLY_ROUNDS = 3
MOST_CHANGES = 8
SAMPLE_DEVIATIONS = 6


@dataclass(frozen=True)
class Diagnosis:
    """`excused` means that the failure may lie in what the audit was not told or cannot know.

    `fitting` is a changed case under which the model has no findings, if one was found.
    """

    cause: Cause | None
    excused: bool = False
    fitting: AuditInputs | None = None


def diagnose(failed: CheckResults) -> Diagnosis:
    if failed.first_failure is None:
        return Diagnosis(_other_intercept(failed))
    if len(failed.first_failure.tree.levels) > MOST_LEVELS:
        return Diagnosis(None)
    if failed.inputs.relative:
        excuse = relative_checks.excuse(failed.inputs, failed.findings, failed.first_findings)
        return Diagnosis(excuse or _other_data(failed), excused=excuse is not None)
    if defect := known_defect(failed):
        return Diagnosis(defect)
    changes, last = _search(failed)
    clauses = ", and ".join(change.cause.message for change in changes)
    excused = any(change.unstated for change in changes)
    if changes and not last.findings:
        cause = Cause(changes[0].cause.name, f"The model conforms with {clauses}.")
        return Diagnosis(cause, all(change.unstated for change in changes), last.inputs)
    for explain in (_unknown_release, _other_columns, _other_cuts, _other_rows, _other_rounding):
        if diagnosis := explain(failed):
            return diagnosis
    index, leaves = failed.first_failure.index, failed.first_failure.tree.leaves
    if last.reach[0] > index and len(failed.first_findings) > max(len(leaves) / 2, 1):
        message = f"Tree {index} conforms with {clauses}, but not the whole model."
        return Diagnosis(Cause(changes[0].cause.name, message), excused)
    return Diagnosis(_other_data(failed) or _later_change(failed))


def _retry(failed: CheckResults, inputs: AuditInputs) -> CheckResults:
    same = inputs.data.features is failed.columns.features
    columns = failed.columns if same else Columns(inputs.data.features)
    return check_model(inputs, columns, to_first_failure=True)


def _search(failed: CheckResults) -> tuple[list[Hypothesis], CheckResults]:
    """Keep making the change that gets furthest, as several things can be wrong at once."""
    changes: list[Hypothesis] = []
    # Some parameter can be bent to fit any single node, which would explain nothing.
    if len({(finding.tree, finding.node) for finding in failed.findings}) < 2:
        return changes, failed
    while failed.first_failure and len(changes) < MOST_CHANGES:
        best, furthest = None, failed
        for hypothesis in hypotheses(failed):
            attempt = _retry(failed, hypothesis.inputs)
            if not attempt.gaps and attempt.reach > furthest.reach:
                best, furthest = hypothesis, attempt
                if not attempt.findings:
                    break
        if best is None:
            break
        changes.append(best)
        failed = furthest
    return changes, failed


def _if_it_fits(
    failed: CheckResults, inputs: AuditInputs, cause: Cause, excused: bool
) -> Diagnosis | None:
    attempt = _retry(failed, inputs)
    return None if attempt.findings or attempt.gaps else Diagnosis(cause, excused, inputs)


def _other_intercept(failed: CheckResults) -> Cause | None:
    if failed.findings[0].check != "intercept":
        return None
    return Cause("intercept", "The trees follow from the stored intercept, which is another one.")


def _unknown_release(failed: CheckResults) -> Diagnosis | None:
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
    if not {finding.check for finding in failed.first_findings} <= CHOICES:
        return None
    cause = Cause("cuts", "The stored numbers follow; this release may have other candidates.")
    unsure = replace(inputs, knows_cuts=False, knows_samples=inputs.samples_rows)
    # Which columns were drawn, or which values approx's sketch kept, cannot be tried out.
    untried = (
        Diagnosis(cause, excused=True)
        if inputs.samples_columns or inputs.method == "approx"
        else None
    )
    return _if_it_fits(failed, unsure, cause, excused=True) or untried


def _root_sums_fail(failed: CheckResults) -> bool:
    return any(
        f.node == 0 and f.check in ("cover", "weight", "leaf") for f in failed.first_findings
    )


def _other_columns(failed: CheckResults) -> Diagnosis | None:
    inputs = failed.inputs
    strays = sum(finding.check == "column" for finding in failed.findings)
    if strays < 2 or not inputs.knows_samples or inputs.samples_rows:
        return None
    message = (
        f"Every stored number follows, but not from the columns of seed {inputs.params['seed']}."
    )
    unsure = replace(inputs, knows_samples=False)
    return _if_it_fits(failed, unsure, Cause("seed", message), inputs.params.is_assumed("seed"))


def _other_cuts(failed: CheckResults) -> Diagnosis | None:
    """A sketch of many values depends on their order. Its cuts are still values of the data."""
    inputs, trees = failed.inputs, failed.inputs.model.trees
    strays = [
        (int(trees[finding.tree].feature[finding.node]), finding.stored)
        for finding in failed.findings
        if finding.check == "threshold" and finding.tree is not None
    ]
    coarse = coarse_features(inputs, failed.columns)
    if (
        inputs.params["order_free"]
        or not strays
        or not all(feature in coarse for feature, _ in strays)
    ):
        return None
    if not all(value in failed.columns[feature].distinct for feature, value in strays):
        return None
    if len(inputs.data) <= 4 * inputs.params["max_bin"]:  # too few rows for the sketch to merge
        return None
    message = (
        "Every stored number follows, but the cuts are other ones: the rows were probably in "
        "another order, or max_bin was another. Give them as they were in training."
    )
    unsure = replace(inputs, knows_cuts=False)
    return _if_it_fits(failed, unsure, Cause("row_order", message), excused=True)


def _covers_fit(failed: CheckResults) -> np.ndarray:
    """For the first failing tree, root first, which covers follow from the data."""
    assert failed.first_failure is not None
    tree = failed.first_failure.tree
    return agrees(tree.cover, *failed.first_failure.covers)[tree.nodes]


def _other_rows(failed: CheckResults) -> Diagnosis | None:
    """From the very first root on, the sums are those of some other sample of a likely size."""
    inputs, stats = failed.inputs, failed.first_failure
    if stats is None or stats.index > 0 or not inputs.samples_rows or not inputs.knows_samples:
        return None
    fits = _covers_fit(failed)
    if not _root_sums_fail(failed) or (len(fits) > 1 and fits[1:].all()):
        return None
    h = stats.grown_from.terms[:, 1].astype(np.float64)
    squares = inputs.data.allreduce(h @ h) + inputs.data.allreduce(h.max(), max) ** 2
    deviation, whole = (
        np.sqrt(2 * (1 - inputs.params["subsample"]) * squares),
        inputs.data.allreduce(h.sum()),
    )
    if failed.findings[0].check == "intercept" or not (
        abs(stats.tree.cover[0] - whole) <= SAMPLE_DEVIATIONS * deviation
    ):
        return None
    message = (
        f"The first tree saw other rows than seed {inputs.params['seed']} draws: either the seed "
        "was another, or the rows were in another order. Give both as they were in training."
    )
    return Diagnosis(Cause("row_order", message), excused=True)


def _other_rounding(failed: CheckResults) -> Diagnosis | None:
    """Another library's rounding shows from the start. Another platform's can show late."""
    inputs, stats = failed.inputs, failed.first_failure
    if inputs.dialect.foreign or stats is None:
        return None
    if stats.index < inputs.model.round_starts[min(EARLY_ROUNDS, inputs.model.n_rounds)]:
        wider = replace(inputs, dialect=inputs.dialect.as_foreign(), knows_cuts=False)
    else:
        wider = replace(inputs, dialect=replace(inputs.dialect, certain=False))
    message = (
        f"The model is not what xgboost {inputs.dialect.name} computes on Linux, but lies within "
        "the wider bound that the dialect 'foreign' allows other implementations and platforms."
    )
    return _if_it_fits(failed, wider, Cause("rounding", message), excused=False)


def _later_change(failed: CheckResults) -> Cause | None:
    """After trees that follow, a whole tree does not: training changed course there."""
    inputs, stats = failed.inputs, failed.first_failure
    if stats is None or stats.index == 0:
        return None
    if sum(finding.check == "leaf" for finding in failed.first_findings) < 2:
        return None
    for change in solved_from_leaves(stats):
        grown_from = replace(stats.grown_from, inputs=inputs.with_params(change))
        if not tree_findings(replace(stats, grown_from=grown_from), PrunedSplits()):
            values = " and ".join(f"{name} = {value}" for name, value in change.items())
            message = f"Tree {stats.index} conforms with {values}, unlike those before it."
            return Cause("schedule", message)
    if inputs.samples_rows and _root_sums_fail(failed):
        message = f"Tree {stats.index} saw other rows than the seed draws. Was training resumed?"
        return Cause("sample", message)
    return None


def _other_data(failed: CheckResults) -> Cause | None:
    """Say which input is suspect when most of the first tree fails. This cannot be tried out."""
    inputs, stats = failed.inputs, failed.first_failure
    if stats is None or stats.index > 0:
        return None
    one_query = inputs.model.objective.startswith("rank:") and len(inputs.data.query_starts) == 2
    if one_query and _root_sums_fail(failed):
        return Cause("qid", "The rows were taken as one query: give the qid of each.")
    fits, leaves = _covers_fit(failed), stats.tree.leaves
    if not fits[0] and fits.mean() < 0.5:
        given = "other weights" if inputs.data.weights is not None else "sample weights"
        ratio = stats.tree.cover[0] / stats.covers[0][0] if stats.covers[0][0] else np.inf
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
