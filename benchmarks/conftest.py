"""The benchmarks' options, and what happens to their results."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from .measuring.racing import race
from .tracking import page
from .tracking.results import Results, read_baseline, regressions, update_baseline
from .work import tables
from .work.jobs import SETTINGS, SIZES, Run

RESULTS = pytest.StashKey[Results]()


def pytest_addoption(parser):
    add = parser.getgroup("veriboost's benchmarks").addoption
    add("--size", choices=SIZES, default="smoke", help="smoke only shows that they run")
    add("--threads", type=int, default=2, help="for every library")
    add("--repeats", type=int, default=3, help="of each job; the best time counts")
    add("--data", type=Path, metavar="FILE", help="also train on this CSV or Parquet file")
    add("--target", metavar="COL", help="the labels in --data")
    add("--drop", metavar="COL", action="append", default=[], help="a column to leave out")
    add("--record", action="store_true", help="make this run the baseline")


def pytest_configure(config):
    config.stash[RESULTS] = Results()


@dataclass
class Bench:
    size: str
    n_threads: int
    repeats: int
    results: Results
    benchmark: Any

    def race(self, works, is_short=False):
        return race(self.benchmark, works, self.repeats * (3 if is_short else 1))

    def enter(self, job, contenders, qualities):
        self.results.races[job] = self.benchmark.extra_info["libraries"] = {
            name: {
                "seconds": round(contender.seconds, 6),
                "cpu_seconds": round(contender.cpu_seconds, 6),
                "quality": qualities.get(name, ""),
            }
            for name, contender in contenders.items()
        }

    def note(self, figure, value):
        self.results.figures[figure] = self.benchmark.extra_info[figure] = value


@pytest.fixture
def bench(request, benchmark):
    option = request.config.getoption
    repeats = 1 if option("size") == "smoke" else option("repeats")
    results = request.config.stash[RESULTS]
    return Bench(option("size"), option("threads"), repeats, results, benchmark)


@pytest.fixture
def own_file(bench, pytestconfig):
    """The name of the table in --data, and a job on it."""
    path, target, dropped = map(pytestconfig.getoption, ("data", "target", "drop"))
    if path is None:
        pytest.skip("needs --data and --target")
    table = tables.from_file(path, target, dropped)
    params = SETTINGS | table.task | {"nthread": bench.n_threads}
    return path.stem, Run(*table.hold_out(len(table.labels) // 20), params, rounds=100)


def pytest_sessionfinish(session, exitstatus):
    config = session.config
    size, results = config.getoption("size"), config.stash[RESULTS]
    if config.getoption("record") and exitstatus == pytest.ExitCode.OK:
        update_baseline(size, results)
        if size == "full":
            page.write_page(read_baseline(size))
    elif regressions(results, read_baseline(size)):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter, config):
    size, results = config.getoption("size"), config.stash[RESULTS]
    if size != "smoke":
        terminalreporter.write_line(page.tables(results))
        for regression in regressions(results, read_baseline(size)):
            terminalreporter.write_line(f"Slower than the baseline: {regression}", red=True)
