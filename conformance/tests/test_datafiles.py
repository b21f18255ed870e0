"""Data files give the right values, or one sentence that names the cause."""

import argparse
import io
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xgboost
from sklearn.datasets import load_svmlight_file
from veriboost_conformance import InputError
from veriboost_conformance.cli.datafiles.loading import load_dataset
from veriboost_conformance.cli.options import add_data_options
from veriboost_conformance.dataset import as_numbers
from veriboost_conformance.models import read_model

CLEAN = "area,town,price\n50.5,Ely,100\n,Bath,140\n1200,,260\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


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
        (CLEAN + "1,Ely,2,3\n", "Row 5 of"),
        (CLEAN + "1,Ely,\n", "'price' has no value in data row 4"),
        (CLEAN + CLEAN, "data row 4 has the text 'area'"),
        (CLEAN.replace("50.5", "$50").replace("1200", "€12"), "data row 3 has the text '€12'"),
        (CLEAN.replace("1200", "12²"), "data row 3 has the text '12²'"),
        ('price,town\n1,Ely\n2,"Bath\n3,Ely\n', "never closed"),
        (CLEAN.replace("50.5", "50 m2").replace("1200", "12 m2"), "has the text '50 m2'"),
        (CLEAN.replace("\n,", "\n?,"), "data row 2 has the text '?'"),
        (CLEAN.replace("50.5", "2024-01-02").replace("1200", "2024-01-03"), "text '2024-01-02'"),
        (CLEAN.replace("Ely", "ELY").replace("Bath", "Ely"), "both 'ELY' and 'Ely'"),
        (CLEAN.replace("Bath", "Ely."), "both 'Ely' and 'Ely.'"),
        (CLEAN.replace("Ely", "a b").replace("Bath", "a\xa0b"), r"'a b' and 'a\xa0b'"),
        (CLEAN.replace("town", "area"), "more than one column named 'area'"),
        (CLEAN.replace("town", ""), "has no name"),
        (CLEAN.replace("price", "prize"), "the nearest is 'prize'"),
        (CLEAN.replace("price", "Price").replace("area", "PRICE"), "any of the columns"),
        (CLEAN + "1,Ely\n", "header's 3 cells, but 2"),
        ("when,price\n2024-01-02T10:00Z,1\n", "text '2024-01-02T10:00Z'"),
        ("area;price\n1,200;3\n", "could be 1200 or 1.2"),
        ("area;price\n1.200;3\n", "could be 1.2 or 1200"),
        ("area;price\n1,5;3\n2,5;3\n2.5;4\n", "data row 3 has the text '2.5'"),
        (CLEAN.encode("utf-16-le"), "not UTF-8"),
        (CLEAN.replace("Ely", "Zürich").encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        ("area,price\n", "has no rows"),
        ("price\n1\n", "left to be a feature"),
        ("", "is empty"),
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
    assert features.to_dict("list") == columns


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
    [
        ("a.libsvm", "as libsvm"),
        ("a.parquet", "as Parquet"),
        ("a.feather", "as Arrow"),
        ("a.xlsx", "as a workbook"),
        *((f"a.csv.{kind}", f"as a .{kind} file") for kind in ("gz", "bz2", "xz", "zst", "zip")),
    ],
)
def test_a_file_that_is_not_what_its_name_says_is_refused(load, name, cause):
    with pytest.raises(InputError, match=cause):
        load(CLEAN, name=name)


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|")),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("price", "PRICE"),
        CLEAN.replace("1200", '"1,200"'),
        CLEAN.replace("Ely", ' "Ely"'),
        CLEAN.replace("price", "price,"),
        CLEAN.replace("50.5", "５０．５"),
        CLEAN.replace("50.5", "$50.50").replace("1200", '"$1,200.00"'),
        EUROPEAN.replace("50,5", "50,50\xa0€").replace("1200", "1.200,00 €"),
        "Sales in 2024\n\n" + CLEAN,
        "Price,,\nTarget:,price,\n,,\n" + CLEAN,
        "# by: me, today\n" + CLEAN,
        "sep=;\n" + EUROPEAN,
        "Sales, 2024\n\n" + EUROPEAN,
        *(EUROPEAN.replace("1200", f"1{mark}200") for mark in ".\xa0'"),
        ",area,town,price\n0,50.5,Ely,100\n1,,Bath,140\n2,1200,,260\n",
        ",Unnamed: 0,area,town,price\n0,5,50.5,Ely,100\n1,6,,Bath,140\n2,7,1200,,260\n",
    ],
)
@pytest.mark.parametrize("name", ["data.csv", "data.txt"])
def test_tables_as_people_save_them(load, content, name):
    assert_is_the_clean_table(load(content, name=name))


def test_the_decimal_mark_can_be_stated(load):
    for mark, area in ((",", 1.2), (".", 1200)):
        data = load("area;price\n1,200;3\n", f"--target price --decimal {mark}")
        assert data.features["area"].tolist() == [area]


def test_numbers_keep_every_digit_and_their_sign(load):
    values = np.random.default_rng(0).normal(size=200) * 10.0 ** np.arange(-100, 100)
    text = pd.DataFrame({"x": values, "y": 0}).to_csv(sep=";", decimal=",", index=False)
    data = load(text + "−1;0\n(2);0\n3-;0\n", "--target y")
    assert data.features["x"].tolist() == [*values, -1, -2, -3]


