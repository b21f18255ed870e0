"""No right port is accused, and the rows reach all that they can."""

import numpy as np
import pytest
import veriboost
import xgboost
from porting.zoo import KINDS, edited, port_of, step, trained
from veriboost_conformance import InputError, check_port
from veriboost_conformance.auditing.objectives import OBJECTIVES
from veriboost_conformance.models import read_model
from veriboost_conformance.porting.check import prepare
from veriboost_conformance.porting.links import LINKS, Link
from veriboost_conformance.suite import Leaf, Split, build_model
from veriboost_conformance.suite.traversal import leaf_values, rows_by_node

RANDOM = np.random.RandomState(0)
X = RANDOM.randn(200, 3).round(1).astype(np.float32)
Y = X[:, 0] * X[:, 1] + RANDOM.randn(200)


def rows_of(model, output="prediction", rounds=None):
    return prepare(model, output, rounds).rows.table


@pytest.mark.parametrize("kind", KINDS)
def test_xgboost_conforms_and_every_leaf_is_reached(kind):
    booster = trained(kind)
    for output, port in [
        ("prediction", port_of(booster)),
        ("margin", port_of(booster, output_margin=True)),
        ("prediction", lambda rows: booster.inplace_predict(rows, validate_features=False)),
    ]:
        report = check_port(booster, port, output)
        assert (report.verdict, report.findings) == ("conforms", [])
    assert report.splits.reached == report.splits.reachable > 0
    assert report.leaves.reached == report.leaves.reachable


def test_every_objective_has_the_link_that_the_audit_gives_it():
    for name, objective in OBJECTIVES.items():
        assert np.allclose(LINKS.get(name, Link()).predict(X), objective.link.predict(X)), name


@pytest.mark.parametrize("order", ["backwards", "by size", "by sign", "in pairs", "float64"])
def test_the_trees_may_be_added_in_any_order_and_either_precision(order):
    model = read_model(trained(rounds=100, depth=3))

    def port(rows):
        terms = leaf_values(model, rows)[..., 0].astype(np.float32)
        terms = np.vstack([np.full(len(rows), model.intercept[0], np.float32), terms])
        if order == "float64":  # from the decimals in the file
            return terms.astype(str).astype(float).sum(axis=0)
        if order == "in pairs":
            return np.ascontiguousarray(terms.T).sum(axis=1)
        keys = {"backwards": -np.indices(terms.shape)[0], "by size": -abs(terms), "by sign": terms}
        return np.take_along_axis(terms, keys[order].argsort(axis=0), 0).cumsum(axis=0)[-1]

    assert check_port(model, port).ok


def test_a_port_may_have_its_own_exp():
    def exp(x):
        return np.exp2(x * np.float32(np.log2(np.e)))

    def sigmoid(x):
        larger = 1 / (1 + exp(-abs(x)))
        return np.where(x < 0, 1 - larger, larger)

    def softmax(x):
        return exp(x) / exp(x).sum(axis=1, keepdims=True)

    for kind, link in [("count:poisson", exp), ("binary:logistic", sigmoid), ("forest", softmax)]:
        booster = trained(kind, rounds=30)
        margins = port_of(booster, output_margin=True)
        assert check_port(booster, lambda rows: link(margins(rows))).ok, kind  # noqa: B023


@pytest.mark.parametrize("kind", ["exact", "categories"])
def test_each_split_meets_its_boundary_and_a_missing_value(kind):
    """Unless a split above it, on the same feature, turns that value away."""
    model = read_model(trained(kind))
    table = rows_of(model)
    for tree in model.trees:
        rows = rows_by_node(tree, table)
        for node in tree.splits.tolist():
            feature, at = tree.feature[node], tree.threshold[node]
            wanted = [step(at, -np.inf), at, step(at), 0, np.finfo(np.float32).max]
            if node in tree.categories:
                wanted = range(len(model.category_names[feature]) + 1)
            tried = table[rows[node][:1]].repeat(len(wanted) + 1, axis=0)
            tried[:, feature] = [*wanted, np.nan]
            possible = tried[rows_by_node(tree, tried)[node], feature]
            assert set(map(str, possible)) <= set(map(str, table[rows[node], feature]))


