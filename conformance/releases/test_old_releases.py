"""General properties find faults that old xgboost releases are known to have had.

`tox -m releases` installs each release in an environment of its own, and then runs this.
"""

import functools
import json
import os
import subprocess
import tempfile
from pathlib import Path

import pytest

LATEST = "3.4.1"
KNOWN_FAULTS = [
    ("3.2.0", "an_idle_step_limit_changes_nothing", "[gain]"),
    ("2.1.4", "the_intercept_is_the_best_constant", "[intercept]"),
    ("1.5.2", "predictions_are_monotone", "[monotone]"),
    ("2.1.4", "categories_are_known_by_name", "[category]"),
    ("3.2.0", "an_unseen_category_borrows_no_score", "[category]"),
]


@functools.cache
def quick_suite(release):
    python = Path(
        os.environ["TOX_WORK_DIR"], f"xgboost{release.replace('.', '_')}", "bin", "python"
    )
    adapter = Path(__file__).with_name("adapter.py")
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        subprocess.run(
            ["veriboost", "suite", "--implementation", adapter, "--json", report],
            env=os.environ | {"XGBOOST_PYTHON": str(python)},
            check=False,
        )
        return {result["name"]: result for result in json.loads(report.read_text())["properties"]}


@pytest.mark.parametrize(("release", "claim", "check"), KNOWN_FAULTS)
def test_the_fault_is_found_in_a_release_that_has_it(release, claim, check):
    result = quick_suite(release)[claim]
    assert result["status"] == "failed", result["message"]
    assert check in result["message"]


@pytest.mark.parametrize("claim", [claim for _, claim, _ in KNOWN_FAULTS])
def test_the_fault_is_gone_from_the_latest(claim):
    assert quick_suite(LATEST)[claim]["status"] == "passed"
