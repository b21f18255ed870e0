"""`explain` on a row ends at the library's own prediction."""

import json
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.ensemble import HistGradientBoostingClassifier
from veriboost_conformance import explain, oracle

ROWS = (0, 1, 59)
QUANTILES = {"objective": "reg:quantileerror", "quantile_alpha": [0.49, 0.5, 0.51], "eta": 1}
EXPECTILES = {"objective": "reg:expectileerror", "expectile_alpha": [0.2, 0.8]}


@pytest.fixture(scope="module")
def data():
    random = np.random.RandomState(0)
    X = pd.DataFrame(random.rand(60, 2).round(1), columns=["a", "b"])
    X["c"] = pd.Categorical(random.choice(list("uvwxy"), 60))
    classes = np.digitize(X["a"] + (X["c"] == "v") / 2 + random.rand(60) / 2, [0.6, 1])
    X.loc[::5, "a"] = np.nan
    return X, classes


def follow(params, X, y, **extras):
    """Check some rows against xgboost, and return the last one's explanation."""
    matrix = xgboost.DMatrix(X, y, enable_categorical=True, **extras)
    model = xgboost.train(params | {"nthread": 1}, matrix, 4)
    matrix = xgboost.DMatrix(X, enable_categorical=True, **extras)
    leaves, margins, predictions = (
        model.predict(matrix, **kind).reshape(len(X), -1)
        for kind in ({"pred_leaf": True}, {"output_margin": True}, {})
    )
    for row in ROWS:
        result = explain(model, X, y, params, row=row, **extras)
        assert [step.node for step in result.steps] == leaves[row].tolist()
        if "rate_drop" not in params:  # DART adds its trees in another way
            assert result.margin == margins[row].tolist()
        assert result.prediction == pytest.approx(predictions[row].tolist(), rel=1e-6)
    new = explain(model, X[row:], row=0, **{name: own[row:] for name, own in extras.items()})
    assert (new.verdict, new.cause.name) == ("inconclusive", "unlabelled")
    assert (new.margin, new.prediction) == (result.margin, result.prediction)
    return result


@pytest.mark.parametrize(
    "objective",
    [
        *("reg:squarederror", "reg:logistic", "reg:gamma", "reg:tweedie", "count:poisson"),
        *("binary:logistic", "binary:logitraw", "binary:hinge", "survival:cox"),
        *("multi:softprob", "multi:softmax"),
    ],
)
def test_a_row_reaches_xgboosts_leaves_margin_and_prediction(data, objective):
    X, classes = data
    params, y = {"objective": objective}, (classes + 1) / 4
    if objective.startswith("multi:"):
        params, y = params | {"num_class": 3}, classes
    result = follow(params, X, classes // 2 if objective.startswith("binary:") else y)
    assert result.verdict == "conforms"
    assert all(abs(s.leaf.stored - s.leaf.derived) <= s.leaf.bound < 1e-5 for s in result.steps)


@pytest.mark.parametrize("params", [QUANTILES, *[EXPECTILES] * (oracle.DIALECT != "3.2")])
def test_outputs_that_depend_on_each_other(data, params):
    result = follow(params, data[0], data[1] + np.random.RandomState(1).rand(60))
    assert len(result.prediction) == len(result.start) > 1


def test_a_base_margin_takes_the_intercepts_place(data):
    result = follow({}, *data, base_margin=np.arange(60) / 4)
    assert (result.ok, result.start) == (True, [59 / 4])
    assert "its base margin" in str(result)


@pytest.mark.filterwarnings("ignore:(?s).*(deprecated|manually specified)")
def test_a_prediction_is_followed_even_where_its_leaves_cannot_be_derived(data):
    result = follow(
        {"booster": "dart", "rate_drop": 0.9, "updater": "grow_quantile_histmaker"}, *data
    )
    assert (result.verdict, result.steps[0].leaf.derived) == ("inconclusive", None)


def test_a_changed_leaf_violates_for_the_rows_that_reach_it(data):
    X, y = data
    model = xgboost.train({"nthread": 1}, xgboost.DMatrix(X, y, enable_categorical=True), 2)
    leaves = model.predict(xgboost.DMatrix(X, enable_categorical=True), pred_leaf=True)[:, 1]
    document = json.loads(model.save_raw("json"))
    tree = document["learner"]["gradient_booster"]["model"]["trees"][1]
    tree["split_conditions"][int(leaves[0])] += 0.01
    other = int(np.argmax(leaves != leaves[0]))
    assert explain(document, X, y, {}, row=0).verdict == "violates"
    assert explain(document, X, y, {}, row=other).verdict == "conforms"


@pytest.mark.parametrize(
    "estimator",
    [
        lightgbm.LGBMClassifier(n_estimators=3, min_child_samples=5, verbose=-1, n_jobs=1),
        HistGradientBoostingClassifier(max_iter=3, min_samples_leaf=5),
    ],
)
def test_a_relatives_row_reaches_its_prediction(data, estimator):
    X, y = data[0].drop(columns="c"), np.array(["low", "middle", "high"])[data[1]]
    probabilities = estimator.fit(X, y).predict_proba(X)
    for row in ROWS:
        result = explain(estimator, X, y, row=row)
        assert result.ok
        for own in (result, explain(estimator, X, row=row)):
            assert own.prediction == pytest.approx(probabilities[row].tolist(), rel=1e-12)


@pytest.mark.parametrize(
    ("names", "text"),
    [
        (["a", "b"], "New houses;;\nid;B;a\n7;0,5;0,1\n8;0,2;0,9\n"),
        (None, "New houses,\nx,y\n0.1,0.5\n0.9,0.2\n"),
        (None, ",0,1\n0,0.1,0.5\n1,0.9,0.2\n"),
    ],
)
def test_the_command_follows_a_row_of_a_file_with_no_labels(command, data, names, text):
    matrix = xgboost.DMatrix(data[0][["a", "b"]].to_numpy(), data[1], feature_names=names)
    model = xgboost.train({"nthread": 1}, matrix, 3)
    model.save_model("model.json")
    Path("new.csv").write_text(text)
    code, out, _ = command("explain model.json new.csv --row 1 --json row.json --html row.html")
    assert (code, out.split()[0], "derived" in out) == (3, "inconclusive", False)
    expected = model.inplace_predict(np.array([[0.9, 0.2]])).tolist()
    assert json.loads(Path("row.json").read_text())["prediction"] == expected

    assert "--target" in command("explain model.json new.csv --tree 0")[2]
    Path("new.csv").write_text("0.1,0.5\n0.9,0.2\n")  # its first row must not pass for a header
    code, _, error = command("explain model.json new.csv --row 0")
    assert (code, ("no column 'b'" if names else "holds numbers") in error) == (2, True)
