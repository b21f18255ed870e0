"""The check of a port, on 1,000 trees of depth 6. It must take under 30 s and 1 GB."""

import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import pytest
import xgboost
from veriboost_conformance import check_port

from .measuring.processes import peak_megabytes
from .work.jobs import DENSE, NARROW
from .work.libraries import train

# Few features let a row serve few splits, and `exact` gives each split a threshold of its own.
JOBS = [DENSE, replace(NARROW, name="narrow under exact", params={"tree_method": "exact"})]


def cost(path):
    """Return the report, the seconds without the port's own, and the peak of the whole process."""
    booster, in_port = xgboost.Booster(model_file=path), []

    def port(rows):
        start = time.perf_counter()
        answers = booster.inplace_predict(rows)
        in_port.append(time.perf_counter() - start)
        return answers

    start = time.perf_counter()
    report = check_port(path, port)
    return report, time.perf_counter() - start - sum(in_port), peak_megabytes()


def cost_in_new_process(path):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(cost, path).result()


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory in /proc")
@pytest.mark.parametrize("job", JOBS, ids=lambda job: job.name)
def test_port(bench, job, tmp_path):
    is_smoke, path = bench.size == "smoke", tmp_path / "model.ubj"
    run = replace(job, n_rows=50_000, rounds=1000).at(
        "smoke" if is_smoke else "full", bench.n_threads
    )
    train("xgboost", run).save_model(path)
    measure = cost if is_smoke else cost_in_new_process
    report, seconds, megabytes = bench.benchmark.pedantic(measure, (path,))
    assert report.ok and report.leaves.reached == report.leaves.reachable
    assert is_smoke or (seconds < 30 and megabytes < 1000)
    size = f"{report.rows:,} rows for {report.splits.total:,} splits"
    bench.note(
        f"Check of a port, 1,000 trees, {job.name}", f"{seconds:.0f} s, {megabytes:.0f} MB; {size}"
    )
