"""One model, loaded into each library."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
import xgboost

from .work import tables
from .work.jobs import DENSE, Job
from .work.libraries import train

ROWS_ONE_BY_ONE = 1000
N_RANGES = 100
SEVERAL_CLASSES = Job("multiclass", tables.multiclass, 100_000, rounds=50)
MANY_TREES = Job("many trees", tables.dense, 10_000, rounds=2000)


def trained(bench, job):
    """Return a job's table, and a model of a fifth of it in both libraries."""
    run = job.at(bench.size, bench.n_threads)
    ours = train("veriboost", replace(run, table=run.table.hold_out(len(run.table.labels) // 5)[1]))
    theirs = xgboost.Booster({"nthread": bench.n_threads}, model_file=ours.save_raw())
    return run.table.features, ours, theirs


def race_xgboost(bench, name, work, ours, theirs):
    """Time `work(booster)` in both libraries, which must give the same predictions."""
    work(ours)  # compile
    works = {"veriboost": lambda: work(ours), "xgboost": lambda: work(theirs)}
    contenders = bench.race(works, is_short=True)
    assert np.array_equal(contenders["veriboost"].result, contenders["xgboost"].result)
    bench.enter(name, contenders, {"veriboost": "identical"})


@pytest.mark.parametrize("max_depth", [6, 12])
def test_batch(bench, max_depth):
    features, ours, theirs = trained(bench, replace(DENSE, params={"max_depth": max_depth}))
    works = {
        "veriboost": lambda: ours.inplace_predict(features),
        "xgboost": lambda: theirs.inplace_predict(features),
    }
    with suppress(ImportError):  # it installs on x86-64 alone
        import daal4py

        daal4py.daalinit(bench.n_threads)
        converted = daal4py.mb.convert_model(theirs)
        works["daal4py"] = lambda: converted.predict_proba(features)[:, 1]
    works["veriboost"]()  # compile
    contenders = bench.race(works)
    expected = contenders["xgboost"].result
    assert np.array_equal(contenders["veriboost"].result, expected)
    qualities = {"veriboost": "identical"}
    if "daal4py" in contenders:
        qualities["daal4py"] = f"within {abs(contenders['daal4py'].result - expected).max():.0e}"
    name = f"predict {len(features):,} rows, {ours.num_boosted_rounds()} trees of depth {max_depth}"
    bench.enter(name, contenders, qualities)


def test_batch_of_several_classes(bench):
    features, ours, theirs = trained(bench, SEVERAL_CLASSES)
    name = f"predict {len(features):,} rows, {ours.num_boosted_rounds()} rounds of 10 classes"
    race_xgboost(bench, name, lambda booster: booster.inplace_predict(features), ours, theirs)


@pytest.mark.parametrize(
    ("job", "model"),
    [(DENSE, "trees of depth 6"), (SEVERAL_CLASSES, "rounds of 10 classes")],
    ids=["binary", "multiclass"],
)
def test_one_row(bench, job, model):
    features, ours, theirs = trained(bench, job)
    rows = features[:ROWS_ONE_BY_ONE, None]
    name = f"predict one row, {ours.num_boosted_rounds()} {model}"
    race_xgboost(
        bench, name, lambda booster: list(map(booster.inplace_predict, rows)), ours, theirs
    )


@pytest.mark.parametrize("n_rows", [10, 200])
def test_many_ranges(bench, n_rows):
    features, ours, theirs = trained(bench, MANY_TREES)
    rng, n_rounds = np.random.default_rng(0), ours.num_boosted_rounds()
    ranges = [sorted(rng.choice(n_rounds + 1, 2, replace=False).tolist()) for _ in range(N_RANGES)]

    def predict_all(booster):
        fresh = booster.copy() if booster is ours else booster  # so that our packing counts
        return [
            fresh.inplace_predict(features[:n_rows], iteration_range=tuple(each)) for each in ranges
        ]

    name = f"predict {n_rows} rows over {N_RANGES} ranges of {n_rounds:,} trees"
    race_xgboost(bench, name, predict_all, ours, theirs)
