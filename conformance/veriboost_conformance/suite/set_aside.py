"""The one table of reasons for which a failing example is set aside, and the caps on their use.

An example that is set aside is neither a pass nor a failure. That happens only to the built-in
implementations, and only where xgboost is at fault or has no single answer. docs/set-aside.md
explains each reason, and how its caps were measured.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.stats import binom

from .. import oracle
from ..auditing import defects
from ..document import Table
from ..ledger import ENTRIES
from ..report import Cause
from .assertions import (
    Diverged,
    FailedModel,
    NotConforming,
    NotIdentical,
    NotInDialect,
    ScoresDiffer,
    Violation,
    mismatch,
)
from .divergence import xgboost_diverges, xgboost_diverges_from_our_model
from .implementations import BUILT_IN, OURS, Implementation, fit_built_in
from .problem import Problem
from .scores import rounding_bound, scores_of

BAD_LUCK = 1e-6  # the chance that a reason whose true share is its cap fails a run


class Cap(NamedTuple):
    """The share of examples that a reason may take: of a whole run's, and of any one property's."""

    run: float
    property: float


@dataclass(frozen=True)
class Reason:
    """A kind of failure that is set aside when `applies` is true of it.

    A reason that is named for an entry of the ledger holds only in the releases that have the
    fault. `properties` can limit it to some properties, and `only` to one implementation.
    """

    name: str
    kind: type[Violation]
    applies: Callable[[Any], bool]
    cap: Cap
    properties: tuple[str, ...] = ()
    only: str | None = None


def _audited(ambiguity: str) -> Callable[[NotIdentical], bool]:
    """Match a model that passed the audit, where xgboost has no single answer for this reason."""
    return lambda failure: failure.ambiguity == ambiguity and failure.report.ok


def _only_rounding_bars_a_pass(failure: NotIdentical) -> bool:
    """Our order of additions met a quirk that xgboost's missed, and the audit passes the rest."""
    return oracle.passes_but_for_rounding(failure.report)


def _neither_model_can_be_audited(failure: NotIdentical) -> bool:
    if not _defeats_the_audit(failure):
        return False
    problem, theirs = failure.problem, failure.xgboost_model
    report = oracle.audit_on(theirs, problem.data, problem.params, xgb_model=failure.start)
    return _defeats_the_audit(replace(failure, report=report, model=theirs))


def _defeats_the_audit(failure: FailedModel) -> bool:
    """A defect of xgboost's can spoil a tree's splits, but never its covers and leaves."""
    causes = (defects.FAILED_MIDPOINT, defects.OVERFLOWED_GAIN, defects.ENDED_TREE)
    checks = {finding.check for finding in failure.report.findings}
    sums_hold = checks.isdisjoint(["intercept", "cover", "routing", "weight", "leaf"])
    return _is_undecided(failure) or (failure.report.cause in causes and sums_hold)


def _is_undecided(failure: FailedModel) -> bool:
    """Say whether an audit found nothing wrong in any tree, but could not bound some leaf."""
    report, start = failure.report, failure.start
    taken_over = len(start.trees) if start and not failure.problem.updates else 0
    is_clean = not report.findings and taken_over + report.trees == len(failure.model.trees)
    return is_clean and report.verdict == "inconclusive"


def _blamed_on(defect: Cause) -> Callable[[NotInDialect], bool]:
    """Match a model whose fault the audit traces to this defect of xgboost's."""
    return lambda failure: failure.report.cause == defect


def _stops(trainer: str, problem: Problem) -> bool:
    try:
        fit_built_in(trainer, problem)
    except Diverged:
        return True
    return False


def _xgboost_overflows_too(failure: Diverged) -> bool:
    """Unless its own sums led it elsewhere, the reference may stop only where the engine does."""
    problem = failure.problem
    if problem.params.get("order_free"):
        return False
    if xgboost_diverges_from_our_model(BUILT_IN[failure.trainer].fit, problem):
        return True
    if failure.trainer == "engine":
        return xgboost_diverges(problem)
    return _stops("engine", problem) and _xgboost_overflows_too(Diverged("", problem, "engine"))


def _both_stop_under_order_free(failure: Diverged) -> bool:
    problem = failure.problem
    return bool(problem.params.get("order_free")) and all(_stops(name, problem) for name in OURS)


def _root_sees_too_few_columns(failure: NotConforming) -> bool:
    """The quirk can act here, and the model passes the audit that knows of it."""
    params, (rows, columns) = failure.problem.params, failure.problem.table.shape
    can_act = params["tree_method"] == "exact" and "interaction_constraints" in params
    return can_act and rows < columns and _follows_the_release(failure)


def _has_a_light_vector_leaf(failure: NotConforming) -> bool:
    """Some leaf is under the limit, and the model passes the audit that allows for that."""
    least = failure.problem.params["min_child_weight"] * failure.model.n_outputs
    is_light = any((tree.cover[tree.leaves] < least).any() for tree in failure.model.trees)
    return is_light and _follows_the_release(failure)


def _follows_the_release(failure: NotConforming) -> bool:
    problem = failure.problem
    return oracle.audit_on(failure.model, problem.data, problem.params, dialect=oracle.DIALECT).ok


def _aucpr_cancels(failure: ScoresDiffer) -> bool:
    """xgboost's cancellation accounts for the gap, and the reference and the engine agree.

    Its error scales with the total weight, and is then divided by one class's weight.
    """
    problem = failure.problem
    if failure.metric != "aucpr" or problem.sample_weight is None:
        return False
    weights = np.array([weight for weight in problem.sample_weight if weight > 0], float)
    spread = weights.sum() / weights.min()
    scores = {name: scores_of(name, problem)["aucpr"] for name in BUILT_IN}
    bound = rounding_bound(problem, scores["xgboost"])
    wider = bound * spread * (1 + np.log(spread))
    is_near = not mismatch("aucpr", scores[failure.trainer], scores["xgboost"], wider)
    return is_near and not mismatch("aucpr", scores["reference"], scores["engine"], bound)


