"""What the covers of the first trees show about rows and weights that no usual change restores."""

from contextlib import suppress
from itertools import islice

import numpy as np

from ...report import Cause
from ..checks import CheckResults
from ..checks.numbers import covers_agree
from ..derivation import Diverged, TreeStatistics, replay
from ..derivation.row_kernels import H
from ..objectives import objective_of
from .first_tree import NEARLY, FirstTree

DEVIATIONS = 6  # by which the cover of a random sample may differ from its mean
TREES_COMPARED = 6
# With fewer rows left out, or fewer leaves, a choice by some rule could pass for a random one.
LEAST_LEFT_OUT, LEAST_LEAVES = 50, 16


def are_near(stats: TreeStatistics) -> bool:
    """Say whether most of a tree's covers follow, or miss by so little that rounding might do."""
    leaves = stats.tree.leaves
    is_near = np.isclose(stats.tree.cover, stats.covers.value, rtol=1e-3, atol=0)
    return bool((is_near | covers_agree(stats))[leaves].mean() >= 1 / 2)


def other_draw(failed: CheckResults, stats: TreeStatistics) -> Cause | None:
    """See whether, from the very first root on, the sums suit another sample of a likely size."""
    inputs, data = failed.inputs, failed.inputs.data
    is_uniform = inputs.samples_rows and not inputs.samples_by_gradient
    if stats.index > 0 or not is_uniform or not inputs.knows_samples:
        return None
    fits = covers_agree(stats)[stats.tree.nodes]
    if not root_sums_fail(failed) or (len(fits) > 1 and fits[1:].all()):
        return None
    h = stats.grown_from.terms[:, H].astype(np.float64)
    squares = data.allreduce(h @ h) + data.allreduce(h.max(), max) ** 2
    deviation = np.sqrt(2 * (1 - inputs.params["subsample"]) * squares)
    is_likely = abs(stats.tree.cover[0] - data.allreduce(h.sum())) <= DEVIATIONS * deviation
    if failed.findings[0].check == "intercept" or not is_likely:
        return None
    whole = next(replay(inputs, keeps_all_rows=True))
    if FirstTree.of(stats).saw_whole_rows is False or not _suit_a_random_sample([whole]):
        return None
    message = (
        f"The first tree saw other rows than seed {inputs.params['seed']} draws: either the seed "
        "was another, or the rows were in another order."
    )
    return Cause("row_order", message, "Give the seed and the rows as they were in training.")


def root_sums_fail(failed: CheckResults) -> bool:
    at_root = {finding.check for finding in failed.first_findings if finding.node == 0}
    return bool(at_root & {"cover", "weight", "leaf"})


def random_rows(failed: CheckResults, first: FirstTree) -> Cause | None:
    """See whether the first trees saw a random part of the rows, from a seed that was not found."""
    inputs, count, total = first.inputs, first.n_rows_seen, first.inputs.data.n_rows_in_all
    if inputs.relative or not first.saw_whole_rows or objective_of(inputs).needs_all_rows:
        return None
    share = first.share / inputs.params["subsample"]
    if not 0 < share < 0.97 or (1 - share) * total < LEAST_LEFT_OUT:
        return None
    trees: list[TreeStatistics] = []
    with suppress(Diverged):
        trees += islice(replay(inputs, keeps_all_rows=True), TREES_COMPARED)
    if sum(len(each.tree.leaves) for each in trees) < LEAST_LEAVES:
        return None
    if not _suit_a_random_sample(trees):
        return None
    # A sample for each tree leaves the intercept and the cuts to all the rows.
    if not inputs.samples_rows and not {"intercept", "threshold"} & {
        f.check for f in failed.findings
    }:
        if len({each.tree.cover[0] / each.covers.value[0] for each in trees}) > 1:
            message = (
                f"The first tree saw a random {share:.0%} of the rows, but the intercept and the "
                "cuts follow from all of them, as under subsample. No usual seed draws those rows."
            )
            return Cause("sample", message, "State the subsample and the seed of the training.")
        if not inputs.model.intercept_was_given:
            return None
    size = "about" if inputs.samples_rows or count is None else f"{count:,} rows, or"
    message = (
        f"The model saw only a part of the {total:,} rows ({size} {share:.0%}), which is spread "
        "over its leaves as that of a random split would be. No usual seed gives those rows."
    )
    return Cause("rows", message, "Audit the training rows alone, in the order that they had.")


