"""Model files go both ways, and a damaged one is refused in a sentence."""

import json
import os
import pickle
import pickletools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import veriboost as xgb
import xgboost
from numpy.testing import assert_array_equal
from veriboost.core import XGBoostError
from veriboost.model.files import storage

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def booster(table):
    return xgb.train({"max_depth": 2}, xgb.DMatrix(table.X, table.y), 2)


@pytest.mark.parametrize("encoding", ["json", "ubj"])
@pytest.mark.parametrize(
    "params",
    [
        {"tree_method": "exact", "gamma": 2},
        {"objective": "multi:softprob", "num_class": 3, "num_parallel_tree": 2},
    ],
    ids=["pruned", "forest"],
)
def test_either_library_loads_the_others_file_without_loss(encoding, params, table, both):
    frame = pd.DataFrame(table.X * [1e-30, 1, 1e9, 1e30], columns=["naïve", 'a "b"', "c\\d", "名"])
    ours, theirs = both(lambda lib: lib.train(params, lib.DMatrix(frame, table.classes), 2))
    for booster in (ours, theirs):
        booster.set_attr(note="line\nbreak\tinf nan")
    assert xgb.Booster(model_file=theirs.save_raw(encoding)).get_dump() == ours.get_dump()
    assert xgb.Booster(model_file=ours.save_raw(encoding)).save_raw() == ours.save_raw()
    loaded = xgboost.Booster(model_file=ours.save_raw(encoding))
    assert loaded.get_dump(with_stats=True) == theirs.get_dump(with_stats=True)
    assert loaded.attributes() == theirs.attributes()
    assert_array_equal(loaded.inplace_predict(frame), ours.inplace_predict(frame))


@pytest.mark.parametrize("encoding", ["json", "ubj"])
@pytest.mark.parametrize(
    "params",
    [{"booster": "dart", "rate_drop": 0.5}, {"multi_strategy": "multi_output_tree"}],
    ids=["dart", "vector leaves"],
)
@pytest.mark.filterwarnings("ignore:.*dart")
def test_models_that_only_xgboost_can_train_predict_the_same(encoding, params, table):
    matrix = xgboost.DMatrix(table.X, np.c_[table.y, table.counts])
    theirs = xgboost.train(params | {"max_depth": 3}, matrix, 5)
    ours = xgb.Booster(model_file=theirs.save_raw(encoding))
    returned = xgboost.Booster(model_file=ours.save_raw(encoding))
    theirs, matrix = xgboost.Booster(model_file=theirs.save_raw()), xgboost.DMatrix(table.X)
    for options in ({}, {"iteration_range": (1, 3)}, {"pred_leaf": True}):
        expected = theirs.predict(matrix, **options)
        assert_array_equal(returned.predict(matrix, **options), expected)
        assert_array_equal(ours.predict(xgb.DMatrix(table.X), **options), expected)
    assert_array_equal(ours[1:3].inplace_predict(table.X), theirs[1:3].predict(matrix))


@pytest.mark.parametrize("name", json.loads((STORED / "predictions.json").read_text())["expected"])
def test_stored_files_keep_opening(name):
    """Each file was written by the release in its name, which also made the predictions."""
    stored = json.loads((STORED / "predictions.json").read_text())
    rows = np.array(stored["rows"], float)
    if name.endswith(".pkl"):
        model = pickle.loads((STORED / name).read_bytes())
        assert model.classes_.tolist() == ["high", "low", "mid"]
        predicted = model.predict_proba(rows)
        labels = ["low", "mid", "high"]
        model.fit(rows, labels, eval_set=[(rows, labels)], xgb_model=model.get_booster())
        assert model.get_booster().num_boosted_rounds() == 4
    else:
        predicted = xgb.Booster(model_file=STORED / name).inplace_predict(rows)
    assert_array_equal(predicted, np.float32(stored["expected"][name]))


def test_a_pickle_names_only_public_classes(table):
    model = xgb.XGBClassifier(n_estimators=2, callbacks=[xgb.callback.EarlyStopping(rounds=2)])
    model.fit(table.X, table.classes + 1, eval_set=[(table.X, table.classes + 1)])
    named = {
        argument.replace(" ", ".")
        for opcode, argument, _ in pickletools.genops(pickle.dumps(model, protocol=3))
        if opcode.name == "GLOBAL"
    }
    public = {"sklearn.XGBClassifier", "core.Booster", "callback.EarlyStopping"}
    assert named == {"collections.OrderedDict", *(f"veriboost.{name}" for name in public)}


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_that_an_editor_saved_is_the_same_model(codec, booster, tmp_path):
    text = json.dumps(json.loads(booster.save_raw("json")), indent=2).replace("\n", "\r\n")
    (tmp_path / "model.bin").write_bytes(f"\n{text}\n".encode(codec))
    assert xgb.Booster(model_file=tmp_path / "model.bin").save_raw() == booster.save_raw()


