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
# A release, the property that fails on it, the check that says why, and what the example has in it.
KNOWN_FAULTS = [
    ("3.2.0", "an_idle_step_limit_changes_nothing", "[gain]", "'alpha'"),
    ("2.1.4", "the_intercept_under_a_log_link_is_the_best_constant", "[intercept]", "poisson"),
    ("1.5.2", "predictions_are_monotone", "[monotone]", "'approx'"),
    ("2.1.4", "categories_are_known_by_name", "[category]", "categorical="),
    ("3.2.0", "an_unseen_category_borrows_no_score", "[category]", "categorical="),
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


@pytest.mark.parametrize(("release", "prop", "check", "cause"), KNOWN_FAULTS)
def test_the_fault_is_found_in_a_release_that_has_it(release, prop, check, cause):
    result = quick_suite(release)[prop]
    assert result["status"] == "failed", result["message"]
    assert check in result["message"]
    assert cause in result["script"]


def test_the_latest_release_has_none_of_them():
    results = quick_suite(LATEST)
    assert {results[prop]["status"] for _, prop, _, _ in KNOWN_FAULTS} == {"passed"}
    assert {result["status"] for result in results.values()} <= {"passed", "unsupported"}
