"""Dropout, gradient-based sampling, updating, unbiased ranking and vector leaves against xgboost.

As in test_recorded.py, each release's results are kept as digests. To record the installed one:

    python reference/tests/test_training_modes.py
"""

import json
import sys

import pytest
import veriboost_reference as ref
from modes_problems import staged_problem
from test_recorded import RECORDED, VERSIONS, digest, installed_version, matrix, singles

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="recorded from Linux builds"),
    pytest.mark.filterwarnings("ignore::UserWarning"),
]

SEEDS = range(75)
REFUSED = "refused"


def in_singles(value):
    """Round every number of a document, those in strings too."""
    if isinstance(value, dict):
        return {name: in_singles(item) for name, item in value.items()}
    if isinstance(value, list):
        return [in_singles(item) for item in value]
    if isinstance(value, str) and value.lstrip("[-")[:1].isdigit():
        return in_singles(json.loads(value))
    return value if isinstance(value, str) else repr(*singles([value]))


def without_pruned(tree):
    """Leave out what xgboost's arrays still hold of the splits that pruning has undone."""
    left, right, ids = tree["left_children"], tree["right_children"], [0]
    for i in ids:
        ids += [left[i], right[i]] if left[i] != -1 else []
    splits = [i for i in ids if left[i] != -1]
    of_nodes = [
        "base_weights",
        "left_children",
        "right_children",
        "split_conditions",
        "sum_hessian",
    ]
    of_splits = ["default_left", "loss_changes", "split_indices", "split_type"]
    sets = zip(
        *(tree[f"categories_{name}"] for name in ("nodes", "segments", "sizes")), strict=True
    )
    return (
        {name: [tree[name][i] for i in ids] for name in of_nodes}
        | {name: [tree[name][i] for i in splits] for name in of_splits}
        | {"sets": [[i, tree["categories"][at : at + size]] for i, at, size in sets if i in splits]}
    )


def outcome(text, predictions, scores, stages):
    learner = json.loads(text)["learner"]
    booster = learner["gradient_booster"]
    model = booster.get("gbtree", booster)["model"]
    model.pop("cats", None)  # the names of categories, which the reference is never given
    if any(params["tree_method"] == "exact" or "updater" in params for params, _, _ in stages):
        model["trees"] = [t if "leaf_weights" in t else without_pruned(t) for t in model["trees"]]
    scores = [[round(score, 5) for score in history] for history in scores.values()]
    return in_singles({"learner": learner, "predictions": predictions, "scores": scores})


def reference_model(version, columns, stages):
    model = None
    for params, data, rounds in stages:
        keywords = vars(data) | columns | {"evals": [(data, "all")], "xgb_model": model}
        model = ref.train(params | {"dialect": version}, num_boost_round=rounds, **keywords)
    return model


def reference_outcome(version, columns, stages):
    try:
        model = reference_model(version, columns, stages)
    except ValueError:
        return REFUSED
    predictions = model.predict(stages[0][1].rows)
    return outcome(model.to_json(), predictions, model.evals_result["all"], stages)


def xgboost_model(columns, stages):
    import xgboost as xgb

    saved, scores = None, {}
    for params, data, rounds in stages:
        booster = xgb.train(
            params | {"nthread": 1, "verbosity": 0},
            matrix(data, columns),
            rounds,
            evals=[(matrix(data, columns), "all")],
            evals_result=scores,
            verbose_eval=False,
            xgb_model=saved,
        )
        saved = booster.save_raw("json")
    return booster, scores["all"]


def xgboost_outcome(columns, stages):
    import xgboost as xgb

    try:
        booster, scores = xgboost_model(columns, stages)
    except xgb.core.XGBoostError:
        return REFUSED
    predictions = booster.predict(matrix(stages[0][1], columns)).tolist()
    return outcome(booster.save_raw("json"), predictions, scores, stages)


def record():
    version = installed_version()
    return [digest(xgboost_outcome(*staged_problem(seed, version))) for seed in SEEDS]


def path_of(version):
    return RECORDED / f"modes-{version}.json"


@pytest.mark.parametrize("version", VERSIONS)
def test_models_predictions_and_refusals_are_those_of_xgboost(version):
    expected = json.loads(path_of(version).read_text())
    assert expected.count(digest(REFUSED)) < len(SEEDS) / 3
    for seed in SEEDS:
        problem = staged_problem(seed, version)
        assert digest(reference_outcome(version, *problem)) == expected[seed], (seed, problem)


def test_the_record_is_what_the_installed_xgboost_gives():
    if installed_version() not in VERSIONS:
        pytest.skip("no record of this release")
    assert record() == json.loads(path_of(installed_version()).read_text())


if __name__ == "__main__":
    path_of(installed_version()).write_text(json.dumps(record(), indent=0) + "\n")