def test_a_failed_save_leaves_the_old_file_and_nothing_else(booster, tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "model.json").write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(XGBoostError, match=r"model\.json.*No space"):
        booster.save_model(path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_saving_keeps_links_and_permissions(booster, tmp_path):
    (target := tmp_path / "target").touch(0o600)
    (link := tmp_path / "link.ubj").symlink_to(target)
    booster.save_model(link)
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (booster.save_raw(), 0o600)


def test_a_file_that_is_no_model_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "MAX_FILE_BYTES", 10**6)
    for content, problem in {
        None: "No such file",
        b"": "empty",
        b"binf\x00\x80": "neither UBJSON nor JSON",
        b'{"a:{"b":[1]},"c":{"d":"e"}}': "neither UBJSON nor JSON",
        bytes(136) + b"\x0a\0\0\0\0\0\0\0reg:linear\x06\0\0\0\0\0\0\0gbtree": "old binary format",
        b"1": "not an object",
        b"[1]": "as dump_model writes",
        pickle.dumps(xgb.Booster()): "a pickle",
        b'{"a":' * 9999: "nested more than 32",
        b"{i\x01a" + b"[" * 9999: "nested more than 32",
        b"{i\x01a[$d#L\x7f" + bytes(7): "truncated",
        bytes(10**6 + 1): "larger than",
    }.items():
        if content is not None:
            (tmp_path / "file").write_bytes(content)
        with pytest.raises(XGBoostError, match=f"file': .*{problem}"):
            xgb.Booster(model_file=tmp_path / "file")


@pytest.mark.parametrize("encoding", ["json", "ubj"])
def test_a_file_cut_anywhere_is_called_truncated(encoding, booster):
    raw = booster.save_raw(encoding)
    for size in range(1, len(raw), 7):
        with pytest.raises(XGBoostError, match="truncated"):
            xgb.Booster(model_file=raw[:size])


@pytest.mark.parametrize(
    ("array", "value", "problem"),
    [
        ("left_children", 99, "node 2 has a child outside"),
        ("left_children", 2, "node 2 has itself"),
        ("right_children", 3, "node 2 has a right child that is not left"),
        ("left_children", -1, "node 5 has no parent"),
        ("split_indices", 50, "node 2 splits on a feature beyond the model's 4"),
        ("split_conditions", float("nan"), "node 2 has a threshold"),
        ("split_conditions", "1", "split_conditions is not a list of numbers"),
        ("split_type", 1, "categories_nodes does not list"),
        ("sum_hessian", None, "sum_hessian has 6 entries instead of 7"),
    ],
)
def test_a_damaged_tree_is_refused_with_its_place(array, value, problem, booster):
    before = booster.save_raw("json")
    document = json.loads(before)
    tree = document["learner"]["gradient_booster"]["model"]["trees"][1]
    tree[array][2:3] = [] if value is None else [value]
    with pytest.raises(XGBoostError, match=f"tree 1, {problem}"):
        booster.load_model(json.dumps(document).encode())
    assert booster.save_raw("json") == before


def test_a_child_cannot_reach_into_the_next_tree(booster):
    document = json.loads(booster.save_raw("json"))
    tree = document["learner"]["gradient_booster"]["model"]["trees"][0]
    tree["left_children"][6], tree["right_children"][6] = 8, 9
    with pytest.raises(XGBoostError, match="tree 0, node 6 has a child outside the tree's 7 nodes"):
        booster.load_model(json.dumps(document).encode())


def test_a_very_deep_tree_predicts_and_dumps(booster):
    depth = 3000
    document = json.loads(booster[0].save_raw("json"))
    tree = document["learner"]["gradient_booster"]["model"]["trees"][0]
    ids = np.arange(2 * depth + 1)
    splits = (ids % 2 == 0) & (ids < 2 * depth)
    tree |= {key: [0] * len(ids) for key in tree if len(np.ravel(tree[key])) == 7}
    tree["left_children"] = np.where(splits, ids + 1, -1).tolist()
    tree["right_children"] = np.where(splits, ids + 2, -1).tolist()
    tree["split_conditions"], tree["tree_param"]["num_nodes"] = ids.tolist(), str(len(ids))
    deep = xgb.Booster(model_file=json.dumps(document).encode())
    leaves = deep.predict(xgb.DMatrix(np.full((2, 4), [[-1], [1e9]])), pred_leaf=True)
    assert leaves.tolist() == [1, 2 * depth]
    assert deep.get_dump()[0].count("leaf") == depth + 1
