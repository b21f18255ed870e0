"""Whole jobs, from raw arrays to a finished model."""

from dataclasses import replace
from functools import partial

import pytest
from veriboost_conformance import compare, oracle

from .work.jobs import ALL_PEERS, JOBS, UPDATED
from .work.libraries import held_out_loss, train


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job.name)
def test_generated(bench, job):
    if "multi_projection_ratio" in job.params and not oracle.RULES.has_multi_projection:
        pytest.skip("this xgboost does not project gradients")
    race_training(bench, job.name, job.at(bench.size, bench.n_threads), job.peers)


@pytest.mark.filterwarnings("ignore:(?s).*manually specified the `updater`")
def test_update(bench):
    run = UPDATED.at(bench.size, bench.n_threads)
    earlier = train("veriboost", run).save_raw()
    update = {"process_type": "update", "updater": "refresh,prune", "gamma": 10, "eta": 0.2}
    race_training(
        bench, UPDATED.name, replace(run, params=run.params | update, earlier=earlier), ()
    )


def test_own_file(bench, own_file):
    race_training(bench, *own_file, ALL_PEERS)


def race_training(bench, name, run, peers):
    train("veriboost", replace(run, rounds=1))  # compile
    works = {library: partial(train, library, run) for library in ("veriboost", "xgboost", *peers)}
    contenders = bench.race(works, is_short=run.table.features.size < 10**6)
    models = {library: contender.result for library, contender in contenders.items()}
    report = compare(models["veriboost"], models["xgboost"])
    if not report.ok:  # xgboost's multiclass intercept depends on its threads, so ask it on one
        report = compare(models["veriboost"], train("xgboost", run.on_threads(1)))
    assert report.ok, report.findings[0]
    qualities = {"veriboost": str(report.verdict)}
    for library in ("veriboost", *peers) if peers else ():
        loss = f"loss {held_out_loss(library, models[library], run):.4g}"
        qualities[library] = f"{qualities[library]}, {loss}" if library in qualities else loss
    shape = "{:,} x {:,}".format(*run.table.features.shape)
    bench.enter(f"train {name}, {shape}, {run.rounds} rounds", contenders, qualities)
