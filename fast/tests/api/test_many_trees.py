"""Trees are written, read and listed many at a time, which must not show in any result."""

import json
import struct

import numpy as np
import pandas as pd
import pytest
import veriboost as xgb
import xgboost
from numpy.testing import assert_array_equal
from veriboost.core import XGBoostError
from veriboost.model.digits import nine_digits
from veriboost.model.files import json_text, ubjson
from veriboost.model.files.columns import StoredObjects
from veriboost.probe import lowered_thresholds

IN_SMALL_PIECES = ["trees handled in several batches", "JSON parsed in pieces"]


def trees_of(document):
    return document["learner"]["gradient_booster"]["model"]["trees"]


def as_ubjson(document):
    return b"".join(ubjson.encode(document))


def awkward_floats():
    """Random bits, and the neighbours of every power of two and of ten, with both signs."""
    bits = np.random.default_rng(0).integers(0, 2**31, 20_000, np.uint32)
    powers = np.float32([*2.0 ** np.arange(-149, 128), *10.0 ** np.arange(-45, 39)]).view(np.uint32)
    # The shortest digits of the last but one round to its neighbour by way of a float64.
    special = [0, 0x7F7FFFFF, 0x7F800000, 0x15AE43FD, 0x15AE43FE]
    floats = np.concatenate([bits, powers - 1, powers, powers + 1, np.uint32(special)]).view("f4")
    floats = floats[~np.isnan(floats)]
    return np.concatenate([floats, -floats])


