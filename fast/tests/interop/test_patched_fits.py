"""The patch changes no result, whether the engine trains or gives the fit back."""

import copy
import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
import veriboost
import xgboost
from scipy import sparse

SAMPLED = {"subsample": 0.7, "colsample_bytree": 0.7, "seed": 5}


class After(xgboost.callback.TrainingCallback):
    """A callback that keeps what a function of the booster and the epoch returns."""

    def __init__(self, function):
        self.function, self.results = function, []

    def after_iteration(self, model, epoch, evals_log):
        self.results.append(self.function(model, epoch))


def fit(params, matrix, rounds=4, **options):
    history = {}
    options = {"evals": [(matrix, "train")], "verbose_eval": False} | options
    return xgboost.train(params, matrix, rounds, evals_result=history, **options), history


@pytest.mark.parametrize(
    "params",
    [
        SAMPLED,
        {"lambda": 3.61, "alpha": 1e-5, "eta": 0.2, "learning_rate": 0.61},  # 3.61 is misread
        {"tree_method": "exact", "gamma": 2},
        {"tree_method": "approx", "base_score": 0.3},
        {"objective": "binary:logistic", "eval_metric": ["aucpr", "error@0.412345678"]},
        {"objective": "multi:softprob", "num_class": 6, "nthread": 2},
        {"dialect": "3.2", "order_free": True, "verbosity": 0},  # which xgboost ignores
    ],
    ids=str,
)
@pytest.mark.parametrize("is_scored", [False, True])
def test_train(by_engine, table, params, is_scored):
    y = {"bin": table.binary, "mul": table.classes}.get(params.get("objective", "")[:3], table.y)
    options = {} if is_scored else {"evals": None}
    by_engine(lambda: fit(params, xgboost.DMatrix(table.X, y, weight=table.weights), **options))


def test_random_pairs(by_engine, table):
    params = {"objective": "rank:pairwise", "lambdarank_pair_method": "mean"}
    by_engine(lambda: fit(params, xgboost.DMatrix(table.X, table.classes, group=[10] * 30)))


DART = {"booster": "dart", "rate_drop": 0.4, "skip_drop": 0.2}
UNBIASED = {"objective": "rank:ndcg", "lambdarank_unbiased": True, "lambdarank_bias_norm": 0.1}
UPDATE = {"process_type": "update", "updater": "refresh,prune", "gamma": 3}


@pytest.mark.filterwarnings("ignore:(?s).*dart")
@pytest.mark.parametrize(
    "params",
    [
        DART,
        {"sampling_method": "gradient_based", "subsample": 0.5},
        {"multi_strategy": "multi_output_tree", "objective": "multi:softprob", "num_class": 6},
        UNBIASED,
    ],
    ids=str,
)
@pytest.mark.parametrize("is_scored", [False, True])
def test_further_kinds_of_training(by_engine, table, params, is_scored):
    groups = {"group": [10] * 30} if params is UNBIASED else {}
    options = {} if is_scored else {"evals": None}
    by_engine(lambda: fit(params, xgboost.DMatrix(table.X, table.classes, **groups), **options))


@pytest.mark.filterwarnings("ignore:(?s).*dart")
def test_a_custom_objective_sees_the_margins_without_the_dropped_trees(by_engine, table):
    def objective(margins, matrix):
        return margins - matrix.get_label(), np.ones_like(margins)

    matrix = partial(xgboost.DMatrix, table.X, table.y)
    by_engine(lambda: fit(DART, matrix(), 6, obj=objective), needs_own_generator=True)


@pytest.mark.filterwarnings("ignore:(?s).*dart")
def test_xgboost_draws_the_same_after_dropout(unchanged, table):
    """Release 3.2 has one generator for the thread, on which a booster that exists goes on."""

    def job():
        matrix = xgboost.DMatrix(table.X, table.y)
        waiting = xgboost.Booster({"subsample": 0.5}, [matrix])
        waiting.update(matrix, 0)
        for rounds in (30, 31):
            fit(DART, matrix, rounds)
            waiting.update(matrix, 1)
        return waiting

    assert unchanged(job).trained == 2


