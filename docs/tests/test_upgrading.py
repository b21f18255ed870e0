"""The tables of docs/upgrading.md: each change moves predictions, and each remedy undoes it."""

import gzip
import json

import numpy as np
import pytest
import veriboost
from auditing.record_releases import FOLDER, PARAMETERS, table
from veriboost_conformance import compare
from veriboost_conformance.models import read_model

RANDOM = np.random.RandomState(0)
X = RANDOM.randint(0, 20, (400, 4)).astype("f4")
Y = X[:, 0] / 5 + np.sin(X[:, 1]) + RANDOM.rand(400) + 2
PAIRS = {"objective": "rank:ndcg", "lambdarank_pair_method": "mean"}

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # of the quirks that are tested


def fit(dialect, params):
    objective = params.get("objective", "")
    is_binary = objective.startswith(("binary:", "rank:")) or "scale_pos_weight" in params
    labels = Y > 5 if is_binary else Y.round() % 3 if "num_class" in params else Y
    queries = np.arange(400) // 20 if objective.startswith("rank:") else None
    matrix = veriboost.DMatrix(X, labels, qid=queries)
    return veriboost.train({"dialect": dialect, "nthread": 1, **params}, matrix, 4)


def largest_change(old, new, rows=X):
    return compare(old, new, rows).prediction_change.largest


@pytest.mark.parametrize(
    ("old", "new", "params"),
    [
        ("3.4", "3.5", {"objective": "multi:softprob", "num_class": 3}),
        ("3.4", "3.5", {"objective": "count:poisson"}),
        ("3.4", "3.5", {"objective": "reg:gamma"}),
        ("3.4", "3.5", {"objective": "reg:pseudohubererror"}),
        ("3.4", "3.5", {"objective": "reg:tweedie", "tweedie_variance_power": 1.2}),
        ("3.4", "3.5", {"scale_pos_weight": 3}),
        ("3.4", "3.5", {"colsample_bynode": 0.5, "min_child_weight": 50}),
        ("3.4", "3.5", PAIRS),
        ("3.2", "3.4", {"max_bin": 8}),
        ("3.2", "3.4", {"subsample": 0.7}),
        ("3.2", "3.4", {"colsample_bytree": 0.5}),
        ("3.2", "3.4", PAIRS),
        ("3.2", "3.4", {"alpha": 5, "max_delta_step": 0.5}),
    ],
)
def test_a_listed_change_moves_predictions(old, new, params):
    assert largest_change(fit(old, params), fit(new, params)) > 1e-3


@pytest.mark.parametrize("objective", ["reg:squarederror", "binary:logistic"])
def test_the_usual_objectives_are_not_affected(objective):
    params = {"objective": objective}
    assert largest_change(fit("3.2", params), fit("3.5", params)) == 0


@pytest.mark.parametrize(
    "objective", ["binary:logitraw", "reg:squaredlogerror", "reg:absoluteerror"]
)
def test_the_old_intercept_brings_the_old_predictions_back(objective):
    params = {"objective": objective, "max_depth": 2}
    old = fit("3.4", params)
    assert largest_change(old, fit("3.5", params)) > 0
    assert largest_change(old, fit("3.5", params | intercept_of(old))) == 0


def intercept_of(model):
    return {"base_score": float(read_model(model).intercept[0])}


@pytest.mark.parametrize(("release", "entry"), [("1.7.6", 4), ("2.1.4", 1)])
def test_the_old_intercept_brings_back_the_model_of_an_old_release(release, entry):
    old = json.loads(gzip.decompress((FOLDER / f"{release}.json.gz").read_bytes()))[entry]["model"]
    rows, labels = table()
    params = PARAMETERS[entry] | {"dialect": "3.2"}
    for stated, is_back in (({}, False), (intercept_of(old), True)):
        new = veriboost.train(params | stated, veriboost.DMatrix(rows, labels), 4)
        assert (largest_change(old, new, rows) == 0) == is_back