@pytest.fixture(scope="module")
def raw():
    """The file of a model with categories, whose trees differ in size."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=200), "c": pd.Categorical(list("abcde") * 40)})
    matrix = xgboost.DMatrix(
        frame, frame["x"] + frame["c"].isin(["a", "d"]), enable_categorical=True
    )
    return bytes(xgboost.train({"max_depth": 4, "gamma": 0.1, "eta": 0.03}, matrix, 140).save_raw())


@pytest.mark.parametrize("others", [[], [np.nan, np.inf]], ids=["finite", "not finite"])
def test_every_float_survives_json_in_both_libraries(others, raw):
    floats = awkward_floats()
    floats = np.float32([*floats[np.isfinite(floats)], *others, *np.negative(others[1:])])
    document = ubjson.decode(raw)
    n_nodes = [len(tree["loss_changes"]) for tree in trees_of(document)]
    for start in range(0, len(floats), sum(n_nodes)):
        gains = np.resize(floats[start:], sum(n_nodes))
        for tree, own in zip(trees_of(document), np.split(gains, np.cumsum(n_nodes)), strict=False):
            tree["loss_changes"] = own
        content = bytearray(as_ubjson(document))
        texts = [library.Booster(model_file=content).save_raw("json") for library in (xgb, xgboost)]
        for library, text in ((xgb, texts[0]), (xgboost, texts[0]), (xgb, texts[1])):
            read = trees_of(ubjson.decode(bytes(library.Booster(model_file=text).save_raw())))
            found = np.concatenate([tree["loss_changes"] for tree in read]).astype(np.float32)
            assert_array_equal(found.view(np.uint32), gains.view(np.uint32))


def test_a_dump_spells_numbers_as_c_does():
    ties = np.arange(2**20, 2**20 + 999) + 0.125  # halfway between two numbers of nine digits
    ordinary = 10 ** np.random.default_rng(0).uniform(-5, 10, 20_000)
    floats = np.float32([*awkward_floats(), *ties, *ordinary, np.nan])
    assert nine_digits(floats) == [f"{number:.9g}" for number in floats.tolist()]


def test_small_batches_change_nothing(raw):
    def results(content):
        booster = xgb.Booster(model_file=content)
        dumps = [booster.get_dump("", True, kind) for kind in ("text", "json", "dot")]
        scores = booster.get_score(importance_type="gain")
        files = booster.save_raw(), booster.save_raw("json")
        return *files, dumps, scores, booster.trees_to_dataframe().to_csv()

    expected = results(raw)
    with lowered_thresholds(IN_SMALL_PIECES):
        assert isinstance(trees_of(json_text.decode(bytes(expected[1]), "trees")), StoredObjects)
        assert results(raw) == results(expected[1]) == expected


def test_xgboosts_trees_are_read_by_their_layout(raw):
    assert isinstance(trees_of(ubjson.decode(raw, "trees")), StoredObjects)


@pytest.mark.parametrize(
    "change",
    [
        {"loss_changes": lambda gains: gains.astype(">f8")},
        {"parents": lambda parents: parents.tolist()},
        {"remark": lambda _: "one more key"},
    ],
    ids=["another type", "a plain list", "another key"],
)
def test_a_tree_that_is_laid_out_unlike_the_others_is_read(change, raw):
    document = ubjson.decode(raw)
    tree = trees_of(document)[3]
    tree |= {key: changed(tree.get(key)) for key, changed in change.items()}
    assert xgb.Booster(model_file=as_ubjson(document)).get_dump() == (
        xgb.Booster(model_file=raw).get_dump()
    )


@pytest.mark.parametrize("text", ['}}],"trees":[{', '},{"'])
def test_text_that_looks_like_a_boundary_between_trees_is_text(text, raw):
    booster = xgb.Booster(model_file=raw)
    booster.set_attr(trees=text)
    document = json.loads(booster.save_raw("json"))
    trees_of(document)[3]["remark"] = [text, {}, {"a": text}]
    with lowered_thresholds(IN_SMALL_PIECES):
        loaded = xgb.Booster(model_file=json.dumps(document, separators=(",", ":")).encode())
    assert loaded.save_raw() == booster.save_raw()


@pytest.mark.parametrize("encoding", ["json", "ubj"])
@pytest.mark.parametrize("thresholds", [[], IN_SMALL_PIECES], ids=["whole", "in pieces"])
@pytest.mark.parametrize(
    ("key", "damage", "problem"),
    [
        ("left_children", lambda left: left * 99, "node 0 has a child outside"),
        (
            "left_children",
            lambda left: left.astype(">f4"),
            "left_children is not a list of integers",
        ),
        ("left_children", lambda left: left + np.int64(2**32), "node 0 has a child outside"),
        ("split_indices", lambda features: features - 9, "node 0 splits on a feature beyond"),
        ("sum_hessian", lambda covers: covers[1:], "sum_hessian has .* entries instead of"),
        ("id", lambda position: position + 1, "id is not the tree's position"),
        ("tree_param", lambda block: block | {"num_nodes": "x"}, "num_nodes must be a whole"),
        ("categories_nodes", lambda ids: ids + 1, "categories_nodes does not list"),
        ("categories_sizes", lambda sizes: sizes + 1, "categories_segments and categories_sizes"),
        ("categories", lambda codes: codes - 9, "a category code is outside"),
    ],
)
def test_a_fault_in_a_late_tree_is_placed(key, damage, problem, thresholds, encoding, raw):
    document = ubjson.decode(raw)
    tree = [tree for tree in trees_of(document) if len(tree["categories"])][-2]
    position, tree[key] = tree["id"], damage(tree[key])
    as_json = json.dumps(document, default=np.ndarray.tolist, separators=(",", ":")).encode()
    refusal = pytest.raises(XGBoostError, match=f"in tree {position}, {problem}")
    with lowered_thresholds(thresholds), refusal:
        xgb.Booster(model_file=as_ubjson(document) if encoding == "ubj" else as_json)


def test_a_node_with_two_parents_is_refused(raw):
    document = ubjson.decode(raw)
    tree = trees_of(document)[0]
    for key in ("left_children", "right_children"):
        tree[key] = tree[key][[0, 1, 1, *range(3, len(tree[key]))]]
    with pytest.raises(XGBoostError, match="tree 0, node 3 has two parents"):
        xgb.Booster(model_file=as_ubjson(document))


def test_a_length_in_a_late_tree_cannot_reach_past_the_file(raw):
    at = raw.rindex(b"sum_hessian[$d#L") + 16
    for length in (2**62, len(raw)):
        with pytest.raises(XGBoostError, match="truncated"):
            xgb.Booster(model_file=raw[:at] + struct.pack(">q", length) + raw[at + 8 :])


def test_importances_follow_further_training(table):
    matrix = xgb.DMatrix(table.X, table.y)
    booster = xgb.train({}, matrix, 1)
    for index in (1, 2):
        before = booster.get_score()
        booster.update(matrix, index)
        assert before != booster.get_score() == booster.copy().get_score()
