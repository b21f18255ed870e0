"""What a trained model offers: predictions, importances, early stopping and its file."""

import json
import math
import os
from unittest.mock import patch

import numpy as np
import pytest
import veriboost_reference as ref
import xgboost as xgb

ROWS = [[i % 7, math.nan if i % 5 == 0 else i % 4, 1] for i in range(20)]
LABELS = [i * i % 11 % 3 for i in range(20)]
BINARY = [label % 2 for label in LABELS]
CLASSES = {"num_class": 3, "min_child_weight": 0}
DIALECT = xgb.__version__.rpartition(".")[0]


def load(model):
    return xgb.Booster({"nthread": 1}, model_file=bytearray(model.to_json(), "utf-8"))


@pytest.mark.parametrize(
    ("params", "labels"),
    [
        ({"tree_method": "exact", "gamma": 1, "scale_pos_weight": 0.3}, LABELS),
        ({"objective": "binary:logistic", "dialect": "3.2", "min_child_weight": 0}, BINARY),
        ({"objective": "multi:softprob", "num_parallel_tree": 2, **CLASSES}, LABELS),
        ({"objective": "multi:softmax", **CLASSES}, LABELS),
    ],
)
def test_xgboost_loads_the_file_and_scores_alike(params, labels):
    model = ref.train(params, ROWS, labels, 3)
    booster, matrix = load(model), xgb.DMatrix(np.array(ROWS))
    for options in ({}, {"output_margin": True, "iteration_range": (1, 2)}):
        assert booster.predict(matrix, **options).tolist() == model.predict(ROWS, **options)
    for kind in ("weight", "gain", "cover", "total_gain", "total_cover"):
        expected = booster.get_score(importance_type=kind)
        assert model.get_score(importance_type=kind) == expected
    assert model.get_score() == booster.get_score()


def test_the_file_is_what_xgboost_would_write():
    ours = json.loads(
        ref.train({"dialect": DIALECT}, ROWS, LABELS, 2).to_json(), parse_float=np.float32
    )["learner"]
    saved = load(ref.train({"dialect": DIALECT}, ROWS, LABELS, 2)).save_raw("json")
    theirs = json.loads(saved, parse_float=np.float32)["learner"]
    del theirs["gradient_booster"]["model"]["cats"]
    for learner in (ours, theirs):
        del learner["learner_model_param"]["base_score"]  # the same number in other digits
    assert ours == theirs


def test_pruned_nodes_leave_marked_holes():
    rows, labels = [[0], [1], [2], [3]], [0, 1, 50, 90]
    model = ref.train({"tree_method": "exact", "gamma": 5, "lambda": 0}, rows, labels, 1)
    (tree,) = json.loads(load(model).save_raw("json"))["learner"]["gradient_booster"]["model"][
        "trees"
    ]
    assert tree["left_children"] == [1, -1, 5, -1, -1, -1, -1]
    assert tree["split_indices"] == [0, 0, 0, 2**31 - 1, 2**31 - 1, 0, 0]
    assert tree["loss_changes"][1] == 0
    assert tree["tree_param"]["num_deleted"] == "2"


@pytest.mark.parametrize(
    ("dialect", "version", "attributes"),
    [
        ("3.2", [3, 2, 0], {}),
        ("3.4", [3, 4, 1], {}),
        ("3.5", [3, 5, 0], {}),
        ("paper", [3, 4, 1], {"veriboost_dialect": "paper"}),
    ],
)
def test_the_file_records_the_dialect_of_the_environment(dialect, version, attributes):
    with patch.dict(os.environ, VERIBOOST_DIALECT=dialect):
        model = ref.train({}, ROWS, LABELS, 1)
    assert json.loads(model.to_json())["version"] == version
    assert load(model).attributes() == attributes


def test_defaults():
    with patch.dict(os.environ, clear=True):
        model = ref.train({}, [[0], [1]], [0, 1])
    assert model == ref.train({"dialect": DIALECT, "tree_method": "auto"}, [[0], [1]], [0, 1], 10)
    assert (model.best_iteration, model.best_score, model.evals_result) == (None, None, {})


@pytest.mark.parametrize("metrics", [[], ["logloss", "auc"], ["auc", "error"], ["aucpr"]])
def test_early_stopping_stops_where_xgboost_does(metrics):
    params = {"objective": "binary:logistic", "min_child_weight": 0, "eval_metric": metrics}
    sets = {"seen": (ROWS[:13], BINARY[:13]), "unseen": (ROWS[8:], BINARY[8:])}
    evals = [(ref.Dataset(*data), name) for name, data in sets.items()]
    model = ref.train(
        params | {"dialect": DIALECT}, *sets["seen"], 40, evals=evals, early_stopping_rounds=2
    )
    watched = [(xgb.DMatrix(np.array(rows), y), name) for name, (rows, y) in sets.items()]
    options = {"evals": watched, "early_stopping_rounds": 2, "verbose_eval": False}
    booster = xgb.train(params | {"nthread": 1}, watched[0][0], 40, **options)
    assert len(model.rounds) == booster.num_boosted_rounds() < 40
    assert model.best_iteration == load(model).best_iteration == booster.best_iteration
    assert model.best_score == load(model).best_score == pytest.approx(booster.best_score)
