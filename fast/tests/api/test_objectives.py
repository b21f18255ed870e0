"""Every objective's parameters, file and default metric pass through the API as in xgboost."""

import json

import numpy as np
import pandas as pd
import pytest
import veriboost as xgb
import xgboost
from numpy.testing import assert_allclose, assert_array_equal

# Metrics add up a few hundred terms, each of a few float32 roundings.
METRIC_ROUNDING = 8 * np.finfo(np.float32).eps
SINCE = dict.fromkeys(["reg:absoluteerror", "reg:quantileerror", "reg:expectileerror"], "3.4")
SINCE |= dict.fromkeys(["reg:squaredlog1perror", "reg:normal"], "3.5")
JOBS = [
    ("reg:squaredlogerror", "counts", {}),
    ("reg:squaredlog1perror", "counts", {}),
    ("reg:normal", "y", {}),
    ("reg:pseudohubererror", "y", {"huber_slope": 3.61}),
    ("reg:absoluteerror", "y", {}),
    ("reg:quantileerror", "y", {"quantile_alpha": np.array([0.1, 0.9])}),
    ("reg:quantileerror", "y", {"quantile_alpha": 0.3}),
    ("reg:expectileerror", "y", {"expectile_alpha": [0.2, 0.7]}),
    ("reg:logistic", "binary", {"scale_pos_weight": 2}),
    ("reg:gamma", "weights", {}),
    ("reg:tweedie", "counts", {"tweedie_variance_power": 1.2}),
    ("count:poisson", "counts", {}),
    ("count:poisson", "counts", {"max_delta_step": 0.2}),
    ("binary:logitraw", "binary", {}),
    ("binary:hinge", "binary", {}),
    ("survival:cox", "y", {}),
    ("survival:aft", "y", {"aft_loss_distribution": "extreme", "aft_loss_distribution_scale": 2}),
    ("survival:aft", "y", {"eval_metric": ["aft-nloglik", "interval-regression-accuracy"]}),
    ("survival:aft", "y", {"aft_loss_distribution": "logistic", "eval_metric": "aft-nloglik"}),
    ("rank:ndcg", "classes", {"lambdarank_num_pair_per_sample": 4, "ndcg_exp_gain": False}),
    ("rank:pairwise", "classes", {"lambdarank_pair_method": "mean", "eval_metric": "ndcg"}),
    ("rank:map", "binary", {"lambdarank_normalization": False}),
]


