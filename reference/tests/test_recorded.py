"""The xgboost dialects against results recorded from the real releases.

Only one xgboost can be installed at a time, so each result is kept as a digest in
`recorded/`. One test checks the installed release against its file. To record it afresh:

    python reference/tests/test_recorded.py
"""

import hashlib
import json
import math
import random
import sys
from pathlib import Path

import pytest
import veriboost_reference as ref
from further_problems import NOT_IN_3_2, OBJECTIVES, further_problem
from veriboost_reference.arithmetic.float32 import f32
from veriboost_reference.dialects import DIALECTS
from veriboost_reference.method.sketch import present

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="recorded from Linux builds")

RECORDED = Path(__file__).parent / "recorded"
VERSIONS = ["3.2", "3.4", "3.5"]
METRICS = {
    "reg:squarederror": ["rmse", "mae", "mape"],
    "binary:logistic": ["logloss", "error", "error@0.3", "auc", "aucpr"],
    "multi:softprob": ["mlogloss", "merror", "auc", "aucpr"],
    "multi:softmax": ["mlogloss"],
}
OPTIONS = {
    "alpha": [0.1, 1],
    "base_score": [0.25],
    "colsample_bylevel": [0.5, 0.8],
    "colsample_bynode": [0.5, 0.8],
    "colsample_bytree": [0.5, 0.8],
    "eta": [0.1, 1],
    "gamma": [0.1, 0.5, 2],
    "grow_policy": ["lossguide"],
    "lambda": [0, 0.5, 3.61],
    "max_bin": [2, 3, 5, 8],
    "max_delta_step": [0.3, 9],
    "max_depth": [1, 2, 3],
    "max_leaves": [1, 3, 4],
    "num_parallel_tree": [2],
    "scale_pos_weight": [0.5, 3.89],
    "seed": [42, -3],
    "seed_per_iteration": [True],
    "subsample": [0.5, 0.9],
}


def random_column(draw, count):
    value = draw.choice(
        [
            lambda: draw.randint(0, 3),
            lambda: draw.randint(-count, count),
            lambda: f32(draw.uniform(-1, 1)),
            lambda: 1 + draw.randint(0, 3) * 2**-23,
            lambda: draw.choice([0, 0, f32(draw.random())]),
        ]
    )
    missing = draw.choice([0, 0, 0, 0.2, 0.2, 0.7])
    return [math.nan if draw.random() < missing else value() for _ in range(count)]


def random_problem(seed):
    draw = random.Random(seed)
    count = draw.choice([3, 8, 12, 20])
    rows = list(zip(*(random_column(draw, count) for _ in range(draw.randint(1, 4))), strict=True))
    objective = draw.choice([*METRICS, "reg:squarederror", "binary:logistic"])
    params = {name: draw.choice(values) for name, values in OPTIONS.items() if draw.random() < 0.3}
    params |= {
        "objective": objective,
        "eval_metric": METRICS[objective],
        "min_child_weight": draw.choice([0, 0, 0.1, 0.5, 1, 4]),
        "tree_method": ["hist", "approx", "exact"][seed % 3],
    }
    if params["tree_method"] == "exact":
        params.pop("colsample_bynode", None)
    if multiclass := objective.startswith("multi"):
        params["num_class"] = 3
    labels = [draw.randint(0, 1 if objective == "binary:logistic" else 2) for _ in rows]
    # Under softmax a weight of 0 leaves a hessian of 1e-16, and sums that depend on their order.
    weights = [1] + [draw.choice([0.3, 1, 2.7, 1 if multiclass else 0]) for _ in rows[1:]]
    margins = [[draw.uniform(-2, 1) for _ in range(3 if multiclass else 1)] for _ in rows]
    data = ref.Dataset(
        rows, labels, draw.choice([None, weights]), draw.choice([None, None, margins])
    )
    return params, data, 2


