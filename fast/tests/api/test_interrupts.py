"""A booster stays whole wherever a call is interrupted, and whatever other threads ask of it."""

import itertools
import os
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import veriboost as xgb
from numpy.testing import assert_array_equal

# Python swallows an exception in a finalizer, and one may run at any time.
pytestmark = pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")

STRIDE = int(os.environ.get("VERIBOOST_TEST_STRIDE", "7"))  # 1 tries every place
SAMPLED = {"subsample": 0.7, "colsample_bytree": 0.8, "max_depth": 2, "max_bin": 8, "nthread": 1}
KINDS = {
    "hist": {},
    "approx": {"tree_method": "approx"},
    "exact": {"tree_method": "exact", "max_bin": 256},
    "classes": {"num_class": 3},
    "forest": {"num_parallel_tree": 2, "colsample_bynode": 0.7},
    "3.2": {"dialect": "3.2"},
}


def run_with(action, place, event):
    """Run the action, with `event()` at its n-th call or line. Say whether it got that far."""
    places = itertools.count()

    def trace(frame, *_):
        if "veriboost" not in frame.f_globals.get("__name__", ""):
            return None
        if next(places) == place:
            event()
        return trace

    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        action()
    except KeyboardInterrupt:
        pass
    finally:
        sys.settrace(earlier)
    return next(places) > place


def interrupt():
    raise KeyboardInterrupt


class Run:
    """A booster in the middle of training."""

    def __init__(self, table, params, rounds):
        self.X = table.X
        self.train = xgb.DMatrix(table.X[:200], table.classes[:200])
        self.held = xgb.DMatrix(table.X[200:], table.classes[200:])
        self.booster = xgb.Booster(SAMPLED | params, [self.train])
        for index in range(rounds):
            self.booster.eval(self.held)
            self.booster.update(self.train, index)

    def answers(self):
        booster = self.booster
        predictions = [booster.predict(self.train), booster.predict(self.held)]
        predictions.append(booster.inplace_predict(self.X[:1]))
        scores = booster.eval_set([(self.train, "train"), (self.held, "held")])
        return pickle.dumps(booster), scores, [each.tobytes() for each in predictions]

    def future(self):
        """What the booster says now, and after one more round."""
        now = self.answers()
        self.booster.update(self.train, self.booster.num_boosted_rounds())
        return now, self.answers()


def assert_all_or_nothing(start, action, stride=STRIDE):
    done = start()
    action(done)
    allowed = start().future(), done.future()
    for place in itertools.count(0, stride):
        run = start()
        if not run_with(lambda run=run: action(run), place, interrupt):
            break
        assert run.future() in allowed, f"an interrupt at place {place} left something between"
    assert place > 0


def update(run):
    run.booster.update(run.train, run.booster.num_boosted_rounds())


@pytest.mark.parametrize("kind", KINDS)
def test_an_interrupted_round_is_whole_or_absent(table, kind):
    assert_all_or_nothing(lambda: Run(table, KINDS[kind], 2), update)


@pytest.mark.parametrize("kind", ["hist", "approx"])
def test_an_interrupted_first_round_is_whole_or_absent(table, kind):
    assert_all_or_nothing(lambda: Run(table, KINDS[kind], 0), update, 9 * STRIDE)


def squared_error(margins, matrix):
    return margins - matrix.get_label(), np.ones_like(margins)


@pytest.mark.parametrize(
    "call",
    ["boost", "eval", "predict", "eta", "set_param", "load_model", "load_config", "slice", "reset"],
)
def test_other_interrupted_calls_are_whole_or_absent(table, call):
    other = Run(table, {"seed": 9, "eta": 0.1}, 1).booster
    raw, config = other.save_raw(), other.save_config()
    action, stride = {
        "boost": (lambda run: run.booster.update(run.train, 2, squared_error), STRIDE),
        "eval": (lambda run: run.booster.eval(run.held), STRIDE),
        "predict": (lambda run: run.booster.predict(run.held), STRIDE),
        "eta": (lambda run: run.booster.set_param("eta", 0.1), STRIDE),
        "set_param": (lambda run: run.booster.set_param({"seed": 4, "max_bin": 5}), STRIDE),
        "load_model": (lambda run: run.booster.load_model(raw), 29 * STRIDE),
        "load_config": (lambda run: run.booster.load_config(config), 59 * STRIDE),
        "slice": (lambda run: run.booster[:1], STRIDE),
        "reset": (lambda run: run.booster.reset(), STRIDE),
    }[call]
    assert_all_or_nothing(lambda: Run(table, {"dialect": "3.2"}, 2), action, stride)


def test_attributes_are_set_together(table):
    assert_all_or_nothing(
        lambda: Run(table, {}, 1), lambda run: run.booster.set_attr(a=1, b=2, c=3), stride=1
    )


def test_a_failed_objective_leaves_no_trace(table):
    run = Run(table, {"seed_per_iteration": True}, 2)
    with pytest.raises(ValueError, match="gradient of row 0"):
        run.booster.update(run.train, 2, lambda margins, _: (margins * np.nan, margins))
    assert run.future() == Run(table, {"seed_per_iteration": True}, 2).future()


def test_an_interrupted_refit_leaves_the_old_fit_or_the_new(table):
    X, old, new = table.X[:40], np.array(["a", "b"] * 20), np.array(["x", "y", "z", "z"] * 10)

    def fitted():
        model = xgb.XGBClassifier(n_estimators=1, n_jobs=1)
        return model.fit(X, old, eval_set=[(X, old)], verbose=False)

    def described(model):
        return model.predict(X).tolist(), getattr(model, "evals_result_", None)

    allowed, model = (described(fitted()), described(fitted().fit(X, new))), fitted()
    low, high = 0, 10**5  # find the end, since that is where the estimator changes
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (
            (middle, high) if run_with(lambda: model.fit(X, new), middle, int) else (low, middle)
        )
    for place in [*range(0, low, low // 10), *range(low - 40, high)]:
        model = fitted()
        run_with(lambda model=model: model.fit(X, new), place, interrupt)
        assert described(model) in allowed


@pytest.mark.parametrize("kind", ["hist", "classes"])
def test_another_thread_finds_a_whole_booster_at_any_point_of_a_round(table, kind):
    def step(run):
        update(run)
        run.booster.eval(run.held)

    allowed = [Run(table, KINDS[kind], rounds).answers() for rounds in (2, 3)]
    with ThreadPoolExecutor(1) as pool:
        for place in itertools.count(0, STRIDE):
            run, seen = Run(table, KINDS[kind], 2), []

            def look(run=run, seen=seen):
                seen.append(pool.submit(run.answers).result())

            if not run_with(lambda run=run: step(run), place, look):
                break
            assert seen[0] in allowed
            assert run.answers() == allowed[1]


def test_rounds_from_two_threads_are_all_kept(table):
    run, gate = Run(table, {}, 1), threading.Barrier(2)

    def train(_):
        gate.wait()
        for _ in range(30):
            update(run)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(train, range(2)))
    assert_array_equal(run.booster.predict(run.train), run.booster.inplace_predict(table.X[:200]))
    assert run.booster.save_raw() == Run(table, {}, 61).booster.save_raw()