def test_one_row_serves_many_trees_and_the_rows_depend_on_the_model_alone():
    booster = trained("binary:logistic", rounds=100, depth=3)
    table = rows_of(booster)
    assert len(table) < sum(len(tree.nodes) for tree in read_model(booster).trees)
    again = rows_of(booster.save_raw("ubj"), output="margin", rounds=3)
    assert np.array_equal(table, again, equal_nan=True)


def test_the_report_counts_dead_nodes_and_lists_close_splits():
    dead = Split(0, Leaf(1, 1), Leaf(2, 1), 1, 2, threshold=5, missing_left=True)
    close = Split(1, Leaf(3, 1), Leaf(step(3), 1), 1, 2)
    model = build_model([Split(0, dead, close, 1, 4, threshold=1)], "reg:squarederror", 0, 2)
    report = check_port(model, lambda rows: np.where(rows[:, 0] < 1, 1, 3))
    assert report.ok
    assert report.to_dict()["leaves"] == {"total": 4, "reachable": 3, "reached": 3}
    assert (0, 2) in report.close_splits and (0, 0) not in report.close_splits
    assert "tree 0, node 2" in report.not_checked[0]


@pytest.mark.parametrize("kind", ["reg:squarederror", "binary:logistic", "reg:gamma", "forest"])
def test_the_smallest_fault_shows_in_every_leaf(kind):
    booster = trained(kind, rounds=2, depth=2)
    check = prepare(booster, "prediction", None)
    smallest = check.judge(port_of(booster)(check.rows.table)).smallest_fault
    assert 0 < smallest < 2e-5
    for leaf in read_model(booster).trees[1].leaves.tolist():

        def change(trees, leaf=leaf):
            trees[1]["split_conditions"][leaf] += smallest * (-1) ** leaf

        assert not check.judge(edited(booster, change)(check.rows.table)).ok


@pytest.mark.parametrize("library", [xgboost, veriboost])
def test_an_estimator_means_its_best_round_and_its_missing_marker(library):
    model = library.XGBRegressor(n_estimators=30, early_stopping_rounds=2, missing=0, n_jobs=1)
    model.fit(X[:150], Y[:150], eval_set=[(X[150:], Y[150:])], verbose=False)
    booster = model.get_booster()
    assert check_port(model, model.predict).rounds == model.best_iteration + 1 < 30
    assert check_port(model, model.predict).ok
    assert check_port(booster, model.predict).cause.name == "zero+rounds"
    assert check_port(booster, model.predict, rounds=model.best_iteration + 1, missing=0).ok


def test_a_model_without_trees_or_splits_is_checked():
    for rounds, gamma in [(0, 0), (2, 1e9)]:
        booster = xgboost.train({"gamma": gamma}, xgboost.DMatrix(X, Y), rounds)
        assert check_port(booster, port_of(booster)).ok
        assert check_port(booster, lambda rows: np.ones(len(rows))).cause.name == "intercept"


def test_the_users_rows_are_checked_too():
    booster, odd = trained(), np.float32([[0.123, 1, 2, 3, 4]])

    def port(rows):
        return port_of(booster)(rows) + (rows[:, 0] == odd[0, 0])

    assert check_port(booster, port).ok
    report = check_port(booster, port, X=odd)
    assert (report.wrong_rows, report.example.row_id) == (1, report.rows - 1)


def test_a_port_may_overwrite_its_rows():
    def port(rows):
        answers = port_of(trained())(rows)
        rows[:] = 0
        return answers

    assert check_port(trained(), port).ok


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"output": "probability"}, "output must be"),
        ({"rounds": 7}, "from 1 to the model's 6"),
        ({"rounds": 0}, "from 1 to"),
        ({"rounds": 1.5}, "from 1 to"),
        ({"predict": [1.0]}, "must be a function"),
        ({"X": X}, "has 3 features"),
        ({"missing": "none"}, "missing must"),
        ({"model": build_model([Leaf(np.inf, 1)], "reg:squarederror", 0, 1)}, "no finite margin"),
        ({"model": build_model([Leaf(1, 1)], "reg:other", 0, 1)}, "unknown objective"),
        ({"model": build_model([Leaf(1, 1)], "reg:squarederror", 0, 2**30)}, "too many"),
    ],
)
def test_bad_input_is_refused_before_the_port_runs(arguments, message):
    with pytest.raises(InputError, match=message):
        check_port(**{"model": trained(), "predict": pytest.fail} | arguments)
