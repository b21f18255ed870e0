"""The commands as a user runs them: output, reports and exit codes."""

import io
import json
import subprocess
import sys
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest
import veriboost
import xgboost
from veriboost_conformance import oracle

PARAMS = {"eta": 0.5, "max_depth": 3}
STATED = "--param eta=0.5 --param max_depth=3"


@pytest.fixture(autouse=True)
def files(command):
    """Write data.csv, xgboost's model of it, that model's config, and a model at another eta."""
    random = np.random.RandomState(0)
    frame = pd.DataFrame(random.rand(80, 3).round(2), columns=["a", "b", "[red]c"])
    labels = (5 * frame["a"] + frame["b"]).round(2)
    frame.assign(y=labels).to_csv("data.csv", index=False)
    frame.drop(columns="[red]c").assign(y=labels).to_csv("plain.csv", index=False)
    for name, params in {"other": PARAMS | {"eta": 0.4}, "model": PARAMS}.items():
        booster = xgboost.train(params | {"nthread": 1}, xgboost.DMatrix(frame.values, labels), 3)
        booster.save_model(f"{name}.json")
    booster.save_model("model.ubj")
    booster.dump_model("dump.json", dump_format="json")
    Path("config.json").write_text(booster.save_config())


def test_help_imports_nothing_heavy():
    script = (
        "import sys, contextlib; from veriboost_conformance.cli import main\n"
        "with contextlib.suppress(SystemExit): main(['verify', '--help'])\n"
        "assert not {'numpy', 'hypothesis', 'xgboost', 'rich'} & set(sys.modules)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert "--target COL" in result.stdout


def test_verify_needs_no_arguments(command):
    code, out, _ = command("verify --rounds 2 --json report.json")
    runs = json.loads(Path("report.json").read_text())["runs"]
    assert (code, len(runs), out.count("identical")) == (0, 9, 18)
    assert all(run[side]["report"]["nodes"] > 5 for run in runs for side in ("engine", "reference"))


@pytest.mark.parametrize("params", [STATED, "--params config.json"])
def test_verify_trains_with_the_stated_parameters(command, params):
    code, out, _ = command(f"verify plain.csv --target y --rounds 3 {params}")
    assert (code, out.count("identical")) == (0, 6)
    assert "eta=0.5" in out


def test_verify_takes_an_estimators_parameters(command):
    estimator = xgboost.XGBRegressor(n_estimators=2, tree_method="hist", learning_rate=0.5)
    Path("params.json").write_text(json.dumps(estimator.get_params()))
    line = "verify plain.csv --target y --params params.json"
    code, out, _ = command(line)
    assert (code, out.count("identical")) == (0, 2)
    assert "2 rounds" in out
    assert "no marker for missing values" in command(f"{line} --param missing=0")[2]
    assert "fixed number of rounds" in command(f"{line} --param early_stopping_rounds=1")[2]


def test_verify_fails_on_an_engine_that_is_wrong(command, monkeypatch):
    train = veriboost.train
    monkeypatch.setattr(veriboost, "train", lambda p, *rest: train(p | {"lambda": 1.001}, *rest))
    code, out, _ = command("verify plain.csv --target y --rounds 2 --param tree_method=hist")
    assert code == 1
    assert "The engine on plain.csv by hist: differs" in out
    assert "tree 0, node 0" in out


@pytest.mark.parametrize("model", ["model.json", "model.ubj"])
@pytest.mark.parametrize("params", [STATED, "--params config.json"])
def test_audit_passes_an_honest_model(command, model, params):
    code, out, err = command(f"audit {model} data.csv --target y {params} --json report.json")
    assert (code, out.split()[0], err) == (0, "conforms", "")
    report = json.loads(Path("report.json").read_text())
    assert (report["format_version"], report["verdict"], report["trees"]) == (1, "conforms", 3)


def test_audit_names_the_node_of_a_changed_leaf(command):
    document = json.loads(Path("model.json").read_text())
    tree = document["learner"]["gradient_booster"]["model"]["trees"][2]
    tree["split_conditions"][-1] *= 1.001
    Path("model.json").write_text(json.dumps(document))
    code, out, _ = command(f"audit model.json data.csv --target y {STATED}")
    assert code == 1
    assert f"tree 2, node {len(tree['parents']) - 1}" in out


def test_audit_without_parameters_is_inconclusive(command):
    code, out, _ = command("audit model.json data.csv --target y")
    assert (code, out.split()[0]) == (3, "inconclusive")


def test_a_param_overrides_the_file_under_any_alias(command):
    Path("params.json").write_text('{"learning_rate": 0.1, "max_depth": 3}')
    assert command("audit model.json data.csv --target y --params params.json")[0] == 1
    assert (
        command("audit model.json data.csv --target y --params params.json --param eta=.5")[0] == 0
    )


def test_diff_gives_the_first_node_that_differs(command):
    assert command("diff model.json model.ubj")[0] == 0
    code, out, _ = command("diff model.json other.json")
    assert (code, out.split()[0]) == (1, "differs")
    assert "tree 0, node" in out


def test_diff_finds_the_cause_when_it_has_data(command):
    code, out, _ = command(f"diff model.json other.json data.csv --target y {STATED}")
    assert code == 1
    assert "Cause: A real difference" in out


def test_diff_reads_the_columns_of_both_models_and_needs_no_labels(command):
    frame = pd.read_csv("plain.csv").assign(town=pd.Categorical(list("uv") * 40), id=range(80))
    frame.to_csv("wide.csv", index=False)
    predictions = []
    for name, columns in {"one": ["a", "b"], "two": ["town", "a"]}.items():
        matrix = xgboost.DMatrix(frame[columns], frame["y"], enable_categorical=True)
        xgboost.train({"nthread": 1}, matrix, 2).save_model(f"{name}.json")
        predictions.append(xgboost.Booster(model_file=f"{name}.json").predict(matrix))
    for target, cause in (("", "unknown"), ("--target y", "columns")):
        code, out, _ = command(f"diff one.json two.json wide.csv {target} --json r --html r.html")
        report = json.loads(Path("r").read_text())
        assert (code, report["cause"]["name"], "'id'" in out) == (1, cause, True)
        largest = np.abs(np.subtract(*predictions)).max()
        assert report["prediction_change"]["largest"] == pytest.approx(largest)


def test_data_may_come_after_the_options(command):
    out = command(f"diff model.json other.json --target y {STATED} data.csv")[1]
    assert "Cause: A real difference" in out


def test_audit_takes_a_lightgbm_file_with_its_own_parameters(command):
    frame = pd.read_csv("plain.csv")
    table = lightgbm.Dataset(frame[["a", "b"]], frame["y"])
    text = lightgbm.train({"verbose": -1, "num_threads": 1}, table, 2).model_to_string()
    Path("model.txt").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert command("audit model.txt plain.csv --target y")[0] == 0
    assert command("audit model.txt plain.csv --target y --param learning_rate=0.2")[0] == 1


def test_a_name_is_printed_as_text_whatever_it_holds(command, monkeypatch):
    names = ["größe\x1b[2J", "b", "[red]c"]
    pd.read_csv("data.csv").set_axis([*names, "y"], axis=1).to_csv("data.csv", index=False)
    document = json.loads(Path("model.json").read_text())
    document["learner"]["feature_names"] = names
    Path("model.json").write_text(json.dumps(document))
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding="ascii"))
    assert command(f"explain model.json data.csv --target y {STATED} --tree 0")[0] == 0
    printed = sys.stdout.buffer.getvalue().decode()
    assert r"'gr\xf6\xdfe\x1b[2J' < " in printed
    assert "'[red]c' < " in printed


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("verify absent.csv --target y", "no data file absent.csv"),
        ("verify plain.csv --target z", "no column 'z'"),
        ("verify plain.csv", "--target"),
        ("verify --target y", "no data file"),
        ("verify --rounds 0", "above 0"),
        ("verify --param eta", "KEY=VALUE"),
        ("verify --param nthread=many", "whole number"),
        ("verify --param eta=-1", "eta"),
        ("verify --param max_dept=3", "max_depth"),
        ("verify --params data.csv", "not valid JSON"),
        ("verify --json absent/report.json", "no folder absent"),
        (f"verify --dialect {'3.4' if oracle.DIALECT == '3.2' else '3.2'}", "installed xgboost"),
        ("verify plain.csv --target y --param objective=binary:logistic", "abel"),
        ("audit absent.json data.csv --target y", "absent.json"),
        ("audit data.csv data.csv --target y", "model file data.csv"),
        ("audit model.json plain.csv --target y", "3"),
        ("diff model.json other.json --param eta=1", "needs DATA"),
        ("audit model.json data.csv --target y --param eta=1 --param eta=2", "given twice"),
        ("audit dump.json data.csv --target y", "not a pickle or a dump"),
        ("audit model.json data.csv --target y --json ./model.json", "overwrite the model"),
        ("audit model.json data.csv --target y --json a --html a", "overwrite the report"),
        ("diff model.json other.json data.csv --target y --html data.csv", "overwrite the data"),
        ("diff model.json other.json data.csv plain.csv", "does not take plain.csv"),
        ("explain model.json data.csv --target y", "--tree --row"),
        ("explain model.json data.csv --target y --row 1 --node 1", "--node goes with --tree"),
        ("explain model.json data.csv --target y --tree 3", "no tree 3"),
        ("explain model.json data.csv --target y --row 80", "no row 80"),
        ("suite --implementation absent", "No module named 'absent'"),
        ("suite --implementation json", "SUPPORTS"),
        ("suite --only absent", "No property"),
        ("suite --expected-failures data.csv", "Line 1"),
    ],
)
def test_bad_input_gets_one_sentence_and_exit_code_2(command, line, cause):
    code, out, err = command(line)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert cause in err


