"""train, cv and callbacks do what xgboost's do."""

import io
import json
import pickle
import sys
from dataclasses import dataclass

import numpy as np
import pytest
import veriboost as xgb
import xgboost
from numpy.testing import assert_array_equal
from sklearn.model_selection import KFold

SAMPLED = {"subsample": 0.7, "colsample_bytree": 0.8, "seed": 5}


def logistic(margins, dtrain):
    p = 1 / (1 + np.exp(-margins))
    return p - dtrain.get_label(), p * (1 - p)


def split(lib, table, labels):
    return lib.DMatrix(table.X[:200], labels[:200]), lib.DMatrix(table.X[200:], labels[200:])


@pytest.mark.parametrize(
    "params",
    [
        {"lambda": 3.61, "alpha": 2.5e-05, "min_child_weight": "6.72", "gamma": np.float32(3.89)},
        {"num_parallel_tree": 3, **SAMPLED},
        {"num_parallel_tree": 2, "tree_method": "approx", **SAMPLED},
        {"num_parallel_tree": 2, "tree_method": "exact", **SAMPLED},
        {"seed_per_iteration": True, **SAMPLED},
        {"random_state": -3, "subsample": 0.5, "base_score": 3.61},
        [("max_depth", "2"), ("learning_rate", 1), ("max_bin", None)],
    ],
    ids=str,
)
def test_parameters_are_read_as_xgboost_reads_them(params, table, both, same_model):
    same_model(*both(lambda lib: lib.train(params, lib.DMatrix(table.X, table.y), 4)))


@pytest.mark.parametrize(
    "options",
    [
        {"rounds": 3},
        {"rounds": 2, "save_best": True},
        {"rounds": 2, "metric_name": "auc", "data_name": "valid", "min_delta": 0.002},
        {"rounds": 4, "maximize": True},
    ],
    ids=str,
)
def test_early_stopping_stops_at_the_same_round(options, table, both):
    def script(lib):
        dtrain, dvalid = split(lib, table, table.binary)
        booster = lib.train(
            {"objective": "binary:logistic", "eval_metric": ["auc", "logloss"]},
            dtrain,
            60,
            evals=[(dtrain, "train"), (dvalid, "valid")],
            callbacks=[lib.callback.EarlyStopping(**options)],
        )
        return booster.best_iteration, booster.num_boosted_rounds(), round(booster.best_score, 12)

    ours, theirs = both(script)
    assert ours == theirs
    assert ours[1] < 60


def test_early_stopping_takes_ams_the_way_that_the_dialect_does(table):
    dtrain = xgb.DMatrix(table.X, table.binary)
    options = {"evals": [(dtrain, "train")], "early_stopping_rounds": 2}
    params = {"eval_metric": "ams@0.5", "max_depth": 2}
    assert xgb.train(params | {"dialect": "3.5"}, dtrain, 4, **options).best_iteration > 0
    with pytest.warns(UserWarning, match="minimises ams"):
        assert xgb.train(params | {"dialect": "3.4"}, dtrain, 4, **options).best_iteration == 0


def test_an_early_stopping_callback_can_be_used_again(table):
    dtrain, dvalid = split(xgb, table, table.y)
    options = {"evals": [(dvalid, "valid")], "callbacks": [xgb.callback.EarlyStopping(rounds=2)]}
    first, second = (xgb.train({}, dtrain, 50, **options) for _ in range(2))
    assert first.save_raw() == second.save_raw()


def test_the_monitor_prints_the_same_lines(table, both, capsys):
    def script(lib):
        dtrain, dvalid = split(lib, table, table.y)
        booster = lib.train({}, dtrain, 8, evals=[(dtrain, "a"), (dvalid, "b")], verbose_eval=3)
        line = booster.eval_set([(dvalid, "b")], 4, lambda p, d: ("top", p.max()))
        return capsys.readouterr().out, line, booster.eval(dtrain)

    ours, theirs = both(script)
    assert ours == theirs


@pytest.mark.parametrize("rates", [[0.5, 0.2, 0.1, 0.05], lambda epoch: 0.9**epoch])
def test_a_schedule_gives_the_same_model(rates, table, both, same_model):
    def script(lib):
        schedule = lib.callback.LearningRateScheduler(rates)
        return lib.train(SAMPLED, lib.DMatrix(table.X, table.y), 4, callbacks=[schedule])

    same_model(*both(script))


@pytest.mark.parametrize("as_pickle", [False, True])
def test_checkpoints_hold_the_model_so_far(as_pickle, table, both, tmp_path):
    def script(lib):
        (folder := tmp_path / lib.__name__).mkdir()
        saver = lib.callback.TrainingCheckPoint(folder, interval=2, as_pickle=as_pickle)
        lib.train({}, lib.DMatrix(table.X, table.y), 5, callbacks=[saver])
        load = pickle.loads if as_pickle else lambda raw: lib.Booster(model_file=bytearray(raw))
        return {path.name: load(path.read_bytes()).get_dump() for path in folder.iterdir()}

    ours, theirs = both(script)
    assert ours == theirs != {}


