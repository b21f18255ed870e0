"""Work out which build of xgboost made a model: its release, platform, compiler and threads.

A model names only its release, and loading it overwrites even that. None of it is part of the
user's claim, so a model conforms if all its trees follow one build. A build is a `Dialect`, and
this is the one place that tries others.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from ...dialects import RELEASES, Dialect
from ...platforms import HOST, MACOS, PLATFORMS, Platform
from ...report import Finding
from ..derivation import Diverged, statistics_of
from ..derivation.refusals import refusal
from ..derivation.thread_count import fitting_threads
from ..inputs import AuditInputs
from ..objectives import objective_of
from ..objectives.ranking import samples_pairs
from .model import CheckResults, Progress, check_model, tree_findings


def check_any_build(
    inputs: AuditInputs, progress: Progress | None = None, to_first_failure: bool = False
) -> CheckResults:
    """Do `check_model` under the build that the model follows furthest, from `inputs.dialect` on.

    The results' own `inputs.dialect` is that build.
    """
    best = _check_any_platform(inputs, progress, to_first_failure)
    for release in other_releases(inputs) if best.findings else ():
        other = best.inputs.with_release(release)
        in_a_later_tree = inputs.first_tree < best.reach[0] < math.inf
        is_worth_trying = not in_a_later_tree or best.findings[0].tree is None
        if not refusal(other) and (is_worth_trying or _does_better_there(other, best)):
            check = _check_any_platform if release.name == str(release) else check_model
            attempt = check(other, progress, to_first_failure=True)
            if not attempt.findings:
                return attempt
            if _release_reach(attempt) > _release_reach(best):
                best = attempt if to_first_failure else check_model(attempt.inputs, progress)
    return best


def _release_reach(results: CheckResults) -> tuple[float, bool]:
    """Return the first tree that fails, and whether the intercept follows."""
    return results.reach[0], results.findings[0].tree is not None


def other_releases(inputs: AuditInputs) -> list[Dialect]:
    """Return the releases from which a model may have come to bear its version, newest first.

    Each is taken as known bit for bit, so that no model gets wider bounds by this.
    """
    model = inputs.model
    stamp = model.version[:2]
    shows_release = inputs.method != "exact" and not inputs.earlier
    is_new = stamp >= (3, 5) and shows_release and not model.has_shrunk_weights
    if is_new or not inputs.release_is_open:
        return []
    estimated = not model.intercept_was_given
    is_replayed_from_3_2 = inputs.has_vector_leaves or inputs.samples_by_gradient
    oldest = (3, 2) if is_replayed_from_3_2 else ()
    return [
        replace(each, certain=True, older_intercepts=each.older_intercepts and estimated)
        for each in RELEASES[::-1]
        if oldest <= each.release <= stamp and each.release != inputs.dialect.release
    ]


def _check_any_platform(
    inputs: AuditInputs, progress: Progress | None, to_first_failure: bool
) -> CheckResults:
    best = check_model(inputs, progress, to_first_failure)
    for dialect in _other_builds(inputs) if best.first_failure else ():
        other = replace(inputs, dialect=dialect)
        if _does_better_there(other, best):
            attempt = check_model(other, progress, to_first_failure)
            # Wrong draws can suit a tree by luck, but seldom a whole model.
            strays = sum(f.check in ("column", "tree_weight") for f in attempt.findings)
            if attempt.reach > best.reach and strays < 2:
                best = attempt
        if best.first_failure is None:
            break
    return best


def _does_better_there(inputs: AuditInputs, failed: CheckResults) -> bool:
    """Say whether the first tree that fails loses half its findings, or a sign of other samples."""
    is_wider = inputs.dialect.unknown_c_library and not failed.inputs.dialect.unknown_c_library
    if is_wider and failed.contradicts_itself:
        return False
    try:
        stats = statistics_of(inputs, int(failed.reach[0]))
    except Diverged:
        return False
    before, after = failed.first_findings, tree_findings(stats)
    mended = _signs_of_samples(before) - _signs_of_samples(after)
    return 2 * len(after) <= len(before) or bool(mended)


def _signs_of_samples(findings: list[Finding]) -> set[str]:
    """Return the kinds of finding that other rows or columns would cause."""
    at_root = {f.check for f in findings if f.node == 0} & {"cover", "weight"}
    anywhere = {f.check for f in findings} & {"cover", "column"}
    return anywhere | {f"the root's {check}" for check in at_root}


def _other_builds(inputs: AuditInputs) -> Iterator[Dialect]:
    """Yield the builds of this release that could train another model from these inputs."""
    if inputs.dialect.foreign:
        return
    seen, has_bins = (
        {_what_matters(inputs, inputs.dialect)},
        inputs.first_tree and inputs.method == "hist",
    )
    kinds = [inputs.with_dialect(bins_earlier_trees=each) for each in (False, True)]
    for platform, own in product(PLATFORMS.values(), kinds if has_bins else [inputs]):
        for build in [own.dialect] if inputs.params["order_free"] else _builds_for(own, platform):
            if (key := _what_matters(inputs, build)) not in seen:
                seen.add(key)
                yield build


def _builds_for(inputs: AuditInputs, platform: Platform) -> list[Dialect]:
    """Return a platform's builds. Where a function of theirs is unknown, bounds come last."""
    usual = inputs.dialect.on(platform)
    builds = [usual, replace(usual, by_other_compiler=True)]
    if inputs.samples_rows_by_thread(usual):
        threads = fitting_threads(replace(inputs, dialect=usual))
        others = [build for build in builds if not inputs.samples_rows_by_thread(build)]
        threaded = [replace(b, threads=threads) for b in builds if threads and b not in others]
        builds = threaded + others
    if objective_of(inputs).calls_unknown_function and platform not in (HOST, MACOS):
        builds += [replace(build, unknown_c_library=True) for build in builds]
    return builds


def _what_matters(inputs: AuditInputs, build: Dialect) -> tuple:
    """Return those of a build's rules that this training uses."""
    platform, has_cuts = build.platform, inputs.method != "exact"
    picks = inputs.samples_columns or (inputs.has_dropout and inputs.params["one_drop"])
    draws = picks or samples_pairs(inputs) or inputs.projects
    sorts = has_cuts and inputs.data.weights is not None
    return (
        (draws or sorts or (has_cuts and build.name == "3.2")) and (platform.cpp_library,),
        picks and build.divides_draws,
        objective_of(inputs).calls_c_library and (platform.c_library, build.unknown_c_library),
        inputs.samples_rows_by_thread(build) and build.threads,
        build.bins_earlier_trees,
    )