@pytest.mark.filterwarnings("ignore:(?s).*updater")
def test_an_update(by_engine, table):
    earlier = fit({}, xgboost.DMatrix(table.X[:200], table.y[:200]))[0]
    by_engine(lambda: fit(UPDATE, xgboost.DMatrix(table.X, table.y), 3, xgb_model=earlier))


@pytest.mark.filterwarnings("ignore:(?s).*updater")
@pytest.mark.parametrize("params", [UPDATE, UNBIASED], ids=str)
def test_xgboost_starts_again_where_it_could_not_go_on(unchanged, table, params):
    matrix = partial(xgboost.DMatrix, table.X, table.classes, group=[10] * 30)
    earlier = fit({}, matrix())[0] if params is UPDATE else None

    def job():
        calls = []

        def metric(predictions, scored):
            calls.append(predictions)
            if len(calls) == 2:
                scored.set_label(scored.get_label())
            return "mean", predictions.mean()

        return fit(params, matrix(), xgb_model=earlier, custom_metric=metric)

    (sentence,) = unchanged(job).fallbacks
    assert sentence.startswith("xgboost trained a fit, because")


def test_a_dialect_that_is_set_for_the_engine_is_ignored(by_engine, table, monkeypatch):
    monkeypatch.setenv("VERIBOOST_DIALECT", "3.4")
    by_engine(lambda: fit({"objective": "count:poisson"}, xgboost.DMatrix(table.X, table.classes)))


def with_categories(X, names):
    codes = np.nan_to_num(np.abs(X[:, 0]) * 2).astype(int) % len(names)
    return pd.DataFrame(X, columns=list("abcd")).assign(a=pd.Categorical.from_codes(codes, names))


FORMS = {
    "array": lambda X, is_held_out: X,
    "list": lambda X, is_held_out: X.tolist(),
    "sparse": lambda X, is_held_out: sparse.csr_matrix(np.where(X > 0.8, X, 0)),
    "negative zeros": lambda X, is_held_out: np.where(np.abs(X) < 0.5, -0.0, X.round()),
    "categories": lambda X, is_held_out: with_categories(X, ["x", "y", "z"]),
    "reordered": lambda X, is_held_out: with_categories(X, list("zx" if is_held_out else "xyz")),
}


@pytest.mark.parametrize("form", FORMS)
def test_estimators(by_engine, table, form):
    X, held_out = FORMS[form](table.X[:200], False), FORMS[form](table.X[200:] * 2, True)
    model = xgboost.XGBRegressor(n_estimators=30, early_stopping_rounds=2, enable_categorical=True)
    options = {"eval_set": [(held_out, table.y[200:])], "verbose": False}
    by_engine(lambda: copy.copy(model).fit(X, table.y[:200], **options))


def test_an_estimator_builds_no_matrix_of_its_values_in_xgboost(table, monkeypatch):
    monkeypatch.delattr(xgboost.QuantileDMatrix, "_init")
    with veriboost.patch_xgboost() as patch:
        ranker = xgboost.XGBRanker(n_estimators=2, eval_metric=lambda y, scores: scores.sum())
        queries = np.arange(300) // 10
        sets = {"eval_set": [(table.X[:20], table.classes[:20])], "eval_qid": [queries[:20]]}
        ranker.fit(table.X, table.classes, qid=queries, verbose=False, **sets)
    assert patch.trained == 1


def test_a_quantile_matrix_keeps_what_it_was_given(by_engine, table):
    def job():
        X = table.X.copy()
        matrix = xgboost.QuantileDMatrix(X, table.y, max_bin=8)
        held_out = xgboost.QuantileDMatrix(X * 3, table.y, max_bin=8, ref=matrix)
        X[:] = 0
        return fit({"max_bin": 8}, matrix, evals=[(held_out, "held_out")])

    by_engine(job)


