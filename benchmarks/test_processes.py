"""Start-up, compilation and memory, each in a new process."""

import sys
from dataclasses import replace
from functools import partial

import pytest

from .measuring.processes import cost_in_new_process, fit_in_new_process
from .work.jobs import DENSE, SPARSE, WIDE

LIBRARIES = ("veriboost", "xgboost")
FIFTH = replace(DENSE, name="a fifth of dense", n_rows=DENSE.n_rows // 5)
DEEP_AND_WIDE = replace(WIDE, name="wide at depth 12", params={"max_depth": 12}, rounds=2)

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory in /proc")


@pytest.mark.parametrize(("way", "suffix"), [("XGBRegressor", ""), ("train", ", without sklearn")])
def test_start_up(bench, way, suffix):
    works = {name: partial(fit_in_new_process, name, bench.n_threads, way) for name in LIBRARIES}
    works["veriboost"]()
    bench.enter(f"new process: import, fit 500 rows, predict{suffix}", bench.race(works), {})


def test_first_compilation(bench, tmp_path, monkeypatch):
    if bench.size == "smoke":
        pytest.skip("has no small size")
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    bench.benchmark.pedantic(fit_in_new_process, ("veriboost", bench.n_threads))
    assert any((tmp_path / "veriboost").iterdir())
    bench.note("First fit and prediction, compiling", f"{bench.benchmark.stats['min']:.0f} s")


@on_linux
@pytest.mark.parametrize("job", [DENSE, FIFTH, SPARSE, DEEP_AND_WIDE], ids=lambda job: job.name)
def test_peak_memory(bench, job):
    if bench.size == "smoke" and job is not DENSE:
        pytest.skip("one job shows that this runs")
    job = replace(job, rounds=min(job.rounds, 10))
    cost = partial(cost_in_new_process, job=job, size=bench.size, n_threads=bench.n_threads)
    cost("veriboost")  # fills the disk cache, or the compiler's memory would count
    ours, theirs = bench.benchmark.pedantic(cost, ("veriboost",)), cost("xgboost")
    growth = f"{ours.megabytes:,.0f} MB; xgboost {theirs.megabytes:,.0f} MB"
    bench.note(f"Growth of peak memory, {job.name}", growth)


@on_linux
def test_ten_times_the_rows(bench):
    if bench.size == "smoke":
        pytest.skip("has no small size")
    cost = partial(cost_in_new_process, "veriboost", size=bench.size, n_threads=bench.n_threads)
    cost(DENSE)  # fills the disk cache
    small = cost(DENSE)
    large = bench.benchmark.pedantic(cost, (replace(DENSE, n_rows=10 * DENSE.n_rows),))
    time, memory = (after / before / 10 for before, after in zip(small, large, strict=True))
    bench.note("Cost a row at ten times the rows, dense", f"time {time:.2f}x, memory {memory:.2f}x")
