"""What more threads gain, in the engine and in xgboost."""

from dataclasses import replace
from functools import partial

import pytest
from veriboost.probe import resolve_threads

from .measuring.processes import one_core_taken
from .work.jobs import DENSE, NARROW, SMALL
from .work.libraries import train

LIBRARIES = ("veriboost", "xgboost")


def thread_counts(bench):
    """Return the powers of two up to the number of cores, and that number."""
    most = max(resolve_threads(None), bench.n_threads)
    return sorted({2**power for power in range(most.bit_length())} | {most})


@pytest.mark.parametrize("job", [DENSE, NARROW, SMALL], ids=lambda job: job.name)
def test_speedup(bench, job):
    run, counts = job.at(bench.size, bench.n_threads), thread_counts(bench)
    train("veriboost", replace(run, rounds=1))  # compile
    works = {
        (library, n): partial(train, library, run.on_threads(n))
        for library in LIBRARIES
        for n in counts
    }
    contenders = bench.race(works, is_short=job is not DENSE)
    assert len({bytes(contenders["veriboost", n].result.save_raw()) for n in counts}) == 1
    for n in counts[1:]:
        ours, theirs = (
            contenders[each, 1].seconds / contenders[each, n].seconds for each in LIBRARIES
        )
        bench.note(f"{n} threads against 1, {job.name}", f"{ours:.2f}x; xgboost {theirs:.2f}x")


def test_a_core_taken(bench):
    run = DENSE.at(bench.size, bench.n_threads)
    train("veriboost", replace(run, rounds=1))  # compile
    alone = partial(train, "veriboost", run)
    contenders = bench.race({"crowded": one_core_taken()(alone), "alone": alone})
    crowded, alone = contenders.values()
    assert crowded.result.save_raw() == alone.result.save_raw()
    bench.note("Time beside a busy process, dense", f"{crowded.seconds / alone.seconds:.2f}x")
