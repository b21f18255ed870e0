"""Look for changes to the inputs under which a model conforms. Several can be needed at once."""

from collections.abc import Iterator
from dataclasses import replace

from ..checks import CheckResults, check_model
from ..checks.numbers import covers_agree
from ..derivation import TreeStatistics
from ..derivation.updating import UpdatedStatistics
from ..objectives.ranking import is_unbiased
from . import parameters, trainings, values
from .changes import USUAL_SEEDS, Change, faults, guesses, seeds_to_try
from .cuts import absent_thresholds
from .dropout import other_dropouts
from .first_tree import FirstTree
from .found import Found
from .rows import other_rows
from .trials import Trials

MOST_STEPS = 16
LEAST_COVERS = 12


def search(failed: CheckResults, trials: Trials) -> Found:
    """Keep making the change that gets the checks further, and then undo any that is needless."""
    found = Found(failed.inputs, failed)
    if claim := parameters.claimed_intercept(failed):
        found = replace(found, results=check_model(claim.inputs))
    elif not failed.trees:
        attempts = [trials.check(change.inputs) for change in trainings.other_kinds(failed.inputs)]
        started = [attempt for attempt in attempts if attempt.trees]
        if not started:
            return found
        found = replace(found, results=check_model(min(started, key=_standing).inputs))
    # Some parameter can be bent to fit any single node, which would explain nothing.
    if found.results.is_one_node:
        return found
    for _ in range(MOST_STEPS):
        if not found.results.findings or not (step := _best_step(found, trials)):
            break
        change, results = step
        unstated = found.slips_are_unstated and (change.unstated or not change.slips)
        found = Found(found.given, results, found.slips + change.slips, unstated)
    found = found if found.results.findings else _without_needless(found, trials)
    return Found(failed.inputs, failed) if found.is_empty else found


