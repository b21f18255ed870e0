"""Properties that the audit judges: a model follows from its data, one concept at a time."""

from functools import partial
from typing import Any

import numpy as np
from hypothesis import assume

from ... import oracle
from ...models import Model
from ..assertions import ROUNDING, NotConforming, NotInDialect, describe, require, require_close
from ..capabilities import COLUMN_RATES, FLOAT32_SUMS, LOG_LINK_OBJECTIVES
from ..implementations import Fitted, Implementation
from ..problem import Problem
from ..registry import add, register
from ..strategies.edge_cases import problems
from ..strategies.portable import ONE_OUTPUT, any_portable, portable

# All are stated, or the audit would allow that one of them might have had another value.
_DEFAULTS: dict[str, Any] = {
    **dict.fromkeys(["alpha", "gamma", "max_delta_step", "max_leaves"], 0),
    **dict.fromkeys(["subsample", *COLUMN_RATES], 1),
    "grow_policy": "depthwise",
    "max_bin": 256,
}


def require_conformity(
    implementation: Implementation, model: Model, problem: Problem, start: Model | None = None
) -> None:
    """Audit a model as anyone's: it may round otherwise, and break ties as it likes."""
    expected = problem.rounds * problem.params.get("num_class", 1)
    require(len(model.trees) == expected, f"[rounds] {len(model.trees)} trees, not {expected}")
    params = _DEFAULTS | problem.params
    if problem.objective == "count:poisson":  # which has a default of its own
        del params["max_delta_step"]
    dialect = "foreign_float32" if FLOAT32_SUMS in implementation.supports else "foreign"
    report = oracle.audit_on(model, problem.data, params, dialect=dialect, xgb_model=start)
    if not report.ok:
        raise NotConforming(describe(report), problem, model, report, start=start)


def conforms(implementation: Implementation, problem: Problem) -> None:
    """The model passes the audit as anyone's model."""
    fitted = implementation.fit(problem)
    require_conformity(implementation, fitted.model, problem, fitted.start)


def follows_its_dialect(implementation: Implementation, problem: Problem) -> None:
    """The model passes the stricter audit, by the rules of the release that it names."""
    require_dialect(implementation.fit(problem), problem)


def require_dialect(fitted: Fitted, problem: Problem) -> None:
    """Audit a model by the rules of its release, and before it the one that it started from."""
    if fitted.earlier and problem.earlier:
        require_dialect(fitted.earlier, problem.earlier)
    model, start = fitted.model, fitted.start
    report = oracle.audit_on(model, problem.data, problem.params, xgb_model=start)
    if not report.ok:
        raise NotInDialect(describe(report), problem, model, report, start=start)


def _add(concept: str, *features: str, name: str = "", **keywords: Any) -> None:
    """Add a property NAME_conforms, on problems that use these features."""
    needs = [*features, *keywords.get("objectives", [])[:1], *keywords.get("methods", [])]
    examples = portable(*features, **keywords)
    add(f"{name or features[0]}_conforms", concept, examples, conforms, needs=needs)


_add("weights, gains, search", name="squared_error")
_add("log loss", name="logistic", objectives=["binary:logistic"])
_add("softmax", name="softmax", objectives=["multi:softprob"])
_add("L1 penalty", "alpha")
_add("pruning", "gamma")
_add("step limit", "max_delta_step")
_add("growth order", "max_leaves", methods=["hist"])
_add("growth order", "grow_policy", "max_leaves", methods=["hist"])
_add("missing values", "missing")
_add("row weights", "sample_weight")
_add("row weights", "scale_pos_weight", objectives=["binary:logistic"])
_add("base margin", "base_margin")
_add("sparse input", "sparse")
_add("monotone constraints", "monotone_constraints", maybe=["missing"])
_add("interaction constraints", "interaction_constraints")
_add("categories", "categorical", methods=["hist"], maybe=["missing"])
_add("further objectives", name="log_link", objectives=LOG_LINK_OBJECTIVES)
add("any_mixture_conforms", "all together", any_portable, conforms)
add("the_audit_raises_no_false_alarm", "audit", problems(), follows_its_dialect, only=["xgboost"])

_estimated = partial(portable, "intercept", maybe=["sample_weight"])


@register("intercept", _estimated(objectives=ONE_OUTPUT), needs=["intercept"])
def the_intercept_is_the_best_constant(implementation: Implementation, problem: Problem) -> None:
    """Under these losses that is the mean label, provided that its margin is finite."""
    labels, weights = np.array(problem.labels), problem.sample_weight
    mean = np.average(labels, weights=weights)
    assume(problem.objective == "reg:squarederror" or labels.min() < mean)
    bound = (len(labels) + 2) * ROUNDING * np.average(abs(labels), weights=weights)
    intercept = implementation.fit(problem).model.intercept
    require_close("[intercept] the intercepts", intercept, [mean], bound)


add(
    "the_intercept_under_a_log_link_is_the_best_constant",
    "intercept",
    _estimated(objectives=LOG_LINK_OBJECTIVES),
    the_intercept_is_the_best_constant,
    needs=["intercept", "count:poisson"],
)
