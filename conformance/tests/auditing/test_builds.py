"""`xgboost-cpu` draws some columns otherwise than `xgboost`, and both make honest models."""

import json
from dataclasses import replace

import numpy as np
import pytest
import veriboost
import xgboost
from auditing.problems import METHODS, Problem
from veriboost.settings.dialects import DIALECTS
from veriboost_conformance import compare, explain, oracle
from veriboost_conformance.dataset import Dataset


def wide(method="hist", dialect="3.4"):
    X = np.random.RandomState(0).randn(40, 700)
    params = {"tree_method": method, "colsample_bytree": 0.02, "max_depth": 2, "dialect": dialect}
    return Problem(X, X.sum(axis=1), params, rounds=6)


def of_both_builds(case, monkeypatch):
    usual, name = case.saved(library=veriboost), case.params["dialect"]
    with monkeypatch.context() as patch:
        patch.setitem(DIALECTS, name, replace(DIALECTS[name], draws_by_division=False))
        newer = case.saved(library=veriboost)
    assert usual != newer
    return usual, newer


@pytest.mark.parametrize("dialect", ["3.2", "3.4"])
@pytest.mark.parametrize("method", METHODS)
def test_a_model_of_either_build_conforms(method, dialect, monkeypatch):
    case = wide(method, dialect)
    for model in of_both_builds(case, monkeypatch):
        assert case.audit(model).verdict == "conforms"


def test_a_fault_is_found_where_it_is_and_not_where_the_builds_part(monkeypatch):
    case = wide()
    usual, newer = of_both_builds(case, monkeypatch)
    assert compare(usual, newer).findings[0].tree < 5
    document = json.loads(newer)
    tree = document["learner"]["gradient_booster"]["model"]["trees"][5]
    tree["split_conditions"][-1] *= 1.001
    report = case.audit(json.dumps(document).encode())
    assert report.verdict == "violates"
    assert {(f.tree, f.node) for f in report.findings} == {(5, len(tree["left_children"]) - 1)}


def test_diff_and_explain_follow_each_models_build(monkeypatch):
    case = wide()
    usual, newer = of_both_builds(case, monkeypatch)
    evidence = case.X, case.y, case.params
    difference = compare(usual, newer, *evidence)
    assert difference.cause.name == "sample"
    place = difference.findings[0]
    for model in (usual, newer):
        assert explain(model, *evidence, tree=place.tree, node=place.node).verdict == "conforms"


@pytest.mark.parametrize(("gcc", "verdict"), [(10, "differs"), (14, "conforms")])
def test_other_columns_are_excused_only_by_a_newer_compiler(gcc, verdict, monkeypatch):
    case = wide()
    usual, newer = of_both_builds(case, monkeypatch)
    monkeypatch.setattr(oracle, "DIALECT", "3.4")
    monkeypatch.setattr(oracle, "caveat", lambda: None)
    monkeypatch.setattr(xgboost, "build_info", lambda: {"GCC_VERSION": [gcc, 1, 0]})
    report = oracle.hold_to_xgboost(usual, newer, Dataset("wide", case.X, case.y), case.params)
    assert report.verdict == verdict
