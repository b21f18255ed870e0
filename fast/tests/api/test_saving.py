"""What was saved loads again and predicts the same, in veriboost and in xgboost."""

import json
import os
import pickle
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import veriboost as xgb
import xgboost
from numpy.testing import assert_array_equal
from veriboost.core import XGBoostError

FIRST_RELEASE = Path(__file__).parent / "stored" / "00c0eb0"
RECORDED = dict(np.load(FIRST_RELEASE / "predictions.npz"))
ODD_NAMES = ['say "x"', "a\\b\\\\user\\u0041", "tab\tend\r\n", "größe\x01\x08\x0c\x1f\x7f"]
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no owners or modes")


@pytest.fixture
def booster(table):
    return xgb.train({"max_depth": 3}, xgb.DMatrix(table.X, table.y, feature_names=ODD_NAMES), 2)


@pytest.mark.parametrize("name", RECORDED)
def test_files_of_the_first_release_load_and_go_on_in_their_own_dialect(name):
    record = runpy.run_path(FIRST_RELEASE / "record.py")
    stored = record["load"](FIRST_RELEASE / name)
    assert_array_equal(record["two_more_rounds"](stored), RECORDED[name])


@pytest.mark.parametrize("kind", ["XGBRegressor", "XGBClassifier", "XGBRFRegressor", "XGBRanker"])
@pytest.mark.parametrize("marker", [-999, 0, np.float32(0.1), np.inf])
def test_an_estimator_keeps_its_marker_for_missing_values(kind, marker, table, tmp_path):
    X = np.where(np.isnan(table.X), marker, table.X)
    queries = {"qid": np.arange(300) // 30} if kind == "XGBRanker" else {}
    model = getattr(xgb, kind)(n_estimators=3, missing=marker).fit(X, table.classes, **queries)
    model.save_model(path := tmp_path / "model.json")
    for loaded in (getattr(xgb, kind)(), getattr(xgboost, kind)(missing=float(marker))):
        loaded.load_model(path)
        assert_array_equal(*(m.predict(X, output_margin=True) for m in (loaded, model)))


def test_a_files_marker_replaces_an_earlier_files_but_not_the_users(table, tmp_path):
    for name, marker in (("marked", -1), ("plain", np.nan)):
        model = xgb.XGBRegressor(n_estimators=1, missing=marker).fit(table.X, table.y)
        model.save_model(tmp_path / name)
    reused, stated = xgb.XGBRegressor(), xgb.XGBRegressor(missing=7)
    reused.load_model(tmp_path / "marked")
    reused = pickle.loads(pickle.dumps(reused))
    assert reused.missing == -1
    reused.load_model(tmp_path / "plain")
    assert np.isnan(reused.missing)
    stated.load_model(tmp_path / "marked")
    assert stated.missing == 7


@pytest.mark.parametrize("method", ["hist", "exact"])
def test_a_model_with_leaves_that_diverged_loads(method, table):
    matrix = xgboost.DMatrix(table.X, table.y)
    theirs = xgboost.train({"eta": 1e10, "tree_method": method}, matrix, 8)
    expected = theirs.inplace_predict(table.X)
    assert np.isnan(expected).any()
    ours = xgb.Booster(model_file=theirs.save_raw())
    again = xgb.Booster(model_file=pickle.loads(pickle.dumps(ours)).save_raw("json"))
    assert_array_equal(again.inplace_predict(table.X), expected)


def test_a_leaf_that_is_nan_without_having_diverged_is_damage(booster):
    document = json.loads(booster.save_raw("json"), strict=False)
    document["learner"]["gradient_booster"]["model"]["trees"][0]["split_conditions"][-1] = np.nan
    with pytest.raises(XGBoostError, match="leaf value that is not a number"):
        xgb.Booster(model_file=json.dumps(document).encode())


@pytest.mark.parametrize("encoding", ["json", "ubj"])
def test_names_reach_either_library_unchanged(encoding, booster):
    booster.set_attr(**dict(zip(ODD_NAMES, ODD_NAMES, strict=True)))
    for library in (xgb, xgboost):
        loaded = library.Booster(model_file=booster.save_raw(encoding))
        assert loaded.feature_names == ODD_NAMES
        assert loaded.attributes() == dict(zip(ODD_NAMES, ODD_NAMES, strict=True))


def test_xgboosts_json_is_read_as_xgboost_reads_it(table, both):
    names = [*ODD_NAMES[:3], "D:\\users\x1f"]
    raw = xgboost.train({}, xgboost.DMatrix(table.X, table.y, feature_names=names), 1).save_raw(
        "json"
    )
    ours, theirs = both(lambda lib: lib.Booster(model_file=raw).feature_names)
    assert ours == theirs
    assert ours[:3] == names[:3]


def test_json_that_another_program_rewrote_keeps_its_names(booster):
    rewritten = json.dumps(json.loads(booster.save_raw("json"), strict=False))
    assert xgb.Booster(model_file=rewritten.encode()).feature_names == ODD_NAMES


def test_a_text_dump_spells_names_as_xgboost_does(booster, both):
    ours, theirs = both(lambda lib: lib.Booster(model_file=booster.save_raw()).get_dump())
    assert ours == theirs
    assert len(booster.get_score()) == len(ODD_NAMES)


@pytest.mark.parametrize("write", ["save_model", "dump_model"])
def test_a_read_only_file_is_kept(write, booster, tmp_path):
    (path := tmp_path / "model.json").write_text("precious")
    path.chmod(0o444)
    with pytest.raises(XGBoostError, match=r"model\.json.*read-only"):
        getattr(booster, write)(path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "precious")


@posix_only
def test_a_private_file_is_private_while_it_is_written(booster, tmp_path, monkeypatch):
    modes = []
    monkeypatch.setattr(os, "fsync", lambda file: modes.append(os.fstat(file).st_mode & 0o777))
    (path := tmp_path / "model.json").touch(0o600)
    booster.save_model(path)
    assert modes == [0o600]


@posix_only
def test_a_replaced_file_keeps_its_owner_and_group(booster, tmp_path):
    (path := tmp_path / "model.json").touch()
    path.chmod(0o640)
    owner = (
        (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), [os.getegid(), *os.getgroups()][-1])
    )
    os.chown(path, *owner)
    booster.save_model(path)
    status = path.stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (*owner, 0o640)
