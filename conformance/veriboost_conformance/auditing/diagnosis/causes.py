"""Name the cause of a failure, and say whether the model is to blame for it."""

from dataclasses import dataclass, replace

import numpy as np

from ...report import Cause
from ..checks import CheckResults, Progress, tree_findings
from ..checks.model import MOST_LEVELS
from ..checks.numbers import covers_agree
from ..derivation.cuts import coarse_features
from ..derivation.statistics import TreeStatistics
from ..inputs import AuditInputs
from ..objectives import objective_of
from . import covers, cuts, digits, relatives
from .changes import faults
from .defects import CHOICES, known_defect
from .first_tree import FirstTree
from .found import Found
from .parameters import claimed_intercept, regrown, solved_from_leaves
from .platforms import unmeasured_platform
from .search import is_telling, search
from .trainings import KINDS, unknown_draws, unstated_refresh
from .trials import Trials

EARLY_ROUNDS = 3  # within which another library's rounding shows
STATE_THE_KIND = "State all the parameters of the training, and audit again."
STATE_FOREIGN = (
    "If another implementation trained it, state --dialect foreign (in Python, "
    "dialect='foreign'), and audit again."
)


@dataclass(frozen=True)
class Diagnosis:
    """The cause of a failure, if one was found."""

    cause: Cause | None
    excused: bool = False  # the failure may lie in what the audit was not told or cannot know
    fitting: AuditInputs | None = None  # changed inputs under which the model has no findings


def diagnose(failed: CheckResults, progress: Progress | None = None) -> Diagnosis:
    """Look for the cause of a model's findings, from the surest explanation to the least sure."""
    stats = failed.first_failure
    if stats is None and failed.findings[0].check == "intercept":
        return _other_intercept(failed)
    if len(stats.tree.levels) > MOST_LEVELS if stats else failed.inputs.relative:
        return Diagnosis(None)
    if failed.inputs.relative:
        excuse = relatives.excuse(failed)
        return Diagnosis(excuse or _in_the_first_tree(failed), excused=excuse is not None)
    if stats and (defect := known_defect(failed, stats)):
        return Diagnosis(defect)
    trials = Trials(failed.inputs, progress)
    diagnosis = _searched(failed, stats, trials) if stats else _of_the_whole(failed, trials)
    trials.finish()
    return diagnosis


def _of_the_whole(failed: CheckResults, trials: Trials) -> Diagnosis:
    """Diagnose a model that has no finding at any node."""
    found, model = search(failed, trials), failed.inputs.model
    if not found.results.findings and not found.results.gaps:
        return _conforming(found)
    if not failed.trees:
        return Diagnosis(None) if found.is_empty else _of_another_kind(found)
    if excuse := unknown_draws(failed):
        return Diagnosis(excuse, excused=True)
    if failed.is_one_node:
        return Diagnosis(None)
    kind = "DART weights" if failed.findings[0].check == "tree_weight" else "position biases"
    message = f"Every tree follows, but the {kind} are not those that the last round leaves."
    step = "If the model was cut from a longer one, as by save_best, audit that one."
    was_cut = model.best_iteration == model.n_rounds - 1
    return Diagnosis(Cause(failed.findings[0].check, message, step), excused=was_cut)


def _of_another_kind(found: Found) -> Diagnosis:
    """Name only the kind of training, which the model shows, where no change mends all of it."""
    kinds = {name: value for name, value in found.params.items() if name in KINDS}
    shown = Found(found.given, replace(found.results, inputs=found.given.with_params(kinds)))
    cause = shown.cause("The model's shape suits {}. Something else differs too, which is unknown.")
    return Diagnosis(replace(cause, next_step=STATE_THE_KIND), shown.is_unstated)


def _searched(failed: CheckResults, stats: TreeStatistics, trials: Trials) -> Diagnosis:
    if lost := digits.features_lost_digits(failed, stats):
        return Diagnosis(lost)
    found, excuse = search(failed, trials), unknown_draws(failed)
    # Where the draws are open, some seed can suit them by luck.
    is_luck = excuse and found.params.keys() & {"seed", "seed_per_iteration"}
    if not found.results.findings and not is_luck:
        return _conforming(found)
    if excuse:
        return Diagnosis(excuse, excused=True)
    if failed.inputs.updates:  # its splits were chosen on other data, so they are no signs
        return _of_slips(found, failed) or Diagnosis(None)
    so_far = found.results.first_failure
    if so_far and (lost := digits.labels_lost_digits(found.results, so_far)):
        return Diagnosis(lost)
    diagnosis = _of_slips(found, failed) or _unknown_release(failed, stats, trials)
    if not diagnosis and covers.are_near(stats):
        diagnosis = _with_more_freedom(failed, stats, trials)
    if not diagnosis and (excuse := covers.other_draw(failed, stats)):
        return Diagnosis(excuse, excused=True)
    return diagnosis or _of_one_tree(found, failed) or Diagnosis(_by_signs(found, failed, stats))


