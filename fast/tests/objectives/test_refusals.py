"""What an objective cannot train on gets one sentence that names the cause."""

import numpy as np
import pytest
import veriboost as xgb

X = np.arange(3.0)[:, None]
ONES = np.ones(3)
TWO_COLUMNS = np.ones((3, 2))


def bounds(lower, upper):
    return {"label_lower_bound": [1, 1, lower], "label_upper_bound": [1, 2, upper]}


@pytest.mark.parametrize(
    ("objective", "params", "data", "message"),
    [
        ("count:poison", {}, {"label": ONES}, "choose from count:poisson"),
        ("count:poisson", {}, {}, "needs labels"),
        ("count:poisson", {}, {"label": [1, 0, -2]}, "0 or more, but row 2 has -2"),
        ("count:poisson", {"base_score": -1}, {"label": ONES}, "base_score above 0, not -1"),
        ("count:poisson", {}, {"label": ONES, "base_margin": [0, 99, 0]}, "diverged.* row 1 .* 99"),
        (
            "multi:softprob",
            {"num_class": 2, "dialect": "3.4"},
            {"label": ONES, "base_margin": [[0, 0], [0, -200], [-110, -120]]},
            "diverged: row 2 .* margin is -110",
        ),
        ("reg:tweedie", {}, {"label": [-1, 0, 2]}, "0 or more, but row 0 has -1"),
        ("reg:gamma", {}, {"label": [1, 0, 2]}, "above 0, but row 1 has 0"),
        ("reg:gamma", {"scale_pos_weight": 2}, {"label": ONES / 999}, "leave out scale_pos_weight"),
        ("reg:logistic", {}, {"label": [1, 0, 2]}, "from 0 to 1, but row 2 has 2"),
        ("reg:squaredlogerror", {}, {"label": [1, -1, 2]}, "above -1, but row 1 has -1"),
        ("binary:hinge", {"dialect": "3.5"}, {"label": [1, -1, 1]}, "0 or 1, but row 1 has -1"),
        ("reg:absoluteerror", {}, {"label": ONES, "weight": ONES / 1e9}, "weights that add up"),
        ("reg:quantileerror", {}, {"label": ONES}, "needs quantile_alpha"),
        ("reg:expectileerror", {}, {"label": ONES}, "needs expectile_alpha"),
        ("reg:quantileerror", {"quantile_alpha": [0.9, 0.1]}, {"label": ONES}, "0.1 follows 0.9"),
        ("reg:quantileerror", {"quantile_alpha": 0.5}, {"label": TWO_COLUMNS}, "one label a row"),
        ("survival:cox", {}, {"label": TWO_COLUMNS}, "one label a row"),
        ("survival:cox", {}, {"label": ONES, "base_margin": [-800] * 3}, "diverged"),
        ("survival:aft", {}, {"label": ONES}, "needs label_lower_bound and label_upper_bound"),
        ("survival:aft", {}, bounds(3, 2), "row 2 has 3 to 2"),
        ("survival:aft", {}, bounds(0, 0), "row 2 has 0 to 0"),
        ("survival:aft", {}, bounds(np.inf, np.inf), "row 2 has inf to inf"),
        ("rank:ndcg", {}, {"label": [0, 1, 32]}, "0 to 31.* row 2 has 32"),
        ("rank:ndcg", {}, {"label": [0, 0.5, 1]}, "whole numbers.* row 1 has 0.5"),
        ("rank:map", {}, {"label": [0, 1, 2]}, "0 or 1, but row 2 has 2"),
        ("rank:pairwise", {}, {"label": TWO_COLUMNS}, "one label a row"),
        ("rank:pairwise", {}, {"label": ONES, "weight": ONES}, "one weight for each query"),
    ],
)
def test_bad_input_is_named(objective, params, data, message):
    with pytest.raises(xgb.core.XGBoostError, match=message):
        xgb.train({"objective": objective, "dialect": "3.4"} | params, xgb.DMatrix(X, **data), 1)


def test_labels_of_0_get_a_warning_and_tweedie_cannot_go_on():
    params = {"objective": "reg:tweedie", "dialect": "3.4"}
    with pytest.warns(match="set base_score"), pytest.raises(ValueError, match="margin -inf"):
        xgb.train(params, xgb.DMatrix(X, [0, 0, 0]), 1)
