"""What connects an outside library to the suite: the builder, minimal models, example adapters."""

import json
import re
import sys
import types
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import xgboost
from implementations.right import Float64
from veriboost_conformance.models import read_model
from veriboost_conformance.suite import Leaf, Split, build_model, runner
from veriboost_conformance.suite.implementations import load
from veriboost_conformance.suite.registry import PROPERTIES

ADAPTERS = Path(__file__).parents[1] / "adapters"
KEYS = ["left_children", "right_children", "split_indices", "split_conditions"]
KEYS += ["default_left", "loss_changes", "sum_hessian"]


def loaded(document):
    return xgboost.Booster(model_file=bytearray(json.dumps(document).encode()))


def stump(**test):
    return Split(0, Leaf(-1, 1), Leaf(1, 1), gain=2, cover=2, **test)


@pytest.mark.parametrize("equal_goes_left", [False, True])
@pytest.mark.parametrize("threshold", [0.1, 0.7, 0.5, 0.0, -1e-50, 1e300, -1e300, np.inf])
def test_a_built_split_parts_float32_values_as_its_test_does(threshold, equal_goes_left):
    root = stump(threshold=threshold, equal_goes_left=equal_goes_left)
    booster = loaded(build_model([root], "reg:squarederror", 0, 1))
    largest = float(np.finfo("f4").max)
    near = np.float32(np.clip(threshold, -largest, largest))
    values = np.append(near, np.nextafter(near, np.float32([-largest, largest])))
    goes_left = (np.less_equal if equal_goes_left else np.less)(values.astype(float), threshold)
    assert booster.inplace_predict(values[:, None]).tolist() == np.where(goes_left, -1, 1).tolist()


@pytest.mark.parametrize(
    "objective", ["binary:logistic", "multi:softprob", "count:poisson", "reg:gamma", "reg:tweedie"]
)
def test_xgboost_and_the_audit_load_a_built_model(objective):
    classes = 3 if objective == "multi:softprob" else 0
    roots = [stump(categories=[2, 0], missing_left=True)] * max(classes, 1)
    document = build_model(roots, objective, 0.5, 1, classes)
    assert read_model(document).load_fault is None
    leaves = loaded(document).predict(xgboost.DMatrix([[0], [1], [2], [np.nan]]), pred_leaf=True)
    assert leaves.reshape(4, -1)[:, 0].tolist() == [2, 1, 2, 1]


def renumbered(tree):
    """Keep the root, and number the other nodes backwards."""
    order = [0, *range(len(tree["left_children"]) - 1, 0, -1)]
    moved = {key: [tree[key][node] for node in order] for key in KEYS}
    for key in ("left_children", "right_children"):
        moved[key] = [order[child] if child > 0 else -1 for child in moved[key]]
    return moved


def passes(monkeypatch, module, name):
    monkeypatch.setitem(sys.modules, "candidate", module)
    monkeypatch.setattr(runner, "SHRINK_TRIES", 0)
    return runner.run_property(PROPERTIES[name], load("candidate"), "quick", 0)


@pytest.mark.parametrize("form", [dict, json.dumps, lambda model: json.dumps(model).encode()])
@pytest.mark.parametrize("name", ["softmax_conforms", "only_the_order_of_values_matters"])
def test_a_minimal_model_with_any_node_ids_passes(monkeypatch, form, name):
    class Minimal(Float64):
        def train(self, params, *arguments):
            trees = super().train(params, *arguments)["learner"]["gradient_booster"]["model"][
                "trees"
            ]
            learner = {
                "objective": {"name": params["objective"]},
                "learner_model_param": {"base_score": str(params["base_score"])},
                "gradient_booster": {"model": {"trees": list(map(renumbered, trees))}},
            }
            return form({"learner": learner})

    outcome = passes(monkeypatch, Minimal(), name)
    assert outcome.status == "passed", outcome.message


@pytest.mark.parametrize(("declared", "status"), [([], "failed"), (["float32_sums"], "passed")])
def test_sums_in_float32_pass_once_declared(monkeypatch, declared, status):
    class Float32Sums(Float64):
        SUPPORTS = Float64.SUPPORTS.union(declared)

        def sums(self, rows):
            whole, others = (np.float32(self.g), np.delete(np.float32(self.g), rows))
            return float(sum(whole, np.float32(0)) - sum(others, np.float32(0))), self.h[rows].sum()

    outcome = passes(monkeypatch, Float32Sums(), "sample_weight_conforms")
    assert outcome.status == status, outcome.message