@pytest.mark.filterwarnings("ignore:(?s).*(manually specified|deprecated)")
@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({"booster": "dart", "rate_drop": 1}, "DART weight"),
        ({"multi_strategy": "multi_output_tree"}, "Each output has its own weight"),
        ({"process_type": "update", "updater": "refresh,prune"}, "In xgb_model this node"),
    ],
)
def test_every_kind_of_model_gets_its_pages(command, params, words):
    table, params = pd.read_csv("data.csv"), PARAMS | params
    targets = ["y", "z"] if "multi_strategy" in params else ["y"]
    table.assign(z=table["b"] ** 2)[[*table.columns[:3], *targets]].to_csv("new.csv", index=False)
    table = pd.read_csv("new.csv")
    earlier = "other.json" if "updater" in params else None
    for name, more in (("a.json", {}), ("b.json", {"lambda": 9})):
        matrix = xgboost.DMatrix(table.to_numpy()[:, :3], table[targets])
        xgboost.train(params | more, matrix, 3, xgb_model=earlier).save_model(name)
    Path("params.json").write_text(json.dumps(params))
    rest = f"new.csv --target {' --target '.join(targets)} --params params.json --html page.html"
    rest += f" --xgb-model {earlier}" if earlier else ""
    codes = {"audit a.json": 0, "audit b.json": 3, "diff a.json b.json": 1}
    for start, code in (codes | {"explain --tree 1 a.json": 0}).items():
        assert command(f"{start} {rest} --json report.json")[0] == code
        assert words in Path("page.html").read_text(encoding="utf-8")
    assert command(f"explain --row 1 a.json {rest}")[0] == 0


def test_the_earlier_model_is_an_input_and_verify_takes_none(command):
    line = "audit model.json data.csv --target y --xgb-model other.json --json other.json"
    assert "would overwrite the earlier model" in command(line)[2]
    assert "audit and --xgb-model" in command("verify --param process_type=update")[2]