def test_a_callback_written_for_xgboost_works_even_if_unhashable(table):
    @dataclass
    class StopAt(xgboost.callback.TrainingCallback):
        last: int

        def after_iteration(self, model, epoch, evals_log):
            return epoch == self.last

    booster = xgb.train({}, xgb.DMatrix(table.X, table.y), callbacks=[StopAt(2)])
    assert booster.num_boosted_rounds() == 3


def test_a_loop_that_predicts_and_boosts_gives_the_same_model(table, both, same_model):
    def script(lib):
        dtrain = lib.DMatrix(table.X, table.y)
        booster = lib.train({"max_depth": 3}, dtrain, 1)
        for epoch in range(1, 4):
            errors = booster.predict(dtrain, output_margin=True)
            errors -= dtrain.get_label()
            booster.boost(dtrain, epoch, grad=errors, hess=table.weights)
        return booster

    same_model(*both(script))


def test_a_callback_sees_the_same_calls(table, both):
    def script(lib):
        calls = []

        class Spy(lib.callback.TrainingCallback):
            def before_iteration(self, model, epoch, evals_log):
                calls.append((epoch, model.num_boosted_rounds()))
                return epoch == 3

            def after_iteration(self, model, epoch, evals_log):
                calls.append((json.dumps(evals_log), model.predict(dvalid).tolist()))

        dtrain, dvalid = split(lib, table, table.y)
        lib.train({}, dtrain, 9, evals=[(dvalid, "valid")], callbacks=[Spy()])
        return calls

    ours, theirs = both(script)
    assert ours == theirs


