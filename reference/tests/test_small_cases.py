"""Small cases against the installed xgboost, each aimed at a rule that random problems miss."""

import json
import math

import numpy as np
import pytest
import veriboost_reference as ref
import xgboost

RELEASE = ".".join(xgboost.__version__.split(".")[:2])
pytestmark = [
    pytest.mark.skipif(RELEASE not in ("3.2", "3.4", "3.5"), reason="has no dialect"),
    pytest.mark.filterwarnings("ignore::UserWarning"),
]

ROWS = [[0, 3], [1, 1], [2, 5], [3, 0], [4, 4], [5, 2]]
BITS = [0, 1, 1, 0, 1, 0]
QUERIES = [0, 0, 0, 1, 1, 1]
TIMES = [(1, 1), (2, 3), (1, math.inf), (0, 4), (5, 5), (2, 2)]


def train_both(params, labels, rounds=1, rows=ROWS, weights=None, qid=None, **keywords):
    """Return the reference's model, xgboost's, and xgboost's scores on the training data."""
    params = {"min_child_weight": 0, "max_depth": 2, "nthread": 1} | params
    ours = ref.train(
        params | {"dialect": RELEASE},
        rows,
        labels,
        rounds,
        weights,
        qid=qid,
        evals=[(ref.Dataset(rows, labels, weights, qid=qid), "train")],
        **keywords,
    )
    targets = {"label": labels}
    if labels is TIMES:
        lower, upper = zip(*labels, strict=True)
        targets = {"label_lower_bound": lower, "label_upper_bound": upper}
    matrix, scores = xgboost.DMatrix(np.array(rows, float), weight=weights, qid=qid, **targets), {}
    keywords |= {"evals": [(matrix, "train")], "evals_result": scores, "verbose_eval": False}
    return ours, xgboost.train(params, matrix, rounds, **keywords), scores["train"]


def parsed(setting):
    """Read the numbers in a block of settings, since xgboost writes 0.25 as 2.5E-1."""
    if isinstance(setting, dict):
        return {name: parsed(value) for name, value in setting.items()}
    return setting if setting[0].isalpha() else json.loads(setting)


def learners(ours, theirs):
    return [json.loads(text)["learner"] for text in (ours.to_json(), theirs.save_raw("json"))]


@pytest.mark.parametrize(
    ("params", "labels", "qid"),
    [
        ({"objective": "reg:squarederror", "scale_pos_weight": 2}, BITS, None),
        ({"objective": "reg:logistic", "scale_pos_weight": 2}, BITS, None),
        ({"objective": "reg:tweedie", "tweedie_variance_power": 1.25}, BITS, None),
        ({"objective": "reg:quantileerror", "quantile_alpha": [0.25, 0.5]}, BITS, None),
        ({"objective": "survival:aft", "aft_loss_distribution_scale": 2}, TIMES, None),
        ({"objective": "rank:ndcg", "lambdarank_num_pair_per_sample": 2}, BITS, QUERIES),
    ],
)
def test_the_file_keeps_the_objective_and_its_default_metric_agrees(params, labels, qid):
    if RELEASE == "3.2" and "quantile_alpha" in params:
        pytest.skip("3.2 has another algorithm, which is refused")
    ours, theirs, scores = train_both(params, labels, qid=qid)
    saved, expected = learners(ours, theirs)
    assert parsed(saved["objective"]) == parsed(expected["objective"])
    assert saved["feature_names"] == saved["feature_types"] == []
    assert ours.evals_result["train"] == {k: pytest.approx(v, 1e-12) for k, v in scores.items()}


def test_the_file_keeps_the_best_round():
    ours, theirs, _ = train_both({}, BITS, rounds=2, early_stopping_rounds=1)
    saved, expected = (learner["attributes"] for learner in learners(ours, theirs))
    for name in ("best_iteration", "best_score"):
        assert float(saved[name]) == pytest.approx(float(expected[name]), 1e-12)


@pytest.mark.parametrize("metric", ["ndcg", "ndcg-", "map", "pre@2"])
def test_a_weighted_query_with_nothing_relevant_scores_the_same(metric):
    params = {"objective": "rank:ndcg", "eval_metric": metric}
    ours, _, scores = train_both(params, [0, 0, 0, 0, 1, 1], weights=[3, 2], qid=QUERIES)
    assert ours.evals_result["train"] == {k: pytest.approx(v, 1e-12) for k, v in scores.items()}


@pytest.mark.parametrize(
    ("params", "keywords"),
    [
        ({"tree_method": "approx", "eta": 1}, {}),
        ({"tree_method": "approx", "subsample": 0.6, "colsample_bytree": 0.5, "seed": 1}, {}),
        ({"tree_method": "approx", "subsample": 0.6, "num_parallel_tree": 2}, {}),
        ({"tree_method": "exact", "subsample": 0.6, "seed": 2}, {}),
        ({"objective": "rank:pairwise"}, {"weights": [9, 1], "qid": QUERIES}),
    ],
    ids=str,
)
def test_coarse_cuts_follow_the_hessians_samples_and_weights(params, keywords):
    params = {"objective": "binary:logistic", "max_bin": 3} | params
    ours, theirs, _ = train_both(params, BITS, rounds=3, **keywords)
    assert ours.predict(ROWS) == theirs.inplace_predict(np.array(ROWS, float)).tolist()


@pytest.mark.parametrize("seed", range(4))
def test_an_unsampled_row_beyond_the_last_cut_moves_the_same(seed):
    rows = [[0], [math.nan], [0], [1]]
    params = {"objective": "binary:logistic", "tree_method": "approx", "subsample": 0.6}
    ours, theirs, _ = train_both(params | {"seed": seed}, [1, 0, 1, 0], rounds=3, rows=rows)
    assert ours.predict(rows) == theirs.inplace_predict(np.array(rows)).tolist()


def test_a_range_of_rounds_predicts_the_same():
    ours, theirs, _ = train_both({}, BITS, rounds=3)
    for rounds in [(1, 2), (1, 0)]:
        expected = theirs.inplace_predict(np.array(ROWS, float), iteration_range=rounds)
        assert ours.predict(ROWS, iteration_range=rounds) == expected.tolist()


def test_settings_may_be_text_and_rounds_default_to_ten():
    params = {"nthread": 1, "seed_per_iteration": "1", "subsample": "0.5", "min_child_weight": "0"}
    ours = ref.train(params | {"dialect": RELEASE}, ROWS, BITS)
    theirs = xgboost.train(params, xgboost.DMatrix(np.array(ROWS, float), BITS))
    assert ours.predict(ROWS) == theirs.inplace_predict(np.array(ROWS, float)).tolist()


@pytest.mark.parametrize("metric", ["rmse", "rmsle", "mae"])
def test_a_metric_pools_several_targets_the_same(metric):
    ours, _, scores = train_both({"eval_metric": metric}, [[bit, 3 * bit + 1] for bit in BITS])
    assert ours.evals_result["train"] == {k: pytest.approx(v, 1e-12) for k, v in scores.items()}
