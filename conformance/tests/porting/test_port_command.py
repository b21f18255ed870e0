"""`veriboost port` through its two files, and the suite on an adapter that only predicts."""

import json
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import xgboost
from porting.zoo import edited, port_of, trained
from veriboost_conformance.porting.check import prepare
from veriboost_conformance.suite import runner


@pytest.fixture
def answer(command):
    """Return a function that saves a model, has its rows written, and returns answers to them."""

    def run(booster=None, port=None, options=""):
        booster = booster or trained()
        booster.save_model("model.json")
        assert command(f"port model.json --write-rows rows.csv {options}")[0] == 0
        rows = pd.read_csv("rows.csv", index_col=0)
        return pd.DataFrame(
            (port or port_of(booster))(rows.to_numpy(np.float32)), rows.index
        ).add_prefix("p")

    return run


def judged(command, options="", name="answers.csv"):
    return command(f"port model.json --answers {name} {options}")


@pytest.mark.parametrize("name", ["rows.csv", "rows.parquet"])
def test_the_rows_read_back_the_same_in_either_precision(command, name):
    trained("exact").save_model("model.json")
    command(f"port model.json --write-rows {name}")
    rows = (pd.read_parquet if "parquet" in name else partial(pd.read_csv, engine="pyarrow"))(name)
    assert rows.pop("row_id").tolist() == list(range(len(rows)))
    table = prepare("model.json", "prediction", None).rows.table
    assert np.array_equal(rows.to_numpy(float), table.astype(float), equal_nan=True)


FORMS = {
    "shuffled": lambda a: a.sample(frac=1, random_state=0).to_csv("answers.csv"),
    "sqlite3": lambda a: a.to_csv("answers.csv", sep="|", header=False),
    "spreadsheet": lambda a: a.to_csv("answers.csv", sep=";", decimal=",", encoding="utf-8-sig"),
    "another name": lambda a: a.rename_axis("id").to_csv("answers.csv", sep="\t"),
    "id last": lambda a: a.assign(ROW_ID=a.index).reset_index(drop=True).to_csv("answers.csv"),
    "with the rows": lambda a: pd.read_csv("rows.csv", index_col=0).join(a).to_csv("answers.csv"),
    "numpy": lambda a: np.savetxt("answers.csv", a.reset_index(), delimiter=","),
    "parquet": lambda a: a.to_parquet("answers.parquet"),
}


@pytest.mark.parametrize("form", FORMS)
def test_answers_are_read_as_programs_write_them(command, answer, form):
    FORMS[form](answer(trained("multi:softprob")))
    code, out, errors = judged(command, name=next(Path().glob("answers.*")))
    assert (code, errors) == (0, "") and out.startswith("conforms") and "printed" not in out


@pytest.mark.parametrize(
    ("form", "words", "code"),
    [("%.4f", "4 decimals", 0), ("%.5g", "5 significant digits", 0), ("%.0f", "0 decimals", 3)],
)
def test_few_digits_widen_the_bound_but_buy_no_pass(command, answer, form, words, code):
    answers = answer()
    answers.to_csv("answers.csv", float_format=form)
    found, out, _ = judged(command)
    assert found == code and f"printed with {words}" in out
    answers.iloc[40] += 2 if code else 0.001
    answers.to_csv("answers.csv", float_format=form)
    assert judged(command)[0] == 1


@pytest.mark.parametrize(
    ("damage", "code", "words"),
    [
        (lambda a: a[:-1], 2, "answers only"),
        (lambda a: a[:0], 2, "must have a column"),
        (lambda a: a[[]], 2, "must have a column"),
        (lambda a: pd.concat([a[:-1], a[:1]]), 2, "2 answers for row 0"),
        (lambda a: a.set_index(a.index + 1), 2, "has the id"),
        (lambda a: a.astype(object).mask(a == a.max(), "error"), 2, "'error' in data row"),
        (lambda a: a.mask(a == a.max()), 1, "NaN or nothing"),
        (lambda a: a.assign(label=1), 1, "has the shape"),
    ],
)
def test_damaged_answers_never_pass(command, answer, damage, code, words):
    damage(answer()).to_csv("answers.csv")
    found, out, errors = judged(command)
    assert found == code and words in out + errors and errors.count("\n") == (code == 2)


def test_the_reports_name_the_node_and_keep_names_as_text(command, answer):
    booster = trained().copy()
    booster.feature_names = ["row_id", "=1+1", "a&b", 'c,"d', "é"]

    def edit(trees):
        trees[3]["split_conditions"][-1] += 0.25

    answer(booster, edited(booster, edit)).to_csv("answers.csv")
    assert list(pd.read_csv("rows.csv"))[:3] == ["port_row_id", "row_id", "'=1+1"]
    code, out, _ = judged(command, "--json report.json --html report.html")
    report, page = json.loads(Path("report.json").read_text()), Path("report.html").read_text()
    assert (code, report["findings"][0]["tree"], report["cause"]["name"]) == (1, 3, "node")
    assert out.splitlines()[:3] == report["summary"] and "off by about 0.25" in out
    assert list(report["example"]["values"]) == booster.feature_names
    assert "<svg" in page and "a&amp;b" in page and "answers.csv" in page


def test_options_state_the_output_the_rounds_and_further_rows(command, answer):
    booster = trained("binary:logistic")
    pd.DataFrame(np.eye(7, 6), columns=[*"abcde", "y"]).to_csv("data.csv", index=False)
    port = port_of(booster, output_margin=True, iteration_range=(0, 4))
    answer(booster, port, "data.csv --target y").to_csv("answers.csv")
    code, out, _ = judged(command, "data.csv --target y --output margin --rounds 4")
    assert code == 0 and "the last 7 rows" in out
    assert "--rounds 4" in judged(command, "data.csv --drop y --output margin")[1]
    assert "that --write-rows had" in judged(command, "--output margin --rounds 4")[2]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("", "is required"),
        ("--write-rows model.json", "would overwrite the model"),
        ("--write-rows rows.xlsx", "must end in"),
        ("--write-rows rows.csv --json report.json", "gives no report"),
        ("--answers none.csv", "no file of answers"),
        ("--answers model.json", "model.json"),
        ("--onnx model.onnx", "veriboost[onnx]"),
    ],
)
def test_bad_input_gets_one_sentence_and_writes_nothing(command, monkeypatch, options, words):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    trained().save_model("model.json")
    code, out, errors = command(f"port model.json {options}")
    assert (code, out, errors.count("\n")) == (2, "", 1) and words in errors
    assert [path.name for path in Path().iterdir()] == ["model.json"]


def test_the_suite_tests_an_adapter_that_only_loads_and_predicts(command, monkeypatch):
    def predict(booster, rows):
        loses_link = "reg:gamma" in booster.save_config()
        return port_of(booster, output_margin=loses_link)(rows)

    adapter = SimpleNamespace(load=lambda path: xgboost.Booster(model_file=path), predict=predict)
    monkeypatch.setitem(sys.modules, "converter", adapter)
    monkeypatch.setattr(runner, "SHRINK_TRIES", 0)
    code, out, _ = command("suite --implementation converter --json report.json")
    results = json.loads(Path("report.json").read_text())["properties"]
    assert (code, len(results) >= 24) == (1, True) and "link function" in out
    assert [r["name"] for r in results if r["status"] != "passed"] == ["port_of_reg_gamma_conforms"]
