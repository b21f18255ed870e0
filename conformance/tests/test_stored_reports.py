"""JSON reports of format 1, as first released. Later ones may add keys, and change none.

Never write these files anew: a change that they do not survive needs a new `format_version`.
"""

import json
import shutil
from pathlib import Path

import pytest

STORED = Path(__file__).parent / "stored"
DATA = "houses.csv --target price --params params.json"
COMMANDS = {
    "audit": f"audit changed.json {DATA}",
    "diff": f"diff model.json changed.json {DATA}",
    "node": f"explain model.json {DATA} --tree 1 --node 0",
    "row": f"explain model.json {DATA} --row 2",
}
PROSE = ("message", "notes", "not_checked")  # for people, so its wording may change


def assert_holds(new, old, key=None):
    assert type(new) is type(old), key
    if key in PROSE:
        return
    if isinstance(old, dict):
        for name, value in old.items():
            assert_holds(new[name], value, name)
    elif key == "parameters":
        assert [parameter for parameter in old if parameter not in new] == []
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_holds(*pair, key)
    elif key != "bound":  # which may be tightened
        assert new == (pytest.approx(old, rel=1e-12) if isinstance(old, float) else old), key


@pytest.fixture(autouse=True)
def files(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)


@pytest.mark.parametrize(
    ("page", "example", "least_lines"),
    [("commands", 1, 6), ("commands", 2, 6), ("diff", 1, 4), ("reports", 1, 4)],
)
def test_the_manuals_examples_are_real_output(command, page, example, least_lines):
    manual = (Path(__file__).parents[2] / "docs" / f"{page}.md").read_text(encoding="utf-8")
    line, *shown = manual.split("```console\n$ veriboost ")[example].split("```")[0].splitlines()
    printed = iter(command(line)[1].splitlines())
    assert len(shown) >= least_lines
    assert [row for row in shown if row.strip() != "..." and row not in printed] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_a_report_still_holds_all_that_the_stored_one_does(command, name):
    command(f"{COMMANDS[name]} --json new.json")
    stored = json.loads(Path(f"{name}.report.json").read_text())
    assert stored["format_version"] == 1
    assert_holds(json.loads(Path("new.json").read_text()), stored)