def test_cv(by_engine, table):
    def job():
        options = {"as_pandas": False, "early_stopping_rounds": 1}
        return xgboost.cv(SAMPLED, xgboost.DMatrix(table.X, table.y), 6, **options)

    by_engine(job, needs_own_generator=True)


def test_custom_functions_get_the_users_matrix(by_engine, table):
    def job():
        matrix = xgboost.DMatrix(pd.DataFrame(table.X), table.y)
        matrix.cost = 2.0
        options = {
            "obj": lambda margins, own: (margins - own.get_label(), np.full(300, own.cost)),
            "custom_metric": lambda predictions, own: ("mean", own.cost * predictions.mean()),
        }
        return fit({}, matrix, **options)

    by_engine(job)


def test_xgboost_goes_on_with_the_random_stream(table):
    def continued(booster):
        return xgboost.train({}, xgboost.DMatrix(table.X, table.y), 3, xgb_model=booster).save_raw()

    expected = continued(xgboost.train(SAMPLED, xgboost.DMatrix(table.X, table.y), 3))
    with veriboost.patch_xgboost() as patch:
        booster = xgboost.train(SAMPLED, xgboost.DMatrix(table.X, table.y), 3)
    assert continued(booster) == expected and patch.trained == 1


def test_the_engine_goes_on_from_xgboost(by_engine, table):
    def job():
        matrix = xgboost.DMatrix(table.X, table.y)
        first, _ = fit(SAMPLED | {"lambda": 3.61}, matrix)
        return [fit({}, matrix, xgb_model=earlier) for earlier in (first, first.save_raw())]

    by_engine(job, needs_own_generator=True)


def test_a_callback_reads_and_tunes_a_real_booster(by_engine, table):
    def look(model, epoch):
        assert type(model) is xgboost.Booster
        model.set_attr(epoch=epoch)
        model.set_param({"max_depth": epoch + 1, "lambda": epoch + 0.61})
        predictions = model.inplace_predict(table.X), model.predict(xgboost.DMatrix(table.X))
        return *predictions, model.copy(), model[:1], model.get_score(), model.save_config()

    class Early(xgboost.callback.TrainingCallback):
        def before_training(self, model):
            self.pickled = pickle.dumps(model)
            return model

    def job():
        watcher, early = After(look), Early()
        schedule = xgboost.callback.LearningRateScheduler([0.5, 0.4, 0.3, 0.2])
        result = fit({}, xgboost.DMatrix(table.X, table.y), callbacks=[early, watcher, schedule])
        return result, watcher.results, early.pickled

    by_engine(job)


CHANGES = {
    "sets max_bin": lambda model, matrix: model.set_param("max_bin", 4),
    "calls load_model": lambda model, matrix: model.load_model(model[:1].save_raw()),
    "calls reset": lambda model, matrix: model.reset(),
    "matrix was changed": lambda model, matrix: matrix.set_base_margin(np.ones(300)),
    "trains on another": lambda model, matrix: model.update(matrix.slice(np.arange(99)), 0),
}


@pytest.mark.parametrize("cause", CHANGES)
def test_a_callback_can_give_the_fit_back_halfway(unchanged, table, cause):
    def job():
        matrix = xgboost.DMatrix(table.X, table.y)
        change = After(lambda model, epoch: epoch == 1 and CHANGES[cause](model, matrix))
        return fit({"lambda": 3.61}, matrix, callbacks=[change])

    (sentence,) = unchanged(job).fallbacks
    assert cause in sentence and "from round 2 on" in sentence


def test_a_callback_that_reads_every_round_of_a_small_fit_gets_xgboost(unchanged, table):
    def job():
        reader = After(lambda model, epoch: model.get_score())
        return fit({"max_depth": 1}, xgboost.DMatrix(table.X, table.y), 60, callbacks=[reader])

    assert "slower" in unchanged(job).fallbacks[0]


def test_a_booster_is_whole_after_a_callback_raises(by_engine, table):
    def job():
        boosters = []
        failing = After(lambda model, epoch: boosters.append(model) or 1 / (2 - epoch))
        with pytest.raises(ZeroDivisionError):
            fit({}, xgboost.DMatrix(table.X, table.y), callbacks=[failing])
        assert list(vars(boosters[0])) == ["handle"]
        return boosters[0]

    by_engine(job)


