"""A model follows from its data and parameters, as the audit judges it: one concept at a time."""

from typing import Any

import numpy as np
from hypothesis import assume, reject
from scipy.special import expit, logit, softmax

from ... import oracle
from ...ledger import quirks
from ...models import Model
from .. import coverage, divergence
from ..assertions import Violation, count, count_excuse, require, require_ok
from ..capabilities import CORE_OBJECTIVES, LOG_LINK_OBJECTIVES
from ..implementations import Implementation
from ..problem import Problem
from ..registry import Examples, register
from ..strategies import edge_cases
from ..strategies.portable import anything, portable
from ..traversal import awkward_rows, leaf_values
from .agreement import entry_for, is_undecided, require_within

_ROUNDING = 2.0**-24  # of one float32 operation, relative to its result

# All are stated, or the audit would allow that one of them might have had another value.
_DEFAULTS: dict[str, Any] = {
    "alpha": 0,
    "gamma": 0,
    "max_delta_step": 0,
    "max_leaves": 0,
    "grow_policy": "depthwise",
    "max_bin": 256,
    "subsample": 1,
    "colsample_bytree": 1,
    "colsample_bylevel": 1,
    "colsample_bynode": 1,
}


def require_conformity(model: Model, problem: Problem, dialect: str | None = "foreign") -> None:
    """Audit a model, by default as anyone's: it may round otherwise, and break ties as it likes."""
    expected = problem.rounds * problem.params.get("num_class", 1)
    require(len(model.trees) == expected, f"[rounds] {len(model.trees)} trees, not {expected}")
    params = _DEFAULTS | problem.params
    if problem.objective == "count:poisson":  # which has a default of its own
        del params["max_delta_step"]
    require_ok(oracle.audit_on(model, problem.data, params, dialect=dialect))


def conforms(implementation: Implementation, problem: Problem) -> None:
    model = implementation.fit(problem).model
    try:
        require_conformity(model, problem)
    except Violation:
        if not (implementation.dialect and _root_may_be_miscounted(problem)):
            raise
        require_conformity(model, problem, implementation.dialect)
        count_excuse(quirks.a_constrained_root_counts_rows_for_columns)


def _root_may_be_miscounted(problem: Problem) -> bool:
    params, (rows, columns) = problem.params, problem.table.shape
    is_exact = params["tree_method"] == "exact"
    return is_exact and "interaction_constraints" in params and rows < columns


def _enter(name: str, concept: str, examples: Examples, *needs: str) -> None:
    register(concept, examples, needs=needs, name=f"{name}_conforms")(conforms)


def _enter_feature(concept: str, *features: str, **keywords: Any) -> None:
    needs = (*features, *keywords.get("objectives", ()), *keywords.get("methods", ()))
    _enter(features[0], concept, portable(*features, **keywords), *needs)


_enter("squared_error", "weights, gains, search", portable())
_enter("logistic", "log loss", portable(objectives=["binary:logistic"]), "binary:logistic")
_enter("softmax", "softmax", portable(objectives=["multi:softprob"]), "multi:softprob")
_enter_feature("L1 penalty", "alpha")
_enter_feature("pruning", "gamma")
_enter_feature("step limit", "max_delta_step")
_enter_feature("growth order", "max_leaves", methods=["hist"])
_enter_feature("growth order", "grow_policy", "max_leaves", methods=["hist"])
_enter_feature("missing values", "missing")
_enter_feature("row weights", "sample_weight")
_enter_feature("row weights", "scale_pos_weight", objectives=["binary:logistic"])
_enter_feature("base margin", "base_margin")
_enter_feature("sparse input", "sparse")
_enter_feature("monotone constraints", "monotone_constraints", maybe=["missing"])
_enter_feature("interaction constraints", "interaction_constraints")
_enter_feature("categories", "categorical", methods=["hist"], maybe=["missing"])
_enter("log_link", "further objectives", portable(objectives=LOG_LINK_OBJECTIVES), "count:poisson")
_enter("any_mixture", "all together", anything)


@register("audit", lambda _: edge_cases.problems(), only=("xgboost",))
def the_audit_raises_no_false_alarm(implementation: Implementation, problem: Problem) -> None:
    """An alarm is true where xgboost's tree really is wrong, for a cause that the ledger has."""
    model = implementation.fit(problem).model
    report = oracle.audit_on(model, problem.data, problem.params)
    if report.cause and report.cause.name == "xgboost":
        count_excuse(entry_for(report.cause, problem))
    elif not report.ok and divergence.xgboost_diverges(problem):
        divergence.set_aside(problem)
    elif is_undecided(report, model):
        count(coverage.UNDECIDED)
        reject()
    else:
        require_ok(report)


@register(
    "intercept",
    portable("intercept", objectives=CORE_OBJECTIVES[:2], maybe=["sample_weight"]),
    needs=["intercept"],
)
@register(
    "intercept",
    portable("intercept", objectives=LOG_LINK_OBJECTIVES, maybe=["sample_weight"]),
    needs=["intercept", "count:poisson"],
    name="the_intercept_under_a_log_link_is_the_best_constant",
)
def the_intercept_is_the_best_constant(implementation: Implementation, problem: Problem) -> None:
    """Under these losses that is the mean label, provided that its margin is finite."""
    labels, weights = np.array(problem.labels), problem.sample_weight
    mean = np.average(labels, weights=weights)
    assume(problem.objective == "reg:squarederror" or labels.min() < mean)
    bound = (len(labels) + 2) * _ROUNDING * np.average(abs(labels), weights=weights)
    require_within(
        "[intercept] the intercepts", implementation.fit(problem).model.intercept, [mean], bound
    )


@register("prediction", portable(objectives=CORE_OBJECTIVES[:3], maybe=["missing"]))
def predictions_follow_from_the_model(implementation: Implementation, problem: Problem) -> None:
    """Rows are put on each threshold, one float32 to either side of it, and left missing."""
    fitted = implementation.fit(problem)
    table = awkward_rows(fitted.model, problem.table, "missing" in implementation.supports)
    expected, bound = _predictions(fitted.model, table)
    require_within("[prediction] the predictions", fitted.predict(table), expected, bound)


def starting_margins(model: Model) -> np.ndarray:
    if model.objective == "binary:logistic":
        return logit(model.intercept.clip(1e-6, 1 - 1e-6))
    return model.intercept


def _predictions(model: Model, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the predictions, and how far float32 arithmetic could take each from them."""
    is_logistic = model.objective == "binary:logistic"
    start = starting_margins(model)
    steps = leaf_values(model, table)
    margins = start + steps.sum(axis=0)
    # Each tree costs a rounded leaf and a rounded addition. The link and the transform take
    # under eight more operations, and neither transform has a slope above 1.
    size = 1 + (abs(start) + abs(steps).sum(axis=0)).max(axis=1, keepdims=True)
    bound = (2 * len(steps) + 8) * _ROUNDING * size
    if model.n_outputs > 1:
        return softmax(margins, axis=1), bound
    return (expit(margins) if is_logistic else margins)[:, 0], bound[:, 0]
