"""Where the engine's time goes, and how well it divides among cores."""

from dataclasses import replace
from functools import partial
from unittest.mock import patch

import pytest

from .measuring.processes import one_core_taken
from .measuring.profile import profile
from .work.jobs import DENSE, WIDE
from .work.libraries import train

STAGES = {
    "sketch": ("survey_columns", "close_survey", "sketch_columns"),
    "binning": ("bin_values", "lay_out_tiles"),
    "gradients": ("logistic_gradients", "take_rows"),
    "histograms": ("build_chunk", "add_chunks"),
    "split scan": ("search_histograms",),  # it also builds the histograms of small nodes
    "partition": ("divide_piece", "gather_piece", "add_leaves"),
}


def compiled(job, bench):
    run = job.at(bench.size, bench.n_threads)
    train("veriboost", replace(run, rounds=1))
    return run


def profiled(bench, run):
    """Profile the tasks that 64 cores would be given."""
    with patch("veriboost.native.thread_pool._cores", return_value=64):
        work = partial(train, "veriboost", run.on_threads(64))
        return bench.benchmark.pedantic(profile, (work,))


@pytest.mark.parametrize("job", [DENSE, WIDE], ids=lambda job: job.name)
def test_stages(bench, job):
    times = profiled(bench, compiled(job, bench))
    shares = {stage: times.seconds(*kernels) / times.seconds() for stage, kernels in STAGES.items()}
    assert shares["sketch"] > 0 and shares["split scan"] > 0 and sum(shares.values()) < 1
    listed = ", ".join(f"{stage} {share:.0%}" for stage, share in shares.items())
    bench.note(f"Stages, {job.name}", listed)
    division = f"{times.serial_share():.1%}; its tasks allow {times.greatest_speedup(64):.0f}x"
    bench.note(f"Serial share, {job.name}", f"{division} on 64 cores")


def test_histogram_kernel(bench):
    # A stump builds one histogram, of every row.
    run = compiled(replace(DENSE, params={"max_depth": 1}), bench)
    seconds = profiled(bench, run).seconds(*STAGES["histograms"], *STAGES["split scan"])
    assert seconds > 0
    nanoseconds = 1e9 * seconds / (run.table.features.size * run.rounds)
    bench.note("Histogram kernel, at the root", f"{nanoseconds:.2f} ns a cell")


def test_threads(bench):
    run = compiled(DENSE, bench)
    works = {n: partial(train, "veriboost", run.on_threads(n)) for n in (bench.n_threads, 1)}
    contenders = bench.race(works)
    many, one = contenders[bench.n_threads], contenders[1]
    assert many.result.save_raw() == one.result.save_raw()
    bench.note(f"{bench.n_threads} threads against 1, dense", f"{one.seconds / many.seconds:.2f}x")


def test_a_core_taken(bench):
    alone = partial(train, "veriboost", compiled(DENSE, bench))
    contenders = bench.race({"crowded": one_core_taken()(alone), "alone": alone})
    crowded, alone = contenders.values()
    assert crowded.result.save_raw() == alone.result.save_raw()
    bench.note("Time beside a busy process, dense", f"{crowded.seconds / alone.seconds:.2f}x")
