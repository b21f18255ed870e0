"""Properties of evaluation: metrics and early stopping are xgboost's."""

from dataclasses import replace

from hypothesis import strategies as st

from ...comparing import compare
from ..assertions import ScoresDiffer, mismatch, require, require_ok
from ..implementations import OURS, Implementation
from ..problem import Problem
from ..registry import Budget, register
from ..scores import rounding_bound, scores_of, train_with_evals
from ..strategies import edge_cases
from ..strategies.objectives import OBJECTIVES
from .agreement import identical_pair


@st.composite
def with_metrics(draw: st.DrawFn, problems: st.SearchStrategy[Problem]) -> Problem:
    """Draw a problem, and give it up to three of its objective's metrics."""
    problem = draw(problems)
    names = st.sampled_from(OBJECTIVES[problem.objective].metrics)
    metrics = draw(st.lists(names, max_size=3, unique=True))
    return problem.with_params(eval_metric=metrics) if metrics else problem


_PROBLEMS = with_metrics(edge_cases.problems())
_WITH_PATIENCE = st.tuples(_PROBLEMS.map(lambda p: replace(p, rounds=6)), st.integers(1, 3))


@register("metrics", _PROBLEMS, only=OURS)
def metrics_agree(implementation: Implementation, problem: Problem) -> None:
    """Every round's scores are xgboost's, within the rounding of float64 sums."""
    identical_pair(implementation, problem)
    name = implementation.name
    ours = scores_of(name, problem)
    try:
        theirs = scores_of("xgboost", problem)
    except ValueError as error:
        refusal = f"xgboost gives no scores: {error}"
        raise ScoresDiffer(refusal, problem, name, None, ours) from error
    require(list(ours) == list(theirs), f"the metrics are {list(ours)}, not {list(theirs)}")
    # A difference in aucpr can be set aside, so it comes last, where it hides no other.
    for metric in sorted(theirs, key=lambda metric: metric == "aucpr"):
        bound = rounding_bound(problem, theirs[metric])
        if message := mismatch(f"the values of {metric}", ours[metric], theirs[metric], bound):
            raise ScoresDiffer(message, problem, name, metric, ours)


@register("early stopping", _WITH_PATIENCE, budget=Budget(10, 20, 100), only=OURS)
def early_stopping_agrees(implementation: Implementation, example: tuple[Problem, int]) -> None:
    """Training stops after the same round, and names the same one as the best."""
    problem, patience = example
    identical_pair(implementation, problem)
    ours = train_with_evals(implementation.name, problem, early_stopping_rounds=patience)
    theirs = train_with_evals("xgboost", problem, early_stopping_rounds=patience)
    found, expected = ours.best_iteration, theirs.best_iteration
    require(found == expected, f"the best iteration is {found}, not {expected}")
    require_ok(compare(ours, theirs))
