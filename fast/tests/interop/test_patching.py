"""Switching the patch on and off, and `python -m veriboost`."""

import functools
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import veriboost
import xgboost
from veriboost.__main__ import main
from veriboost_conformance import oracle
from veriboost_conformance.dataset import Dataset
from xgboost import train as imported_before


def hooked():
    cells = [
        cell.cell_contents for each in (xgboost.train, xgboost.cv) for cell in each.__closure__
    ]
    owners = xgboost, xgboost.data, xgboost.XGBModel, xgboost.DMatrix, xgboost.Booster
    return cells, [dict(vars(owner)) for owner in owners]


def test_an_error_ends_the_patch_and_restores_everything(table):
    before = hooked()
    with pytest.raises(ZeroDivisionError), veriboost.patch_xgboost() as patch:
        imported_before({}, xgboost.DMatrix(table.X, table.y), 2)
        assert hooked() != before
        xgboost.train({}, xgboost.DMatrix(table.X, table.y), obj=lambda *_: 1 / 0)
    xgboost.train({}, xgboost.DMatrix(table.X, table.y), 2)
    assert hooked() == before and (patch.trained, patch.fallbacks) == (1, [])


def test_patches_nest_and_unpatch_ends_them_all(table):
    before, matrix = hooked(), xgboost.DMatrix(table.X, table.y)
    outer = veriboost.patch_xgboost()
    with veriboost.patch_xgboost() as inner:
        xgboost.train({}, matrix, 1)
    xgboost.train({}, matrix, 1)
    veriboost.unpatch_xgboost()
    xgboost.train({}, matrix, 1)
    assert (outer.trained, inner.trained) == (2, 1) and hooked() == before


def test_another_librarys_patch_may_outlast_it(table, monkeypatch):
    calls = []
    with veriboost.patch_xgboost() as patch:
        wrapper = functools.wraps(imported_before)(lambda *a: calls.append(imported_before(*a)))
        monkeypatch.setattr(xgboost, "train", wrapper)
        xgboost.train({}, xgboost.DMatrix(table.X, table.y), 1)
    xgboost.train({}, xgboost.DMatrix(table.X, table.y), 1)
    assert len(calls) == 2 and patch.trained == 1


def test_threads_patch_and_train_side_by_side(table):
    before, matrix = hooked(), xgboost.DMatrix(table.X, table.y)

    def job(seed):
        params = {"subsample": 0.5, "seed": seed, "nthread": 1}
        model = xgboost.XGBRegressor(n_estimators=5, **params).fit(table.X, table.y)
        booster = xgboost.train(params, matrix, 5, evals=[(matrix, "own")], verbose_eval=False)
        return model.get_booster().save_raw(), booster.save_raw()

    def patched(seed):
        with veriboost.patch_xgboost() as patch:
            result = job(seed)
        assert patch.trained >= 2 and not patch.fallbacks
        return result

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(patched, range(9))) == list(map(job, range(9)))
    assert hooked() == before


def test_a_release_without_a_dialect_trains_for_itself(unchanged, table, monkeypatch):
    monkeypatch.setattr(xgboost, "__version__", "3.3.0")
    patch = unchanged(lambda: xgboost.XGBRegressor(n_estimators=2).fit(table.X, table.y))
    assert patch.fallbacks == ["xgboost trained a fit, because xgboost 3.3.0 has no dialect."]


def test_the_oracle_is_never_the_engine(table):
    with veriboost.patch_xgboost() as patch:
        oracle.train(Dataset("rows", table.X, table.y.astype(np.float32)), {}, 2)
    assert (patch.trained, patch.fallbacks) == (0, [])


SCRIPT = """
import sys
assert "numpy" not in sys.modules
import beside, xgboost
matrix = xgboost.DMatrix([[0], [1]], [0, 1])
xgboost.train({"booster": "gblinear", "verbosity": 0}, matrix, 1)
print(__name__, sys.argv[1:])
sys.exit(7)
"""


def test_a_script_runs_as_it_would_alone(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "beside.py").touch()
    words = [sys.executable, "-m", "veriboost", tmp_path / "script.py", "--help"]
    run = subprocess.run(words, capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (7, "__main__ ['--help']\n"), run.stderr
    assert "because the engine does not train booster='gblinear'." in run.stderr


@pytest.mark.parametrize("words", [[], ["absent.py"], ["-m"], ["-m", "absent.module"]])
def test_a_missing_script_gets_one_sentence(words, capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", [])
    assert main(words) == 2
    assert capsys.readouterr().err.count("\n") == 1


@pytest.mark.filterwarnings("ignore:.*gblinear")
def test_the_examples_in_the_docs_run(capsys):
    page = (Path(__file__).parents[3] / "docs" / "patch.md").read_text(encoding="utf-8")
    scope = {}
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, scope)
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\s# (.*)", page)
