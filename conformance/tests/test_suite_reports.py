"""What a run of the suite tells its user, and that its own safeguards can fail."""

import os
import re
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import reject
from veriboost.settings.dialects import DIALECTS as ENGINE_DIALECTS
from veriboost_conformance import oracle
from veriboost_conformance.suite import Problem, coverage, runner
from veriboost_conformance.suite.assertions import Violation
from veriboost_conformance.suite.implementations import BUILT_IN
from veriboost_conformance.suite.registry import PROPERTIES

HALVED = """
from implementations.wrong import KeepsTheHalf
adapter = KeepsTheHalf()
SUPPORTS, train, predict = adapter.SUPPORTS, adapter.train, adapter.predict
"""
CRASHING = """
SUPPORTS = {"hist", "reg:squarederror"}
def train(*arguments): raise RuntimeError("out of \\x1b[1m cheese")
predict = train
"""
ONE_PROPERTY = "suite --implementation mine.py --only squared_error_conforms"
MANUAL = Path(__file__).parents[2] / "docs" / "suite.md"


def test_a_failure_is_shrunk_to_a_script_that_repeats_it(command):
    Path("mine.py").write_text(HALVED)
    code, out, _ = command(f"{ONE_PROPERTY} --junit junit.xml")
    script = ElementTree.parse("junit.xml").find(".//failure").text
    assert code == 1
    assert script in out
    assert re.search(r"weights, gains, search +FAILED", out)
    names = {}
    with pytest.raises(Violation, match="tree 0, node 0"):
        exec(script, names)
    assert len(names["example"].rows) <= 4


def test_a_crash_is_told_from_a_wrong_answer(command):
    Path("mine.py").write_text(CRASHING)
    code, out, _ = command(f"{ONE_PROPERTY} --only alpha_conforms --junit junit.xml")
    totals = ElementTree.parse("junit.xml").find("testsuite").attrib
    assert code == 1
    assert "CRASHED squared_error_conforms" in out
    assert [totals[name] for name in ("tests", "failures", "errors", "skipped")] == list("2011")


def test_a_run_that_checks_nothing_is_no_pass(command):
    Path("mine.py").write_text(CRASHING)
    assert command("suite --implementation mine.py --only alpha_conforms")[0] == 3


def test_expected_failures_are_allowed_and_stale_ones_reported(command):
    Path("mine.py").write_text(HALVED)
    Path("known.txt").write_text(
        "# ours\nsquared_error_conforms  # the half\n\nrows_are_kept_at_the_stated_rate\n"
    )
    code, out, _ = command(f"{ONE_PROPERTY} --only rows_are_kept --expected-failures known.txt")
    assert code == 0
    assert "rows_are_kept_at_the_stated_rate is listed as an expected failure, but passed" in out


def test_a_misspelt_capability_is_refused(command):
    Path("mine.py").write_text(CRASHING.replace('"hist"', '"hist", "gama"'))
    code, _, err = command(ONE_PROPERTY)
    assert code == 2
    assert "the nearest is 'gamma'" in err


def test_the_adapter_in_the_manual_passes(command):
    (adapter,) = re.findall(
        r"```python\n(# my_adapter.py.*?)```", MANUAL.read_text(encoding="utf-8"), re.S
    )
    Path("my_adapter.py").write_text(adapter)
    code, out, _ = command("suite --implementation my_adapter")
    assert code == 0
    assert re.search(r"missing values +passed", out)


def test_the_suite_runs_under_pytest(command):
    Path("mine.py").write_text(HALVED)
    selection = ["--pyargs", "veriboost_conformance.suite", "-k", "squared_error or rows_are_kept"]
    paths = os.pathsep.join(
        filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")])
    )
    environment = os.environ | {"VERIBOOST_IMPLEMENTATION": "mine", "PYTHONPATH": paths}
    result = subprocess.run(
        [sys.executable, "-m", "pytest", *selection], env=environment, capture_output=True
    )
    assert b"1 failed, 1 passed" in result.stdout


def test_the_seed_decides_the_examples():
    def examples(seed):
        seen = []
        prop = replace(
            PROPERTIES["alpha_conforms"], check=lambda _, problem: seen.append(repr(problem))
        )
        runner.run_property(prop, BUILT_IN["xgboost"], "quick", seed)
        return seen

    assert examples(1) == examples(1) != examples(2)


def test_identity_is_asked_of_the_last_bit():
    reference = BUILT_IN["reference"]
    nudged = replace(reference, fit=lambda p: reference.fit(p.with_params(eta=0.30000004)))
    prop = PROPERTIES["trees_are_identical"]
    problem = Problem([[0], [1]], [0, 4], {})
    prop.check(reference, problem)
    with pytest.raises(Violation, match="differs"):
        prop.check(nudged, problem)


@pytest.mark.parametrize(
    ("rows", "params", "events"),
    [
        ([[0], [0], [1], [1]], {}, set()),
        ([[0], [1], [2], [3]], {}, {coverage.DEPTH_2}),
        ([[0, 5], [0, 5], [1, 4], [1, 4]], {}, {coverage.TIE}),
        ([[0], [None], [1], [1]], {"max_depth": 1}, {coverage.MISSING}),
        ([[x] for x in range(200)], {"max_bin": 2}, {coverage.MERGE}),
    ],
)
def test_what_an_example_reaches_is_counted(rows, params, events):
    problem = Problem(rows, list(range(len(rows))), {"lambda": 0, **params})
    counts = Counter()
    token = coverage.COUNTS.set(counts)
    coverage.count_reach(BUILT_IN["xgboost"].fit(problem).model, problem)
    coverage.COUNTS.reset(token)
    assert set(counts) == events


def test_a_run_that_reaches_too_little_falls_short():
    reached = coverage.MUST_REACH + coverage.SIDES
    counts = Counter(reached) + Counter({coverage.COMPARED: 100, coverage.IDENTICAL: 90})
    assert coverage.shortfalls(counts) == []
    for event in [*reached, coverage.IDENTICAL]:
        assert len(coverage.shortfalls(counts - Counter([event]))) == 1


@pytest.mark.parametrize(
    ("rule", "name"),
    [
        ("draws_by_division", "samples_of_many_columns_are_identical"),
        ("repredicts_forests", "forests_with_outliers_are_identical"),
    ],
)
def test_a_rule_that_seldom_matters_has_a_property_aimed_at_it(rule, name, monkeypatch):
    dialect = ENGINE_DIALECTS[oracle.DIALECT]
    other_way = replace(dialect, **{rule: not getattr(dialect, rule)})
    monkeypatch.setitem(ENGINE_DIALECTS, oracle.DIALECT, other_way)
    outcome = runner.run_property(PROPERTIES[name], BUILT_IN["engine"], "quick", 0, may_fail=True)
    assert outcome.status == "expected failure"
    assert outcome.message.startswith("differs")


def test_examples_are_not_variations_of_each_other():
    seen = []
    prop = replace(PROPERTIES["trees_are_identical"], check=lambda _, problem: seen.append(problem))
    runner.run_property(prop, BUILT_IN["engine"], "quick", 0)
    assert len({repr(problem.params) for problem in seen}) >= 0.95 * len(seen) >= 95


def test_a_property_whose_preconditions_are_never_met_is_no_pass():
    prop = replace(PROPERTIES["gradients_are_identical"], check=lambda *_: reject())
    assert runner.run_property(prop, BUILT_IN["engine"], "quick", 0).status == "unsupported"