def _best_step(found: Found, trials: Trials) -> tuple[Change, CheckResults] | None:
    """Return the first change that mends a whole stage of the checks, or else the best."""
    failed = found.results
    best: tuple[Change, CheckResults] | None = None
    tree, counts = _standing(failed)
    stage = next(place for place, count in enumerate(counts) if count)
    # A few findings fewer can be luck.
    to_beat = tree, (*counts[:stage], counts[stage] * 3 // 4 + 1)
    for change in _changes(failed, is_changed=failed.inputs is not found.given):
        if trials.is_spent or (best and change.is_guess and not best[0].is_guess):
            break
        attempt = trials.check(change.inputs, change.any_build)
        # Wrong column samples can suit one tree by luck, and then miss a feature of the next.
        misses = "column" in attempt.first_checks and _draws_anew(change, failed)
        if attempt.gaps or misses or not attempt.trees:
            continue
        standing = _standing(attempt)
        # A few covers can fit by luck, so then the other changes are tried too.
        mended = (*counts[:stage], 1) if stage or is_telling(failed) else ()
        if change.is_shown or standing < (tree, mended):
            return change, attempt
        if standing < to_beat:
            best, to_beat = (change, attempt), standing
    return best


def _draws_anew(change: Change, failed: CheckResults) -> bool:
    names = (f"colsample_by{scope}" for scope in ("tree", "level", "node"))
    return any(change.inputs.params[name] != failed.inputs.params[name] for name in names)


def is_telling(failed: CheckResults) -> bool:
    """Say whether so many covers are wrong that no change could mend them all by luck."""
    return sum(finding.check == "cover" for finding in failed.first_findings) >= LEAST_COVERS


def _standing(results: CheckResults) -> tuple[float, tuple[int, ...]]:
    """Return how far from conforming a model is: by its first tree that fails, then its faults."""
    if results.first_failure is None:
        return -results.reach[0], faults(results.findings)
    intercept = [finding for finding in results.findings if finding.check == "intercept"]
    return -results.reach[0], faults(intercept + results.first_findings)


def _changes(failed: CheckResults, is_changed: bool) -> Iterator[Change]:
    """Yield what could mend the first tree that fails, the likeliest first."""
    inputs, stats, checks = failed.inputs, failed.first_failure, failed.first_checks
    if claim := parameters.claimed_intercept(failed):
        yield claim
    yield from other_dropouts(inputs)
    if stats is None:
        yield from parameters.stored_in_the_file(inputs)
    elif isinstance(stats, UpdatedStatistics):
        yield from trainings.other_updates(stats)
        yield from _for_covers(failed, stats) if "cover" in checks and stats.refreshes else ()
    else:
        yield from _for_other_draws(stats)
        yield from values.declared_missing(inputs)
        if inputs.method != "exact" and checks & {"threshold", "cover", "routing"}:
            # A scaler that was fitted to fewer rows can still agree in some columns.
            has_all_rows = covers_agree(stats)[0]
            transformed = values.transformed_features(inputs)
            yield from (c for c in transformed if has_all_rows or not absent_thresholds(c.inputs))
        if checks & {"cover", "routing"}:
            yield from _for_covers(failed, stats)
        else:
            yield from _for_the_same_rows(failed, stats)
        in_first_round = stats.index < inputs.model.round_starts[1]
        if in_first_round and checks & {"cover", "leaf", "weight", "gain"}:
            yield from _for_the_start(failed)
    if is_changed:
        yield Change(inputs, is_guess=True, any_build=True)


def _for_other_draws(stats: TreeStatistics) -> Iterator[Change]:
    """Yield the changes to a projection or to position biases, which any number may show."""
    inputs = stats.inputs
    if inputs.projects or is_unbiased(inputs) or (inputs.first_tree and inputs.samples_rows):
        yield from parameters.other_restarts(stats)
    if inputs.projects and stats.index == inputs.first_tree and not inputs.samples_rows:
        yield from guesses(inputs, *({"seed": seed} for seed in USUAL_SEEDS))


def _for_covers(failed: CheckResults, stats: TreeStatistics) -> Iterator[Change]:
    """Yield the changes that send other rows, or other hessians, to the nodes."""
    inputs = failed.inputs
    first = FirstTree.of(stats) if stats.index == inputs.first_tree else None
    if first:
        yield from parameters.other_row_samples(first, seeds_to_try(inputs)[:1])
    yield from values.other_features(stats)
    if inputs.method == "exact":
        yield from values.scaled_table(stats)
    yield from parameters.stored_in_the_file(inputs)
    if first:
        yield from values.other_weights(first)
        yield from () if inputs.updates else parameters.other_sampling_methods(first)
        yield from parameters.other_row_samples(first, seeds_to_try(inputs))
        yield from other_rows(first)
        if failed.findings[0].check != "intercept":
            yield from parameters.samples_of_other_builds(first)
    elif inputs.samples_rows and inputs.knows_samples:  # every other draw moves the rows' too
        yield from parameters.other_restarts(stats)
        yield from parameters.other_column_samples(inputs)
        yield from parameters.samples_within_trees(inputs)


def _for_the_same_rows(failed: CheckResults, stats: TreeStatistics) -> Iterator[Change]:
    """Yield the changes for a tree whose covers follow."""
    inputs, checks = failed.inputs, failed.first_checks
    if checks & {"leaf", "weight", "gain"}:
        if failed.findings[0].check == "intercept":
            yield from values.other_labels(inputs)
        yield from parameters.stored_in_the_file(inputs)
        yield from parameters.other_weights_of_leaves(stats)
    yield from parameters.other_limits(failed, stats)
    if checks & {"leaf", "weight", "gain"}:
        return
    draws = inputs.knows_samples and checks & {"best_split", "column", "unsplit"}
    if draws and "threshold" not in checks:
        yield from parameters.other_restarts(stats) if inputs.samples_columns else ()
        yield from parameters.other_column_samples(inputs)
    if checks & {"threshold", "direction", "tie"}:
        yield from values.other_features(stats)
    if "threshold" in checks:
        yield from parameters.other_methods(inputs)
    elif draws:
        yield from parameters.samples_within_trees(inputs)
    if checks & {"threshold", "best_split"} and not absent_thresholds(inputs):
        yield from parameters.other_bin_counts(inputs, strays="threshold" in checks)


def _for_the_start(failed: CheckResults) -> Iterator[Change]:
    if failed.inputs.data.base_margin is not None:
        yield values.no_base_margin(failed.inputs)
    elif failed.findings[0].check == "intercept" or failed.inputs.model.intercept_was_given:
        yield from parameters.other_intercepts(failed.inputs)


def _without_needless(found: Found, trials: Trials) -> Found:
    """Undo each changed parameter that a later change has made needless."""
    for name in found.params if len(found.params) + len(found.slips) > 1 else ():
        if not trials.is_spent and name not in ("eta", "subsample", "base_score"):
            undone = found.results.inputs.with_params({name: found.given.params[name]})
            attempt = trials.check(undone)
            if not attempt.findings and not attempt.gaps:
                found = replace(found, results=attempt)
    return found
