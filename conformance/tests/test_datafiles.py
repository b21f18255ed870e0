"""Data files give the right values, or one sentence that names the cause."""

import argparse
import math

import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.datasets import load_svmlight_file
from veriboost_conformance import InputError
from veriboost_conformance.cli.datafiles import load_dataset
from veriboost_conformance.cli.options import add_data_options
from veriboost_conformance.dataset import as_numbers
from veriboost_conformance.models import read_model

CLEAN = "area,town,price\n50.5,Ely,100\n,Bath,140\n1200,,260\n"


@pytest.fixture
def load(tmp_path):
    def run(content, options="--target price", name="data.csv", model=None):
        if content is not None:
            data = content.encode() if isinstance(content, str) else content
            (tmp_path / name).write_bytes(data)
        parser = argparse.ArgumentParser()
        add_data_options(parser, required=True)
        return load_dataset(parser.parse_args([str(tmp_path / name), *options.split()]), model)

    return run


def assert_is_the_clean_table(data):
    assert list(data.features.columns) == ["area", "town"]
    assert list(data.features["town"].cat.categories) == ["Bath", "Ely"]
    expected = [[50.5, 1], [math.nan, 0], [1200, math.nan]]
    np.testing.assert_array_equal(as_numbers(data.features), expected)
    assert data.labels.tolist() == [100, 140, 260]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.rstrip(),
        CLEAN + "  \n,,\n",
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n,", "\nNA,").replace(",,", ",#N/A,"),
        CLEAN.replace("1200", "1.2E+03").replace("50.5", '"50.5"'),
        CLEAN.replace(",", " , "),
    ],
)
def test_harmless_forms_give_the_same_table(load, content, capsys):
    assert_is_the_clean_table(load(content))
    assert capsys.readouterr().out == "Read as categories: 'town'.\n"


def test_other_formats_give_the_same_table(load, tmp_path):
    assert_is_the_clean_table(load(CLEAN.replace(",", "\t"), name="data.TSV"))
    pd.read_csv(tmp_path / "data.TSV", sep="\t").to_parquet(tmp_path / "data.parquet")
    assert_is_the_clean_table(load(None, name="data.parquet"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace(",", ";"), "its only column is 'area;town;price'"),
        ("Sales in 2024\n" + CLEAN, "header on line 1"),
        (CLEAN + "1,Ely,2,3\n", "Row #5"),
        ("Sales,,\n" + CLEAN, "Line 1"),
        (CLEAN + "1,Ely,\n", "'price' has no value in data row 4"),
        (CLEAN + CLEAN, "data row 4 has the text 'price'"),
        (CLEAN.replace("1200", '"1,200"'), "data row 3 has the text '1,200'"),
        (CLEAN.replace("50.5", "$50").replace("1200", "$12"), "data row 1 has the text '$50'"),
        (CLEAN.replace("50.5", "50 m2").replace("1200", "12 m2"), "has the text '50 m2'"),
        (CLEAN.replace("\n,", "\n?,"), "data row 2 has the text '?'"),
        (CLEAN.replace("50.5", "2024-01-02").replace("1200", "2024-01-03"), "holds date values"),
        (CLEAN.replace("Ely", "ELY").replace("Bath", "Ely"), "both 'ELY' and 'Ely'"),
        (CLEAN.replace("Bath", "Ely."), "both 'Ely' and 'Ely.'"),
        (CLEAN.replace("Ely", "\xe9").replace("Bath", "e\u0301"), r"'\xe9' and 'e\u0301'"),
        (CLEAN.replace("Ely", "a b").replace("Bath", "a\xa0b"), r"'a b' and 'a\xa0b'"),
        (CLEAN.replace("town", "area"), "more than one column named 'area'"),
        (CLEAN.replace("area", ""), "has no name"),
        (CLEAN.replace("price", "PRICE"), "the nearest is 'PRICE'"),
        (CLEAN.replace("Ely", "Zürich").encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        ("area,price\n", "has no rows"),
        ("price\n1\n", "its only column is 'price'"),
        ("", "Empty CSV file"),
        (None, "There is no data file"),
    ],
)
def test_a_doubtful_file_is_refused_with_the_cause(load, content, cause):
    with pytest.raises(InputError) as refusal:
        load(content)
    assert cause in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_numbers_can_be_declared_categories(load):
    data = load(
        "zip,band,price\n30,1-5,1\n,6+,2\n4,7,3\n",
        "--target price --categorical zip --categorical band",
    )
    assert list(data.features["zip"].cat.categories) == [4, 30]
    assert list(data.features["band"].cat.categories) == ["1-5", "6+", "7"]


