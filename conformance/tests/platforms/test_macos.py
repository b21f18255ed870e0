"""macOS, as far as LLVM's C++ library can show it. What that cannot show is inconclusive."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import veriboost
import veriboost_reference as reference
from auditing.problems import problem
from auditing.tampering import trees_of
from platforms.problems import PROBLEMS, tied_columns
from veriboost_conformance import audit, compare
from veriboost_reference.arithmetic.generators import MersenneTwister
from veriboost_reference.platforms import MacOS

LIBCXX = json.loads((Path(__file__).with_name("recorded") / "libc++.json").read_text())


def test_the_reference_draws_as_libcxx_does():
    macos, twister = MacOS(), MersenneTwister(7)
    assert macos.shuffler(7, by_division=True).shuffled(range(70)) == LIBCXX["shuffled"]
    pairs = macos.pair_generator(7)
    assert [pairs.below((i % 35) ** 2 + 1) for i in range(70)] == LIBCXX["partners"]
    by_exact = [twister.uniform() for _ in range(100_000)]
    for name, coins in (("kept", macos.row_coins(7, 100_000)), ("kept by exact", by_exact)):
        assert (np.reshape(coins, (10, -1)) < 0.75).sum(axis=1).tolist() == LIBCXX[name]
    assert macos.float32_upper_edge == LIBCXX["fabs is float32"]


@pytest.mark.parametrize("name", ["columns", "exact", "pairs"])
def test_the_engine_agrees_and_the_audit_names_the_platform(name):
    X, y, params, rounds, _, qid = PROBLEMS[name]
    booster = PROBLEMS[name].train(veriboost, platform="macos")
    stated = params | {"platform": "macos"}
    queries = None if qid is None else qid.tolist()
    model = reference.train(stated, X.tolist(), y.tolist(), rounds, qid=queries)
    assert compare(booster, json.loads(model.to_json())).verdict == "identical"
    report = audit(booster.save_raw(), X, y, params, qid=qid)
    assert (report.verdict, report.platform) == ("conforms", "macos")


@pytest.mark.parametrize("objective", ["binary:logistic", "survival:cox", "rank:ndcg"])
def test_another_librarys_rounding_is_inconclusive_until_it_is_stated(objective, monkeypatch):
    case = replace(problem(objective, rows=60, min_child_weight=0, max_depth=3), rounds=3)
    with monkeypatch.context() as patch:  # a library whose every expf is a step too high
        library = {"expf": lambda x: np.nextafter(np.float32(np.exp(x)), np.float32(np.inf)).item()}
        patch.setattr(MacOS, "c_library", lambda self: library)
        rows, labels, qid = case.X.tolist(), case.y.tolist(), case.extras.get("qid")
        queries = None if qid is None else qid.tolist()
        stated = case.given(platform="macos")
        model = json.loads(reference.train(stated.params, rows, labels, 3, qid=queries).to_json())
    report = case.audit(model)
    assert (report.verdict, report.cause.name) == ("inconclusive", "platform")
    assert stated.audit(model).verdict == "conforms"

    for field in ("split_conditions", "base_weights"):
        trees_of(model)[-1][field][-1] *= 1.001
    assert case.audit(model).verdict == stated.audit(model).verdict == "violates"


def test_another_order_of_weighted_ties_is_inconclusive(monkeypatch):
    (X, weights), params = tied_columns(), {"dialect": "3.5", "max_bin": 8, "max_depth": 4}
    monkeypatch.setattr(MacOS, "sort", lambda self, column: sorted(column))

    def trained(column, platform):
        rows, stated = column[:, None].tolist(), params | {"platform": platform}
        return reference.train(stated, rows, column.tolist(), 1, weights.tolist()).to_json()

    column = next(
        each
        for each in X.T
        if trained(each, "macos") not in (trained(each, "linux"), trained(each, "windows"))
    )
    model = json.loads(trained(column, "macos"))
    report = audit(model, column[:, None], column, params, sample_weight=weights)
    assert report.verdict == "inconclusive", str(report)
