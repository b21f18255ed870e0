"""Bad input gets one sentence that names the cause and the place."""

import ast
import math
import sys
from pathlib import Path
from unittest.mock import patch

import pytest
import veriboost_reference as ref

GOOD = {"params": {}, "rows": [[0, 1], [1, 0]], "labels": [0, 1], "num_boost_round": 1}
LOGISTIC = {"objective": "binary:logistic"}
SOFTMAX = {"objective": "multi:softprob", "num_class": 2}
HELD_OUT = (ref.Dataset([[0, 0]], [0]), "held out")


def complaint(function, *args, **kwargs):
    with pytest.raises(ValueError) as caught:
        function(*args, **kwargs)
    return str(caught.value)


@pytest.mark.parametrize(
    ("params", "start"),
    [
        ({"max_dept": 3}, "The parameter 'max_dept' is not supported."),
        ({"booster": "gblinear"}, "booster 'gblinear' is not supported; choose from gbtree, dart."),
        ({"device": "cuda"}, "device 'cuda' is not supported"),
        ({"dialect": "1.7"}, "dialect '1.7' is not supported; choose from 3.2, 3.4"),
        ({"objective": "reg:nothing"}, "objective 'reg:nothing' is not supported"),
        ({"eval_metric": "f1"}, "eval_metric 'f1' is not supported; choose from rmse, mae"),
        ({"eval_metric": "error@half"}, "eval_metric 'error@half' is not supported"),
        ({"eval_metric": "merror"}, "eval_metric 'merror' does not suit reg:squarederror."),
        ({"eval_metric": "rmse", **SOFTMAX}, "eval_metric 'rmse' does not suit multi:softprob."),
        ({"eta": 0.1, "learning_rate": 0.2}, "eta is given twice, as 0.1 and as 0.2."),
        ({"eta": -1}, "eta must be a finite number in [0, inf], not -1."),
        ({"gamma": math.nan}, "gamma must be a finite number"),
        ({"lambda": "much"}, "reg_lambda must be a finite number"),
        ({"subsample": 1.5}, "subsample must be a finite number in [0, 1], not 1.5."),
        ({"max_bin": 1}, "max_bin must be a whole number of at least 2, not 1."),
        ({"max_depth": 2.5}, "max_depth must be a whole number of at least 0, not 2.5."),
        ({"max_leaves": "1/0"}, "max_leaves must be a whole number of at least 0"),
        ({"num_parallel_tree": 0}, "num_parallel_tree must be a whole number of at least 1"),
        ({"seed_per_iteration": "often"}, "seed_per_iteration 'often' is not supported"),
        (
            {"objective": "reg:squarederror", "num_class": 2},
            "num_class 2 does not suit reg:squarederror.",
        ),
        ({"objective": "multi:softmax"}, "num_class 0 does not suit multi:softmax."),
        ({"base_score": [1, 2]}, "base_score needs one value, or one for each of 1."),
        ({"base_score": 2, **LOGISTIC}, "base_score must be in [0, 1] for binary:logistic."),
        (
            {"tree_method": "exact", "max_depth": 0},
            "tree_method 'exact' needs a max_depth above 0.",
        ),
        ({"tree_method": "exact", "colsample_bynode": 0.5}, "tree_method 'exact' does not support"),
    ],
)
def test_bad_parameters(params, start):
    assert complaint(ref.train, **GOOD | {"params": params}).startswith(start)