def matrix(lib, table, objective, target):
    if objective == "survival:aft":
        times, kind = np.exp(table.y / 3), np.arange(300) % 4
        lower, upper = times * (kind != 1), times * np.array([1, 1, 2, np.inf])[kind]
        return lib.DMatrix(table.X, label_lower_bound=lower, label_upper_bound=upper)
    if objective.startswith("rank"):
        return lib.DMatrix(table.X, getattr(table, target), qid=np.arange(300) // 43)
    return lib.DMatrix(table.X, getattr(table, target), weight=table.weights)


@pytest.mark.parametrize(("objective", "target", "params"), JOBS, ids=str)
def test_an_objective_trains_scores_and_saves_the_same(
    objective, target, params, table, dialect, both, same_model
):
    def script(lib):
        data, log = matrix(lib, table, objective, target), {}
        settings = {"objective": objective, "max_depth": 3} | params
        return lib.train(settings, data, 3, evals=[(data, "t")], evals_result=log), log["t"]

    if dialect < SINCE.get(objective, ""):
        with pytest.raises(ValueError, match=dialect):
            script(xgb)
        return
    (ours, our_scores), (theirs, their_scores) = both(script)
    same_model(ours, theirs)
    assert list(our_scores) == list(their_scores)
    assert_allclose(list(our_scores.values()), list(their_scores.values()), METRIC_ROUNDING)
    mine, real = (json.loads(b.save_raw("json"))["learner"]["objective"] for b in (ours, theirs))
    assert real.items() <= mine.items()
    for reader, source in ((xgb, theirs), (xgboost, ours)):
        loaded = reader.Booster(model_file=source.save_raw())
        assert_array_equal(loaded.inplace_predict(table.X), theirs.inplace_predict(table.X))


def test_a_quantile_model_of_any_dialect_predicts(table):
    params = {"objective": "reg:quantileerror", "quantile_alpha": [0.45, 0.55]}
    theirs = xgboost.train(params, xgboost.DMatrix(table.X, table.y), 5)
    ours = xgb.Booster(model_file=theirs.save_raw())
    assert_array_equal(ours.inplace_predict(table.X), theirs.inplace_predict(table.X))


@pytest.mark.parametrize(
    "params",
    [
        {"monotone_constraints": {"a": 1, "c": -1}},
        {"monotone_constraints": "(1,-1)"},
        {"interaction_constraints": [["a", "b"], ["c", "d"]]},
        {"interaction_constraints": "[[0, 2]]"},
        {"feature_weights": [1, 5, 0.2, 2], "colsample_bynode": 0.5},
    ],
    ids=str,
)
def test_constraints_and_feature_weights_reach_the_trees(params, table, both, same_model):
    frame = pd.DataFrame(table.X, columns=list("abcd"))
    models = both(lambda lib: lib.XGBRegressor(n_estimators=3, **params).fit(frame, table.y))
    same_model(*(model.get_booster() for model in models))


@pytest.mark.parametrize("strict_shape", [False, True])
@pytest.mark.parametrize("params", [{}, {"objective": "multi:softprob", "num_class": 3}], ids=str)
@pytest.mark.parametrize(
    "asked",
    [["pred_contribs"], ["pred_contribs", "approx_contribs"], ["pred_interactions"]],
    ids=str,
)
def test_shares_have_the_same_shapes_and_values(asked, params, strict_shape, table, both):
    def script(lib):
        booster = lib.train(params | {"max_depth": 3}, lib.DMatrix(table.X, table.classes), 3)
        options = dict.fromkeys(asked, True) | {"strict_shape": strict_shape}
        return booster.predict(lib.DMatrix(table.X[:20]), iteration_range=(0, 2), **options)

    # Each value adds at most 2 trees of 8 leaves, with a few float32 roundings each, all below 2.
    assert_allclose(*both(script), rtol=0, atol=128 * np.finfo(np.float32).eps, strict=True)


@pytest.mark.parametrize("kind", ["XGBRegressor", "XGBClassifier"])
def test_several_targets_get_a_tree_each(kind, table, both):
    targets = np.c_[table.binary, table.classes == 1]

    def script(lib):
        model = getattr(lib, kind)(n_estimators=3)
        return model.fit(table.X, targets, eval_set=[(table.X[:50], targets[:50])])

    ours, theirs = both(script)
    assert_array_equal(ours.predict(table.X), theirs.predict(table.X), strict=True)
    assert ours.evals_result() == theirs.evals_result()


@pytest.mark.parametrize("kind", ["XGBRFRegressor", "XGBRFClassifier"])
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_random_forest_is_the_same(kind, table, both, same_model):
    models = both(lambda lib: getattr(lib, kind)(n_estimators=5).fit(table.X, table.classes))
    same_model(*(model.get_booster() for model in models))
    assert models[0].get_params().keys() == models[1].get_params().keys()


def top_label(labels, scores):
    return labels[scores.argmax()]


@pytest.mark.parametrize("metric", [None, top_label])
@pytest.mark.parametrize("queries", ["group", "qid", "column"])
def test_a_ranker_takes_queries_in_three_ways(queries, metric, table, both):
    qid = np.repeat(np.arange(10), [20, 40] * 5)
    frame = pd.DataFrame(table.X, columns=list("abcd"))
    X = frame.assign(qid=qid) if queries == "column" else frame
    given = {"group": {"group": [20, 40] * 5}, "qid": {"qid": qid}, "column": {}}[queries]
    given |= {f"eval_{key}": [value] for key, value in given.items()}

    def script(lib):
        model = lib.XGBRanker(n_estimators=3, max_depth=2, eval_metric=metric)
        model.fit(
            X,
            table.classes,
            sample_weight=table.weights[:10],
            eval_set=[(X, table.classes)],
            **given,
        )
        scores = [score for log in model.evals_result()["validation_0"].values() for score in log]
        return model.predict(X), [*scores, model.score(frame.assign(qid=qid), table.classes)]

    ours, theirs = both(script)
    assert_array_equal(ours[0], theirs[0])
    assert_allclose(ours[1], theirs[1], METRIC_ROUNDING)


def test_cv_keeps_queries_whole(table, both):
    def script(lib):
        data = lib.DMatrix(table.X, table.classes, group=[20, 40] * 5)
        return lib.cv({"objective": "rank:ndcg", "max_depth": 2}, data, 3, seed=1)

    assert_allclose(*both(script), METRIC_ROUNDING)