def like_xgboost(**changes):
    module = types.ModuleType("candidate")
    vars(module).update(
        {name: getattr(xgboost, name) for name in xgboost.__all__ if name != "dask"}, **changes
    )
    return module


def test_a_module_is_asked_only_about_the_api_that_it_has(monkeypatch):
    module = like_xgboost(train=lambda params, data, rounds: xgboost.train(params, data, rounds))
    del module.cv
    for name, need in [
        ("a_continued_model_conforms", "needs train(xgb_model)"),
        ("cross_validation_scores_a_model_of_each_fold", "needs cv"),
    ]:
        outcome = passes(monkeypatch, module, name)
        assert (outcome.status, outcome.message) == ("unsupported", need)


def with_booster(**methods):
    booster = type("Booster", (xgboost.Booster,), methods)

    def train(*arguments, **keywords):
        trained = xgboost.train(*arguments, **keywords)
        trained.__class__ = booster
        return trained

    return {"train": train}


def first_round_for_one_row(self, data, **keywords):
    return xgboost.Booster.inplace_predict(self, data, iteration_range=(0, int(len(data) == 1)))


def from_round_zero(self, data, iteration_range=(0, 0)):
    return xgboost.Booster.predict(self, data, iteration_range=(0, iteration_range[1]))


def restarting(params, data, rounds, xgb_model=None):
    if xgb_model is not None:  # the old trees are kept, but their margins are not used
        data.set_base_margin(xgb_model.predict(data, output_margin=True) * 0)
    return xgboost.train(params, data, rounds, xgb_model=xgb_model)


def scoring_the_first_rows(params, data, rounds, evals=(), **keywords):
    evals = [(matrix.slice(range(4096)), name) for matrix, name in evals]
    return xgboost.train(params, data, rounds, evals=evals, **keywords)


class UnweightedRegressor(xgboost.XGBRegressor):
    def fit(self, X, y, **_):
        return super().fit(X, y)


WRONG_MODULES = {
    "inplace_predictions_follow_from_the_model": with_booster(
        inplace_predict=first_round_for_one_row
    ),
    "a_range_of_rounds_predicts_with_its_trees": with_booster(predict=from_round_zero),
    "a_model_of_binned_data_conforms": {
        "QuantileDMatrix": lambda data, label, **_: xgboost.QuantileDMatrix(data, label)
    },
    "a_continued_model_conforms": {"train": restarting},
    "a_saved_model_loads_whole": {
        "Booster": lambda model_file: xgboost.Booster(model_file=model_file)[:1]
    },
    "metrics_of_a_large_table_follow_from_its_predictions": {"train": scoring_the_first_rows},
    "cross_validation_scores_a_model_of_each_fold": {
        "cv": lambda params, data, rounds, folds: xgboost.cv(params, data, rounds, nfold=len(folds))
    },
    "an_estimator_conforms_and_predicts_by_its_model": {"XGBRegressor": UnweightedRegressor},
}


@pytest.mark.parametrize("name", WRONG_MODULES)
def test_each_law_of_the_api_rejects_a_wrong_module(monkeypatch, name):
    outcome = passes(monkeypatch, like_xgboost(**WRONG_MODULES[name]), name)
    assert outcome.status == "failed", outcome.message


@pytest.mark.parametrize("library", ["lightgbm", "scikit_learn"])
def test_an_example_adapter_fails_only_as_expected(command, library):
    files = f"{ADAPTERS / library}_adapter.py --expected-failures {ADAPTERS / library}_failures.txt"
    code, out, errors = command(f"suite --implementation {files} --profile ci --json report.json")
    assert code == 0, out
    assert "but passed" not in out
    results = json.loads(Path("report.json").read_text())["properties"]
    assert all("Traceback" not in result["message"] for result in results)
    # With no terminal, each property gets a line.
    assert len(re.findall(r"^\d+/\d+ \w+ on ", errors, re.MULTILINE)) == len(results)


@pytest.mark.parametrize("name", ["squared_error", "logistic", "alpha", "gamma", "sample_weight"])
def test_lightgbm_conforms_where_no_node_lies_below_another(name):
    """So the reason for most of its expected failures is their whole reason."""
    lightgbm, prop = load(str(ADAPTERS / "lightgbm_adapter.py")), PROPERTIES[f"{name}_conforms"]
    stumps = prop.examples(lightgbm.supports).map(lambda p: p.with_params(max_depth=1))
    outcome = runner.run_property(replace(prop, examples=stumps), lightgbm, "quick", 0)
    assert outcome.status == "passed", outcome.message
