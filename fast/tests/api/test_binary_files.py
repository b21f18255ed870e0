"""The files of `save_binary` pass between veriboost and xgboost."""

import contextlib

import numpy as np
import pandas as pd
import pytest
import veriboost as xgb
import xgboost
from scipy import sparse
from veriboost.core import XGBoostError


def arguments_of(kind, table):
    X, y = table.X, table.y
    match kind:
        case "dense":
            return {"data": X, "label": np.c_[y, -y], "base_margin": X[:, :2] > 0}
        case "sparse":
            few = sparse.csr_matrix(np.where(X > 1, X, 0))
            return {
                "data": few,
                "label": y,
                "weight": table.weights,
                "feature_weights": [1, 2, 3, 4],
            }
        case "queries":
            bounds = {"label_lower_bound": y, "label_upper_bound": y + 1}
            return {
                "data": X,
                "label": y,
                "group": [100, 200],
                "feature_names": list("aébc"),
            } | bounds
    frame = pd.DataFrame({"size": X[:, 0], "kind": pd.Categorical(np.where(y > 0, "up", "down"))})
    return {"data": frame, "label": y, "enable_categorical": True}


@pytest.mark.parametrize("kind", ["dense", "sparse", "queries"])
def test_the_file_is_xgboosts_and_opens_whole(table, tmp_path, kind):
    ours, theirs, again = (tmp_path / name for name in ("ours", "theirs", "again"))
    xgb.DMatrix(**arguments_of(kind, table)).save_binary(ours)
    xgboost.DMatrix(**arguments_of(kind, table)).save_binary(theirs)
    xgb.DMatrix(theirs).save_binary(again)
    after_version = slice(24, None)
    assert ours.read_bytes()[after_version] == theirs.read_bytes()[after_version]
    assert again.read_bytes() == ours.read_bytes()


@pytest.mark.parametrize("kind", ["dense", "sparse", "categories"])
@pytest.mark.parametrize("writer", [xgb, xgboost])
def test_both_libraries_train_one_model_from_a_file(
    table, tmp_path, both, same_model, kind, writer
):
    writer.DMatrix(**arguments_of(kind, table)).save_binary(tmp_path / "table")
    ours, theirs = both(lambda lib: lib.train({}, lib.DMatrix(tmp_path / "table"), 2))
    same_model(ours, theirs)
    assert ours.get_categories(True).to_arrow() == theirs.get_categories(True).to_arrow()


def test_a_damaged_file_is_refused_or_gives_a_sound_matrix(tmp_path):
    frame = pd.DataFrame({"size": [1.0, np.nan], "kind": pd.Categorical(["b", "a"])})
    path = tmp_path / "table"
    xgb.DMatrix(frame, [0, 1], group=[2]).save_binary(path)
    whole = path.read_bytes()
    for at in range(0, len(whole), 3):
        path.write_bytes(whole[:at])
        with pytest.raises(XGBoostError, match=r"Cannot open .*(truncated|did not write it)"):
            xgb.DMatrix(path)
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x81]) + whole[at + 1 :])
        with contextlib.suppress(XGBoostError):
            matrix = xgb.DMatrix(path)
            assert matrix.get_data().shape == (2, 2)
            xgb.train({}, matrix, 1)


def test_what_cannot_be_saved_or_opened_is_named(table, tmp_path):
    with pytest.raises(XGBoostError, match="QuantileDMatrix cannot be saved"):
        xgb.QuantileDMatrix(table.X).save_binary(tmp_path / "table")
    with pytest.raises(XGBoostError, match="No such file"):
        xgb.DMatrix(tmp_path / "table")