@pytest.mark.parametrize("terminal", [False, True])
def test_the_progress_bar_shows_only_on_a_terminal(terminal, table, monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setenv("TERM", "xterm")
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    dtrain = xgb.DMatrix(table.X, table.y)
    xgb.train({}, dtrain, 3, [(dtrain, "[red]")], callbacks=[xgb.callback.ProgressBar()])
    shown = screen.getvalue()
    assert ("3/3" in shown and "[red]-rmse" in shown) if terminal else not shown.strip()


@pytest.mark.parametrize("params", [{}, {"objective": "binary:logistic"}, SAMPLED], ids=str)
def test_a_custom_objective_and_metric_see_the_same_numbers(params, table, both, same_model):
    def script(lib):
        dtrain, dvalid = split(lib, table, table.binary)
        log = {}
        booster = lib.train(
            params,
            dtrain,
            4,
            obj=logistic,
            custom_metric=lambda p, d: [("mean", p.mean()), ("rows", d.num_row())],
            evals=[(dvalid, "valid")],
            evals_result=log,
        )
        return booster, log

    ours, theirs = both(script)
    same_model(ours[0], theirs[0])
    assert ours[1] == theirs[1]


def test_a_custom_objective_can_have_several_outputs(table, both, same_model):
    def one_against_the_rest(margins, dtrain):
        return margins - np.eye(3)[table.classes], np.ones_like(margins)

    same_model(
        *both(
            lambda lib: lib.train(
                {"num_class": 3}, lib.DMatrix(table.X, table.classes), 2, obj=one_against_the_rest
            )
        )
    )


def test_update_and_boost_can_be_mixed(table, both, same_model):
    def script(lib):
        first, second = split(lib, table, table.y)
        booster = lib.Booster({"max_depth": 3}, [first])
        booster.update(first, 0)
        booster.set_param("max_depth", 2)
        booster.boost(first, 1, grad=table.y[:200], hess=table.weights[:200])
        booster.update(second, 2)
        second.set_label(-table.y[200:])
        booster.update(second, 3)
        return booster

    same_model(*both(script))


@pytest.mark.parametrize("handed", ["booster", "bytes"])
@pytest.mark.parametrize("sampling", [{}, SAMPLED], ids=["plain", "sampled"])
def test_continued_training_gives_the_same_model(handed, sampling, table, both, same_model):
    def script(lib):
        dtrain = lib.DMatrix(table.X, table.y)
        first = lib.train({"max_depth": 2, **sampling}, dtrain, 2)
        earlier = first if handed == "booster" else first.save_raw()
        second = lib.train(sampling, dtrain, 2, xgb_model=earlier)
        assert first.num_boosted_rounds() == 2
        return second

    same_model(*both(script))


def test_continued_training_keeps_the_dialect_and_drops_the_old_best_round(table):
    dtrain = xgb.DMatrix(table.X, table.y)
    first = xgb.train({"dialect": "3.2"}, dtrain, 2)
    first.best_iteration = 0
    with xgb.config_context(dialect="3.4"):
        second = xgb.train({}, dtrain, 2, xgb_model=first.save_raw())
    assert second.save_raw() == xgb.train({"dialect": "3.2"}, dtrain, 4).save_raw()


@pytest.mark.parametrize("n_classes", [0, 3])
def test_a_base_margin_replaces_the_intercept(n_classes, table, both, same_model):
    params = {"objective": "multi:softprob", "num_class": 3} if n_classes else {}
    margin = np.nan_to_num(table.X[:, :3] if n_classes else table.X[:, 0])

    def script(lib):
        dtrain = lib.DMatrix(table.X, table.classes, base_margin=margin)
        booster = lib.train(params, dtrain, 2)
        return (
            booster,
            booster.predict(dtrain),
            booster.inplace_predict(table.X, base_margin=margin),
        )

    ours, theirs = both(script)
    same_model(ours[0], theirs[0])
    assert_array_equal(ours[1:], theirs[1:], strict=True)


def test_a_quantile_matrix_keeps_the_cuts_of_its_reference(table, both, same_model):
    def script(lib):
        ref = lib.QuantileDMatrix(table.X[:50], weight=table.weights[:50], max_bin=8)
        dtrain = lib.QuantileDMatrix(table.X, table.y, ref=ref, max_bin=8)
        return lib.train({"max_bin": 8}, dtrain, 3), dtrain.get_quantile_cut()

    ours, theirs = both(script)
    same_model(ours[0], theirs[0])
    for mine, expected in zip(ours[1], theirs[1], strict=True):
        assert_array_equal(mine, expected, strict=True)


def test_a_quantile_matrix_is_evaluated_by_its_bins(both):
    def script(lib):
        dtrain = lib.QuantileDMatrix(np.c_[[1, 2, 3, np.nan, np.nan]], [0, 0, 0, 8, 8])
        dvalid = lib.QuantileDMatrix(np.c_[[100, -100, np.nan]], [0, 0, 8], ref=dtrain)
        log = {}
        lib.train({}, dtrain, 2, evals=[(dvalid, "valid")], evals_result=log)
        return log

    ours, theirs = both(script)
    assert ours == theirs


@pytest.mark.parametrize(
    "options",
    [
        {"nfold": 4, "seed": 2, "metrics": ["error", "logloss"], "early_stopping_rounds": 2},
        {"shuffle": False},
        {"stratified": True},
        {"stratified": True, "shuffle": False},
        {"folds": KFold(3, shuffle=True, random_state=1)},
        {"folds": [(range(100), range(100, 300))]},
        {"fpreproc": lambda a, b, params: (a, b, params | {"scale_pos_weight": a.num_row() / 80})},
    ],
    ids=lambda options: next(iter(options)),
)
def test_cv_gives_the_same_history(options, table, both):
    def script(lib):
        dtrain = lib.DMatrix(table.X, table.binary, weight=table.weights)
        return lib.cv({"objective": "binary:logistic"}, dtrain, 12, as_pandas=False, **options)

    ours, theirs = both(script)
    assert list(ours.items()) == list(theirs.items())


def test_cv_with_sampling_gives_the_same_history(table, both):
    ours, theirs = both(lambda lib: lib.cv(SAMPLED, lib.DMatrix(table.X, table.y), 4))
    assert ours.equals(theirs)


def test_the_dialect_comes_from_the_parameter_then_the_config_then_the_variable(table, monkeypatch):
    def version(params):
        booster = xgb.train(params, xgb.DMatrix(table.X, table.y), 0)
        return json.loads(booster.save_raw("json"))["version"]

    assert version({})[:2] == [int(part) for part in xgboost.__version__.split(".")[:2]]
    monkeypatch.setenv("VERIBOOST_DIALECT", "3.2")
    assert version({}) == [3, 2, 0]
    with xgb.config_context():
        xgb.set_config(dialect="3.5")
        assert version({}) == [3, 5, 0]
        assert version({"dialect": 3.4}) == [3, 4, 1]
    assert xgb.get_config()["dialect"] == "3.2"


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_early_stopping_keeps_the_scores_that_it_watched(table, both):
    def history(lib):
        stopping = lib.callback.EarlyStopping(2, "mae")
        dtrain, dtest = (lib.DMatrix(table.X[half::2], table.y[half::2]) for half in (0, 1))
        params = {"eval_metric": ["mae", "rmse"]}
        lib.train(params, dtrain, 30, [(dtest, "test")], callbacks=[stopping])
        return stopping.stopping_history

    ours, theirs = both(history)
    assert ours == theirs
