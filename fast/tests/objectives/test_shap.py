"""SHAP values are xgboost's and Shapley's, for every kind of tree and of input."""

import json

import numpy as np
import pytest
import scipy.sparse
import veriboost
import xgboost
from numpy.testing import assert_allclose, assert_array_equal

EXACT = [{"pred_contribs": True}, {"pred_interactions": True}]
REQUESTS = EXACT + [request | {"approx_contribs": True} for request in EXACT]
KINDS = {"feature_types": ["q", "c", "q", "c", "q"], "enable_categorical": True}


@pytest.fixture
def X(rng):
    """Numbers, 3 and 70 categories, and a constant that no tree can use."""
    X = rng.normal(size=(300, 5))
    X[:, 1], X[:, 3] = rng.integers(3, size=300), rng.integers(70, size=300)
    X[rng.random(X.shape) < 0.1] = np.nan
    X[:, 4] = 1
    return X


def train(params, X, rounds=3, **data):
    """Return xgboost's model in both libraries."""
    x = np.nan_to_num(X)
    score = x[:, 0] * x[:, 2] + x[:, 1] + np.sin(x[:, 3])
    labels = np.digitize(score, [0, 1]) if "num_class" in params else score
    theirs = xgboost.train(params, xgboost.DMatrix(X, **{"label": labels} | data), rounds)
    return veriboost.Booster({"nthread": 3}, model_file=theirs.save_raw()), theirs


def rounding(booster, start=1):
    """Bound float32 rounding: four operations a level, on weights that add up to at most 2."""
    trees = [[line for line in tree.splitlines() if "leaf" in line] for tree in booster.get_dump()]
    depth = max(line.count("\t") for tree in trees for line in tree)
    size = sum(max(abs(float(line.split("=")[1])) for line in tree) for tree in trees)
    return (4 * depth + len(trees) + 4) * 2.0**-24 * (2 * size + start)


@pytest.mark.parametrize("asked", REQUESTS, ids=" ".join)
@pytest.mark.parametrize(
    ("params", "data"),
    [
        ({"max_depth": 5}, KINDS),
        ({"objective": "multi:softprob", "num_class": 3, "num_parallel_tree": 2}, {}),
        ({"booster": "dart", "rate_drop": 0.5, "one_drop": 1}, {}),
        ({"tree_method": "exact", "gamma": 4}, {}),  # pruning leaves deleted nodes
        ({"gamma": 1e9}, {}),  # lone leaves
    ],
    ids=["categories", "classes", "dart", "pruned", "leaves"],
)
@pytest.mark.filterwarnings("ignore:(?s).*dart")
def test_shares_are_xgboosts_and_add_up_to_the_margin(params, data, asked, X, dialect):
    if dialect == "3.5" and asked.keys() == {"pred_interactions", "approx_contribs"}:
        pytest.skip("xgboost 3.5 refuses approximate interactions")
    ours, theirs = train(params, X, **data)
    X[:4, 3] = [70, 1e9, 2.5, 0]  # codes that training never saw
    matrix, bound = veriboost.DMatrix(X, **data), rounding(theirs)
    shares = ours.predict(matrix, strict_shape=True, **asked)
    expected = theirs.predict(xgboost.DMatrix(X, **data), strict_shape=True, **asked)
    assert_allclose(shares, expected, rtol=0, atol=bound, strict=True)
    margins = ours.predict(matrix, output_margin=True, strict_shape=True)
    sums = shares.reshape(*margins.shape, -1).sum(axis=2, dtype=float)
    assert_allclose(sums, margins, rtol=0, atol=bound)


@pytest.mark.parametrize("asked", REQUESTS, ids=" ".join)
def test_a_rows_shares_do_not_depend_on_how_it_arrives(asked, X):
    ours, _ = train({}, X, **KINDS)
    whole = ours.predict(veriboost.DMatrix(X, **KINDS), **asked)
    present = np.nonzero(~np.isnan(X))
    sparse = scipy.sparse.csr_matrix((X[present], present), X.shape)
    for features in (np.asfortranarray(X), sparse, X[:0], X[:1], X[:3], X[:33]):
        shares = ours.predict(veriboost.DMatrix(features, **KINDS), **asked)
        assert_array_equal(shares, whole[: features.shape[0]], strict=True)