@pytest.mark.parametrize(
    ("change", "start"),
    [
        ({"rows": [], "labels": []}, "rows must hold at least one row of at least one feature."),
        ({"rows": [[], []]}, "rows must hold at least one row"),
        ({"rows": [0, 1]}, "rows[0] must be a list, not 0."),
        ({"rows": ["01", "10"]}, "rows[0] must be a list, not '01'."),
        ({"rows": [[0, 1], [1]]}, "rows[1] has length 1, but 2 is needed."),
        ({"rows": [[0, 1], [1, "red"]]}, "rows[1][1] must be a finite number"),
        ({"rows": [[0, 1e39], [1, 0]]}, "rows[0][1] must be a finite number"),
        ({"rows": [[0, 10**400], [1, 0]]}, "rows[0][1] must be a finite number"),
        ({"labels": [0]}, "labels has length 1, but 2 is needed."),
        ({"labels": [0, math.nan]}, "labels[1] must be a finite number"),
        ({"labels": [0, 2], "params": LOGISTIC}, "labels[1] must be a finite number in [0, 1]"),
        ({"labels": [0, 2], "params": SOFTMAX}, "labels[1] must be a finite number in [0, 1]"),
        (
            {"labels": [0.5, 1], "params": SOFTMAX},
            "labels[0] must be the number of a class, not 0.5.",
        ),
        ({"sample_weight": [1, -1]}, "sample_weight[1] must be a finite number in [0, inf]"),
        ({"sample_weight": [0, 0]}, "sample_weight is 0 for every row."),
        ({"base_margin": [0]}, "base_margin has length 1, but 2 is needed."),
        ({"base_margin": [0, 0], "params": SOFTMAX}, "base_margin[0] has length 1, but 2 is"),
        ({"num_boost_round": -1}, "num_boost_round must be a whole number of at least 0"),
        (
            {"early_stopping_rounds": -1},
            "early_stopping_rounds must be a whole number of at least 0",
        ),
        (
            {"early_stopping_rounds": 2},
            "early_stopping_rounds needs at least one data set in evals.",
        ),
        ({"params": [("eta", 1)]}, "params must be a dict, not [('eta', 1)]."),
        ({"evals": 3}, "evals must be a list, not 3."),
        ({"evals": HELD_OUT}, "evals[0] must be a pair of a Dataset and its name."),
        ({"evals": [HELD_OUT, ([[0, 0]], [0])]}, "evals[1] must be a pair of a Dataset and its"),
        (
            {"labels": [1, 1], "params": {"dialect": "paper", "scale_pos_weight": 0}},
            "scale_pos_weight leaves no row any weight to start from; set base_score.",
        ),
        ({"evals": [HELD_OUT, HELD_OUT]}, "Each data set in evals needs a name of its own."),
        (
            {"evals": [(ref.Dataset([[0]], [0]), "narrow")]},
            "rows[0] has length 1, but 2 is needed.",
        ),
        ({"labels": [1, 1], "params": LOGISTIC | {"dialect": "paper"}}, "The intercept 1.0 has no"),
        ({"labels": [0, 0], "params": LOGISTIC | {"dialect": "paper"}}, "The intercept 0.0 has no"),
        ({"labels": [0, 0], "params": SOFTMAX | {"dialect": "paper"}}, "Class 1 has no weight"),
    ],
)
def test_bad_data(change, start):
    assert complaint(ref.train, **GOOD | change).startswith(start)


def test_bad_requests_of_a_model():
    model = ref.train(**GOOD)
    assert complaint(model.predict, [[0]]) == "rows[0] has length 1, but 2 is needed."
    for span, message in {
        (0, 2): "iteration_range (0, 2) is not within 1 rounds.",
        (2, 1): "iteration_range (2, 1) is not within 1 rounds.",
        (-1, 1): "An end of iteration_range must be a whole number of at least 0, not -1.",
        (0, 0.5): "An end of iteration_range must be a whole number of at least 0, not 0.5.",
        (1,): "iteration_range has length 1, but 2 is needed.",
        1: "iteration_range must be a list, not 1.",
    }.items():
        assert complaint(model.predict, [[0, 0]], iteration_range=span) == message
    assert complaint(model.get_score, importance_type="x").startswith("importance_type 'x' is not")


