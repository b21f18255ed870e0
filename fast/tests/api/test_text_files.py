"""libsvm and CSV files are read as xgboost reads them, or refused with the cause."""

import bz2
import gzip

import numpy as np
import pytest
import veriboost as xgb
import xgboost
from veriboost.core import XGBoostError

pytestmark = pytest.mark.filterwarnings("ignore:.*Text file input")


def contents(matrix):
    data = matrix.get_data()
    data.sort_indices()
    parts = data.indptr, data.indices, data.data.view(np.uint32), matrix.get_label()
    parts += matrix.get_weight(), matrix.get_uint_info("group_ptr")
    return data.shape, [part.tolist() for part in parts]


@pytest.fixture
def address(tmp_path):
    def write(text, options="libsvm"):
        (tmp_path / "rows").write_bytes(text.encode())
        return f"{tmp_path / 'rows'}?format={options}"

    return write


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("\ufeff-1:0.25 3:1 0:2\r\n\r\n+1:4\t1 : -0\r\n", "libsvm"),
        ("# title\n1 0:1 # 3:4\n  \n0 1:2#x", "libsvm"),
        ("1 0:1,1:2\r0\r", "libsvm"),
        ("1 qid:7 0:1\n0 qid:7 1:2\n2 qid:1 0:1\n1 qid:7 0:1\n", "libsvm"),
        ("1 0 2\n", "libsvm"),
        ("1 0:.5 1:5. 2:1.5f 3:1E+2 4:3e-45 5:1e-38\n", "libsvm"),
        *(("1 1:1 3:2\n", f"libsvm&indexing_mode={mode}") for mode in (-1, 0, 1)),
        ("1 0:1 3:2\n", "libsvm&indexing_mode=-1"),
        ("1,,3\r\n\r\n4, 3.61 ,NA\r\nnan,0,?\r\n", "csv"),
        ("1;2;3;\n4;5;6;\n", "csv&delimiter=;&label_column=2&weight_column=0"),
        ("1\t2\t3\n4\t5\n", "csv&delimiter=\t&label_column=0"),
    ],
)
def test_each_form_is_read_as_in_xgboost(address, text, options):
    name = address(text, options)
    assert contents(xgb.DMatrix(name)) == contents(xgboost.DMatrix(name))


@pytest.mark.parametrize("style", [".2f", ".6f", ".25f", "g", ".9g", ".17g", ".18e"])
def test_decimals_get_xgboosts_bits(address, style):
    rng = np.random.default_rng(0)
    reach = (-8, 9) if style.endswith("f") else (-50, 37)
    table = rng.normal(size=(3000, 3)) * 10.0 ** rng.integers(*reach, (3000, 3))
    name = address("".join(f"{y:{style}} 0:{a:{style}} 1:{b:{style}}\n" for y, a, b in table))
    assert contents(xgb.DMatrix(name)) == contents(xgboost.DMatrix(name))


@pytest.mark.parametrize("line", ["{} qid:{} 0:1 2:{}\r\n", "{} qid:{} 9:1 2:{}\n\n", "{},{},{}\n"])
def test_a_file_in_several_pieces_is_read_as_in_xgboost(address, line):
    text = "".join(line.format(row % 3, row // 7, row / 9) for row in range(20_000))
    name = address(text, "libsvm" if "qid" in line else "csv")
    assert contents(xgb.DMatrix(name, nthread=3)) == contents(xgboost.DMatrix(name))


def test_the_first_fault_is_named_whichever_thread_finds_it(address):
    lines = "1 0:1\n" * 30_000
    with pytest.raises(XGBoostError, match="'1:x' in line 30001 "):
        xgb.DMatrix(address(f"{lines}0 1:x\n{lines}0 1:y\n"), nthread=3)


def test_what_xgboost_misreads_is_read_right(address):
    matrix = xgb.DMatrix(address(" #5\n1 0:nan 1:123456789012345678901234\n"))
    assert matrix.get_data().toarray().tolist() == [[0, np.float32(123456789012345678901234.0)]]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("1 0:1\n\n0 1:x\n", "libsvm", "'1:x' in line 3"),
        ("1,2 0:1\n", "libsvm", "'1,2' in line 1"),
        ("1 -1:2\n", "libsvm", "'-1:2' in line 1"),
        ("1 4294967296:2\n", "libsvm", "'4294967296:2' in line 1"),
        ("1 0:\n", "libsvm", "'0:' in line 1"),
        ("1 0:1\r\n1 1:1 0:1 1:2\r\n", "libsvm", "line 2 repeats an index"),
        ("1 0 1:2\n", "libsvm", "some have none"),
        ("1:2 0:1\n1 0:1\n", "libsvm", "1 of 2 rows have a weight"),
        ("1 qid:1 0:1\n1 0:1\n", "libsvm", "1 of 2 rows have a qid"),
        ("1 0:1e39\n", "libsvm", "too large for float32 at row 0"),
        ("\n", "libsvm", "no rows"),
        ("1 0:1\n", "libsvm&indexing_mode=1", "has the index 0"),
        ("1 0:1\n", "libsvm&indexing=1", "option"),
        ("age,size\n1,2\n", "csv", "'age' in line 1 is not a number"),
        ("1,2\n,3\n", "csv&label_column=0", "label of row 1"),
        ("1,2\n", "csv&delimiter=", "delimiter"),
    ],
)
def test_a_fault_is_named(address, text, options, cause):
    with pytest.raises(XGBoostError, match=cause):
        xgb.DMatrix(address(text, options))


def test_a_folder_or_a_list_of_files_is_joined(tmp_path):
    for label in (2, 1):
        (tmp_path / f"part{label}").write_text(f"{label} 0:1")
    assert xgb.DMatrix(tmp_path / "?format=libsvm").get_label().tolist() == [1, 2]
    listed = f"{tmp_path / 'part2'};{tmp_path / 'part1'}?format=libsvm"
    assert xgb.DMatrix(listed).get_label().tolist() == [2, 1]


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2)])
def test_a_compressed_file_is_read_whole_or_refused(tmp_path, suffix, module):
    path, packed = tmp_path / f"rows.{suffix}", module.compress(b"3 0:1\n4 0:2\n")
    path.write_bytes(packed)
    assert xgb.DMatrix(f"file://{path}?format=libsvm").get_label().tolist() == [3, 4]
    path.write_bytes(packed[:-9])
    with pytest.raises(XGBoostError, match="Cannot read"):
        xgb.DMatrix(f"{path}?format=libsvm")


def test_one_matrix_serves_models_of_several_widths(address):
    matrix = xgb.DMatrix(address("1 0:1\n"))
    for width in (5, 3):
        booster = xgb.train({}, xgb.DMatrix(np.eye(width), np.arange(width)), 1)
        row = np.array([[1] + [np.nan] * (width - 1)])
        assert booster.predict(matrix) == booster.inplace_predict(row)
