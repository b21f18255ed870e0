"""A trained booster predicts and describes itself as xgboost's does."""

import copy
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import veriboost as xgb
import xgboost
from numpy.testing import assert_array_equal

MODELS = {
    "regression": {},
    "binary": {"objective": "binary:logistic"},
    "softprob": {"objective": "multi:softprob", "num_class": 3, "num_parallel_tree": 2},
    "softmax": {"objective": "multi:softmax", "num_class": 3},
    "pruned": {"tree_method": "exact", "gamma": 1},
}


@pytest.fixture(params=MODELS)
def pair(request, table, both):
    labels = table.binary if request.param == "binary" else table.classes
    params = MODELS[request.param] | {"max_depth": 3}
    return both(lambda lib: lib.train(params, lib.DMatrix(table.X, labels), 4))


@pytest.mark.parametrize("strict_shape", [False, True])
def test_predictions_have_the_same_values_shapes_and_types(pair, table, strict_shape):
    ours, theirs = pair
    for rows in (table.X[:1], table.X):
        for options in (
            {},
            {"output_margin": True, "iteration_range": (1, 3)},
            {"pred_leaf": True},
            {"pred_leaf": True, "iteration_range": (0, 1)},
        ):
            options["strict_shape"] = strict_shape
            expected = theirs.predict(xgboost.DMatrix(rows), **options)
            assert_array_equal(ours.predict(xgb.DMatrix(rows), **options), expected, strict=True)
        for options in ({}, {"predict_type": "margin", "iteration_range": (2, 0)}):
            options["strict_shape"] = strict_shape
            expected = theirs.inplace_predict(rows, **options)
            assert_array_equal(ours.inplace_predict(rows, **options), expected, strict=True)


def test_rows_one_at_a_time_from_many_threads_predict_as_a_batch_does(pair, table):
    booster = pair[0]
    with ThreadPoolExecutor(4) as pool:
        single = list(pool.map(booster.inplace_predict, table.X.astype(float)[:, None]))
    assert_array_equal(np.concatenate(single), booster.inplace_predict(table.X), strict=True)


def test_no_rows_get_no_predictions(pair, table):
    assert len(pair[0].inplace_predict(table.X[:0])) == 0


def test_importances_are_the_same(pair):
    for kind in ("weight", "gain", "cover", "total_gain", "total_cover"):
        ours, theirs = (list(b.get_score(importance_type=kind).items()) for b in pair)
        assert ours == theirs


def test_slices_hold_the_same_rounds(pair, same_model):
    for rounds in (2, slice(1, 3), slice(None, None, 2), slice(2, None), ...):
        same_model(*(booster[rounds] for booster in pair))
    assert [part.num_boosted_rounds() for part in pair[0]] == [1, 1, 1, 1]
    for rounds in (4, slice(0, 5), slice(3, 1), slice(None, None, -1)):
        with pytest.raises(IndexError, match="4 rounds"):
            pair[0][rounds]


@pytest.fixture
def named_pair(table, both):
    frame = pd.DataFrame({"size": table.X[:, 0], "count": table.classes, "flag": table.X[:, 2] > 0})
    return both(lambda lib: lib.train({}, lib.DMatrix(frame, table.y), 2))


@pytest.mark.parametrize("with_stats", [False, True])
@pytest.mark.parametrize("dump_format", ["text", "json"])
def test_dumps_are_the_same_text(dump_format, with_stats, named_pair, tmp_path):
    for index, booster in enumerate(named_pair):
        booster.dump_model(tmp_path / str(index), with_stats=with_stats, dump_format=dump_format)
    assert (tmp_path / "0").read_text() == (tmp_path / "1").read_text()


def test_a_feature_map_renames_features(table, both, tmp_path):
    (tmp_path / "map").write_text("0\ta\tq\n1\tb\tint\n2\tc\ti\n3\td\tfloat\n")
    ours, theirs = both(lambda lib: lib.train({}, lib.DMatrix(table.X, table.y), 1))
    assert ours.get_dump(tmp_path / "map") == theirs.get_dump(tmp_path / "map")
    assert ours.get_fscore(tmp_path / "map") == theirs.get_fscore(tmp_path / "map")


def test_the_node_table_holds_the_same_nodes(named_pair, dialect):
    if dialect == "3.2":  # that release fails on a split of a boolean column
        for booster in named_pair:
            booster.feature_types = None
    ours, theirs = (booster.trees_to_dataframe() for booster in named_pair)
    for name in ("Tree", "Node", "ID", "Feature", "Yes", "No"):
        assert ours[name].dropna().tolist() == theirs[name].dropna().tolist()
    for name in ("Split", "Gain", "Cover"):
        assert_array_equal(*(nodes[name].dropna().to_numpy(np.float32) for nodes in (ours, theirs)))


def test_the_threshold_histogram_is_the_same(named_pair):
    ours, theirs = (b.get_split_value_histogram("size", bins=4).to_numpy() for b in named_pair)
    assert_array_equal(np.float32(ours), np.float32(theirs))


def test_attributes_are_strings_that_none_removes(named_pair):
    for booster in named_pair:
        booster.set_attr(b=1.5, a="x", c="gone")
        booster.set_attr(c=None)
        assert (booster.attributes(), booster.attr("c")) == ({"a": "x", "b": "1.5"}, None)
        assert not hasattr(booster, "best_iteration")


def test_a_configuration_carries_the_parameters_in_both_directions(table, both, same_model):
    params = {"eta": 0.2, "max_depth": 2, "tree_method": "approx", "eval_metric": "mae", "seed": 3}
    ours, theirs = both(lambda lib: lib.train(params, lib.DMatrix(table.X, table.y), 1))
    for block in ("tree_train_param", "gbtree_train_param"):
        mine, real = (
            json.loads(booster.save_config())["learner"]["gradient_booster"][block]
            for booster in (ours, theirs)
        )
        assert mine.items() <= real.items()
    dtrain = xgb.DMatrix(table.X, table.y)
    for source in (ours, theirs):
        loaded = xgb.Booster(model_file=source.save_raw())
        loaded.load_config(source.save_config())
        loaded.update(dtrain, 1)
        same_model(loaded, xgb.train(params, dtrain, 2))
        assert "eval-mae" in loaded.eval(dtrain)


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda b: pickle.loads(pickle.dumps(b))]
)
def test_a_copy_goes_on_as_the_original_would_and_leaves_it_alone(clone, table):
    dtrain = xgb.DMatrix(table.X, table.y)
    params = {"dialect": "3.4", "subsample": 0.5, "max_depth": 2}
    original = xgb.train(params, dtrain, 2)
    for booster in (clone(original), original):
        booster.update(dtrain, 2)
        assert booster.save_raw() == xgb.train(params, dtrain, 3).save_raw()


def test_a_refused_parameter_changes_nothing(named_pair):
    before = named_pair[0].save_config()
    with pytest.raises(ValueError, match="nonsense"):
        named_pair[0].set_param({"eta": 0.9, "base_score": 7, "eval_metric": "nonsense"})
    assert named_pair[0].save_config() == before