def chosen_problems():
    six = ref.Dataset([[i, math.nan] for i in range(6)], [0, 1, 0, 1, 1, 1])
    huge = ref.Dataset([[2e38], [3e38], [-3e38], [math.nan]], [0, 5, 9, 20])
    sure = {"objective": "binary:logistic", "min_child_weight": 0, "lambda": 0}
    halves = ref.Dataset([[0], [1]], [0, 1], base_margin=[[-100], [-100]])
    unseen = ref.Dataset([[1], [1], [math.nan], [9]], [0, 0, 8, 1], [1, 1, 1, 0])
    wide = ref.Dataset(
        [[i] for i in range(1536)],
        [900 * (i // 3) + i % 3 * (9 if i < 768 else 1) for i in range(1536)],
    )
    gappy = [[9], [math.nan], [81], [81], [27], [9], [math.nan]]
    outlier = ref.Dataset(gappy, [0, 1, 1, 0, 0, 0, 1])
    started = ref.Dataset(gappy, outlier.labels, base_margin=[[0]] * 7)
    sampled = {"tree_method": "approx", "max_bin": 2, "subsample": 0.4, "seed": 5}
    sampled |= {"min_child_weight": 0}
    etas = [2.5e-05, 7.1e-09, 3.3e-17, 1.2345678901234567e-4, 6.72, 4e16, 3.7e-38]
    alike = ref.Dataset([[0] * 2000, [1] * 2000], [0, 1])
    broad = ref.Dataset([[0, 0, 0, 0], [0, 0, 0, 1], [0, 0, 1, 1]], [0, 5, 6])
    apart = {"interaction_constraints": "[[0, 1], [2, 3]]", "lambda": 0}
    return {f"eta {eta}": ({"eta": eta}, six, 1) for eta in etas} | {
        "many features": ({"colsample_bytree": 0.001}, alike, 2),
        "more features than rows": (apart, broad, 1),
        "more features than rows, exact": (apart | {"tree_method": "exact"}, broad, 1),
        "no rounds": ({"objective": "multi:softprob", "num_class": 2}, six, 0),
        "no rows sampled": ({"subsample": 0, "colsample_bytree": 0}, six, 1),
        "nearly unscaled": (
            {"scale_pos_weight": 1.0000009, "objective": "binary:logistic"},
            six,
            1,
        ),
        "overflowing thresholds": ({"tree_method": "exact"}, huge, 1),
        "overflowing gains": ({}, ref.Dataset(six.rows, [1e30 * y for y in six.labels]), 1),
        "capped sigmoid": (sure | {"max_delta_step": 1}, halves, 1),
        "one class": (sure, ref.Dataset([[0], [1]], [1, 1]), 1),
        "row beyond the bins": ({"eval_metric": "mae"}, unseen, 2),
        "unsampled outlier": (sampled, outlier, 3),
        "unsampled outlier, forest": (sampled | {"num_parallel_tree": 2}, outlier, 3),
        "unsampled outlier, base margin": (sampled, started, 3),
        "a level too wide": ({"max_depth": 0, "lambda": 0, "max_bin": 2048, "gamma": 20}, wide, 1),
    }


def random_sketch(seed):
    draw = random.Random(seed)
    count = draw.choice([1, 2, 4, 7, 9, 13, 20, 35, 70, 150])
    weight = draw.choice(
        [
            lambda: 1,
            lambda: draw.randint(0, 3),
            lambda: draw.random(),
            lambda: draw.choice([0, 0, 0, 0.3]),
            lambda: draw.random() * 2 ** draw.randint(-12, 12),
            lambda: draw.random() * 1e-5,
        ]
    )
    near_count = [max(count + offset, 2) for offset in (-2, -1, 0)]
    max_bin = draw.choice([2, 3, 4, 7, *near_count] if count < 70 else [2, 3, 5])
    weights = [f32(weight()) for _ in range(count)]
    return random_column(draw, count), weights if any(weights) else [1] * count, max_bin


def tied_sketch(seed):
    """In float32 a value's one heavy row swallows the weights that the sort puts after it."""
    draw = random.Random(seed)
    n_values = draw.choice([8, 12])
    rows = list(range(n_values * draw.randint(7, 17)))
    draw.shuffle(rows)
    return [row % n_values for row in rows], [2**24 if row < n_values else 1 for row in rows], 4


PROBLEMS = {f"problem {seed}": random_problem(seed) for seed in range(120)} | chosen_problems()
PROBLEMS |= {f"further problem {seed}": further_problem(seed) for seed in range(270)}
SKETCHES = {f"sketch {seed}": random_sketch(seed) for seed in range(200)}
SKETCHES |= {f"tied sketch {seed}": tied_sketch(seed) for seed in range(20)}


def digest(result):
    return hashlib.sha256(json.dumps(result, sort_keys=True).encode()).hexdigest()[:10]


def singles(numbers):
    """Round as a reader of the file must. Adding 0 makes −0.0 equal to 0.0."""
    return [f32(number) + 0 for number in numbers]


def reachable_nodes(tree):
    ids = [0]
    for i in ids:
        node = [tree[name][i] for name in ("split_conditions", "sum_hessian", "base_weights")]
        links = [tree[name][i] for name in ("parents", "left_children", "right_children")]
        if tree["left_children"][i] != -1:
            node += [tree[name][i] for name in ("split_indices", "default_left", "loss_changes")]
            ids += links[1:]
        yield i, singles(node), links


def category_sets(tree):
    return {name: values for name, values in tree.items() if name.startswith("categories")}


def outcome(text, predictions, scores):
    learner = json.loads(text)["learner"]
    model = learner["gradient_booster"]["model"]
    outputs = [row if isinstance(row, list) else [row] for row in predictions]
    return {
        "intercept": singles(json.loads(learner["learner_model_param"].pop("base_score"))),
        "shape": learner["learner_model_param"],
        "layout": [model["tree_info"], model["iteration_indptr"], model["gbtree_model_param"]],
        "trees": [list(reachable_nodes(tree)) for tree in model["trees"]],
        "categories": [category_sets(tree) for tree in model["trees"]],
        "objective": learner["objective"]["name"],
        "predictions": [singles(row) for row in outputs],
        # xgboost sums the areas in single precision.
        "scores": {
            name: [round(score, 3 if "auc" in name else 11) + 0 for score in history]
            for name, history in scores.items()
            if history
        },
    }


def reference_model(version, params, data, rounds, columns=None):
    return ref.train(
        params | {"dialect": version},
        data.rows,
        data.labels,
        rounds,
        data.sample_weight,
        base_margin=data.base_margin,
        qid=data.qid,
        evals=[(data, "all")],
        **columns or {},
    )


def reference_outcome(version, params, data, rounds, columns=None):
    model = reference_model(version, params, data, rounds, columns)
    predictions = model.predict(data.rows, base_margin=data.base_margin)
    return outcome(model.to_json(), predictions, model.evals_result["all"])


def matrix(data, columns):
    import numpy as np
    import xgboost as xgb

    labels = {"label": np.array(data.labels)}
    if isinstance(data.labels[0], tuple):
        labels = dict(
            zip(["label_lower_bound", "label_upper_bound"], labels["label"].T, strict=True)
        )
    return xgb.DMatrix(
        np.array(data.rows, float),
        weight=data.sample_weight,
        base_margin=data.base_margin and np.array(data.base_margin),
        qid=data.qid,
        enable_categorical=True,
        **labels | (columns or {}),
    )


def xgboost_model(params, data, rounds, columns=None, xgb_model=None):
    import xgboost as xgb

    scores = {}
    booster = xgb.train(
        params | {"nthread": 1, "verbosity": 0},
        matrix(data, columns),
        rounds,
        evals=[(matrix(data, columns), "all")],
        evals_result=scores,
        verbose_eval=False,
        xgb_model=xgb_model,
    )
    return booster, scores.get("all", {})


def xgboost_outcome(params, data, rounds, columns=None):
    booster, scores = xgboost_model(params, data, rounds, columns)
    predictions = booster.predict(matrix(data, columns)).tolist()
    return outcome(booster.save_raw("json"), predictions, scores)


def reference_edges(version, values, weights, max_bin):
    sketches = DIALECTS[version].streaming_edges, DIALECTS[version].sorted_edges
    return [singles(sketch(present(values, weights), max_bin)) for sketch in sketches]


def xgboost_edges(values, weights, max_bin):
    """Reach the sorted sketch through approx, with the weights as custom hessians."""
    import numpy as np
    import xgboost as xgb

    column, labels = np.array(values, float)[:, None], np.zeros(len(values))
    streamed = xgb.QuantileDMatrix(column, labels, weight=weights, max_bin=max_bin, nthread=1)
    ordered = xgb.DMatrix(column, labels, nthread=1)
    params = {"objective": "binary:logistic", "tree_method": "approx", "max_bin": max_bin}
    xgb.train(params | {"nthread": 1}, ordered, 1, obj=lambda *_: (labels, np.array(weights)))
    return [singles(matrix.get_quantile_cut()[1].tolist()) for matrix in (streamed, ordered)]


def installed_version():
    import xgboost as xgb

    return xgb.__version__.rpartition(".")[0]


def problems(version):
    refused = NOT_IN_3_2 if version == "3.2" else ()
    return {name: p for name, p in PROBLEMS.items() if p[0].get("objective") not in refused}


def record():
    chosen = problems(installed_version())
    models = {name: digest(xgboost_outcome(*problem)) for name, problem in chosen.items()}
    return models | {name: digest(xgboost_edges(*sketch)) for name, sketch in SKETCHES.items()}


def recorded(version):
    return json.loads((RECORDED / f"xgboost-{version}.json").read_text())


@pytest.mark.parametrize("version", VERSIONS)
def test_edges_are_those_of_xgboost(version):
    expected = recorded(version)
    for name, sketch in SKETCHES.items():
        assert digest(reference_edges(version, *sketch)) == expected[name], (name, sketch)


@pytest.mark.parametrize("version", VERSIONS)
def test_models_predictions_and_metrics_are_those_of_xgboost(version):
    expected = recorded(version)
    for name, problem in problems(version).items():
        assert digest(reference_outcome(version, *problem)) == expected[name], (name, problem[0])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_record_is_what_the_installed_xgboost_gives():
    if installed_version() not in VERSIONS:
        pytest.skip("no record of this release")
    assert record() == recorded(installed_version())


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_further_files_and_shap_values_agree_with_the_installed_xgboost(objective):
    """SHAP values are not bit for bit: xgboost adds them up in single precision."""
    import numpy as np
    import xgboost as xgb

    version = installed_version()
    if version not in VERSIONS or (version == "3.2" and objective in NOT_IN_3_2):
        pytest.skip("the reference does not follow this release here")
    chosen = [p for p in problems(version).values() if p[3:] and p[0]["objective"] == objective]
    for params, data, rounds, columns in chosen[:3]:
        model = reference_model(version, params, data, rounds, columns)
        booster, _ = xgboost_model(params, data, rounds, columns)
        loaded = xgb.Booster({"nthread": 1}, model_file=bytearray(model.to_json(), "utf-8"))
        ours, theirs = (json.loads(b.save_raw("json"))["learner"] for b in (loaded, booster))
        assert ours["objective"] == theirs["objective"]
        features = matrix(data, columns)
        assert np.array_equal(loaded.predict(features), booster.predict(features))
        # Shares are differences of margins, so their error goes with the size of a margin.
        error = 2e-6 * float(1 + np.abs(booster.predict(features, output_margin=True)).max())
        for kind in ({"pred_contribs": True}, {"pred_interactions": True}):
            shares = model.predict(data.rows, base_margin=data.base_margin, **kind)
            assert np.array(shares) == pytest.approx(booster.predict(features, **kind), abs=error)


if __name__ == "__main__":
    path = RECORDED / f"xgboost-{installed_version()}.json"
    path.write_text(json.dumps(record(), indent=0) + "\n")