def _ndcg_exceeds_one(failure: ScoresDiffer) -> bool:
    """xgboost refuses a weighted ndcg above 1, for which veriboost reports 1."""
    if failure.metric is not None or failure.problem.sample_weight is None:
        return False
    return any("ndcg" in name and 1 in np.ravel(values) for name, values in failure.scores.items())


def _has_alpha_and_a_step_limit(failure: NotConforming) -> bool:
    return {"alpha", "max_delta_step"} <= failure.problem.params.keys()


_RARE = Cap(0.002, 0.05)
# The first reason that applies is the one that is counted.
REASONS = [
    # xgboost has no single answer, and our model passes the audit.
    Reason("inexact_sums", NotIdentical, _audited("sums"), Cap(0.02, 0.3)),
    Reason("xgboost_breaks_constraints", NotIdentical, _audited("interaction"), _RARE),
    Reason("other_compiler", NotIdentical, _audited("compiler"), Cap(0.02, 1)),
    Reason("other_installation", NotIdentical, _audited("installation"), Cap(0.4, 1)),
    # xgboost has no single answer, and the audit has none either.
    Reason("rounding_meets_a_quirk", NotIdentical, _only_rounding_bars_a_pass, _RARE),
    Reason("neither_model_auditable", NotIdentical, _neither_model_can_be_audited, _RARE),
    # A gradient is not finite, so veriboost stops.
    Reason("a_diverged_fit_goes_on", Diverged, _xgboost_overflows_too, Cap(0.01, 0.1)),
    Reason("order_free_diverges", Diverged, _both_stop_under_order_free, Cap(0.002, 0.1)),
    # The audit does not pass a model that was trained by xgboost's rules.
    Reason(
        "midpoint_leaves_its_gap",
        NotInDialect,
        _blamed_on(defects.FAILED_MIDPOINT),
        Cap(0.005, 0.15),
    ),
    Reason("gain_overflows", NotInDialect, _blamed_on(defects.OVERFLOWED_GAIN), _RARE),
    Reason("weightless_child_ends_tree", NotInDialect, _blamed_on(defects.ENDED_TREE), _RARE),
    Reason(
        "forest_carries_constraints", NotInDialect, _blamed_on(defects.CARRIED_CONSTRAINTS), _RARE
    ),
    Reason(
        "xgboost_diverged",
        NotInDialect,
        lambda f: xgboost_diverges(f.problem),
        _RARE,
        only="xgboost",
    ),
    Reason("unbounded_leaf", NotInDialect, _is_undecided, _RARE),
    # A fault of some releases breaks a property.
    Reason("aucpr_loses_light_positives", ScoresDiffer, _aucpr_cancels, _RARE),
    Reason("ndcg_does_not_weigh_an_empty_query", ScoresDiffer, _ndcg_exceeds_one, _RARE),
    Reason(
        "a_constrained_root_counts_rows_for_columns",
        NotConforming,
        _root_sees_too_few_columns,
        _RARE,
    ),
    Reason(
        "a_step_limit_drops_alpha_from_the_gain",
        NotConforming,
        _has_alpha_and_a_step_limit,
        Cap(0.02, 0.6),
        properties=("an_idle_step_limit_changes_nothing", "any_mixture_conforms"),
    ),
    Reason(
        "a_light_vector_leaf_learns_nothing",
        NotConforming,
        _has_a_light_vector_leaf,
        Cap(0.005, 0.2),
        properties=("a_tree_of_vector_leaves_conforms",),
    ),
    Reason(
        "an_unseen_category_borrows_a_score",
        Violation,
        lambda _: True,
        Cap(0.02, 1),
        properties=("an_unseen_category_borrows_no_score",),
        only="xgboost",
    ),
]


def find_reason(failure: Violation, prop: str, implementation: Implementation) -> str | None:
    """Return the name of the reason that sets aside this failure of a property, if one does."""
    for reason in REASONS if implementation.is_built_in else []:
        is_in_scope = (
            isinstance(failure, reason.kind)
            and prop in (reason.properties or [prop])
            and reason.only in (None, implementation.name)
            and (reason.name not in ENTRIES or ENTRIES[reason.name].affects(oracle.DIALECT))
        )
        if is_in_scope and reason.applies(failure):
            return reason.name
    return None


def caps_exceeded(used: Counter[str], tried: int, scope: Literal["run", "property"]) -> list[str]:
    """Return a sentence for each reason that took more examples than its cap and chance explain."""
    caps = {reason.name: getattr(reason.cap, scope) for reason in REASONS if used[reason.name]}
    return [
        f"[cap] {name} set aside {used[name]:,} of this {scope}'s {tried:,} examples, "
        f"which is past its cap of {cap:.1%}."
        for name, cap in caps.items()
        if binom.sf(used[name] - 1, tried, cap) < BAD_LUCK
    ]


def summary(used: Counter[str], tried: int) -> list[str]:
    """Return the lines that a run prints about the reasons that it used."""
    rows = [
        [r.name, f"{used[r.name]:,}", f"{used[r.name] / tried:.2%}", f"{r.cap.run:.1%}"]
        for r in REASONS
        if used[r.name]
    ]
    table = Table(["set aside for", "examples", "share", "cap"], rows, numeric={1, 2, 3})
    return ["", str(table), ""] if rows else []
