"""DART, vector leaves, gradient-based sampling, updating and unbiased ranking, beside xgboost."""

import json
import pickle
import warnings

import numpy as np
import pytest
import veriboost as xgb
from scipy import sparse

pytestmark = pytest.mark.filterwarnings("ignore:(?s).*(`booster=dart`|`updater`)")

DART = {"booster": "dart", "rate_drop": 0.3}
VECTOR = {"multi_strategy": "multi_output_tree"}
CLASSES = {"objective": "multi:softprob", "num_class": 3}
BY_GRADIENT = {"sampling_method": "gradient_based", "subsample": 0.4}
UPDATE = {"process_type": "update", "updater": "refresh"}
UNBIASED = {"objective": "rank:ndcg", "lambdarank_unbiased": True}


def stored(booster):
    """All that training puts in a model file, whichever layout the file has for DART."""
    learner = json.loads(booster.save_raw("json"), parse_float=np.float32)["learner"]
    outer = learner["gradient_booster"]
    inner = outer.get("gbtree", outer)["model"]
    biases = [learner["objective"].get(key) for key in ("ti+", "tj-")]
    return inner["trees"], inner["tree_info"], (outer | inner).get("weight_drop"), biases


@pytest.fixture
def same(both):
    """Assert that a script gives the same in both libraries, and return what it gives in ours."""

    def check(script):
        ours, theirs = both(script)
        assert ours == theirs
        return ours

    return check


def labels_for(params, table):
    if "num_class" in params:
        return table.classes
    if "multi_strategy" in params:
        return np.c_[table.y, table.counts, table.binary, table.weights]
    return table.y


def with_categories(table):
    X = table.X.copy()
    X[:, 3] = np.floor(abs(table.y) * 7) % 11 + 0 * X[:, 3]
    return {"data": X, "feature_types": ["q", "q", "q", "c"], "enable_categorical": True}


def trained(library, params, matrix, rounds=6, **options):
    """The model and its scores on the training data and on other rows."""
    history, evals = {}, [(matrix, "train"), (matrix.slice(range(0, 300, 3)), "part")]
    options |= {"evals": evals, "evals_result": history, "verbose_eval": False}
    booster = library.train(params, matrix, rounds, **options)
    scores = [f"{x:.9g}" for each in history.values() for row in each.values() for x in row]
    return stored(booster), scores, booster.predict(matrix).tolist()


@pytest.mark.parametrize(
    "params",
    [
        DART | {"skip_drop": 0.3, "subsample": 0.7},
        DART | {"rate_drop": 0.05, "one_drop": True, "normalize_type": "forest"},
        DART | {"rate_drop": 0.05, "one_drop": True, "sample_type": "weighted"},
        DART | CLASSES | {"num_parallel_tree": 2, "colsample_bytree": 0.8, "tree_method": "approx"},
        BY_GRADIENT,
        BY_GRADIENT | CLASSES | {"tree_method": "approx", "num_parallel_tree": 2},
        BY_GRADIENT | {"subsample": 0.001},
        VECTOR | {"alpha": 0.5, "max_delta_step": 0.7, "gamma": 2, "min_child_weight": 4},
        VECTOR | {"grow_policy": "lossguide", "max_leaves": 9, "colsample_bynode": 0.6},
        VECTOR | CLASSES | {"subsample": 0.7, "num_parallel_tree": 2},
        VECTOR | CLASSES | {"lambda": 0},
        VECTOR | BY_GRADIENT,
    ],
    ids=str,
)
def test_the_model_and_its_scores_are_xgboosts(same, table, params):
    same(lambda m: trained(m, params, m.DMatrix(table.X, labels_for(params, table))))


@pytest.mark.parametrize(
    ("since", "params"),
    [
        ("3.4", {"max_cat_to_onehot": 1, "max_cat_threshold": 6}),
        ("3.4", {"max_cat_to_onehot": 100}),
        ("3.4", {"monotone_constraints": (1, -1, 1), "interaction_constraints": "[[0,1],[2,3]]"}),
        ("3.4", DART),
        ("3.5", {"multi_projection_ratio": 0.5, "gamma": 1, "max_cat_to_onehot": 1} | BY_GRADIENT),
        ("3.5", {"multi_projection_ratio": 0.25, "max_cat_to_onehot": 1}),
    ],
    ids=str,
)
def test_what_later_releases_allow_beside_vector_leaves(same, table, dialect, since, params):
    def script(m):
        matrix = m.DMatrix(label=labels_for(VECTOR, table), **with_categories(table))
        return trained(m, VECTOR | params, matrix)

    if dialect >= since:
        same(script)
    else:
        with pytest.raises(ValueError, match=r"3\.[45] (dialect )?or (a )?later"):
            script(xgb)


def test_vector_leaves_on_bundled_features_and_several_threads(same):
    random = np.random.default_rng(0)
    X = sparse.csr_matrix(random.integers(0, 3, (9_000, 12)).astype(np.float32))
    y = X @ random.integers(-2, 3, (12, 3))
    same(lambda m: stored(m.train(VECTOR | {"nthread": 2}, m.DMatrix(X, y), 2)))


