"""The suite under pytest: `pytest --pyargs veriboost_conformance.suite`.

The options of `veriboost suite` are read from VERIBOOST_IMPLEMENTATION, VERIBOOST_PROFILE,
VERIBOOST_SEED and VERIBOOST_EXPECTED_FAILURES.
"""

import os
from collections.abc import Iterator

import pytest

from .formats import describe_failure
from .run import Pair, Run, read_expected_failures, select
from .runner import Outcome, Status, run_property

IMPLEMENTATION = os.environ.get("VERIBOOST_IMPLEMENTATION")
PROFILE = os.environ.get("VERIBOOST_PROFILE", "quick")
SEED = int(os.environ.get("VERIBOOST_SEED", "0"))
EXPECTED_FAILURES = read_expected_failures(os.environ.get("VERIBOOST_EXPECTED_FAILURES"))
PAIRS = select(IMPLEMENTATION)

outcomes: list[Outcome] = []


@pytest.fixture(scope="module", autouse=True)
def something_applies() -> Iterator[None]:
    """Fail a run in which every chosen property was skipped, which pytest would call a pass."""
    yield
    if outcomes and not any(outcome.examples for outcome in outcomes):
        pytest.fail("None of the chosen properties applies to the implementation.", pytrace=False)


@pytest.mark.parametrize("pair", PAIRS, ids=lambda pair: f"{pair[0].name}-{pair[1].name}")
def test_property(pair: Pair) -> None:
    outcome = run_property(*pair, PROFILE, SEED, may_fail=pair[0].name in EXPECTED_FAILURES)
    outcomes.append(outcome)
    if outcome.status is Status.UNSUPPORTED:
        pytest.skip(outcome.message)
    if outcome.status is Status.EXPECTED:
        pytest.xfail(outcome.message)
    if outcome.status is not Status.PASSED:
        pytest.fail(describe_failure(outcome), pytrace=False)


def test_examples_reach_what_they_should() -> None:
    if IMPLEMENTATION or len(outcomes) < len(PAIRS):
        pytest.skip("asked only of a whole run of the built-in implementations")
    assert Run(PROFILE, SEED, outcomes, is_whole=True).shortfalls == []
