"""Dropout, gradient-based sampling, updating, unbiased ranking and vector leaves against xgboost.

As in test_recorded.py, each release's results are kept as digests. To record the installed one,
on Linux or on Windows:

    python reference/tests/test_training_modes.py
"""

import json
import sys

import pytest
import veriboost_reference as ref
from modes_problems import MODES, staged_problem
from test_recorded import (
    RECORDED,
    VERSIONS,
    digest,
    installed_version,
    matrix,
    singles,
    xgboost_model,
)
from veriboost_reference.platforms import HOST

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


def reference_model(version, columns, stages, platform=None):
    model = None
    for params, data, rounds in stages:
        keywords = vars(data) | columns | {"evals": [(data, "all")], "xgb_model": model}
        params = params | {"dialect": version, "platform": platform}
        model = ref.train(params, num_boost_round=rounds, **keywords)
    return model


def reference_outcome(version, columns, stages, platform=None):
    try:
        model = reference_model(version, columns, stages, platform)
    except ValueError:
        return REFUSED
    predictions = model.predict(stages[0][1].rows)
    return outcome(model.to_json(), predictions, model.evals_result["all"], stages)


def xgboost_stages(columns, stages):
    saved = None
    for params, data, rounds in stages:
        booster, scores = xgboost_model(params, data, rounds, columns, saved)
        saved = booster.save_raw("json")
    return booster, scores


def xgboost_outcome(columns, stages):
    import xgboost as xgb

    try:
        booster, scores = xgboost_stages(columns, stages)
    except xgb.core.XGBoostError:
        return REFUSED
    predictions = booster.predict(matrix(stages[0][1], columns)).tolist()
    return outcome(booster.save_raw("json"), predictions, scores, stages)


def record():
    version = installed_version()
    return [digest(xgboost_outcome(*staged_problem(seed, version))) for seed in SEEDS]


def path_of(version, platform):
    return RECORDED / f"modes-{platform}-{version}.json"


@pytest.mark.parametrize(
    ("version", "platform"), [*((version, "linux") for version in VERSIONS), ("3.5", "windows")]
)
def test_models_predictions_and_refusals_are_those_of_xgboost(version, platform):
    expected = json.loads(path_of(version, platform).read_text())
    assert expected.count(digest(REFUSED)) < len(SEEDS) / 3
    for seed in SEEDS:
        problem = staged_problem(seed, version)
        if platform == "windows" and "tileerror" in problem[1][0][0]["objective"]:
            continue  # quantiles and expectiles call functions of Windows that are not imitated
        result = reference_outcome(version, *problem, platform)
        assert digest(result) == expected[seed], (seed, problem)


@pytest.fixture
def version():
    if installed_version() not in VERSIONS:
        pytest.skip("the reference does not follow this release")
    return installed_version()


def test_the_record_is_what_the_installed_xgboost_gives(version):
    assert record() == json.loads(path_of(version, "linux").read_text())


def examples(mode, version):
    """Return the first few problems of a mode that the release does not refuse."""
    digests = json.loads(path_of(version, "linux").read_text())
    seeds = [seed for seed in SEEDS[MODES.index(mode) :: 5] if digests[seed] != digest(REFUSED)]
    return [staged_problem(seed, version) for seed in seeds[:4]]


@pytest.mark.parametrize("mode", ["dropout", "update", "unbiased", "vector"])
def test_xgboost_loads_the_file_and_uses_the_model_alike(mode, version):
    """SHAP values are not bit for bit: xgboost adds them up in single precision."""
    import numpy as np
    import xgboost as xgb

    for columns, stages in examples(mode, version):
        model, data = reference_model(version, columns, stages), stages[0][1]
        loaded = xgb.Booster({"nthread": 1}, model_file=bytearray(model.to_json(), "utf-8"))
        features, last = matrix(data, columns), (len(model.rounds) - 1, 0)
        for kind in ({}, {"iteration_range": last}):
            assert model.predict(data.rows, **kind) == loaded.predict(features, **kind).tolist()
        gains = {"importance_type": "total_gain"}
        assert model.get_score(**gains) == loaded.get_score(**gains)
        if version == "3.2" and mode in ("update", "vector"):
            continue  # it has no SHAP values for vector leaves, nor for a node without rows
        for kind in ({"pred_contribs": True}, {"pred_interactions": True}):
            shares = np.array(model.predict(data.rows, **kind))
            assert shares == pytest.approx(loaded.predict(features, **kind), abs=2e-5)


def test_early_stopping_counts_the_earlier_rounds(version):
    import xgboost as xgb

    data = ref.Dataset([[i] for i in range(6)], [0, 5, 1, 7, 2, 9])
    held_out = ref.Dataset(data.rows, [2, 4, 3, 5, 3, 6])
    first = ref.train({}, data.rows, data.labels, 2)
    more = {"num_boost_round": 20, "early_stopping_rounds": 2}
    model = ref.train({}, data.rows, data.labels, evals=[(held_out, "e")], xgb_model=first, **more)
    booster = xgb.train(
        {"nthread": 1},
        matrix(data, None),
        evals=[(matrix(held_out, None), "e")],
        xgb_model=bytearray(first.to_json(), "utf-8"),
        verbose_eval=False,
        **more,
    )
    assert 2 <= model.best_iteration == booster.best_iteration
    assert len(model.rounds) == booster.num_boosted_rounds() < 22


if __name__ == "__main__":
    path = path_of(installed_version(), HOST.name)
    path.write_text(json.dumps(record(), indent=0) + "\n", newline="\n")
