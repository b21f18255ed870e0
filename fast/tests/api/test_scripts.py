"""Whole scripts print the same, digit for digit, when only their import changes."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize("name", ["regression", "grid_search", "native_cv"])
def test_a_script_prints_the_same_under_both_imports(name, capsys):
    source = (Path(__file__).parent / "scripts" / f"{name}.py").read_text()
    assert source.count("xgboost") == 1
    printed = []
    for library in ("xgboost", "veriboost"):
        exec(source.replace("xgboost", library), {"__name__": "__main__"})
        printed.append(capsys.readouterr().out)
    assert printed[0] == printed[1] != ""


def test_a_native_fit_imports_no_heavy_library():
    script = """
import sys, numpy as np, veriboost as xgb
xgb.train({}, xgb.DMatrix(np.eye(3), [1, 2, 3])).inplace_predict(np.eye(3))
print(sorted({"sklearn", "pandas", "narwhals", "matplotlib", "rich", "xgboost"} & set(sys.modules)))
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, env=os.environ)
    assert run.stdout.strip() == b"[]", run.stderr