@pytest.mark.parametrize("method", ["hist", "approx"])
def test_a_matrix_keeps_its_cuts_as_in_xgboost(unchanged, table, method):
    def job():
        matrix, params = xgboost.DMatrix(table.X, table.y), {"tree_method": method, "max_bin": 8}
        first = fit(params, matrix)
        matrix.set_weight(table.weights**6)
        return first, matrix.get_quantile_cut(), fit(params, matrix)

    patch = unchanged(job)
    assert patch.trained == 1 and "other cuts" in patch.fallbacks[0]


def test_rows_of_no_weight_are_added_in_xgboosts_order(unchanged, table):
    def job(n_jobs):
        model = xgboost.XGBClassifier(n_estimators=25, n_jobs=n_jobs)
        return model.fit(table.X, table.classes, sample_weight=np.arange(300) % 3)

    assert unchanged(lambda: job(1)).trained == 1


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"booster": "gblinear"}, "gblinear"),
        ({"updater": "grow_quantile_histmaker,prune"}, "updater"),
        ({"tree_method": "exact", "default_direction": "left"}, "default_direction"),
        ({"max_cached_hist_node": 1}, "max_cached_hist_node"),
        ({"subsample": 0}, "subsample"),
        ({"objective": "binary:logistic", "min_child_weight": 0, "tree_method": "exact"}, "order"),
    ],
    ids=str,
)
def test_what_the_engine_lacks_goes_to_xgboost(unchanged, table, params, cause):
    patch = unchanged(
        lambda: xgboost.XGBRegressor(n_estimators=3, **params).fit(table.X, table.binary)
    )
    (sentence,) = patch.fallbacks
    assert not patch.trained and cause in sentence


def test_a_fit_that_diverges_is_finished_by_xgboost(unchanged, table):
    def job():
        matrix = xgboost.DMatrix(table.X, table.classes, base_margin=np.full(300, 100))
        return xgboost.train({"objective": "count:poisson", "base_score": 1}, matrix, 3)

    assert "diverged" in unchanged(job).fallbacks[0]


def test_external_memory_goes_to_xgboost(unchanged, table, tmp_path):
    class Halves(xgboost.DataIter):
        def reset(self):
            self.left = [slice(150), slice(150, None)]

        def next(self, input_data):
            for rows in self.left[-1:]:
                input_data(data=table.X[rows], label=table.y[self.left.pop()])
                return True
            return False

    def job():
        batches = Halves(cache_prefix=str(tmp_path / "cache"))
        batches.reset()
        return fit({}, xgboost.ExtMemQuantileDMatrix(batches))

    assert "external memory" in unchanged(job).fallbacks[0]


@pytest.mark.parametrize(
    "change",
    [{"X": np.full((300, 4), np.inf)}, {"y": np.full(300, np.nan)}, {"sample_weight": [1, 2]}],
    ids=lambda change: next(iter(change)),
)
def test_bad_input_gets_xgboosts_error(table, change):
    with veriboost.patch_xgboost(), pytest.raises(xgboost.core.XGBoostError):
        xgboost.XGBRegressor().fit(**{"X": table.X, "y": table.y} | change)


def test_codes_that_are_fractions_get_xgboosts_error(table):
    model = xgboost.XGBRegressor(feature_types=list("cqqq"), enable_categorical=True)
    with veriboost.patch_xgboost(), pytest.raises(xgboost.core.XGBoostError):
        model.fit(np.abs(table.X), table.y)


@pytest.mark.filterwarnings("error")
def test_the_engines_warnings_are_not_given(by_engine, table):
    params = {"objective": "binary:logistic", "eval_metric": "error", "max_leaves": 3}
    by_engine(
        lambda: fit(params | {"tree_method": "exact"}, xgboost.DMatrix(table.X, table.binary))
    )
