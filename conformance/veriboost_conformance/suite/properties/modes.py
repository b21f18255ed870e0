"""Identity with xgboost in its other ways to train: dropout, vector leaves, updates and so on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import xgboost
from hypothesis import assume
from hypothesis import strategies as st

from ... import oracle
from ..assertions import Violation, require_ok
from ..capabilities import CORE_OBJECTIVES
from ..implementations import ENGINE, OURS, Implementation, fit_built_in
from ..problem import Problem
from ..registry import Budget, add, register
from ..strategies import edge_cases, generated
from ..strategies.modes import MODES, STARTS
from ..strategies.objectives import AVAILABLE, POINTWISE, RANKING
from ..strategies.portable import ONE_OUTPUT
from .agreement import compare_all, identical_pair
from .api.same_answers import NUMBERS
from .conformity import require_dialect
from .identity import require_same_predictions


def is_identical_and_conforms(implementation: Implementation, problem: Problem) -> None:
    """The model and its predictions are xgboost's, and the audit passes it."""
    ours, theirs = identical_pair(implementation, problem)
    require_same_predictions(ours, theirs, problem)
    require_dialect(ours, problem)


def _add(name: str, concept: str, mode: str, objectives: Sequence[str], *likely: str) -> None:
    """Add a property of one way to train, beside anything else. `likely` come more often."""
    examples = edge_cases.problems(
        [*CORE_OBJECTIVES * 3, *objectives] if mode != "unbiased" else objectives,
        always=[mode],
        maybe=[*likely, *edge_cases.EXTRAS, *MODES, *STARTS],
    )
    budget = Budget(25, 40, 500)
    add(f"{name}_are_identical", concept, examples, is_identical_and_conforms, budget, OURS)


_add("trees_with_dropout", "dropout", "dropout", AVAILABLE)
_add("vector_leaves", "vector leaves", "vector_leaves", POINTWISE)
_add("gradient_based_samples", "gradient-based sampling", "gradient_sampling", AVAILABLE)
_add("updated_trees", "updates", "update", AVAILABLE)
_add("unbiased_rankings", "unbiased ranking", "unbiased", RANKING)
_add("continued_trees", "continued training", "continued", AVAILABLE)
