"""Examples that only a deep search reaches, kept so that every run tries them."""

from math import nan

import pytest
from veriboost_conformance import oracle
from veriboost_conformance.suite import Problem, replay

OBJECTIVES = [{"objective": "binary:logistic"}, {"objective": "multi:softprob", "num_class": 3}]


@pytest.mark.parametrize("has_base_margin", [False, True])
@pytest.mark.parametrize("objective", OBJECTIVES, ids=lambda params: params["objective"])
@pytest.mark.parametrize("method", ["hist", "approx"])
def test_a_forest_moves_a_row_beyond_the_last_cut_as_xgboost_does(
    method, objective, has_base_margin
):
    """The last row is too light or unsampled to be sketched, so its bin and its value part ways."""
    params = objective | {"tree_method": method, "num_parallel_tree": 2, "min_child_weight": 0}
    start = [[0] * params.get("num_class", 1)] * 4 if has_base_margin else None
    rows, labels = [[0], [nan], [0], [1]], [1, 0, 1, 0]
    weights = [1, 1, 1, 0] if method == "hist" else None
    for seed in range(8):
        sampled = params | {"subsample": 0.6, "seed": seed}
        problem = Problem(rows, labels, sampled, rounds=3, sample_weight=weights, base_margin=start)
        for name in ("reference", "engine"):
            replay("forests_are_identical", problem, built_in=name)
        model = oracle.train(problem.data, sampled, problem.rounds)
        assert oracle.audit_on(model, problem.data, sampled).ok
