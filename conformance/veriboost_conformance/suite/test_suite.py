"""The suite under pytest: `pytest --pyargs veriboost_conformance.suite`.

The options of `veriboost suite` are read from VERIBOOST_IMPLEMENTATION, VERIBOOST_PROFILE,
VERIBOOST_SEED and VERIBOOST_EXPECTED_FAILURES.
"""

import os

import pytest

from .formats import describe_failure
from .run import Case, Run, cases, read_expected_failures, run_case
from .runner import Outcome, Status

IMPLEMENTATION = os.environ.get("VERIBOOST_IMPLEMENTATION")
PROFILE = os.environ.get("VERIBOOST_PROFILE", "quick")
SEED = int(os.environ.get("VERIBOOST_SEED", "0"))
EXPECTED_FAILURES = read_expected_failures(os.environ.get("VERIBOOST_EXPECTED_FAILURES"))
CASES = cases(IMPLEMENTATION)

outcomes: list[Outcome] = []


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case[0].name}-{case[1].name}")
def test_property(case: Case) -> None:
    outcome = run_case(case, PROFILE, SEED, EXPECTED_FAILURES)
    outcomes.append(outcome)
    if outcome.status is Status.UNSUPPORTED:
        pytest.skip(outcome.message)
    if outcome.status is Status.EXPECTED:
        pytest.xfail(outcome.message)
    if outcome.status is not Status.PASSED:
        pytest.fail(describe_failure(outcome), pytrace=False)


def test_examples_reach_what_they_should() -> None:
    if IMPLEMENTATION or PROFILE == "quick" or len(outcomes) < len(CASES):
        pytest.skip("asked only of a whole ci or deep run of the built-in implementations")
    assert Run(PROFILE, SEED, outcomes, is_whole=True).shortfalls == []
