"""Rounds that run several to a call, and the number of threads that they use."""

from functools import partial

import numpy as np
import pytest
import veriboost
from veriboost.boosting.compiled_rounds import CompiledRounds
from veriboost.probe import DivergedError, threaded_jobs

rng = np.random.default_rng(0)
X = rng.normal(size=(700, 6))
Y = np.digitize(X[:, 0] + rng.normal(size=len(X)), [-1, 1])
SAMPLED = {"subsample": 0.7, "colsample_bytree": 0.7}
CLASSES = {"objective": "multi:softprob", "num_class": 3}


@pytest.fixture
def round_counts(monkeypatch):
    """Record how many rounds each call grows, and let no call count as too long."""
    counts, grow = [], CompiledRounds.grow

    def counting(*arguments):
        rounds = grow(*arguments)
        counts.append(len(rounds))
        return rounds

    monkeypatch.setattr("veriboost.boosting.compiled_rounds._SECONDS_AT_ONCE", 10**6)
    monkeypatch.setattr(CompiledRounds, "grow", counting)
    return counts


def train_both_ways(params, n_rounds):
    """Return a fit that runs many rounds to a call, and one whose callback prevents that."""
    params = params | {"nthread": 2, "max_depth": 3}
    fit = partial(veriboost.train, params, veriboost.DMatrix(X, Y), n_rounds)
    return fit, partial(fit, callbacks=[veriboost.callback.TrainingCallback()])


@pytest.mark.parametrize(
    "params",
    [{}, SAMPLED, SAMPLED | CLASSES, CLASSES | {"colsample_bynode": 0.5, "subsample": 0.7}],
    ids=str,
)
@pytest.mark.parametrize("dialect", ["3.2", "3.5"])
def test_many_rounds_to_a_call_give_the_model_of_single_ones(params, dialect, round_counts):
    at_once, singly = (fit() for fit in train_both_ways(params | {"dialect": dialect}, 70))
    assert round_counts == [1, 64, 5] + [1] * 70
    assert at_once.save_raw() == singly.save_raw()
    assert at_once.save_config() == singly.save_config()


def test_a_seed_for_each_round_takes_a_call_for_each(round_counts):
    at_once, singly = (fit() for fit in train_both_ways(SAMPLED | {"seed_per_iteration": True}, 5))
    assert round_counts == [1] * 10
    assert at_once.save_raw() == singly.save_raw()


def test_a_fit_that_diverges_within_a_call_stops_at_the_same_round(round_counts):
    messages = []
    for fit in train_both_ways({"objective": "count:poisson", "eta": 30, "max_delta_step": 0}, 60):
        with pytest.raises(DivergedError) as raised:
            fit()
        messages.append(str(raised.value))
    assert messages[0] == messages[1]
    assert round_counts[0] == 1 < len(round_counts)


@pytest.mark.parametrize(("n_rows", "is_shared"), [(300, False), (700, True)])
def test_the_rounds_of_a_tiny_table_stay_on_one_thread(n_rows, is_shared):
    data = veriboost.DMatrix(X[:n_rows], Y[:n_rows])
    booster = veriboost.train({"nthread": 8}, data, 1)
    before = threaded_jobs()
    booster.update(data, 1)
    assert (threaded_jobs() > before) == is_shared