def test_a_base_margin_goes_to_the_bias(X):
    ours, theirs = train({}, X)
    found = [
        booster.predict(library.DMatrix(X, base_margin=np.linspace(-1, 1, 300)), pred_contribs=True)
        for booster, library in ((ours, veriboost), (theirs, xgboost))
    ]
    assert_allclose(*found, rtol=0, atol=rounding(theirs))


def test_a_model_of_no_trees_is_all_bias(X):
    ours, _ = train({"base_score": 2}, X, rounds=0)
    for asked in REQUESTS:
        shares = ours.predict(veriboost.DMatrix(X), **asked).reshape(len(X), -1)
        assert (shares[:, -1] == 2).all()
        assert not shares[:, :-1].any()


def test_vector_leaves_are_explained_output_by_output(X, dialect):
    labels = np.nan_to_num(X[:, [0, 2]])
    ours, theirs = train({"multi_strategy": "multi_output_tree"}, X, label=labels)
    shares = ours.predict(veriboost.DMatrix(X), pred_contribs=True)
    bound = (4 * 6 + 3 + 4) * 2.0**-24 * 2 * abs(labels).max()  # as in `rounding`
    assert_allclose(shares.sum(axis=2), theirs.inplace_predict(X), rtol=0, atol=bound)
    if dialect != "3.2":  # which cannot
        expected = theirs.predict(xgboost.DMatrix(X), pred_contribs=True)
        assert_allclose(shares, expected, rtol=0, atol=bound)


def with_first_tree(booster, **arrays):
    document = json.loads(booster.save_raw("json"))
    document["learner"]["gradient_booster"]["model"]["trees"][0] |= arrays
    return veriboost.Booster(model_file=bytearray(json.dumps(document).encode()))


@pytest.mark.parametrize("n_rows", [1, 40])
@pytest.mark.parametrize("depth", [7, 40])
def test_a_long_path_gets_shapleys_values(depth, n_rows):
    """One leaf is worth 1, behind a split on each feature that a quarter of the cover passes.

    A row that reaches it owes the same to every feature, so they share 1 - mean equally.
    """
    X = np.vstack([np.eye(depth), np.zeros((n_rows, depth))])
    params = {"max_depth": 0, "eta": 1, "lambda": 0, "base_score": 0}
    chain = veriboost.train(params, veriboost.DMatrix(X, X.sum(axis=1) == 0), 1)
    covers = [1.0, *(share * 0.25**level for level in range(depth) for share in (0.25, 0.75))]
    booster = with_first_tree(chain, sum_hessian=covers)
    shares = booster.predict(veriboost.DMatrix(X[depth:]), pred_contribs=True)
    mean = 0.25**depth
    expected = np.tile([*[(1 - mean) / depth] * depth, mean], (n_rows, 1))
    assert_allclose(shares, expected, rtol=4 * depth * 2.0**-24)


def test_a_branch_of_no_cover_is_still_explained():
    data = veriboost.DMatrix([[0], [1]], [0, 8])
    booster = veriboost.train({"eta": 1, "lambda": 0, "base_score": 0}, data, 1)
    shares = with_first_tree(booster, sum_hessian=[2.0, 2.0, 0.0]).predict(data, pred_contribs=True)
    assert_allclose(shares, [[0, 0], [8, 0]], rtol=0, atol=8 * 2.0**-22)


@pytest.mark.parametrize(
    ("covers", "message"),
    [([0.0, 0.0, 0.0], "node 0 of tree 0 has 0"), ([2.0, 3.0, -1.0], "node 2 of tree 0 has -1")],
)
def test_covers_that_cannot_weigh_nodes_are_refused(covers, message):
    data = veriboost.DMatrix([[0], [1]], [0, 8])
    booster = with_first_tree(veriboost.train({}, data, 1), sum_hessian=covers)
    with pytest.raises(ValueError, match=message):
        booster.predict(data, pred_contribs=True)