def test_long_query_ids_stay_apart(load):
    data = load(f"x,q,y\n1,{2**60},0\n2,{2**60 + 1},1\n", "--target y --qid q")
    assert data.qid.tolist() == [0, 1]


def clean_frame():
    return pd.read_csv(io.StringIO(CLEAN))


@pytest.mark.parametrize("kind", ["gz", "bz2", "xz", "zip", "zst"])
def test_compressed_files(load, tmp_path, kind):
    if kind == "zst":
        (tmp_path / "a.csv.zst").write_bytes(pa.compress(CLEAN.encode(), "zstd", asbytes=True))
    else:
        clean_frame().to_csv(tmp_path / f"a.csv.{kind}", index=False)
    assert_is_the_clean_table(load(None, name=f"a.csv.{kind}"))


@pytest.mark.parametrize("name", ["a.parquet", "a.feather", "a.arrow"])
@pytest.mark.parametrize("index", [pd.Index([7, 3, 5]), pd.Index([7, 3, 5], name="id")])
def test_a_stored_index_is_no_feature(load, tmp_path, name, index):
    frame = clean_frame().set_index(index)
    (frame.to_parquet if name == "a.parquet" else frame.to_feather)(tmp_path / name)
    assert_is_the_clean_table(load(None, name=name))
    if index.name:
        assert load(None, "--target id", name=name).labels.tolist() == [7, 3, 5]


def test_a_workbook_is_read_from_the_sheet_that_has_the_labels(load, tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"price": ["in pounds"]}).to_excel(book, sheet_name="notes", index=False)
        clean_frame().to_excel(book, sheet_name="train", startrow=2, startcol=1)
        book.sheets["train"]["A1"] = "Price"
    assert_is_the_clean_table(load(None, name="a.xlsx"))
    with pd.ExcelWriter(tmp_path / "a.xlsx", mode="a") as book:
        clean_frame()[:1].to_excel(book, sheet_name="test", index=False)
    with pytest.raises(InputError, match="sheets 'train', 'test'"):
        load(None, name="a.xlsx")
    assert_is_the_clean_table(load(None, "--target price --sheet train", name="a.xlsx"))


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_parts_are_joined_in_the_order_of_their_numbers(load, tmp_path, suffix):
    (folder := tmp_path / "data").mkdir()
    for row, number in enumerate((2, 9, 11)):
        write = getattr(clean_frame()[row : row + 1], f"to_{suffix}")
        write(folder / f"part-{number}.{suffix}", index=False)
    for marker in ("_SUCCESS", "_metadata", ".part-2.crc"):
        (folder / marker).touch()
    assert_is_the_clean_table(load(None, name="data"))
    clean_frame().drop(columns="area").to_parquet(folder / "part-12.parquet")
    with pytest.raises(InputError, match=r"part-12\.parquet has other columns"):
        load(None, name="data")


def test_a_partitions_folder_gives_it_a_column(load, tmp_path):
    frame = pd.DataFrame({"x": [1.0, 2.0], "year": [9, 10], "y": [0, 1]})
    frame.to_parquet(tmp_path / "data", partition_cols=["year"])
    assert load(None, "--target y", name="data").features.to_numpy().tolist() == [[1, 9], [2, 10]]


@pytest.mark.parametrize("name", ["NA", "None", "null", "nan", "01", "true", "1,5"])
def test_a_category_of_the_model_is_neither_missing_nor_a_number(load, name):
    model = model_of(pd.DataFrame({"kind": [name, "2"]}, dtype="category"))
    content = f"KIND;y\n{name};0\n2;1\n;1\n#N/A;0\n"
    for known, column in ((model, "kind"), (replace(model, feature_names=[]), "KIND")):
        kinds = load(content, "--target y", model=known).features[column]
        assert kinds[:2].tolist() == [name, "2"] and kinds[2:].isna().all()


def test_an_index_is_a_feature_only_if_the_model_has_room_for_it(load):
    content = ",a,y\n0,5,0\n1,6,1\n"
    for first_row in ([5], [0, 5]):
        model = model_of(np.zeros((2, len(first_row))))
        assert load(content, "--target y", model=model).features.iloc[0].tolist() == first_row


def test_categories_are_matched_across_typography_and_none_is_missing(load):
    model = model_of(pd.DataFrame({"town": ["King's Lynn", "Ely"]}, dtype="category"))
    towns = load("town,y\nKing’s Lynn,0\nNone,1\n", "--target y", model=model).features["town"]
    assert towns[0] == "King's Lynn" and pd.isna(towns[1])


def test_parquet_may_be_named_for_its_compression(load, tmp_path):
    clean_frame().to_parquet(tmp_path / "a.parquet.gzip", compression="gzip")
    assert_is_the_clean_table(load(None, name="a.parquet.gzip"))


@pytest.mark.parametrize("beside", ["a.txt.query", "a.query", "a.txt.group"])
def test_libsvm_under_any_name_takes_the_queries_beside_it(load, tmp_path, beside):
    content = "\ufeff1 1:3\r0 2:7\r1 1:2\r"
    (tmp_path / beside).write_text("1\n2\n")
    assert load(content, "", name="a.txt").qid.tolist() == [0, 1, 1]
    (tmp_path / beside).write_text("1\n3\n")
    with pytest.raises(InputError, match="add up to 3 rows"):
        load(content, "", name="a.txt")
