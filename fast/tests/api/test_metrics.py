"""Each metric has xgboost's value on the same predictions."""

import numpy as np
import pytest

N_ROWS = 9000  # more than one task's worth
RANDOM = np.random.default_rng(3)
SCORES = RANDOM.uniform(0.01, 0.99, (N_ROWS, 3))
TIED = SCORES.round(1)
BINARY = (RANDOM.random((N_ROWS, 3)) < SCORES**4) * 1.0
CLASSES = (SCORES + RANDOM.random((N_ROWS, 3))).argmax(axis=1)
AMOUNTS = 3 * SCORES + RANDOM.random((N_ROWS, 3))
GROUPS = np.diff(np.r_[0, np.sort(RANDOM.choice(np.arange(1, N_ROWS), 400, False)), N_ROWS])

# Equal float32 terms added in another order differ by at most this share of their sum.
REORDERED = N_ROWS * np.finfo(np.float64).eps
# A few float32 roundings in each term, where the formula is arranged in another way.
REARRANGED = 8 * float(np.finfo(np.float32).eps)


@pytest.fixture(params=["plain", "weighted"])
def scores(request, both):
    """A metric's value in each library, for a model that stays at `margins`."""

    def measure(metric, margins, label=None, params=None, **info):
        if request.param == "weighted":
            info["weight"] = np.random.default_rng(4).uniform(1, 3, len(info.get("group", margins)))

        def script(lib):
            matrix = lib.DMatrix(np.zeros((N_ROWS, 1)), label, base_margin=margins, **info)
            start = lib.DMatrix(np.zeros((1, 1)), np.zeros_like(label[:1]))
            booster = lib.train({"eval_metric": metric, "eta": 0} | (params or {}), start, 1)
            return float(booster.eval(matrix).rpartition(":")[2])

        return both(script)

    return measure


@pytest.mark.parametrize(
    "metric", ["rmse", "rmsle", "mae", "mape", "mphe", "gamma-deviance", "tweedie-nloglik@1.3"]
)
@pytest.mark.parametrize("columns", [1, 3])
def test_regression_metrics(metric, columns, scores):
    params = {"huber_slope": 0.5} if metric == "mphe" else {}
    ours, theirs = scores(metric, SCORES[:, :columns], AMOUNTS[:, :columns], params)
    assert ours == pytest.approx(theirs, rel=REORDERED)


@pytest.mark.parametrize("metric", ["logloss", "error", "error@0.7", "auc", "aucpr"])
@pytest.mark.parametrize("labels", [BINARY[:, 0], SCORES[:, 1]], ids=["hard", "soft"])
def test_binary_metrics_with_ties_and_certainty(metric, labels, scores):
    ours, theirs = scores(metric, TIED[:, 0], labels)
    assert ours == pytest.approx(theirs, rel=REORDERED)


@pytest.mark.parametrize("metric", ["mlogloss", "merror", "auc", "aucpr"])
def test_multi_class_metrics(metric, scores):
    ours, theirs = scores(metric, TIED, CLASSES, {"objective": "multi:softmax", "num_class": 3})
    assert ours == pytest.approx(theirs, rel=REORDERED)


@pytest.mark.parametrize("metric", ["poisson-nloglik", "gamma-nloglik", "cox-nloglik"])
def test_likelihoods(metric, scores):
    ours, theirs = scores(metric, SCORES[:, 0], AMOUNTS[:, 0].round() + metric.startswith("gamma"))
    assert ours == pytest.approx(theirs, rel=REORDERED)


@pytest.mark.parametrize("metric", ["ams@0.15", "ams@0"])
def test_ams_which_xgboost_rounds_to_float32(metric, scores):
    ours, theirs = scores(metric, SCORES[:, 0], AMOUNTS[:, 0].round())
    assert ours == pytest.approx(theirs, rel=REARRANGED)


@pytest.mark.parametrize(
    "metric",
    ["ndcg", "ndcg@3", "ndcg@5-", "ndcg-", "map", "map@4-", "pre", "pre@2", "auc", "aucpr"],
)
def test_ranking_metrics(metric, scores):
    labels = BINARY[:, 0] * (1 + CLASSES * metric.startswith("ndcg"))
    ours, theirs = scores(metric, TIED[:, 0], labels, group=GROUPS)
    assert ours == pytest.approx(theirs, rel=REORDERED)


def test_auc_is_nan_with_a_warning_if_a_class_is_absent(scores):
    with pytest.warns(UserWarning) as caught:
        assert np.isnan(scores("auc", SCORES[:, 0], np.ones(N_ROWS))).all()
    assert "class is absent" in str(caught[0].message)