@pytest.mark.parametrize("n_outputs", [3, 20])
def test_vector_leaves_predict_alike_for_any_number_of_rows_and_outputs(same, table, n_outputs):
    def script(m):
        labels = table.y[:, None] * np.arange(n_outputs) % 3
        booster = m.train(VECTOR | {"max_depth": 3}, m.DMatrix(table.X, labels), 5)
        few = sparse.csr_matrix(np.nan_to_num(table.X[:9]))
        tables, ranges = [table.X[:1], few, table.X[:40], table.X.repeat(30, 0)], [(0, 0), (1, 3)]
        return [booster.inplace_predict(X, each).tolist() for X in tables for each in ranges]

    same(script)


def test_a_projected_model_is_saved_and_loaded(table):
    params = VECTOR | {"multi_projection_ratio": 0.5, "dialect": "3.5"}
    booster = xgb.train(params, xgb.DMatrix(table.X, labels_for(VECTOR, table)), 2)
    loaded = xgb.Booster(model_file=booster.save_raw())
    assert stored(loaded) == stored(booster)
    tree = stored(loaded)[0][0]
    assert len(tree["base_weights"]) == 2 * len(tree["parents"])


@pytest.mark.parametrize("first", [DART, DART | {"rate_drop": 0}], ids=str)
def test_dropout_goes_on_from_a_file(same, table, first):
    def script(m):
        earlier = m.train(first, m.DMatrix(table.X, table.y), 3).save_raw()
        return trained(m, DART | {"seed": 2}, m.DMatrix(table.X, table.y), xgb_model=earlier)

    same(script)


def test_a_custom_objective_and_a_loop_of_ones_own_drop_trees(same, table):
    def objective(margins, matrix):
        return margins - matrix.get_label(), np.ones_like(margins)

    def script(m):
        matrix = m.DMatrix(table.X, table.y)
        booster = m.Booster(DART, [matrix])
        for i in range(0, 9, 3):
            booster.update(matrix, i, objective)
            for j, training in ((i + 1, True), (i + 2, False)):
                margins = booster.predict(matrix, output_margin=True, training=training)
                grad, hess = objective(margins, matrix)
                booster.boost(matrix, j, grad=grad, hess=hess)
        return stored(booster)

    assert min(same(script)[2]) < 1


def test_a_configuration_carries_these_parameters(same, table):
    params = DART | BY_GRADIENT | {"normalize_type": "forest"}
    matrix = xgb.DMatrix(table.X, table.y)
    config = xgb.Booster(params, [matrix]).save_config()

    def script(m):
        matrix = m.DMatrix(table.X, table.y)
        booster = m.Booster(params={"booster": "dart"}, cache=[matrix])
        booster.save_config()  # which makes 3.2 seed its generator, as no configuration does
        booster.load_config(config)
        for i in range(5):
            booster.update(matrix, i)
        return stored(booster)

    assert same(script) == stored(xgb.train(params, matrix, 5))


@pytest.mark.parametrize(
    "params",
    [
        {"alpha": 1, "max_delta_step": 0.5, "min_child_weight": 3},
        {"refresh_leaf": False},
        {"updater": "prune", "max_depth": 2},
        {"updater": "refresh,prune", "gamma": 5},
        {"updater": "prune,refresh", "gamma": 30},
        CLASSES | {"updater": "refresh,prune", "gamma": 0.5, "num_parallel_tree": 2},
    ],
    ids=str,
)
def test_an_update(same, table, params):
    def script(m):
        matrix = m.DMatrix(label=labels_for(params, table), **with_categories(table))
        first = {name: params[name] for name in params.keys() & {*CLASSES, "num_parallel_tree"}}
        earlier = m.train(first, matrix.slice(range(100)), 5)
        return trained(m, UPDATE | params, matrix, 4, xgb_model=earlier), stored(earlier)

    same(script)


def test_an_update_may_drop_trees(same, table, dialect):
    def script(m):
        matrix = m.DMatrix(table.X, table.y)
        return trained(m, UPDATE | {"rate_drop": 0.6}, matrix, xgb_model=m.train({}, matrix, 6))

    with warnings.catch_warnings(action="ignore"):  # 3.2 says that it drops nothing
        assert (same(script)[0][2] is None) == (dialect == "3.2")


def test_an_updated_booster_goes_on_with_new_trees(same, table):
    def script(m):
        matrix = m.DMatrix(table.X, table.y)
        updated = m.train(UPDATE | {"eta": 0.1}, matrix, 2, xgb_model=m.train({}, matrix, 3))
        return stored(m.train({}, matrix, 1, xgb_model=pickle.loads(pickle.dumps(updated))))

    assert len(same(script)[0]) == 3