def _with_more_freedom(
    failed: CheckResults, stats: TreeStatistics, trials: Trials
) -> Diagnosis | None:
    """Try the checks with one thing at a time left open: the samples, the cuts or the rounding."""
    if diagnosis := _other_columns(failed, trials) or _other_cuts(failed, trials):
        return diagnosis
    excuse = unmeasured_platform(failed, stats)
    return Diagnosis(excuse, excused=True) if excuse else _other_rounding(failed, stats, trials)


def _conforming(found: Found) -> Diagnosis:
    cause = found.cause("The model conforms with {}.")
    return Diagnosis(cause, found.is_unstated, found.results.inputs)


def _other_intercept(failed: CheckResults) -> Diagnosis:
    """Diagnose a model whose trees follow from its own intercept, which is not the expected one."""
    if claim := claimed_intercept(failed):
        return _conforming(Found(failed.inputs, replace(failed, inputs=claim.inputs)))
    message = "The trees follow from the stored intercept, which is another one."
    step = "If training was given that intercept, state it as base_score, and audit again."
    return Diagnosis(Cause("intercept", message, step))


def _of_slips(found: Found, failed: CheckResults) -> Diagnosis | None:
    """Name changes to the data that give a tree its covers, though more is wrong."""
    last = found.results
    if not (found.slips and is_telling(failed)):
        return None
    if last.reach[0] == failed.reach[0] and faults(last.first_findings)[0]:
        return None
    sentence = (
        f"The covers of tree {failed.reach[0]} follow with {{}}. Something else differs too, "
        "which is unknown."
    )
    return Diagnosis(replace(found, results=failed).cause(sentence))


def _of_one_tree(found: Found, failed: CheckResults) -> Diagnosis | None:
    """Name changes under which a tree that failed widely conforms, though a later one fails."""
    stats = failed.first_failure
    if not stats or found.results.reach[0] <= stats.index:
        return None
    if len(failed.first_findings) <= max(len(stats.tree.leaves) / 2, 1):
        return None
    later = found.results.first_failure
    sentence = f"Tree {stats.index} conforms with {{}}, but not the whole model."
    if later and (change := _later_change(found.results, later)):
        sentence += f" {change}"
    return Diagnosis(found.cause(sentence), found.is_unstated)


def _unknown_release(
    failed: CheckResults, stats: TreeStatistics, trials: Trials
) -> Diagnosis | None:
    """See whether a release that is not known bit for bit could account for the findings."""
    inputs = failed.inputs
    if inputs.dialect.certain:
        return _before_the_stamp(failed, stats, trials)
    if not objective_of(inputs).has_bound:
        message = f"{inputs.model.objective} can only be replayed bit for bit, for a known release."
        return Diagnosis(Cause("release", message), excused=True)
    if inputs.dialect.foreign:
        return None
    if inputs.samples_rows and covers.root_sums_fail(failed):
        message = "This release may sample rows in another way, so its trees' rows are unknown."
        return Diagnosis(Cause("sample", message), excused=True)
    if not failed.first_checks <= CHOICES:
        return None
    cause = Cause("cuts", "The stored numbers follow; this release may have other candidates.")
    unsure = replace(inputs, knows_cuts=False, knows_samples=inputs.samples_rows)
    if trials.fits(unsure):
        return Diagnosis(cause, True, unsure)
    # Which columns were drawn, or which values approx's sketch kept, cannot be tried out.
    return Diagnosis(cause, True) if inputs.samples_columns or inputs.method == "approx" else None


def _before_the_stamp(
    failed: CheckResults, stats: TreeStatistics, trials: Trials
) -> Diagnosis | None:
    """See whether a release before 3.4 could have trained a model that bears a later version."""
    inputs, data = failed.inputs, failed.inputs.data
    if not inputs.release_is_open:
        return None
    if objective_of(inputs).is_smoothed and inputs.dialect.smooths_quantiles:
        stored = stats.tree.cover[stats.tree.nodes]
        if data.weights is None and not stats.index and (stored == stored.round()).all():
            message = (
                f"The model's covers count rows, as {inputs.model.objective} did before xgboost "
                "3.4. It was then another algorithm, which the audit cannot follow."
            )
            return Diagnosis(Cause("release", message), excused=True)
    unsure = inputs.with_dialect(certain=False)
    if not inputs.is_restamped or failed.first_checks & CHOICES:
        return None
    if not covers.are_near(stats) or not trials.fits(unsure):
        return None
    message = (
        "The model was saved again by a later release than trained it, and fits the wider bounds "
        "for a release that is not known bit for bit."
    )
    return Diagnosis(
        Cause("release", message, "Audit the file as it was first saved."), True, unsure
    )


