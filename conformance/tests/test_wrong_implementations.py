"""The quick suite rejects wrong implementations for the right reason, and passes right ones."""

import json
import re
import sys

import pytest
import xgboost
from implementations import right_modes
from implementations.right import Float64, LastOfTies
from implementations.wrong import FAULTS
from veriboost_conformance import oracle
from veriboost_conformance.cli import main
from veriboost_conformance.suite import runner
from veriboost_conformance.suite.capabilities import EVERYTHING, ON_REQUEST
from veriboost_conformance.suite.registry import PROPERTIES


@pytest.fixture
def run_suite(monkeypatch, tmp_path):
    monkeypatch.setattr(runner, "SHRINK_TRIES", 0)

    def run(adapter, *options):
        monkeypatch.setitem(sys.modules, "candidate", adapter)
        report = tmp_path / "report.json"
        code = main(["suite", "--implementation", "candidate", "--json", str(report), *options])
        return code, json.loads(report.read_text())["properties"]

    return run


def test_there_are_enough_wrong_implementations():
    assert len(FAULTS) >= 25


@pytest.mark.parametrize("name", FAULTS)
def test_a_wrong_implementation_is_rejected(run_suite, name):
    # A property's examples depend on its name and the seed alone, so --only changes none of them.
    fault, prop, checks = FAULTS[name]
    code, properties = run_suite(fault(), "--only", prop)
    (result,) = (result for result in properties if result["name"] == prop)
    assert (code, result["status"]) == (1, "failed"), result["message"]
    assert set(re.findall(r"\[(\w+)\]", result["message"])) & set(checks), result["message"]


@pytest.mark.parametrize("adapter", [Float64, LastOfTies])
def test_a_right_implementation_passes_without_being_identical(run_suite, adapter):
    code, properties = run_suite(adapter())
    assert code == 0
    assert sum(result["status"] == "passed" for result in properties) >= 25


def only_those_that_need(words):
    return [f"--only={name}" for name, prop in PROPERTIES.items() if prop.needs & words]


@pytest.mark.parametrize(
    "name", ["Dropout", "VectorLeaves", "GradientSampling", "Updating", "UnbiasedRanking"]
)
def test_a_right_implementation_of_another_way_to_train_passes(run_suite, name):
    adapter = getattr(right_modes, name)()
    _, properties = run_suite(adapter, *only_those_that_need(adapter.SUPPORTS & ON_REQUEST))
    assert {(result["status"], result["message"]) for result in properties} == {("passed", "")}


def test_a_module_without_supports_is_not_asked_what_is_on_request(run_suite):
    code, properties = run_suite(xgboost, *only_those_that_need(ON_REQUEST))
    assert (code, {result["status"] for result in properties}) == (3, {"unsupported"})


@pytest.mark.skipif(oracle.DIALECT != "3.4", reason="other releases have faults that it finds")
def test_xgboost_passes_with_no_help_from_the_ledger(run_suite, monkeypatch):
    monkeypatch.setattr(xgboost, "SUPPORTS", EVERYTHING | ON_REQUEST, raising=False)
    code, properties = run_suite(xgboost)
    assert code == 0
    assert {result["status"] for result in properties} == {"passed"}
