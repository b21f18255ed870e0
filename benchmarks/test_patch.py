"""A patched xgboost estimator, beside the engine's own and xgboost alone."""

import sys
from dataclasses import replace
from functools import partial

import pytest
import veriboost
import xgboost

from .measuring.processes import cost_in_new_process
from .work.jobs import DENSE, SMALL
from .work.libraries import fit_estimator

LIBRARIES = ("patched", "xgboost", "veriboost")


def test_dense(bench):
    race_estimators(bench, DENSE.name, DENSE.at(bench.size, bench.n_threads))


def test_own_file(bench, own_file):
    race_estimators(bench, *own_file)


def race_estimators(bench, name, run):
    fit_estimator("patched", replace(run, rounds=2))  # compile
    works = {library: partial(fit_estimator, library, run) for library in LIBRARIES}
    patched, alone, engine = bench.race(works, is_short=run.table.features.size < 10**7).values()
    assert patched.result.get_booster().save_raw() == alone.result.get_booster().save_raw()
    share, ratio = engine.seconds / patched.seconds, alone.seconds / patched.seconds
    bench.note(f"Patched `fit`, {name}", f"{share:.0%} of the engine's speed; {ratio:.1f}x xgboost")


class Watcher(xgboost.callback.TrainingCallback):
    def after_iteration(self, model, epoch, evals_log):
        model.set_attr(rounds=model.num_boosted_rounds())


def test_small_with_callbacks(bench):
    run = SMALL.at(bench.size, bench.n_threads)

    def train():
        matrix, held_out = (
            xgboost.DMatrix(t.features, t.labels) for t in (run.table, run.held_out)
        )
        schedule = xgboost.callback.LearningRateScheduler(lambda epoch: 0.1 * 0.99**epoch)
        options = {"evals": [(held_out, "held_out")], "callbacks": [schedule, Watcher()]}
        return xgboost.train(run.params, matrix, run.rounds, verbose_eval=False, **options)

    def train_patched():
        with veriboost.patch_xgboost() as patch:
            booster = train()
        assert patch.trained
        return booster

    train_patched()  # compile
    patched, alone = bench.race(
        {"patched": train_patched, "xgboost": train}, is_short=True
    ).values()
    assert patched.result.save_raw() == alone.result.save_raw()
    ratio = alone.seconds / patched.seconds
    bench.note("Patched `train`, small, with scores and callbacks", f"{ratio:.1f}x xgboost")


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory in /proc")
def test_peak_memory(bench):
    if bench.size == "smoke":
        pytest.skip("has no small size")
    job = replace(DENSE, rounds=10)
    cost = partial(
        cost_in_new_process, job=job, size=bench.size, n_threads=bench.n_threads, way=fit_estimator
    )
    bench.benchmark.pedantic(cost, ("patched",))  # fills the disk cache
    patched, alone, engine = (f"{cost(library).megabytes:,.0f} MB" for library in LIBRARIES)
    growth = f"{patched}; the engine {engine}; xgboost {alone}"
    bench.note("Growth of peak memory in a patched `fit`, dense", growth)
