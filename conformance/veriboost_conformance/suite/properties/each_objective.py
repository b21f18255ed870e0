"""One property for each objective, on data where all its options and metrics make a difference.

The tiny problems of other properties often grow no tree, and share their examples among objectives.
"""

from dataclasses import replace

import numpy as np

from ... import oracle
from ..implementations import ENGINE, Implementation
from ..problem import Problem
from ..registry import Budget, add
from ..strategies.generated import problems
from ..strategies.objectives import AVAILABLE, OBJECTIVES
from .api.same_answers import NUMBERS
from .evaluation import metrics_agree


def _agrees(implementation: Implementation, problem: Problem) -> None:
    """The model is xgboost's, and so are its scores under every metric that suits it."""
    metrics = list(OBJECTIVES[problem.objective].metrics)
    if np.ndim(problem.labels) > 1 and oracle.is_before("3.4"):  # which added areas by target
        metrics = [name for name in metrics if not name.startswith("auc")]
    metrics_agree(implementation, problem.with_params(eval_metric=metrics))


for _name in AVAILABLE:
    _family = replace(NUMBERS, objectives=[_name], rounds=[3], two_targets=[False, True])
    _property = f"{_name.replace(':', '_')}_and_its_metrics_agree"
    add(_property, "each objective", problems(_family), _agrees, Budget(8, 12, 60), ENGINE)