def _other_columns(failed: CheckResults, trials: Trials) -> Diagnosis | None:
    """Try the model without the column samples that the seed draws."""
    inputs = failed.inputs
    strays = sum(finding.check == "column" for finding in failed.findings)
    if strays < 2 or not inputs.knows_samples or inputs.samples_rows:
        return None
    seed, unsure = inputs.params["seed"], replace(inputs, knows_samples=False)
    message = f"Every stored number follows, but not from the columns of seed {seed}."
    cause = Cause("seed", message, "State the seed and the column rates of the training.")
    excused = inputs.params.is_assumed("seed")
    return Diagnosis(cause, excused, unsure) if trials.fits(unsure) else None


def _other_cuts(failed: CheckResults, trials: Trials) -> Diagnosis | None:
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
        "Every stored number follows, but the cuts are other ones: the rows were in another "
        "order, or max_bin was another."
    )
    cause = Cause("row_order", message, "Give the rows and max_bin as they were in training.")
    unsure = replace(inputs, knows_cuts=False)
    return Diagnosis(cause, True, unsure) if trials.fits(unsure) else None


def _other_rounding(
    failed: CheckResults, stats: TreeStatistics, trials: Trials
) -> Diagnosis | None:
    """Try wider bounds. Another library's rounding shows early, another platform's maybe late.

    Rounding is named only if the bounds alone make the difference, with the same cuts and choices.
    """
    inputs, name = stats.inputs, stats.inputs.dialect.name
    if (
        inputs.dialect.foreign
        or inputs.has_dropout
        or inputs.samples_by_gradient
        or inputs.projects
    ):
        return None
    if failed.is_one_node and failed.first_checks == {"weight"}:  # which `foreign` would not check
        return None
    is_early = stats.index < inputs.model.round_starts[min(EARLY_ROUNDS, inputs.model.n_rounds)]
    dialect = inputs.dialect.as_foreign() if is_early else replace(inputs.dialect, certain=False)
    has_ties = any(finding.check == "tie" for finding in failed.findings)
    if not has_ties and trials.fits(wider := replace(inputs, dialect=dialect)):
        message = (
            f"The model is not what xgboost {name} computes, but lies within the wider bound that "
            "the dialect 'foreign' allows other implementations."
        )
        return Diagnosis(Cause("rounding", message, STATE_FOREIGN), False, wider)
    foreign = replace(inputs, dialect=inputs.dialect.as_foreign(), knows_cuts=False)
    message = (
        f"The model does not place its thresholds or break its ties as xgboost {name} does, but "
        "conforms under the dialect 'foreign'."
    )
    cause = Cause("foreign", message, STATE_FOREIGN)
    return Diagnosis(cause, False, foreign) if is_early and trials.fits(foreign) else None


def _by_signs(found: Found, failed: CheckResults, stats: TreeStatistics) -> Cause | None:
    """Return what the first tree that fails shows of data that cannot be tried out."""
    cause = unstated_refresh(failed) or cuts.other_scale(failed, stats)
    if not cause and covers_agree(stats)[0]:
        cause = cuts.other_values(failed)
    # Found parameters take their share of the findings away. Unproved slips might add to them.
    last = failed if found.slips else found.results
    cause = cause or _in_the_first_tree(last) or _later_change(failed, stats)
    return cause or _unstated_dropout(failed)


def _unstated_dropout(failed: CheckResults) -> Cause | None:
    inputs = failed.inputs
    if inputs.has_dropout or np.count_nonzero(inputs.model.scales[inputs.first_tree :] != 1) < 2:
        return None
    message = "The model's trees have DART weights, but these parameters drop no tree."
    return Cause("dropout", message, "State rate_drop and the other parameters of the dropout.")


def _in_the_first_tree(failed: CheckResults) -> Cause | None:
    stats = failed.first_failure
    if stats is None or stats.index > 0:
        return None
    first = FirstTree.of(stats)
    cause = covers.other_gradients(failed, first) or covers.random_rows(failed, first)
    fact = covers.what_the_root_shows(first)
    step = "Audit the model with the rows that it was trained on, and with their weights."
    return cause or (Cause("unknown", fact, step) if fact else None)


def _later_change(failed: CheckResults, stats: TreeStatistics) -> Cause | None:
    """See whether training changed its step at a whole tree that fails after trees that follow."""
    if (
        stats.index == stats.inputs.first_tree
        or sum(finding.check == "leaf" for finding in failed.first_findings) < 2
    ):
        return None
    for change in solved_from_leaves(stats):
        if not tree_findings(regrown(stats, change)):
            values = " and ".join(f"{name} = {value}" for name, value in change.items())
            message = f"Tree {stats.index} conforms with {values}, unlike those before it."
            return Cause("schedule", message)
    return None
