"""Models are xgboost's, on inputs that span several tasks, blocks and vectors."""

import json

import numpy as np
import pytest
import veriboost
import xgboost
from numpy.testing import assert_array_equal

N_ROWS = 8_300
SINCE = dict.fromkeys(["reg:absoluteerror", "reg:quantileerror", "reg:expectileerror"], "3.4")
SINCE |= dict.fromkeys(["reg:squaredlog1perror", "reg:normal"], "3.5")


def assert_identical(params, X, rounds=3, more_rounds=0, **data):
    """Train on three threads what xgboost trains on one."""
    found = []
    for library, nthread in ((veriboost, 3), (xgboost, 1)):
        matrix, settings = library.DMatrix(X, **data), {"max_depth": 3, "nthread": nthread} | params
        booster = library.train(settings, matrix, rounds)
        if more_rounds:
            booster = library.train(settings, matrix, more_rounds, xgb_model=booster)
        stored = json.loads(booster.save_config())["learner"]["learner_model_param"]
        trees = [tree.replace("=-0,", "=0,") for tree in booster.get_dump(with_stats=True)]
        found.append((json.loads(stored["base_score"]), trees, booster.inplace_predict(X)))
    ours, theirs = found
    assert ours[:2] == theirs[:2]
    assert_array_equal(ours[2], theirs[2], strict=True)


@pytest.fixture
def X(rng):
    return rng.standard_normal((N_ROWS, 3), np.float32)


def labels_like(kind, X, rng, n_targets=1):
    score = X[:, :n_targets] + X[:, 2:] ** 2 / 4 + rng.normal(size=(len(X), n_targets))
    return {
        "reals": score,
        "standardised": (score - score.mean()) / score.std(),
        "bits": score > 0,
        "counts": np.floor(np.exp(score / 2)),
        "sizes": np.ceil(4 * np.exp(score / 2)) / 4,  # some are 1, which scale_pos_weight scales
        "grades": np.clip(np.round(score), 0, 4),
    }[kind]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("objective", "kind", "n_targets", "params"),
    [
        ("count:poisson", "counts", 2, {}),
        ("reg:tweedie", "counts", 2, {"tweedie_variance_power": 1.13}),
        ("reg:gamma", "sizes", 2, {}),
        ("reg:gamma", "sizes", 1, {"scale_pos_weight": 3}),
        ("reg:logistic", "bits", 2, {}),
        ("binary:logitraw", "bits", 2, {"scale_pos_weight": 3}),
        ("binary:hinge", "bits", 2, {"eta": 1.5}),
        ("reg:squaredlogerror", "counts", 2, {}),
        ("reg:squaredlog1perror", "counts", 2, {}),
        ("reg:squaredlog1perror", "sizes", 1, {"tree_method": "approx", "subsample": 0.7}),
        ("reg:normal", "reals", 1, {}),
        ("reg:normal", "standardised", 1, {}),  # a log variance near 0 shows the order of its sum
        ("reg:pseudohubererror", "reals", 2, {"huber_slope": 1.7}),
        ("reg:absoluteerror", "reals", 2, {}),
        ("reg:quantileerror", "reals", 1, {"quantile_alpha": [0, 0.3, 0.31, 1]}),
        ("reg:expectileerror", "reals", 1, {"expectile_alpha": [0.1, 0.5, 0.5, 0.95]}),
        ("survival:cox", "reals", 1, {}),
        ("survival:cox", "grades", 1, {"tree_method": "exact"}),  # tied times, and times of 0
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:(?s).*scale_pos_weight")
def test_an_objective_is_identical(objective, kind, n_targets, params, weighted, X, rng, dialect):
    data = {"label": labels_like(kind, X, rng, n_targets)}
    if weighted:
        data["weight"] = rng.uniform(0, 2, N_ROWS) * (rng.random(N_ROWS) < 0.9)
    params = params | {"objective": objective}
    if dialect < SINCE.get(objective, ""):
        with pytest.raises(ValueError, match=f"not supported in the {dialect} dialect"):
            veriboost.train(params, veriboost.DMatrix(X, **data))
    else:
        assert_identical(params, X, **data)


@pytest.mark.parametrize("scale", [1.3, 0.01])  # the second puts most rows far out in a tail
@pytest.mark.parametrize("distribution", ["normal", "logistic", "extreme"])
def test_failure_times_are_identical_under_every_censoring(distribution, scale, X, rng):
    times, kind = np.exp(3 * labels_like("reals", X, rng)[:, 0]), rng.integers(5, size=N_ROWS)
    params = {"aft_loss_distribution": distribution, "aft_loss_distribution_scale": scale}
    assert_identical(
        params | {"objective": "survival:aft"},
        X,
        label_lower_bound=times * np.array([1, 0, 1, 1, 0])[kind],
        label_upper_bound=times * np.array([1, 1, 2, np.inf, np.inf])[kind],
        weight=rng.uniform(0.5, 2, N_ROWS),
    )


QUERY_SIZES = [1, 2, 15, 16, 17, 33, 41, 1, 1600, *[25] * 40]  # about vectors, and kinds of sort
MEAN = {"lambdarank_pair_method": "mean"}


@pytest.mark.parametrize(
    ("objective", "kind", "params"),
    [
        ("rank:ndcg", "grades", {}),
        ("rank:ndcg", "reals", {"ndcg_exp_gain": False, "lambdarank_num_pair_per_sample": 3}),
        ("rank:ndcg", "grades", {"lambdarank_score_normalization": False, "eta": 40}),
        ("rank:ndcg", "grades", {"lambdarank_normalization": False, "tree_method": "approx"}),
        ("rank:map", "bits", {}),
        ("rank:pairwise", "reals", MEAN | {"lambdarank_num_pair_per_sample": 3, "seed": 5}),
        ("rank:pairwise", "grades", MEAN | {"subsample": 0.7, "seed_per_iteration": True}),
    ],
    ids=str,
)
def test_ranking_is_identical_on_queries_of_all_sizes(objective, kind, params, X, rng):
    X = X[: sum(QUERY_SIZES)]
    labels, weights = labels_like(kind, X, rng), rng.uniform(0.2, 3, len(QUERY_SIZES))
    labels[2:18] = 0  # a query with nothing relevant
    params = params | {"objective": objective}
    assert_identical(params, X, label=labels, group=QUERY_SIZES, weight=weights)


def test_random_pairs_go_on_as_in_xgboost_when_training_continues(X, rng):
    labels = labels_like("grades", X[:200], rng)
    assert_identical(MEAN | {"objective": "rank:pairwise"}, X[:200], 2, 2, label=labels)


@pytest.mark.parametrize("objective", ["reg:absoluteerror", "reg:quantileerror"])
def test_a_perfect_fit_has_a_corner_of_no_width(objective, X, dialect):
    if dialect == "3.2":
        pytest.skip("3.2 has another algorithm")
    alpha = {"quantile_alpha": 0.5} if "quantile" in objective else {}
    assert_identical({"objective": objective} | alpha, X[:8], label=np.ones(8))


@pytest.mark.filterwarnings("ignore:.*base_score of 0")
def test_counts_that_are_all_0_are_identical(X):
    assert_identical({"objective": "count:poisson"}, X[:8], label=np.zeros(8))


def test_class_shares_whose_logarithms_round_two_ways_are_identical(X):
    params = {"objective": "multi:softprob", "num_class": 2}
    assert_identical(params, X[:35], label=np.arange(35) < 16)