@np.errstate(all="ignore")
def _suit_a_random_sample(trees: list[TreeStatistics]) -> bool:
    """Say whether, at every split, each side lost about the same share of its cover."""
    scores = []
    for stats in trees:
        tree, whole, h = stats.tree, stats.covers.value, stats.grown_from.terms[:, H]
        own = np.bincount(stats.partition.leaves, h.astype(np.float64) ** 2, len(whole))
        squares = stats.inputs.data.allreduce(own).copy()
        for node in tree.splits[::-1].tolist():
            squares[node] = squares[tree.children[node]].sum()
        if not (tree.cover <= whole * (1 + NEARLY) + stats.covers.bound)[tree.nodes].all():
            return False
        share, sides = tree.cover[0] / whole[0], tree.children[tree.splits]
        variances = share * (1 - share) * (squares / whole**2)[sides].sum(axis=1)
        scores += (np.diff((tree.cover / whole)[sides])[:, 0] / np.sqrt(variances)).tolist()
    z = np.nan_to_num(scores)
    is_even = z @ z <= len(z) + DEVIATIONS * np.sqrt(2 * len(z))
    return bool(is_even and (np.abs(z) <= DEVIATIONS).all())


def other_gradients(failed: CheckResults, first: FirstTree) -> Cause | None:
    """See whether most of the first tree shows weights, queries or labels that were not given."""
    inputs, tree, stats = failed.inputs, first.tree, failed.first_failure
    assert stats is not None
    if inputs.samples_by_gradient or inputs.projects:  # other draws would give other sums too
        return None
    one_query = inputs.model.objective.startswith("rank:") and len(inputs.data.query_starts) == 2
    fits = covers_agree(stats)[tree.nodes]
    if one_query and root_sums_fail(failed) and fits.mean() < 0.5:
        return Cause("qid", "The rows were taken as one query.", "Give each row's qid (--qid).")
    if fits.mean() < 0.5 and first.rows_weigh_alike and not first.saw_whole_rows:
        others = "" if inputs.model.objective == "reg:squarederror" else ", base margins"
        others += ", gradient-based sampling" * (
            inputs.method != "exact" and 0.8 < first.share < 1.25
        )
        message = (
            "The first tree's covers are no whole numbers of rows, so training had sample "
            f"weights{others} or a custom loss."
        )
        step = "Give sample_weight (--weight) or base_margin (--base-margin), if training had it."
        return Cause("weights", message, step)
    checks = [finding.check for finding in failed.first_findings]
    most_are_wrong = 2 * checks.count("leaf") > max(len(tree.leaves), 2) * len(tree.components)
    sizes = np.abs(tree.value[tree.leaves])
    are_clipped = np.count_nonzero(sizes == sizes.max()) > 2  # as by max_delta_step
    if are_clipped or not fits.all():
        return None
    if most_are_wrong and 2 * checks.count("gain") > len(tree.splits):
        message = (
            "The first tree saw these rows but other gradients, so training had other labels, "
            "base margins or a custom loss."
        )
        return Cause("labels", message, "Give the labels and base margins of the training.")
    return None


def what_the_root_shows(first: FirstTree) -> str:
    """Say in a sentence how much the first tree saw, if that is not what the data holds."""
    inputs, count = first.inputs, first.n_rows_seen
    total = inputs.data.n_rows_in_all
    if count is None or count == total or inputs.samples_rows:
        return ""
    return f"The first tree's cover is that of {count:,} rows, and this data has {total:,}."
