"""Where the engine's time goes, and how well it divides among cores."""

from dataclasses import replace
from functools import partial
from unittest.mock import patch

import pytest

from .measuring.profile import profile
from .work.jobs import DENSE, NARROW, SMALL, WIDE
from .work.libraries import train

STAGES = {
    "sketch": ("survey_columns", "sketch_columns"),
    "binning": ("bin_values", "lay_out_tiles"),
    "gradients": ("logistic_gradients", "take_rows"),
    "histograms and split scan": ("build_histograms", "search_section"),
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
    assert shares["sketch"] > 0 and shares["partition"] > 0 and sum(shares.values()) < 1
    listed = ", ".join(f"{stage} {share:.0%}" for stage, share in shares.items())
    bench.note(f"Stages, {job.name}", listed)


@pytest.mark.parametrize("job", [DENSE, WIDE, NARROW, SMALL], ids=lambda job: job.name)
def test_serial_work(bench, job):
    run = compiled(job, bench)
    times = profiled(bench, run)
    bench.note(
        f"On 64 cores, {job.name}",
        f"{times.count_barriers() / run.rounds:.0f} barriers a round; "
        f"{times.serial_share():.1%} serial; the tasks allow {times.greatest_speedup():.1f}x",
    )


def test_histogram_kernel(bench):
    # A stump builds one histogram, of every row.
    run = compiled(replace(DENSE, params={"max_depth": 1}), bench)
    seconds = profiled(bench, run).seconds(*STAGES["histograms and split scan"])
    assert seconds > 0
    nanoseconds = 1e9 * seconds / (run.table.features.size * run.rounds)
    bench.note("Histogram kernel, at the root", f"{nanoseconds:.2f} ns a cell")
