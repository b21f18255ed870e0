"""The audit of a model, against the time that xgboost takes to train it."""

import numpy as np
import pandas as pd
import pytest
from veriboost_conformance import audit

from .work.jobs import Job
from .work.libraries import train
from .work.tables import Table, signal


def timetable(n_rows: int) -> Table:
    """Return eleven columns of whole numbers, and categories of 3 to 4,000 values."""
    rng = np.random.default_rng(6)
    numbers = rng.integers([2, 12, 20, 30, 60, 200, 500, 1000, 1200, 1300, 4000], size=(n_rows, 11))
    frame, labels = pd.DataFrame(numbers).add_prefix("number "), signal(numbers, rng)
    for size in (3, 16, 100, 4000):
        codes = rng.integers(size, size=n_rows)
        frame[f"one of {size}"] = pd.Categorical.from_codes(codes, range(size))
        labels += rng.normal(scale=0.2, size=size)[codes]
    return Table(frame, labels, {"objective": "reg:squarederror"}, {"enable_categorical": True})


def numbers_alone(n_rows: int) -> Table:
    table = timetable(n_rows)
    return Table(table.features.select_dtypes("number"), table.labels, table.task)


JOBS = [Job("numbers", numbers_alone, 300_000), Job("categories", timetable, 300_000, rounds=50)]


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job.name)
def test_audit(bench, job, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", str(bench.n_threads))
    run = job.at(bench.size, bench.n_threads)
    model = train("xgboost", run)
    works = {
        "veriboost": lambda: audit(model, run.table.features, run.table.labels, run.params),
        "xgboost": lambda: train("xgboost", run),
    }
    works["veriboost"]()  # compile
    contenders = bench.race(works)
    assert contenders["veriboost"].result.verdict == "conforms"
    name = f"audit against training: {len(run.table.labels):,} rows of {job.name}"
    bench.enter(name, contenders, {"veriboost": "conforms"})
