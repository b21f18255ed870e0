"""Identity with xgboost in its other ways to train: dropout, vector leaves, updates and so on."""

from dataclasses import replace
from typing import Any

from hypothesis import strategies as st

from ..assertions import require, require_ok
from ..capabilities import CORE_OBJECTIVES
from ..implementations import ENGINE, OURS, Implementation, fit_built_in
from ..problem import Problem
from ..registry import Budget, add, register
from ..strategies import edge_cases, generated
from ..strategies.modes import MODES, STARTS
from ..strategies.objectives import AVAILABLE, POINTWISE, RANKING
from ..strategies.portable import portable
from .agreement import compare_all, identical_pair
from .api.same_answers import NUMBERS
from .conformity import require_dialect
from .identity import require_same_predictions


def is_identical_and_conforms(implementation: Implementation, problem: Problem) -> None:
    """The model and its predictions are xgboost's, and the audit passes it."""
    ours, theirs = identical_pair(implementation, problem)
    require_same_predictions(ours, theirs, problem)
    require_dialect(ours, problem)


_BESIDE = [*edge_cases.EXTRAS, *MODES, *STARTS]
_ANY = [*CORE_OBJECTIVES * 3, *AVAILABLE]
_MULTIPLE = [*CORE_OBJECTIVES * 3, *POINTWISE]
_BUDGET = Budget(25, 30, 300)

for _name, _concept, _mode, _objectives in [
    ("trees_with_dropout", "dropout", "dropout", _ANY),
    ("vector_leaves", "vector leaves", "vector_leaves", _MULTIPLE),
    ("gradient_based_samples", "gradient-based sampling", "gradient_sampling", _ANY),
    ("updated_trees", "updates", "update", _ANY),
    ("unbiased_rankings", "unbiased ranking", "unbiased", RANKING),
    ("continued_trees", "continued training", "continued", _ANY),
]:
    _examples = edge_cases.problems(_objectives, always=[_mode], maybe=_BESIDE)
    add(f"{_name}_are_identical", _concept, _examples, is_identical_and_conforms, _BUDGET, OURS)

# Every tree splits, and sums are exact. The tables are small enough for the reference.
_SMALL = replace(NUMBERS, sizes=[12], widths=[2], rounds=[4], weights=[None], two_targets=[True])
_DRAWING = [
    generated.problems(replace(_SMALL, objectives=objectives, modes=modes))
    for objectives, modes in [
        (["reg:squarederror"], ["dropout"]),
        (["reg:squarederror"], ["dropout", "gradient_sampling"]),
        (["reg:squarederror"], ["vector_leaves", "projection", "gradient_sampling"]),
        (["rank:ndcg"], ["unbiased", "dropout"]),
    ]
]


@register(
    "platforms",
    st.tuples(st.one_of(_DRAWING), st.sampled_from(["windows", "macos"])),
    budget=Budget(16, 30, 200),
    only=ENGINE,
)
def draws_on_other_platforms_are_the_references(
    implementation: Implementation, example: tuple[Problem, str]
) -> None:
    """The installed xgboost cannot judge these. The reference is held to recordings."""
    problem = example[0].with_params(platform=example[1])
    ours = implementation.fit(problem)
    require_ok(compare_all(ours.model, fit_built_in("reference", problem).model))
    require_dialect(ours, problem)


_REFRESH = {"process_type": "update", "updater": "refresh"}
_VECTORS = {"multi_strategy": "multi_output_tree", "tree_method": "hist"}
_DART = {"booster": "dart", "rate_drop": 1}
_MONOTONE = {"monotone_constraints": "(1)"}
# The parameters of a first training and, if there are two, of one that starts from its model.
_AT_ODDS: list[list[dict[str, Any]]] = [
    [{"sampling_method": "gradient_based", "subsample": 0.5, "tree_method": "exact"}],
    [_VECTORS | {"tree_method": "approx"}],
    [_VECTORS | {"tree_method": "exact"}],
    [_VECTORS],  # with categories
    [_VECTORS | _DART],
    [_VECTORS | _MONOTONE],
    [_VECTORS | {"interaction_constraints": "[[0]]"}],
    [_VECTORS | _MONOTONE | {"multi_projection_ratio": 0.5}],
    [_VECTORS | {"multi_projection_ratio": 0.1}],
    [{"multi_projection_ratio": 0.5}],
    [_REFRESH],
    [{}, {"process_type": "update"}],
    [{}, {"updater": "prune"}],
    [{}, _REFRESH | _MONOTONE],
    [{}, _REFRESH | _VECTORS],
    [_VECTORS, _REFRESH],
    [_DART, _REFRESH],
    [_DART | {"rate_drop": 1.5}],
    [_DART | {"skip_drop": -0.5}],
]
_CLASSES = portable(objectives=["multi:softprob"], methods=["hist"], maybe=["categorical"])


@register("refusals", _CLASSES, budget=Budget(2, 3, 20), only=OURS)
def what_xgboost_refuses_is_refused(implementation: Implementation, problem: Problem) -> None:
    """Each combination is one that some release refuses."""
    problem = replace(problem, rounds=2)
    jobs = [replace(problem, rounds=3).with_params(**_REFRESH).after(problem)]
    for first, *second in _AT_ODDS:
        job = problem.with_params(**first)
        jobs.append(problem.with_params(**second[0]).after(job) if second else job)
    for job in jobs:
        if _refuses("xgboost", job):
            require(_refuses(implementation.name, job), f"xgboost refuses this job: {job}")


def _refuses(name: str, problem: Problem) -> bool:
    try:
        fit_built_in(name, problem)
    except ValueError:
        return True
    return False
