"""The planted faults still apply to the engine. `tox -e faults` runs the suite against them."""

import ast
import runpy
from pathlib import Path

import pytest

RUNNER = runpy.run_path(str(Path(__file__).parents[1] / "faults" / "run.py"))
FAULTS = RUNNER["read_faults"]()


def test_there_are_enough_faults():
    assert len(FAULTS) >= 60


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_changes_the_code_of_one_place(name):
    clean = (RUNNER["ENGINE"] / FAULTS[name]["file"]).read_text("utf-8")
    assert ast.dump(ast.parse(RUNNER["planted"](FAULTS[name]))) != ast.dump(ast.parse(clean))
