"""What the commands do to the terminal, to files that exist, and with outsize models."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import veriboost
import xgboost
from veriboost_conformance.auditing import compiling
from veriboost_conformance.auditing.diagnosis import causes
from veriboost_conformance.cli import main
from veriboost_conformance.models import read_model

DATA = "data.csv --target y --param max_depth=2"
posix = pytest.mark.skipif(os.name != "posix", reason="needs file modes and symbolic links")


@pytest.fixture(autouse=True)
def document(command):
    frame = pd.DataFrame(np.random.RandomState(0).rand(40, 2), columns=["a", "y"])
    frame.to_csv("data.csv", index=False)
    matrix = xgboost.DMatrix(frame[["a"]], frame["y"])
    xgboost.train({"max_depth": 2, "nthread": 1}, matrix, 2).save_model("model.json")
    return json.loads(Path("model.json").read_bytes())


def save(document):
    Path("other.json").write_text(json.dumps(document, ensure_ascii=False), encoding="utf-8")


@pytest.mark.parametrize(
    "line", ["diff model.json other.json", f"audit other.json {DATA}", "diff \x1bc \x07", "\x1bc"]
)
def test_no_control_character_is_printed(command, document, line):
    document["learner"]["objective"]["name"] = "\x1bc\r\x9b\u202e"
    save(document)
    code, out, errors = command(line)
    assert code and r"\x1bc" in out + errors
    assert (out + errors).replace("\n", "").isprintable()


def test_a_console_need_not_have_every_letter(monkeypatch):
    monkeypatch.setattr(sys, "stderr", io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True))
    assert main(["diff", "é", "é"]) == 2
    assert rb"\xe9" in sys.stderr.buffer.getvalue()


@posix
def test_a_report_follows_a_link_and_stays_private(command):
    Path("private").touch(0o600)
    Path("link").symlink_to("private")
    assert command("diff model.json model.json --json link")[0] == 0
    assert Path("link").is_symlink() and json.loads(Path("private").read_bytes())["ok"]
    assert Path("private").stat().st_mode & 0o777 == 0o600


def test_a_read_only_report_is_kept(command):
    Path("kept").touch(0o444)
    code, _, errors = command("diff model.json model.json --html kept")
    assert (code, Path("kept").read_bytes()) == (2, b"") and "read-only" in errors


def test_a_folder_of_parts_is_hashed_and_takes_no_report(command):
    Path("parts").mkdir()
    Path("data.csv").rename("parts/0.csv")
    audit = "audit model.json parts --target y --param max_depth=2"
    assert "a part of the data" in command(f"{audit} --json parts/report.json")[2]
    assert command(f"{audit} --html page.html")[0] == 0
    assert "0.csv" in Path("page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "line", ["audit model.json", "explain --row 0 model.json", "diff model.json model.json"]
)
def test_a_column_that_the_model_lacks_is_named_in_the_report(command, line):
    pd.read_csv("data.csv").assign(sold="2024-01-02").to_csv("data.csv", index=False)
    assert command(f"{line} {DATA} --json report.json")[0] == 0
    assert "no such feature: 'sold'" in json.loads(Path("report.json").read_bytes())["notes"][0]


@pytest.mark.parametrize("library", [xgboost, veriboost])
@pytest.mark.parametrize("file", ["other.json", "other.ubj"])
def test_names_are_read_as_the_engine_reads_them(library, file):
    names = ["D:\\users", "\\u0041", "\\\\u00e9", "a\x01\x1b", 'é"\t']
    matrix = library.DMatrix(np.eye(5), np.arange(5), feature_names=names)
    library.train({"nthread": 1}, matrix, 1).save_model(file)
    assert read_model(file).feature_names == veriboost.Booster(model_file=file).feature_names


@pytest.mark.parametrize("file", ["other.json", "other.ubj"])
def test_a_model_that_diverged_is_read_and_fails(command, file):
    frame = pd.read_csv("data.csv")
    params = {"max_depth": 2, "eta": 1e10, "tree_method": "exact", "nthread": 1}
    xgboost.train(params, xgboost.DMatrix(frame[["a"]], frame["y"]), 8).save_model(file)
    assert any(np.isinf(tree.value).any() for tree in read_model(file).trees)
    assert command(f"diff {file} {file}")[0] == 0
    stated = "--param eta=1e10 --param tree_method=exact"
    assert command(f"audit {file} {DATA} {stated} --html page.html")[0] == 1


def test_an_estimators_marker_for_missing_values_is_named_but_not_believed(command):
    frame = pd.read_csv("data.csv")
    frame.loc[frame["y"] > 0.6, "a"] = -999
    frame.to_csv("data.csv", index=False)
    estimator = veriboost.XGBRegressor(n_estimators=2, max_depth=2, n_jobs=1, missing=-999)
    estimator.fit(frame[["a"]], frame["y"]).save_model("other.json")
    code, out, _ = command(f"audit other.json {DATA}")
    assert code == 3 and "-999" in out
    assert command(f"audit other.json {DATA} --param missing=-999")[0] == 0
    assert command(f"audit other.json {DATA} --param missing=-1")[0] == 1


def test_the_suite_needs_no_writable_folder(command, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(Path("data.csv", "tmp").absolute()))
    before = os.listdir()
    assert command("suite --only derivatives")[0] == 0
    assert os.listdir() == before


def test_the_engines_limits_on_a_model_file_hold(command, document, monkeypatch):
    save(document | {"extra": json.loads("[" * 32 + "]" * 32)})
    assert "nested more than 32" in command("diff other.json model.json")[2]
    document["learner"]["learner_model_param"]["num_class"] = str(2**16 + 1)
    save(document)
    assert "65,536" in command("diff other.json model.json")[2]
    monkeypatch.setattr("veriboost_conformance.models.sources.MAX_FILE_BYTES", 100)
    assert "larger than" in command("diff model.json model.json")[2]


def test_a_long_chain_fails_without_a_search_for_the_cause(command, document, monkeypatch):
    size = 4001
    tree = document["learner"]["gradient_booster"]["model"]["trees"][0]
    left = [-1 if node % 2 or node == size - 1 else node + 1 for node in range(size)]
    tree.update(left_children=left, right_children=[child + (child > 0) for child in left])
    for key in ("split_indices", "default_left", "split_type"):
        tree[key] = [0] * size
    for key in ("split_conditions", "base_weights", "loss_changes", "sum_hessian"):
        tree[key] = [1.0] * size
    tree["tree_param"]["num_nodes"] = str(size)
    save(document)
    monkeypatch.setattr(
        causes, "search", lambda *_, **__: pytest.fail("the model was checked again")
    )
    assert command(f"audit other.json {DATA} --html page.html")[0] == 1
    assert command(f"explain other.json {DATA} --tree 0 --node {size - 3}")[0] == 1
    assert command("diff other.json other.json")[0] == 0


def test_a_cached_kernel_follows_its_imports_and_needs_no_folder(tmp_path):
    (package := tmp_path / "auditing").mkdir()
    (package / "compiling.py").write_bytes(Path(compiling.__file__).read_bytes())
    (package / "kernel.py").write_text(
        "from .compiling import compiled\nfrom .constants import N\n"
        "@compiled()\ndef f():\n    return N\n"
        "print(f(), len(f.stats.cache_hits))"
    )
    nowhere = str(tmp_path / "data.csv" / "home")
    env = os.environ | dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], nowhere)

    def value_and_hits(constant):
        (package / "constants.py").write_text(f"N = {constant}")
        line = [sys.executable, "-B", "-m", "auditing.kernel"]
        return subprocess.run(line, env=env, capture_output=True, check=True).stdout.split()

    (package / "__pycache__").touch()
    assert value_and_hits(1) == [b"1", b"0"]
    (package / "__pycache__").unlink()
    assert [value_and_hits(n) for n in (1, 1, 2)] == [[b"1", b"0"], [b"1", b"1"], [b"2", b"0"]]