def test_other_spellings_mean_the_same():
    plain = {"eta": 0.5, "gamma": 0.25, "seed": 3, "reg_alpha": 1, "seed_per_iteration": True}
    spelt = {"learning_rate": "0.5", "eta": "0.5", "min_split_loss": 0.25, "random_state": 3.0}
    spelt |= {"alpha": 1, "seed_per_iteration": 1, "max_depth": None, "booster": "gbtree"}
    spelt |= {"nthread": 2, "n_jobs": 2, "verbosity": 0, "validate_parameters": True}
    spelt |= {"device": "cpu", "sampling_method": "uniform", "grow_policy": "depthwise"}
    assert ref.train(spelt, [[None], [1]], [0, 9]) == ref.train(plain, [[math.nan], [1]], [0, 9])


def test_only_the_standard_library_is_imported():
    imported = set()
    for path in Path(ref.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and node.level == 0:
                imported.add(node.module)
    assert {name.partition(".")[0] for name in imported} <= sys.stdlib_module_names


@pytest.mark.parametrize(
    ("params", "keywords", "cause"),
    [
        ({"eval_metric": "tweedie-nloglik@2"}, {}, "eval_metric 'tweedie-nloglik@2' is not"),
        ({"interaction_constraints": [[0, 2]]}, {}, "interaction_constraints"),
        ({}, {"feature_weights": [1]}, "feature_weights has length 1"),
        ({"objective": "reg:quantileerror", "quantile_alpha": 1.5}, {}, "quantile_alpha must"),
        ({"objective": "reg:quantileerror", "quantile_alpha": "[x"}, {}, "quantile_alpha"),
        ({"objective": "survival:aft"}, {"labels": [(1, 2, 3)] * 2}, r"labels\[0\] has length 3"),
        ({"objective": "survival:aft"}, {"labels": [(-1, 2)] * 2}, r"labels\[0\]\[0\] must"),
        (
            {"objective": "survival:aft", "eval_metric": "rmse"},
            {"labels": [(1, 2)] * 2},
            "does not suit",
        ),
        (
            {"objective": "survival:aft", "eval_metric": "ndcg"},
            {"labels": [(1, 2)] * 2},
            "does not suit",
        ),
        ({"eval_metric": "f1"}, {}, ", tweedie-nloglik@ρ, ndcg@k, map@k, pre@k"),
        ({"huber_slope": "steep"}, {}, "^huber_slope must"),
        ({"base_score": "high"}, {}, "base_score"),
        ({"interaction_constraints": [[-1]]}, {}, "^interaction_constraints must"),
        ({}, {"rows": 1}, "^rows must be a list"),
        ({}, {"labels": 1}, "^labels must be a list"),
        ({}, {"labels": [[0, math.nan]] * 2}, r"^labels\[0\]\[1\] must"),
        ({}, {"qid": [0]}, "^qid has length 1"),
        ({}, {"qid": [0.5] * 2}, r"^qid\[0\] must"),
        ({}, {"base_margin": [0]}, "^base_margin has length 1"),
        ({}, {"rows": [[2**24, 0]] * 2, "feature_types": ["c", "q"]}, "to 16777215, not"),
    ],
)
def test_a_mistake_in_a_further_setting_is_named(params, keywords, cause):
    with pytest.raises(ValueError, match=cause):
        ref.train(**GOOD | {"params": {"dialect": "3.5"} | params} | keywords)


def test_aucpr_is_refused_within_queries():
    data = ref.Dataset(GOOD["rows"], GOOD["labels"], qid=[0, 0])
    arguments = GOOD | {"params": {"eval_metric": "aucpr"}, "evals": [(data, "queries")]}
    assert complaint(ref.train, **arguments).startswith("eval_metric 'aucpr' is not supported with")


def test_the_environment_names_the_dialect():
    # Mutation testing calls these tests directly, so they can take no fixtures.
    with patch.dict("os.environ", VERIBOOST_DIALECT="1.7"):
        assert complaint(ref.train, **GOOD).startswith("dialect '1.7' is not supported")


def test_num_class_alone_means_softmax():
    assert ref.train(**GOOD | {"params": {"num_class": 2}}).params.objective == "multi:softmax"