@pytest.mark.parametrize(
    "params",
    [
        {"lambdarank_num_pair_per_sample": 6, "lambdarank_bias_norm": 3.61},
        {"lambdarank_pair_method": "mean", "lambdarank_num_pair_per_sample": 2},
    ],
    ids=str,
)
def test_unbiased_ranking_and_its_continuation(same, table, params):
    def script(m):
        matrix = m.DMatrix(table.X, table.binary, group=[10, 40] * 6)
        first = m.train(UNBIASED | params, matrix, 4)
        return stored(first), stored(m.train({}, matrix, 2, xgb_model=first.save_raw()))

    assert len(set(same(script)[1][3][0])) > 2


@pytest.mark.parametrize("from_file", [False, True])
def test_another_objective_starts_from_its_own_defaults(same, table, from_file):
    def script(m):
        matrix = m.DMatrix(table.X, table.binary, group=[10] * 30)
        first = m.train(UNBIASED | {"lambdarank_num_pair_per_sample": 2}, matrix, 2)
        earlier = first.save_raw() if from_file else first
        return stored(m.train({"objective": "rank:map"}, matrix, 2, xgb_model=earlier))

    assert same(script)[3] == [None, None]


def test_position_biases_outlast_a_change_of_parameters(table):
    matrix = xgb.DMatrix(table.X, table.binary, group=[10] * 30)
    booster = xgb.Booster(UNBIASED, [matrix])
    for i in range(4):
        booster.update(matrix, i)
        booster.set_param("eval_metric", "map")
    assert stored(booster) == stored(xgb.train(UNBIASED, matrix, 4))


X, Y = np.arange(24.0).reshape(8, 3), np.arange(16.0).reshape(8, 2)


def fit(params, y=Y, rounds=2, matrix=xgb.DMatrix, **options):
    return xgb.train({"dialect": "3.5"} | params, matrix(X, y), rounds, **options)


def with_outputs_swapped(booster):
    return booster.save_raw("json").replace(b'"tree_info":[0,1', b'"tree_info":[1,0')


class ReducingObjective:
    def __call__(self, *arguments):
        return Y, Y

    def split_grad(self, iteration, grad, hess):
        return grad[:, :1], hess[:, :1]


REFUSED = {
    "needs tree_method='hist'": lambda: fit(VECTOR | {"tree_method": "approx"}),
    "booster='dart' in the 3.2": lambda: fit(VECTOR | DART | {"dialect": "3.2"}),
    "0.5 needs multi_strategy": lambda: fit({"multi_projection_ratio": 0.5}),
    "at least one of the 2": lambda: fit(VECTOR | {"multi_projection_ratio": 0.4}),
    "without monotone_constraints": lambda: fit(
        VECTOR | {"multi_projection_ratio": 0.5, "monotone_constraints": [1]}
    ),
    "exact.* gradient_based": lambda: fit(BY_GRADIENT | {"tree_method": "exact"}),
    "gradient_based .* order_free": lambda: fit(BY_GRADIENT | {"order_free": True}),
    "would discard the trees": lambda: fit(DART | {"dialect": "3.2"}, xgb_model=fit({})),
    "given as xgb_model": lambda: fit(UPDATE),
    "needs an updater": lambda: fit({"process_type": "update"}, xgb_model=fit({})),
    "needs process_type='update'": lambda: fit({"updater": "prune"}),
    "tree_method says how": lambda: fit({"updater": "grow_colmaker"}),
    "more rounds .* which is 2": lambda: fit(UPDATE, rounds=3, xgb_model=fit({})),
    "trees for each output": lambda: fit(UPDATE, xgb_model=with_outputs_swapped(fit({}))),
    "that DART has trained": lambda: fit(UPDATE, xgb_model=fit(DART).save_raw()),
    "not support vector leaves": lambda: fit(UPDATE, xgb_model=fit(VECTOR).save_raw()),
    "cannot keep monotone": lambda: fit(UPDATE | {"monotone_constraints": [1]}, xgb_model=fit({})),
    "not a QuantileDMatrix": lambda: fit(UPDATE, matrix=xgb.QuantileDMatrix, xgb_model=fit({})),
    "no strict_shape": lambda: fit(VECTOR).predict(
        xgb.DMatrix(X), pred_leaf=True, strict_shape=True
    ),
    "split_grad": lambda: fit(VECTOR, obj=ReducingObjective()),
    "must be at most": lambda: fit(UNBIASED | {"lambdarank_num_pair_per_sample": 2**31}, Y[:, 0]),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_combination_is_refused(message):
    with pytest.raises(xgb.core.XGBoostError, match=message):
        REFUSED[message]()


@pytest.mark.filterwarnings("ignore:(?s).*are not used")
def test_a_model_with_trees_keeps_its_number_of_parallel_trees(same):
    def script(m):
        earlier = m.train({}, m.DMatrix(X, Y), 1)
        return stored(m.train({"num_parallel_tree": 2}, m.DMatrix(X, Y), 1, xgb_model=earlier))

    with pytest.warns(UserWarning, match="the model keeps 1"):
        assert len(same(script)[0]) == 4


def test_dialect_3_2_says_that_it_drops_nothing_without_its_booster():
    with pytest.warns(UserWarning, match="unless booster is"):
        assert stored(fit({"dialect": "3.2", "rate_drop": 1}))[2] is None