def test_a_table_of_labels_alone_is_refused(load):
    with pytest.raises(InputError, match="left to be a feature"):
        load("id,price\n1,2\n", "--target price --drop id")


def model_of(features):
    matrix = xgboost.DMatrix(features, [0, 1], enable_categorical=True)
    return read_model(xgboost.train({"nthread": 1}, matrix, 1))


def test_names_are_spelt_as_the_model_has_them(load):
    columns = {" job": [" clerk", " nurse"], "zip": ["01", "20"], "code": ["1", "1.0"]}
    model = model_of(pd.DataFrame(columns, dtype="category"))
    content = "y, job,zip,code\n0, clerk,01,1\n1, nurse,20,1.0\n"
    features = load(content, "--target y", model=model).features
    assert features.to_dict("list") == columns | {"code": [1, 1]}  # which could be either


def test_libsvm_starts_at_1_if_the_models_width_says_so(load, tmp_path, capsys):
    (tmp_path / "data.svm").write_text("1 1:3 2:5\n0 2:7\n")
    for zero_based, first_row in ((True, [math.nan, 3, 5]), ("auto", [3, 5])):
        model = model_of(load_svmlight_file(tmp_path / "data.svm", zero_based=zero_based)[0])
        data = load(None, "", name="data.svm", model=model)
        np.testing.assert_array_equal(as_numbers(data.features)[0], first_row)
    assert capsys.readouterr().out.count("Index 1") == 1


def test_text_labels_are_numbered_in_sorted_order(load, capsys):
    assert load("x,y\n1,no\n2,yes\n3,maybe\n", "--target y").labels.tolist() == [1, 2, 0]
    assert "Classes, numbered from 0: 'maybe', 'no', 'yes'." in capsys.readouterr().out


def test_each_option_takes_its_column_out_of_the_features(load):
    content = "x,id,w,m,q,y\n1,a,2,0.5,z,0\n2,b,2,0.25,z,1\n3,c,7,0,k,1\n"
    data = load(content, "--target y --drop id --weight w --base-margin m --qid q")
    assert list(data.features.columns) == ["x"]
    assert {name: values.tolist() for name, values in data.extras.items()} == {
        "sample_weight": [2, 7],
        "base_margin": [0.5, 0.25, 0],
        "qid": [0, 0, 1],
    }


def test_a_query_in_two_places_is_refused(load):
    with pytest.raises(InputError, match="returns to a in data row 3"):
        load("x,q,y\n1,a,0\n2,b,1\n3,a,1\n", "--target y --qid q")


def test_libsvm_keeps_its_indices_and_tells_absent_from_zero(load):
    data = load("1 1:0 2:5\n0 2:7\n", "", name="data.libsvm")
    expected = [[math.nan, 0, 5], [math.nan, math.nan, 7]]
    np.testing.assert_array_equal(as_numbers(data.features), expected)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("a.libsvm", "as libsvm"), ("a.parquet", "as Parquet"), ("a.xlsx", "must end in .csv")],
)
def test_a_file_that_is_not_what_its_name_says_is_refused(load, name, cause):
    with pytest.raises(InputError, match=cause):
        load(CLEAN, "", name=name)
